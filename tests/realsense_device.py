"""The RealSense SDK with no camera: its software device records, and its playback stands in."""

import json
import time

import numpy as np
import pyrealsense2 as rs

SERIAL = "123"
_SUFFIX = ".db3" if hasattr(rs.context, "convert_bag_to_db3") else ".bag"
_STREAMS = {
    "depth": (rs.stream.depth, rs.format.z16, 2, 0),
    "rgb": (rs.stream.color, rs.format.rgb8, 3, 0),
    "ir": (rs.stream.infrared, rs.format.y8, 1, 1),
}


def empty_context():
    """A context that looks for no real or networked camera."""
    return rs.context(json.dumps({"dds": False, "device-mask": 0x1FF}))


def record(folder, frames, fx=575.0, baseline=0.0, unit=0.001):
    """Record frames, each a dict of images, at 30 a second. Returns the file."""
    device, lens, sensors, profiles = rs.software_device(), rs.intrinsics(), {}, {}
    device.register_info(rs.camera_info.serial_number, SERIAL)
    lens.height, lens.width = frames[0]["depth"].shape
    lens.fx, lens.fy, lens.ppx, lens.ppy = fx, fx, (lens.width - 1) / 2, (lens.height - 1) / 2
    for uid, name in enumerate(frames[0], 1):
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.index = _STREAMS[name]
        stream.width, stream.height, stream.intrinsics = lens.width, lens.height, lens
        stream.uid, stream.fps = uid, 30
        sensors[name] = device.add_sensor(name)
        profiles[name] = sensors[name].add_video_stream(stream, True)
    sensors["depth"].add_read_only_option(rs.option.depth_units, unit)
    for name in profiles.keys() - {"depth"}:
        pose = rs.extrinsics()
        pose.rotation = np.eye(3).ravel().tolist()
        pose.translation = [baseline * (name == "rgb"), 0, 0]
        profiles["depth"].register_extrinsics_to(profiles[name], pose)

    file = folder / f"camera{_SUFFIX}"
    recorder = rs.recorder(str(file), device, False)
    for name, sensor in sensors.items():
        sensor.open(profiles[name])
        sensor.start(lambda _: None)
    began = time.monotonic()
    for number, images in enumerate(frames, 1):
        time.sleep(max(began + number / 30 - time.monotonic(), 0))
        for name, pixels in images.items():
            frame = rs.software_video_frame()
            frame.pixels, frame.profile = pixels, profiles[name].as_video_stream_profile()
            frame.stride, frame.bpp = pixels.strides[:2]
            frame.frame_number, frame.timestamp = number, 1000 * number / 30
            frame.domain, frame.depth_units = rs.timestamp_domain.hardware_clock, unit
            sensors[name].on_video_frame(frame)
    for sensor in sensors.values():
        sensor.stop()
        sensor.close()
    del recorder
    return file
