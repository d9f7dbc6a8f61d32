"""RealSense recordings: `.db3` from the SDK's software device, and `.bag` built byte by byte."""

import gc
import struct
import time

import numpy as np
import pytest
from captures import noise

FPS, FOCAL = 30, 50.0


def record(path, frames, baseline=0.0, compress=False):
    """Write `.db3`. A frame maps `rgb`, `depth` or `ir` to pixels, and may give a depth `unit`.

    Colour is stamped `late` milliseconds after the others.
    """
    rs = pytest.importorskip("pyrealsense2", "2.58", exc_type=ImportError)
    device = rs.software_device()
    stereo, colour = device.add_sensor("Stereo Module"), device.add_sensor("RGB Camera")
    stereo.add_read_only_option(rs.option.depth_units, 0.001)
    kinds = {
        "depth": (stereo, rs.stream.depth, {2: rs.format.z16}),
        "ir": (stereo, rs.stream.infrared, {1: rs.format.y8, 2: rs.format.y16}),
        "rgb": (colour, rs.stream.color, {3: rs.format.rgb8}),
    }
    profiles = {}
    for uid, (name, (sensor, kind, formats)) in enumerate(kinds.items(), 1):
        if (pixels := next((frame[name] for frame in frames if name in frame), None)) is not None:
            lens, stream = rs.intrinsics(), rs.video_stream()
            lens.height, lens.width = stream.height, stream.width = pixels.shape[:2]
            lens.fx, lens.fy, lens.ppx, lens.ppy = FOCAL, FOCAL, lens.width / 2, lens.height / 2
            stream.type, stream.fmt, stream.bpp = (
                kind,
                formats[pixels.strides[1]],
                pixels.strides[1],
            )
            stream.uid, stream.index, stream.fps = uid, int(name == "ir"), FPS
            stream.intrinsics = lens
            profiles[name] = sensor.add_video_stream(stream, True)
    for name in profiles.keys() - {"depth"}:
        pose = rs.extrinsics()
        pose.rotation = np.eye(3).ravel().tolist()
        pose.translation = [baseline * (name == "rgb"), 0, 0]
        profiles["depth"].register_extrinsics_to(profiles[name], pose)

    path.parent.mkdir(parents=True, exist_ok=True)
    recorder = rs.recorder(str(path), device, compress)
    used = {s: [p for n, p in profiles.items() if kinds[n][0] is s] for s in (stereo, colour)}
    for sensor in (sensor for sensor in used if used[sensor]):
        sensor.open(used[sensor])
        sensor.start(lambda frame: None)
    for number, given in enumerate(frames):
        for name in (name for name in profiles if name in given):
            frame = rs.software_video_frame()
            frame.pixels, frame.profile = given[name], profiles[name].as_video_stream_profile()
            frame.stride, frame.bpp = given[name].strides[:2]
            frame.timestamp = 1000 * (1 + number / FPS) + given.get("late", 0) * (name == "rgb")
            frame.frame_number, frame.domain = number + 1, rs.timestamp_domain.hardware_clock
            frame.depth_units = given.get("unit", 0.001)
            kinds[name][0].on_video_frame(frame)
        time.sleep(1 / FPS)
    for sensor in (sensor for sensor in used if used[sensor]):
        sensor.stop()
        sensor.close()
    del recorder
    gc.collect()  # The file is finished only when its recorder is gone.
    return path


def write_bag(path, compression=None):
    """Write a `.bag` as librealsense does: two cameras 20 mm apart, and units of a quarter mm.

    The last frame states a unit of its own.
    """
    rosbag1 = pytest.importorskip("rosbags.rosbag1", reason="the bag extra is not installed")

    def start(name):
        return struct.pack("<4I", 0, 0, 0, 1) + b"0" + struct.pack("<3I", 24, 32, len(name)) + name

    def picture(encoding, pixels, unit=0):
        data = pixels.tobytes()
        sizes = struct.pack("<?2I", 0, len(data) // 24, len(data))
        return start(encoding) + sizes + data + struct.pack("<f", unit)

    info = start(b"Brown Conrady") + struct.pack(
        "<I14d", 5, *[0] * 5, 50, 0, 16, 0, 50, 12, 0, 0, 1
    )
    depth, colour = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    step = np.full((24, 32), 2000, "<u2") + (np.arange(32) >= 10).astype("<u2") * 40
    messages = [
        (f"{depth}/info/camera_info", 1, info),
        (f"{colour}/info/camera_info", 1, info),
        (f"{depth}/tf/0", 1, struct.pack("<7d", 0, 0, 0, 0, 0, 0, 1)),
        (f"{colour}/tf/0", 1, struct.pack("<7d", 0.02, 0, 0, 0, 0, 0, 1)),
        ("/device_0/sensor_0/option/Depth Units/value", 1, struct.pack("<f", 0.00025)),
    ]
    for n in range(3):
        own = picture(b"mono16", step // 2, 0.0005) if n == 2 else picture(b"mono16", step)
        messages.append((f"{depth}/image/data", 10**8 * (n + 1), own))
        if n:
            pixels = noise(24, 32, 3, seed=n)[..., ::-1]
            messages.append(
                (f"{colour}/image/data", 10**8 * (n + 1) + 999, picture(b"bgr8", pixels))
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    bag = rosbag1.Writer(path)
    if compression:
        bag.set_compression(bag.CompressionFormat[compression])
    with bag:
        topics = {
            topic: bag.add_connection(topic, "any/msg/Any", msgdef="never read", md5sum="0")
            for topic in dict.fromkeys(message[0] for message in messages)
        }
        for topic, stamp, message in messages:
            bag.write(topics[topic], stamp, message)
