"""What `watch` can be pointed at."""

from collections.abc import Generator
from pathlib import Path

from stages.errors import RgbdError, UsageError
from stages.frames.depth_camera import DepthCamera, RawFrame
from stages.video import realsense
from stages.video.clock import Clock, Pause
from stages.video.folders import play_folder


def open_source(
    source: Path | str, camera: DepthCamera, clock: Clock, follow: bool = False
) -> Generator[RawFrame | Pause, None, None]:
    """The frames of a recording, a folder or `realsense[:SERIAL]`. A Path is never a camera."""
    kind, _, serial = str(source).partition(":")
    live = isinstance(source, str) and kind.lower() == realsense.NAME
    path = Path(source).expanduser()
    if follow and (live or not path.is_dir()):
        raise UsageError(f"`follow=True` needs a folder, and {source} is none")
    if live:
        yield from realsense.live_frames(serial, camera)
    elif follow:
        from stages.video.growing import follow_folder

        yield from follow_folder(path.resolve(), camera.in_folder(path), clock)
    else:
        frames = play_folder(path, camera, clock.fps) if path.is_dir() else camera.play(path)
        if not (first := next(frames, None)):
            raise RgbdError(f"{source} holds no frames")
        yield first
        yield from frames
