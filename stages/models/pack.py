"""InsightFace packs: finding, fetching and checking their ONNX files."""

import logging
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from stages.core.hashing import file_sha256
from stages.errors import ModelError
from stages.models.runtime.imports import import_onnxruntime
from stages.models.runtime.signature import Signature, read_signature
from stages.settings import NO_PACK

log = logging.getLogger(__name__)

Role = Literal["detector", "embedder"]
ROLES: tuple[Role, ...] = ("detector", "embedder")

PACK_NAMES = ("buffalo_s", "buffalo_sc", "buffalo_m", "buffalo_l", "antelopev2")
TIMEOUT_SECONDS = 30
_ADVICE = (
    "Download an InsightFace pack such as buffalo_s.zip from "
    "https://github.com/deepinsight/insightface/releases, unzip it, and name its folder with "
    "--pack or RGBD_PACK"
)
# The SHA-256 of files in InsightFace's packs. Each of them takes pixels scaled to -1..1.
PUBLISHED = {
    "det_500m.onnx": "5e4447f50245bbd7966bd6c0fa52938c61474a04ec7def48753668a9d8b4ea3a",
    "det_10g.onnx": "5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91",
    "w600k_mbf.onnx": "9cc6e4a75f0e2bf0b1aed94578f144d15175f357bdc05e815e5c4a02b319eb4f",
    "w600k_r50.onnx": "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
}
_USUAL_NAMES = {"detector": ("det_", "scrfd"), "embedder": ("w600k", "glint")}
_FITS: dict[str, Callable[[Signature], bool]] = {
    "detector": lambda model: len(model.outputs) == 9,
    "embedder": lambda model: (
        [shape[1:] for shape in model.inputs] == [(3, 112, 112)] and len(model.outputs) == 1
    ),
}


def pack_home() -> Path:
    """Where InsightFace keeps its packs, and so where we look for them."""
    return Path.home() / ".insightface" / "models"


def pack_file(pack: str, role: Role, fetch: bool = True) -> Path:
    """A pack's face detector or embedder. A pack known by name is fetched if it is absent."""
    if pack == NO_PACK:
        raise ModelError(f'`pack="none"` has no face {role}')
    folder = Path(pack).expanduser()
    if not folder.is_dir():
        folder = pack_home() / pack
    if not folder.is_dir():
        if pack not in PACK_NAMES:
            known = ", ".join(PACK_NAMES)
            raise ModelError(f"the pack {pack!r} is neither a folder nor one of {known}. {_ADVICE}")
        if not fetch:
            raise ModelError(f"it will be downloaded when first needed. Or: {_ADVICE}")
        _fetch(pack, folder)
    files = sorted(file for file in folder.rglob("*.onnx") if not file.name.startswith("."))
    for file in sorted(files, key=lambda file: not file.name.startswith(_USUAL_NAMES[role])):
        if file.name.startswith(_USUAL_NAMES[role]) and _as_published(file):
            return file
        try:
            if _FITS[role](read_signature(file)):
                return file
        except ModelError as error:
            raise ModelError(f"{error}. {_ADVICE}") from error
    raise ModelError(f"the pack in {folder} has no face {role} among its ONNX files. {_ADVICE}")


def pack_url(name: str) -> str:
    """Where InsightFace publishes a pack."""
    import_onnxruntime()
    from insightface.utils.storage import model_zoo_download_url

    return model_zoo_download_url(f"{name}.zip")


def _as_published(file: Path) -> bool:
    return file.name in PUBLISHED and file_sha256(file) == PUBLISHED[file.name]


def _fetch(name: str, folder: Path) -> None:
    """Download beside the target and rename, so that no run finds half a pack."""
    import urllib.request
    from http.client import HTTPException

    url = pack_url(name)
    log.warning("downloading %s, which is licensed for non-commercial research only", url)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            archive, unpacked = Path(scratch, "pack.zip"), Path(scratch, name)
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as reply:
                archive.write_bytes(reply.read())
            with zipfile.ZipFile(archive) as bundle:
                bundle.extractall(unpacked)
            for file in unpacked.rglob("*.onnx"):
                if file.name in PUBLISHED and not _as_published(file):
                    raise ModelError(f"{file.name} in {url} has the wrong SHA-256. {_ADVICE}")
            unpacked.rename(folder)
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        if not folder.is_dir():  # Otherwise another stage of the pipe fetched it first.
            raise ModelError(f"cannot fetch the pack {name}: {error}. {_ADVICE}") from error
