"""A film of a stream: colour beside depth, with each visit's box and name."""

import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np

from stages.core.outputs import Output, OutputKind
from stages.core.words import printable
from stages.errors import RgbdError
from stages.geometry.frame import Frame

FPS = 30
HEIGHT = 480
FARTHEST_MM = 4000
LONGEST_STILL = 2 * FPS
"""A pause in the stream is shown for at most this many frames."""
_STEEP = 20
_ACCEPTED, _WAITING = (80, 220, 80), (255, 190, 40)
_NOTE = b"rgbd watch preview"
_MARK = struct.pack(">I4s", 8 + len(_NOTE), b"free") + _NOTE
"""An MP4 box that players skip. It ends the file."""


def _is_preview(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(_MARK), 0))
        return file.read() == _MARK


PREVIEW = OutputKind("a preview", _is_preview, private=True)


class Label(NamedTuple):
    """What is drawn for one face."""

    box: np.ndarray
    text: str
    accepted: bool


def drawn(frame: Frame, labels: Sequence[Label]) -> np.ndarray:
    """An RGB picture, HEIGHT high, of a frame's colour or infrared beside its depth."""
    scale = HEIGHT / frame.size[1]
    size = (max(round(frame.size[0] * scale), 1), HEIGHT)
    left: np.ndarray = np.zeros((HEIGHT, size[0], 3), np.uint8)
    right = left
    if pictures := [picture for picture in (frame.rgb, frame.ir) if picture is not None]:
        left = cv2.resize(max(pictures, key=lambda picture: picture[::16, ::16].mean()), size)
    if frame.depth is not None:
        depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST)
        shades = cv2.convertScaleAbs(depth, alpha=255 / FARTHEST_MM if frame.metric else 1)
        colours = cv2.applyColorMap(cv2.bitwise_not(shades), cv2.COLORMAP_INFERNO)
        colours = cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)
        slope = np.abs(cv2.Sobel(cv2.blur(depth.astype(np.float32), (3, 3)), -1, 1, 0))
        relief = (shades > 0) * (0.4 + 0.6 / (1 + slope / _STEEP))
        right = (colours * relief[..., None]).astype(np.uint8)
    picture = np.hstack([left, right])
    for label in labels:
        colour = _ACCEPTED if label.accepted else _WAITING
        text, font = printable(label.text), cv2.FONT_HERSHEY_SIMPLEX
        (width, height), _ = cv2.getTextSize(text, font, 0.7, 2)
        for shift in (0, size[0]):
            x0, y0, x1, y1 = np.rint(label.box * scale + (shift, 0, shift, 0)).astype(int).tolist()
            cv2.rectangle(picture, (x0, y0), (x1, y1), colour, 2)
            cv2.rectangle(picture, (x0 - 1, y1), (x0 + width + 8, y1 + height + 10), colour, -1)
            cv2.putText(picture, text, (x0 + 4, y1 + height + 2), font, 0.7, 0, 2, cv2.LINE_AA)
    return picture


class Preview:
    """An MP4 file that is being written, at the stream's own pace and its first frame's shape."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._writer = cv2.VideoWriter()
        self._picture: np.ndarray | None = None
        self._next = 0

    def add(self, frame: Frame, labels: Sequence[Label], time: float) -> None:
        """Show a frame from `time` on."""
        place = round(time * FPS)
        if frame.empty or place < self._next:
            return
        picture = cv2.cvtColor(drawn(frame, labels), cv2.COLOR_RGB2BGR)
        if self._picture is None:
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(str(self._file), codec, FPS, picture.shape[1::-1]):
                raise RgbdError("this build of OpenCV cannot write the preview as MP4")
        else:
            for _ in range(min(place - self._next, LONGEST_STILL)):
                self._writer.write(self._picture)
            picture = cv2.resize(picture, self._picture.shape[1::-1])
        self._writer.write(picture)
        self._picture, self._next = picture, place + 1

    def close(self) -> None:
        """Complete the file."""
        self._writer.release()


@contextmanager
def previewing(output: Output) -> Iterator[Preview]:
    """A preview that becomes the output when the block ends."""
    with output.writing() as partial, TemporaryDirectory() as folder:
        link = Path(folder, "preview.mp4")  # OpenCV takes the format from the name.
        link.symlink_to(partial)
        preview = Preview(link)
        try:
            yield preview
        finally:
            preview.close()
        with partial.open("ab") as file:
            file.write(_MARK)
