"""A live RealSense camera, through pyrealsense2. It is tested on the SDK's software device only."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import numpy as np

from stages.datasets.capture import Capture, Format, Pictures, Sensor
from stages.errors import RgbdError
from stages.formats.realsense.container import lens_of
from stages.formats.tree import NO_FILE, Content
from stages.frames.depth_camera import DepthCamera, RawFrame
from stages.geometry.camera import Camera
from stages.geometry.registration import Calibration, Lens
from stages.video.clock import Pause

NAME = "realsense"
SILENCE = 3.0
"""Seconds without a new frame after which the camera counts as lost."""
RETRY = 1.0
_POLL, _PAUSE = 0.008, 0.1
_MODES = ((640, 480, 30), (0, 0, 30), (0, 0, 0))
"""Width, height and rate, the best first; 0 is any."""
_STREAM_SETS = (("depth", "rgb", "ir"), ("depth", "rgb"), ("depth", "ir"))


def live_frames(serial: str, camera: DepthCamera) -> Generator[RawFrame | Pause, None, None]:
    """The newest frame whenever one is asked for. A camera that is absent is tried for ever."""
    try:
        import pyrealsense2 as rs
    except ImportError as error:
        raise RgbdError(
            f"a live camera needs pyrealsense2 ({error}): pip install 'rgbd[realsense]', "
            "and on Linux the package libusb-1.0-0"
        ) from error
    context, began, lost = rs.context(), monotonic(), False
    while True:
        ready = False
        try:
            for capture in _stream(rs, context, serial):
                time = monotonic() - began
                if capture and not ready:
                    ready, lost = True, False
                    yield Pause(time, "camera_ready")
                yield camera.take_capture(Path(), capture, time) if capture else Pause(time)
        except RuntimeError as error:  # The SDK raises no other kind.
            if not lost:
                yield Pause(monotonic() - began, "camera_lost", str(error))
            lost = True
        for _ in range(round(RETRY / _PAUSE)):
            sleep(_PAUSE)
            yield Pause(monotonic() - began)


@dataclass(frozen=True)
class _LiveFrame(Format):
    """Images in the SDK's own buffers, which are copied only if they are looked at."""

    view = "separate"
    images: dict[str, Any]
    lens: Lens
    rig: Calibration | None

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        return {part: b"" if name else NO_FILE for part, name in capture.paths.items()}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        rgb, depth, ir = (
            NO_FILE if contents[part] else np.array(self.images[part].get_data())
            for part in ("rgb", "depth", "ir")
        )
        unit = round(1000 * self.images["depth"].get_units(), 6)
        return Pictures(rgb, depth, Sensor(depth_scale=unit), self.lens, self.rig, ir=ir)


def _stream(rs: Any, context: Any, serial: str) -> Iterator[Capture | None]:
    """One connection's frames, and None while there is none. It ends in a RuntimeError.

    The pipeline keeps only its newest set of frames. It is polled, since the calls that wait
    block for 15 seconds when the camera is unplugged.
    """
    streams = {
        "depth": (rs.stream.depth, -1, rs.format.z16),
        "rgb": (rs.stream.color, -1, rs.format.rgb8),
        "ir": (rs.stream.infrared, 1, rs.format.y8),
    }
    pipeline = rs.pipeline(context)
    started = pipeline.start(_config(rs, pipeline, _serial(rs, context, serial), streams))
    try:
        parts = {kind: part for part, (kind, *_) in streams.items()}
        profiles = {parts[one.stream_type()]: one for one in started.get_streams()}
        lens, rig = _geometry(profiles)
        names = {part: NAME * (part in profiles) for part in streams}
        numbers: set[tuple[str, int]] = set()
        arrived = monotonic()
        while monotonic() - arrived < SILENCE:
            frames = pipeline.poll_for_frames()
            images = {parts[one.profile.stream_type()]: one for one in frames} if frames else {}
            new = {(part, one.frame_number) for part, one in images.items()}
            # When one stream stalls, the pipeline repeats its last image beside the others.
            if len(new - numbers) == len(profiles):
                numbers = new
                images["depth"] = images["depth"].as_depth_frame()
                form = _LiveFrame(images, lens, rig)
                yield Capture(NAME, "", names["rgb"], NAME, format=form, ir=names["ir"])
                arrived = monotonic()
            else:
                sleep(_POLL)
                yield None
        raise RuntimeError(f"the camera has sent no frame for {SILENCE:g} seconds")
    finally:
        with suppress(RuntimeError):
            pipeline.stop()


def _serial(rs: Any, context: Any, wanted: str) -> str:
    """That of the camera to open. Asked for one that is absent, the pipeline would block."""
    key = rs.camera_info.serial_number
    found = [device.get_info(key) for device in context.query_devices() if device.supports(key)]
    if not found:
        raise RuntimeError("no RealSense camera is connected")
    if wanted and wanted not in found:
        raise RuntimeError(f"no camera has the serial number {wanted}; found {', '.join(found)}")
    return wanted or found[0]


def _config(rs: Any, pipeline: Any, serial: str, streams: dict[str, tuple]) -> Any:
    for parts in _STREAM_SETS:
        for width, height, rate in _MODES:
            config = rs.config()
            config.enable_device(serial)
            for kind, index, layout in map(streams.__getitem__, parts):
                config.enable_stream(kind, index, width, height, layout, rate)
            if config.can_resolve(rs.pipeline_wrapper(pipeline)):
                return config
    raise RuntimeError(f"the camera {serial} offers no depth beside colour or infrared")


def _geometry(profiles: dict[str, Any]) -> tuple[Lens, Calibration | None]:
    """The lens of the leading image, and how colour and depth relate."""
    depth = _lens(profiles["depth"])
    if "rgb" not in profiles:
        return depth, None
    colour, pose = _lens(profiles["rgb"]), profiles["depth"].get_extrinsics_to(profiles["rgb"])
    rows = np.reshape(pose.rotation, (3, 3), order="F").tolist()
    x, y, z = (1000 * metres for metres in pose.translation)
    return colour, Calibration(colour, depth, tuple(map(tuple, rows)), (x, y, z))


def _lens(profile: Any) -> Lens:
    own = profile.as_video_stream_profile().get_intrinsics()
    camera = Camera(own.fx, own.fy, own.ppx, own.ppy)
    return lens_of(camera, (own.width, own.height), own.model.name, own.coeffs)
