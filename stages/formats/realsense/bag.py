"""`.bag` recordings, of the SDK up to 2.57, through the `rosbags` package."""

import bz2
from pathlib import Path

import cv2
import numpy as np

from stages.errors import CaptureError, RgbdError
from stages.formats.realsense.container import Container, Images, lens_of
from stages.formats.realsense.messages import Fields
from stages.formats.tree import MAX_FILE_BYTES
from stages.geometry.camera import Camera
from stages.geometry.registration import Lens


class Bag(Container):
    """A ROS 1 bag. Its images are timed by their arrival, which its index holds."""

    def __init__(self, path: Path) -> None:
        try:
            from rosbags.rosbag1 import Reader, ReaderError
        except ImportError as error:
            raise RgbdError(f"reading {path} needs rgbd installed with its [bag] extra") from error
        self._bag = bag = Reader(path)
        self._fault = ReaderError
        try:
            bag.open()
        except ReaderError as error:
            raise ValueError(error) from error
        if any(chunk.datasize > MAX_FILE_BYTES for chunk in bag.chunks.values()):
            raise CaptureError(f"it has a chunk above the limit of {MAX_FILE_BYTES >> 20} MB")
        bag.chunks = {at: chunk._replace(decompressor=_expand) for at, chunk in bag.chunks.items()}
        self._index = {one.topic: (one, bag.indexes[one.id]) for one in bag.connections}
        self.topics = {topic for topic, (_, entries) in self._index.items() if entries}

    def read(self, topic: str, key: int | None = None) -> bytes:
        connection, entries = self._index[self.require(topic)]
        # The package would walk the index from its start, for every message.
        self._bag.indexes = {connection.id: [entries[key or 0]]}
        try:
            return next(self._bag.messages([connection]))[2]
        except self._fault as error:
            raise ValueError(error) from error

    def images(self, topic: str) -> Images:
        times = np.array([entry.time for entry in self._index[topic][1]]) / 1e9
        return Images(topic, "ros1", np.arange(len(times)), times[:, None], np.zeros(len(times)))

    def lens(self, stream: str) -> Lens:
        fields = self._fields(f"{stream}/info/camera_info").after_header()
        (height, width), model = fields.numbers("I", 2), fields.text()
        *distortion, fx, _, cx, _, fy, cy = fields.numbers("d", fields.numbers("I")[0] + 6)
        return lens_of(Camera(fx, fy, cx, cy), (width, height), model, distortion)

    def pose(self, topic: str) -> tuple[np.ndarray, np.ndarray]:
        shift, axis, (real,) = np.split(np.array(self._fields(topic).numbers("d", 7)), (3, 6))
        if not (np.abs((*axis, real)) < 2).all():
            raise ValueError("a stream's rotation is no quaternion")
        sine = float(np.linalg.norm(axis))
        return cv2.Rodrigues(axis * 2 * np.arctan2(sine, real) / (sine or 1))[0], shift

    def rate(self, topic: str) -> float:
        return self._fields(topic).numbers("I")[0]

    def option(self, topic: str) -> float:
        return self._fields(topic).numbers("f")[0]

    def _fields(self, topic: str) -> Fields:
        return Fields(self.read(topic), "ros1")


def _expand(chunk: bytes) -> bytes:
    """As the package expands a chunk, but never beyond the size limit."""
    from lz4.frame import LZ4FrameDecompressor

    if chunk.startswith(b"BZh"):
        return bz2.BZ2Decompressor().decompress(chunk, MAX_FILE_BYTES)
    if not chunk.startswith(b"\x04\x22\x4d\x18"):
        return chunk
    return LZ4FrameDecompressor().decompress(chunk, min(255 * len(chunk), MAX_FILE_BYTES))
