"""Input beyond the stated limits, input that would run code or steer a write, and mangled input."""

import io
import json
import os
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing

import imagecodecs
import numpy as np
import pytest
from captures import array, image, noise, put, stored
from recorder import record, write_bag
from test_folder import CLEAN
from test_formats import METRES, MM, VIEWER, exr, heic, npz, pfm, r3d, tagged
from test_readers import MARKS, RIG, mat

from stages.datasets.capture import ReadOptions
from stages.datasets.identities import read_identities
from stages.datasets.manifest import read_manifest
from stages.datasets.readers import DATASETS
from stages.errors import RgbdError
from stages.formats.calibration import read_calibration
from stages.formats.spreadsheets import read_rows
from stages.frames.assembly import Assembler
from stages.frames.builder import FrameBuilder
from stages.protocols.splits import load_protocol
from stages.shards.columns import frame_from_row


def huge_png(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">2I5B", side, side, 16, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"")) + chunk(b"IEND", b"")


def r3d_with(name, content, claimed=None, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO(r3d(0))
    with zipfile.ZipFile(file, "a", method) as archive:
        archive.writestr(name, content)
        archive.getinfo(name).file_size = claimed or len(content)
    return file.getvalue()


def test_what_passes_a_limit_is_refused_under_a_memory_cap(tmp_path, shell):
    files = {
        "a/pixels_depth.png": huge_png(10_000),
        "a/more_depth.png": huge_png(60_000),
        "a/array_depth.npy": array(noise(24, 32)).replace(
            b"(24, 32), }      ", b"(99999, 99999), }"
        ),
        "a/size_depth.raw": "00",
        "a/size_depth_metadata.csv": "Resolution x,90000\nResolution y,90000",
        "a/member.r3d": r3d_with("rgbd/0.depth", b"0", claimed=3 << 30),
        "a/method.r3d": r3d_with("rgbd/0.depth", b"0", method=zipfile.ZIP_BZIP2),
        "a/lzfse.r3d": r3d_with("rgbd/0.depth", imagecodecs.lzfse_encode(bytes(20 << 20))),
    }
    with (put(tmp_path / "set", files) / "a/bytes_depth.tif").open("wb") as sparse:
        sparse.truncate(8 << 30)
    run = shell("ulimit -d 700000; rgbd preprocess --root set --jobs 1", OPENBLAS_NUM_THREADS=1)
    assert run.returncode == 0, run.stderr
    lines = run.stderr.splitlines()
    for name in ("pixels", "more", "array", "size", "member", "lzfse", "bytes"):
        assert any(f"a/{name}" in line and "limit" in line for line in lines), name
    assert "other than deflate" in run.stderr


def test_the_limits_hold_for_the_formats_that_libraries_read(tmp_path, shell):
    def claiming(content, box, offset, layout, *sizes):
        at = content.index(box) + len(box) + offset
        return content[:at] + struct.pack(layout, *sizes) + content[at + 4 * len(sizes) :]

    picture, zeros = noise(64, 64, 3), io.BytesIO()
    with zipfile.ZipFile(zeros, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("depth.npy", b"0")
        archive.getinfo("depth.npy").file_size = 3 << 30
    files = {
        "a/1.pfm": b"Pf 90000 90000 -1\n",
        "a/2.exr": claiming(exr(Z=METRES), b"dataWindow\0box2i\0", 12, "<2i", 8999, 8999),
        "a/3.exr": claiming(exr(R=MM, G=MM, B=MM), b"dataWindow\0box2i\0", 12, "<2i", 5999, 5999),
        "a/4.npz": zeros.getvalue(),
        "a/5.heic": claiming(heic(picture), b"ispe", 4, ">2I", 9000, 9000),
        "a/6.avif": claiming(image(picture, "AVIF"), b"ispe", 4, ">2I", 9000, 9000),
        "a/7.npy": array(noise(24, 32, 3) / 2).replace(
            b"(24, 32, 3), }    ", b"(9999, 9999, 3), }"
        ),
    }
    recording = record(put(tmp_path / "set", files) / "a/8.db3", [{"depth": MM}])
    with closing(sqlite3.connect(recording)) as file, file:
        bomb = imagecodecs.zstd_encode(bytes(1 << 20)) * 2000
        file.execute("UPDATE messages SET data = ? WHERE length(data) > 1536", (bomb,))
    line = "ulimit -d 700000 -t 20; rgbd preprocess --root set --jobs 1"
    run = shell(line, OPENBLAS_NUM_THREADS=1)
    assert run.returncode == 0, run.stderr
    for name in (*files, "a/8.db3"):
        assert any(name in line and "limit" in line for line in run.stderr.splitlines()), name


def test_text_files_have_limits(tmp_path):
    path = put(tmp_path, {"big": ""}) / "big"
    with path.open("wb") as sparse:
        sparse.truncate(8 << 30)
    for read in (read_manifest, read_calibration, read_identities, lambda p: load_protocol(str(p))):
        with pytest.raises(RgbdError, match="limit"):
            read(path)
    path.write_text("subject,rgb\n" + "a,b\n" * 4)
    with pytest.raises(RgbdError, match="line 5: there are more rows than the limit"):
        list(read_rows(path, any, max_rows=3))


def test_yaml_neither_expands_nor_runs(tmp_path):
    aliases = ["&l0 [a, a]", *(f"&l{n + 1} [*l{n}, *l{n}]" for n in range(60))]
    for text in (
        f"gallery: {{id: [{', '.join(aliases)}]}}",
        "gallery: " + "[" * 100_000,
        f"gallery: !!python/object/apply:os.mkdir [{tmp_path}/ran]",
    ):
        with pytest.raises(RgbdError):
            load_protocol(str(put(tmp_path, {"p.yaml": text}) / "p.yaml"))
    assert not (tmp_path / "ran").exists()


def test_a_pickle_in_an_array_is_never_loaded(tmp_path, settings):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    root = put(tmp_path / "set", {"a/depth.npy": array(np.array([[Trap()]]))})
    assert "not an image" in stored(root, settings)[0]["depth_error"]
    assert not (tmp_path / "ran").exists()


def test_no_name_steers_a_write_or_forges_a_line(tmp_path, shell):
    rows = [
        '"../../x\n#: end preprocess",../outside.png,1',
        "/abs,a.r3d,2",
        'b,"gone\n/forged.h5",3',
    ]
    files = {
        "set/manifest.csv": "\n".join(["subject,depth,../../note/x", *rows]),
        "set/a.r3d": r3d_with("../../escaped", b"0"),
        "outside.png": image(noise(24, 32)),
    }
    before = set(put(tmp_path, files).rglob("*"))
    run = shell("rgbd preprocess --root set")
    assert run.returncode == 0 and len(run.stdout.splitlines()) == 4
    assert all(line.startswith("rgbd preprocess: ") for line in run.stderr.splitlines())
    assert all(p.is_relative_to(tmp_path / "rgbd-work") for p in set(tmp_path.rglob("*")) - before)


def mangled(content, rounds):
    """Seeded copies of a file with bytes changed, dropped or added, mostly near its start."""
    content = content.encode() if isinstance(content, str) else content
    words = [
        b"\0",
        b"\xff" * 4,
        b"-",
        b"9" * 30,
        b"nan",
        b"1e308",
        b"\n",
        b",",
        b"[",
        b"{",
        b'"',
        b"0",
    ]
    rng = np.random.default_rng(len(content))
    for _ in range(rounds):
        copy = bytearray(content)
        for _ in range(rng.integers(1, 4)):
            at = int(rng.integers(min(len(copy), rng.choice([200, len(content)])) + 1))
            word = words[rng.integers(len(words))] if rng.random() < 0.6 else rng.bytes(1)
            copy[at : at + rng.choice([0, len(word), len(word), 8])] = word
        yield bytes(copy[: rng.integers(len(copy))] if rng.random() < 0.1 else copy)


ROUNDS = int(os.getenv("FUZZ_ROUNDS", "60"))
WINDOW = "".join(f"{x}\t{y}\t700\t\n" for y in range(74, 80) for x in range(192, 198))
# A dataset, the file to mangle, its content, and the files beside it.
SAMPLES = {
    "png": ("folder", "a/depth.png", image(noise(24, 32)), {}),
    "tiff": ("folder", "a/depth.tif", image(METRES.astype("f4"), "TIFF"), {}),
    "exif": (
        "folder",
        "a/1.jpg",
        tagged(noise(24, 32, 3), 6, "JPEG"),
        {"a/1.png": image(noise(24, 32))},
    ),
    "npy": ("folder", "a/1.npy", array(METRES), {}),
    "viewer": ("folder", "a/depth_metadata.csv", VIEWER, {"a/depth.raw": bytes(153600)}),
    "pfm": ("folder", "a/1.pfm", pfm(METRES), {}),
    "npz": ("folder", "a/1.npz", npz(depth=MM), {}),
    "exr": ("folder", "a/1.exr", lambda p: put(p.parent, {p.name: exr(Z=METRES)}), {}),
    "heic": ("folder", "a/1.heic", lambda p: put(p.parent, {p.name: heic(noise(24, 32, 3))}), {}),
    "avif": ("folder", "a/1.avif", image(noise(24, 32, 3), "AVIF"), {}),
    "db3": ("folder", "a/1.db3", lambda p: record(p, [{"depth": MM}]), {}),
    "r3d": ("folder", "a/1.r3d", r3d(1), {}),
    "bag": ("folder", "a/1.bag", write_bag, {}),
    "curtin": (
        "curtin",
        "01/01.mat",
        lambda p: put(p.parent, {p.name: mat(np.ones((307200, 6), "u1"), do_compression=True)}),
        {},
    ),
    "plain mat": ("curtin", "01/01.mat", mat(np.ones((3, 6))), {}),
    "eurecom": ("eurecom", "depth_0001_s1_Smile.txt", WINDOW, {}),
    "vap": ("vap", "a/001_1_d.dat", WINDOW, {}),
    "marks": (
        "lock3dface",
        "001_Kinect_NU_1INFRARED.txt",
        MARKS,
        {"001_Kinect_NU_1DEPTH.RAW": bytes(434176)},
    ),
}


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_capture_gives_pixels_or_a_reason(tmp_path, name):
    dataset, file, content, others = SAMPLES[name]
    if callable(content):
        content(tmp_path / file)
        content = (tmp_path / file).read_bytes()
    builder = FrameBuilder(
        put(tmp_path, others), Assembler(truncate="histogram" if name == "npy" else "face")
    )
    for copy in mangled(content, ROUNDS):
        for capture in DATASETS[dataset].read(put(tmp_path, {file: copy}), ReadOptions()):
            frame, errors = frame_from_row(
                builder.row(capture, capture.format.fetch(tmp_path, capture))
            )
            assert (frame.rgb is None) == bool(errors["rgb"])
            assert (frame.depth is None) == bool(errors["depth"])


@pytest.mark.parametrize(
    ("read", "content"),
    [
        (read_manifest, CLEAN),
        (read_calibration, RIG + "rotation: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]"),
        (read_identities, "second,first\n625,015\n679,254\n"),
        (read_identities, json.dumps({"015": 0, "625": 0})),
        (lambda path: load_protocol(str(path)), load_protocol("curtin").path.read_text()),
        (lambda path: load_protocol(str(path)), load_protocol("lock3dface").path.read_text()),
    ],
    ids=["manifest", "calibration", "table", "json table", "parts", "test subjects"],
)
def test_mangled_text_is_read_or_explained(tmp_path, read, content):
    messages = []
    for copy in mangled(content, ROUNDS):
        try:
            read(put(tmp_path, {"file": copy}) / "file")
        except RgbdError as error:
            messages.append(str(error))
    assert messages and all(str(tmp_path / "file") in message for message in messages)
