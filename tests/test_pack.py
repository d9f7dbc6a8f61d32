"""Finding and fetching InsightFace packs. Downloads come from a local file."""

import shutil
import zipfile

import pytest

from stages.errors import ModelError
from stages.models import pack as packs


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """Where the download of any pack comes from."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(packs, "pack_url", lambda name: (tmp_path / "pack.zip").as_uri())
    return tmp_path / "pack.zip"


def test_a_named_pack_is_fetched_once(archive, pack):
    shutil.make_archive(archive.with_suffix(""), "zip", pack)
    embedder = packs.pack_file("buffalo_s", "embedder")
    archive.unlink()
    assert packs.pack_file("buffalo_s", "detector") != embedder
    assert embedder.is_relative_to(packs.pack_home())


@pytest.mark.parametrize("download", ["absent", "cut", "forged"])
def test_a_bad_download_leaves_nothing_and_says_what_to_do(archive, download):
    if download != "absent":
        with zipfile.ZipFile(archive, "w") as bundle:
            bundle.writestr("w600k_mbf.onnx", b"other weights")
    if download == "cut":
        archive.write_bytes(archive.read_bytes()[:40])
    with pytest.raises(ModelError, match="--pack or RGBD_PACK"):
        packs.pack_file("buffalo_s", "embedder")
    assert not list(packs.pack_home().iterdir())


@pytest.mark.parametrize("kept_bytes", [None, 0, 100_000])
def test_half_a_pack_says_what_to_do(tmp_path, pack, kept_bytes):
    shutil.copy(packs.pack_file(pack, "detector"), tmp_path)
    embedder = packs.pack_file(pack, "embedder")
    if kept_bytes is not None:
        (tmp_path / embedder.name).write_bytes(embedder.read_bytes()[:kept_bytes])
    with pytest.raises(ModelError, match="--pack or RGBD_PACK"):
        packs.pack_file(str(tmp_path), "embedder")


def test_the_address_is_insightfaces_own():
    assert packs.pack_url("buffalo_s").startswith("https://github.com/deepinsight/insightface/")
