"""RealSense `.bag` recordings, through the `rosbags` package.

Four fixed message types are unpacked here. The package would compile the definitions that a bag
carries into Python, and librealsense's `Image` has a field that the standard one lacks.
"""

import bz2
import os
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stages.datasets.capture import Capture, Format, Pictures, Sensor, attempt
from stages.errors import CaptureError, RgbdError
from stages.formats.calibration import checked_lens
from stages.formats.images import check_size
from stages.formats.tree import MAX_FILE_BYTES, Content
from stages.geometry.camera import Camera
from stages.geometry.registration import Calibration, Lens

MAX_GAP_NS = 50_000_000
"""Between a depth frame and the colour frame that it is paired with."""
_TO_RGB = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUYV),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
}
_IMAGES, _POSE = "/image/data", r"/tf/\d+"
_Message = tuple[str, int]
"""A topic and a time."""


def bag_frames(root: Path, name: str) -> list[Format]:
    """A format for each depth frame, with the colour frame nearest in time."""
    with _opened(root / name) as bag:
        colour, depth = (_stream(bag, kind) for kind in ("Color", "Depth"))
        if not (colour or depth):
            raise CaptureError("not a RealSense recording: it has no Color or Depth stream")
        lenses = [_lens(_first(bag, f"{s}/info/camera_info")) for s in (colour, depth) if s]
        posed = colour and depth and all(_topics(bag, s + _POSE) for s in (colour, depth))
        rig = _rig(bag, colour, depth, lenses) if posed else None
        unit = _unit(bag, depth)
        colour_times, depth_times = (_times(bag, stream + _IMAGES) for stream in (colour, depth))

    def frame(colour_time: int | None, depth_time: int | None) -> Format:
        messages = (
            None if time is None else (stream + _IMAGES, time)
            for stream, time in ((colour, colour_time), (depth, depth_time))
        )
        return _Frame(next(messages), next(messages), lenses[0], rig, unit)

    if not depth:
        return [frame(time, None) for time in colour_times]
    partners = _nearest(colour_times, depth_times)
    frames = list(zip(partners, depth_times, strict=True))
    # Streams start and stop at different moments, so frames at the ends often lack a partner.
    return [frame(*times) for times in [f for f in frames if f[0] is not None] or frames]


@dataclass(frozen=True)
class _Frame(Format):
    view = "separate"
    rgb: _Message | None
    depth: _Message | None
    lens: Lens
    rig: Calibration | None
    unit: float | None

    def weight(self, root: Path, capture: Capture) -> int:
        return 5 * self.lens.size[0] * self.lens.size[1]

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        def message(where: _Message | None) -> Content:
            if where is None:
                return "the recording has no such frame"
            try:
                with _opened(root / capture.depth) as bag:
                    return _first(bag, *where)
            except CaptureError as error:
                return str(error)

        return {"rgb": message(self.rgb), "depth": message(self.depth)}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        rgb, depth = attempt(_colour, contents["rgb"]), attempt(_depth, contents["depth"])
        return Pictures(rgb, depth, Sensor(depth_scale=self.unit), self.lens, self.rig)


def _stream(bag: Any, kind: str) -> str:
    """The start of the topics of the first stream of this kind that has images, or ''."""
    pattern = re.compile(rf"(/device_\d+/sensor_\d+/{kind}_\d+){_IMAGES}")
    return min((m[1] for c in bag.connections if (m := pattern.fullmatch(c.topic))), default="")


def _times(bag: Any, topic: str) -> list[int]:
    return sorted({e.time for c in _topics(bag, topic) for e in bag.indexes[c.id]})


def _nearest(times: list[int], targets: list[int]) -> Iterator[int | None]:
    for target, after in zip(targets, np.searchsorted(times, targets), strict=True):
        close = [t for t in times[max(after - 1, 0) : after + 1] if abs(t - target) <= MAX_GAP_NS]
        yield min(close, key=lambda time: abs(time - target), default=None)


def _topics(bag: Any, pattern: str) -> list[Any]:
    return [connection for connection in bag.connections if re.fullmatch(pattern, connection.topic)]


def _first(bag: Any, topic: str, start: int | None = None) -> bytes:
    """The first message on a topic that matches the pattern, from a time on."""
    connections = _topics(bag, topic)
    for _, _, message in bag.messages(connections, start) if connections else ():
        return message
    raise CaptureError(f"the recording has nothing under {topic}")


def _unit(bag: Any, depth: str) -> float | None:
    option = depth.rpartition("/")[0] + "/option/Depth.Units/value"
    if not _topics(bag, option):
        return None
    (metres,) = struct.unpack("<f", _first(bag, option))
    if not 0 < metres < 1:
        raise CaptureError(f"the recording gives a depth unit of {metres} m")
    return float(f"{1000 * metres:.6g}")


def _rig(bag: Any, colour: str, depth: str, lenses: list[Lens]) -> Calibration:
    """Each stream's `tf` leads from a common reference to that stream, in metres."""
    from scipy.spatial.transform import Rotation

    poses = [struct.unpack("<7d", _first(bag, s + _POSE)) for s in (colour, depth)]
    if not (np.abs(poses) < 10).all():
        raise CaptureError("the recording's extrinsics are not those of a camera")
    to_colour, to_depth = (Rotation.from_quat(pose[3:]).as_matrix() for pose in poses)
    rotation = to_colour @ to_depth.T
    x, y, z = (1000 * (poses[0][:3] - rotation @ poses[1][:3])).tolist()
    return Calibration(lenses[0], lenses[1], tuple(map(tuple, rotation.tolist())), (x, y, z))


def _start(message: bytes) -> tuple[int, int, str, int]:
    """What `Image` and `CameraInfo` begin with: width, height, a name, and where the rest lies."""
    offset = 16 + struct.unpack_from("<I", message, 12)[0]
    height, width, length = struct.unpack_from("<3I", message, offset)
    check_size(width, height)
    end = offset + 12 + length
    return width, height, message[offset + 12 : end].decode("ascii", "replace").lower(), end


def _lens(message: bytes) -> Lens:
    width, height, model, offset = _start(message)
    (count,) = struct.unpack_from("<I", message, offset)
    *distortion, fx, _, cx, _, fy, cy = struct.unpack_from(f"<{count + 6}d", message, offset + 4)
    known = "brown" in model or model == "plumb_bob"
    lens = Lens(Camera(fx, fy, cx, cy), (width, height), tuple(distortion) if known else ())
    return checked_lens("the recording's camera", lens)


def _pixels(message: bytes, sizes: dict[str, int]) -> tuple[np.ndarray, str, bool]:
    """An image's bytes (height, width, bytes a pixel), its encoding, and if it is big-endian."""
    try:
        width, height, encoding, offset = _start(message)
        if encoding not in sizes:
            raise CaptureError(f"its pixel format is {encoding[:20]!r}, not {' or '.join(sizes)}")
        big, step = struct.unpack_from("<?I", message, offset)
        rows = np.frombuffer(message, np.uint8, height * step, offset + 9).reshape(height, step)
        return rows[:, : width * sizes[encoding]].reshape(height, width, -1).copy(), encoding, big
    except (struct.error, ValueError) as error:
        raise CaptureError("the recording's frame is damaged") from error


def _colour(message: bytes) -> np.ndarray:
    pixels, encoding, _ = _pixels(message, {name: form[0] for name, form in _TO_RGB.items()})
    channels, conversion = _TO_RGB[encoding]
    if pixels.shape[2] != channels or (channels == 2 and pixels.shape[1] % 2):
        raise CaptureError("the recording's frame is damaged")
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _depth(message: bytes) -> np.ndarray:
    pixels, _, big = _pixels(message, {"mono16": 2, "16uc1": 2})
    if pixels.shape[2] != 2:
        raise CaptureError("the recording's frame is damaged")
    return pixels.view(">u2" if big else "<u2")[..., 0].astype(np.uint16)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        from rosbags.rosbag1 import ReaderError
    except ImportError as error:
        raise RgbdError(f"reading {path} needs rgbd installed with its [bag] extra") from error
    faults = (OSError, ValueError, LookupError, AssertionError, RuntimeError, EOFError, MemoryError)
    try:
        if not path.is_file():
            raise CaptureError("there is no such file")
        status = path.stat()
        yield _reader(path, status.st_mtime_ns, status.st_size, os.getpid(), threading.get_ident())
    except (ReaderError, struct.error, *faults) as error:
        raise CaptureError(f"not a bag that can be read: {error}") from error


@lru_cache(maxsize=32)
def _reader(path: Path, *owner: int) -> Any:
    """Kept open, one for each thread, since opening reads the whole index."""
    from rosbags.rosbag1 import Reader

    bag = Reader(path)
    bag.open()
    if any(chunk.datasize > MAX_FILE_BYTES for chunk in bag.chunks.values()):
        raise CaptureError(f"it has a chunk above the limit of {MAX_FILE_BYTES >> 20} MB")
    bag.chunks = {at: chunk._replace(decompressor=_expand) for at, chunk in bag.chunks.items()}
    return bag


def _expand(chunk: bytes) -> bytes:
    """As the package expands a chunk, but never beyond the size limit."""
    from lz4.frame import LZ4FrameDecompressor

    if chunk.startswith(b"BZh"):
        return bz2.BZ2Decompressor().decompress(chunk, MAX_FILE_BYTES)
    if not chunk.startswith(b"\x04\x22\x4d\x18"):
        return chunk
    return LZ4FrameDecompressor().decompress(chunk, min(255 * len(chunk), MAX_FILE_BYTES))
