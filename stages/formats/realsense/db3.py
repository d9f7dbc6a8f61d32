"""`.db3` recordings, of the SDK from 2.58 on: a ROS 2 bag, which is an SQLite file."""

import sqlite3
from pathlib import Path

import numpy as np

from stages.errors import CaptureError
from stages.formats.realsense.container import Container, Images, lens_of
from stages.formats.realsense.messages import Fields, Layout
from stages.formats.tree import MAX_FILE_BYTES, TOO_LARGE
from stages.geometry.camera import Camera
from stages.geometry.registration import Lens

_ZSTD = b"\x28\xb5\x2f\xfd"
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"


class Database(Container):
    """All but its images are text of the form `key=value;key=value`."""

    def __init__(self, path: Path) -> None:
        # Unless it is immutable, SQLite writes files beside it. Only a cut recording needs those.
        unfinished = (log := Path(f"{path}-wal")).is_file() and log.stat().st_size
        address = f"{path.resolve().as_uri()}?mode=ro&immutable={int(not unfinished)}"
        self._file = file = sqlite3.connect(address, uri=True, check_same_thread=False)
        file.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_FILE_BYTES)
        if not {("topics",), ("messages",)} <= set(file.execute(_TABLES)):  # A view may not end.
            raise CaptureError("not a RealSense recording: it has no tables of topics and messages")
        self._ids = {str(name): id_ for name, id_ in file.execute("SELECT name, id FROM topics")}
        self.topics = self._ids.keys()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def read(self, topic: str, key: int | None = None) -> bytes:
        column, value = ("topic_id", self._ids[self.require(topic)]) if key is None else ("id", key)
        query = f"SELECT CAST(data AS BLOB) FROM messages WHERE {column} = ? LIMIT 1"
        try:
            return _expanded(self._file.execute(query, (value,)).fetchall()[0][0])
        except sqlite3.DataError as error:
            raise CaptureError(TOO_LARGE) from error

    def images(self, topic: str) -> Images:
        keys, arrivals = self._listed(topic)
        about = topic.partition("/image/")[0] + "/image/metadata"
        notes = self._listed(about)[0].tolist() if about in self.topics else []
        values = np.zeros((len(keys), 2))
        for row, key in enumerate(notes if len(notes) == len(keys) else ()):
            note = self._values(about, key)
            values[row] = float(note.get("timestamp", 0)) / 1000, float(note.get("depth_units", 0))
        layout: Layout = "ros2" if topic.endswith("/data") else "ros2 compressed"
        return Images(
            topic, layout, keys, np.stack([values[:, 0], arrivals / 1e9], 1), values[:, 1]
        )

    def lens(self, stream: str) -> Lens:
        given = self._values(f"{stream}/camera_info")
        camera = Camera(*(float(given[key]) for key in ("fx", "fy", "ppx", "ppy")))
        size = int(given["width"]), int(given["height"])
        return lens_of(camera, size, given["model"], _numbers(given["coeffs"]))

    def pose(self, topic: str) -> tuple[np.ndarray, np.ndarray]:
        given = self._values(topic)
        rotation = np.reshape(_numbers(given["rotation"]), (3, 3), order="F")
        return rotation, np.reshape(_numbers(given["translation"]), 3)

    def rate(self, topic: str) -> float:
        return float(self._values(topic)["fps"])

    def option(self, topic: str) -> float:
        return float(Fields(self.read(topic), "ros2").text())

    def _listed(self, topic: str) -> np.ndarray:
        query = "SELECT id, timestamp FROM messages WHERE topic_id = ? ORDER BY +timestamp, id"
        return np.fromiter(self._file.execute(query, (self._ids[topic],)), (np.int64, 2)).T

    def _values(self, topic: str, key: int | None = None) -> dict[str, str]:
        pairs = Fields(self.read(topic, key), "ros2").text().split(";")
        return dict(pair.partition("=")[::2] for pair in pairs)


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def _expanded(message: bytes) -> bytes:
    if not message.startswith(_ZSTD):
        return message
    import imagecodecs

    room = np.empty(MAX_FILE_BYTES, np.uint8)  # Pages that are never written take no memory.
    try:
        return bytes(imagecodecs.zstd_decode(message, out=room.data))
    except imagecodecs.ZstdError as error:
        raise CaptureError(f"a message is damaged or {TOO_LARGE}") from error
