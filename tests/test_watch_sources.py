"""What `watch` reads: folders, folders that grow, and a RealSense played back by its SDK."""

import json
import signal
import subprocess
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from stages import Recogniser, RgbdError, Sensor, Settings
from stages.frames.depth_camera import DepthCamera, RawFrame
from stages.synth import Shot, render
from stages.video import folders, growing, realsense
from stages.video.clock import Clock
from stages.video.sources import open_source
from stages.watch import Watcher


def images(number):
    rgb = np.random.default_rng(number).integers(256, size=(48, 64, 3), dtype=np.uint8)
    return {"rgb": rgb, "depth": np.full((48, 64), 1000 + number, np.uint16)}


def encoded(number, part):
    return cv2.imencode(".jpg" if part == "rgb" else ".png", images(number)[part])[1].tobytes()


def write(folder, number, *parts, share=1):
    for part in parts or ("rgb", "depth"):
        content = encoded(number, part)
        file = folder / f"{number}_{part}.{'jpg' if part == 'rgb' else 'png'}"
        file.write_bytes(content[: int(share * len(content))])


def number_of(raw):
    """That which a frame's depth holds, or why it is unusable."""
    frame, errors = raw.frame()
    return errors["rgb"] or errors["depth"] or int(frame.depth[0, 0]) - 1000


def drain(source, pauses=4):
    """The frames that a source gives before it has paused so often."""
    frames = []
    while pauses:
        if isinstance(item := next(source), RawFrame):
            frames.append(item)
        else:
            pauses -= 1
    return frames


@pytest.fixture
def followed(tmp_path):
    with closing(open_source(tmp_path, DepthCamera(), Clock(), follow=True)) as source:
        yield source


@pytest.mark.parametrize("pattern", ["{n}_{part}", "{part}/{n}", "{part}_{n:03}", "a/{n}{part[0]}"])
def test_a_long_folder_is_paired_in_pieces_and_in_order(tmp_path, monkeypatch, pattern):
    monkeypatch.setattr(folders, "PIECE", 25)
    for number in range(60):
        for part, word, suffix in (("rgb", "color", ".jpg"), ("depth", "depth", ".png")):
            file = tmp_path / (pattern.format(n=number, part=word) + suffix)
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(encoded(number, part))
    frames = list(open_source(tmp_path, DepthCamera(), Clock(10)))
    assert list(map(number_of, frames)) == list(range(60))
    assert frames[-1].time == pytest.approx(5.9)


@pytest.mark.parametrize(
    ("source", "follow", "message"),
    [("", False, "no frames"), ("/absent", False, "neither"), ("/absent", True, "needs a folder")],
)
def test_a_source_with_nothing_to_watch_is_refused(tmp_path, source, follow, message):
    with pytest.raises(RgbdError, match=message):
        next(open_source(f"{tmp_path}{source}", DepthCamera(), Clock(), follow))


def test_follow_reads_neither_half_a_pair_nor_half_a_file(tmp_path, followed):
    write(tmp_path, 0, "rgb")
    assert not drain(followed)
    write(tmp_path, 0, "depth", share=0.9)
    assert not drain(followed)
    write(tmp_path, 0, "depth")
    write(tmp_path, 1, "depth")
    write(tmp_path, 1, "rgb", share=0.9)
    assert list(map(number_of, drain(followed))) == [0]
    write(tmp_path, 1, "rgb")
    write(tmp_path, 0)
    assert list(map(number_of, drain(followed))) == [1]


def test_follow_gives_up_a_frame_that_holds_back_others(tmp_path, followed, monkeypatch):
    monkeypatch.setattr(growing, "PATIENCE", 60)
    write(tmp_path, 0)
    write(tmp_path, 1, "rgb")
    write(tmp_path, 2)
    assert list(map(number_of, drain(followed))) == [0]
    monkeypatch.setattr(growing, "PATIENCE", 0)
    assert list(map(number_of, drain(followed))) == ["its partner did not come", 2]


def test_follow_takes_new_folders_renamed_files_and_numbers_that_start_again(tmp_path, followed):
    drain(followed, 1)
    for _ in range(2):
        for part, suffix in (("rgb", "jpg"), ("depth", "png")):
            (tmp_path / part).mkdir(exist_ok=True)
            (tmp_path / part / "0.part").write_bytes(encoded(0, part))
            (tmp_path / part / "0.part").rename(tmp_path / part / f"0.{suffix}")
        assert list(map(number_of, drain(followed))) == [0]
        for file in tmp_path.glob("*/0.*"):
            file.unlink()
        assert not drain(followed)


def test_follow_takes_a_camera_that_gives_depth_alone(tmp_path, followed, monkeypatch):
    for number in range(growing.ALONE_FRAMES):
        write(tmp_path, number, "depth")
    assert not drain(followed)
    monkeypatch.setattr(growing, "ALONE_SECONDS", 0)
    assert len(drain(followed)) == growing.ALONE_FRAMES


def test_a_reader_that_falls_behind_drops_the_old_frames(tmp_path, monkeypatch):
    with closing(open_source(tmp_path, DepthCamera(), Clock(fps=1), follow=True)) as source:
        drain(source, 1)
        for number in range(40):
            write(tmp_path, number)
        monkeypatch.setattr(growing, "monotonic", lambda: time.monotonic() + 20 + growing.LATE)
        numbers = list(map(number_of, drain(source, 36)))
    assert numbers == list(range(numbers[0], 40))
    assert numbers[0] >= 19


@pytest.fixture(scope="module")
def door(pack, tmp_path_factory):
    """A recogniser that knows Ada, and another frame of her."""
    first, second = (render(0, Shot(size=(320, 240), distance=700, yaw=yaw)) for yaw in (0, 8))
    settings, folder = Settings(pack=pack, quick_start=True), tmp_path_factory.mktemp("door")
    faces = Recogniser(folder, sensor=Sensor(first.camera.fx), settings=settings)
    faces.enroll("Ada", first.rgb, first.depth)
    return faces, second


def test_a_followed_visit_ends_in_silence_and_an_interrupt_keeps_the_preview(
    door, env, pack, tmp_path
):
    faces, ada = door
    (tmp_path / "in").mkdir()
    line = f"rgbd watch in --follow --gallery {faces.gallery.folder} --preview seen.mp4"
    with subprocess.Popen(
        [*line.split(), "--fx", str(ada.camera.fx), "--pack", pack],
        cwd=tmp_path,
        env=env,
        stdout=subprocess.PIPE,
    ) as process:
        try:
            for number in range(6):
                cv2.imwrite(str(tmp_path / f"in/{number}_rgb.png"), ada.rgb[..., ::-1])
                cv2.imwrite(str(tmp_path / f"in/{number}_depth.png"), ada.depth)
            events = (e for e in map(json.loads, process.stdout) if e["event"] != "guidance")
            assert next(events)["match"] == "Ada"
            assert next(events)["event"] == "left"
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert cv2.VideoCapture(str(tmp_path / "seen.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) >= 6


@pytest.fixture
def sdk(monkeypatch):
    """The test's helpers, and the one context that the product can get: it holds no camera."""
    pytest.importorskip("pyrealsense2", exc_type=ImportError)
    import realsense_device

    context = realsense_device.empty_context()
    monkeypatch.setattr(realsense_device.rs, "context", lambda: context)
    monkeypatch.setattr(realsense, "SILENCE", 0.7)
    monkeypatch.setattr(realsense, "RETRY", 0.1)
    return realsense_device, context


def test_a_live_camera_drops_frames_and_is_tried_again_when_it_is_lost(sdk, tmp_path):
    helpers, context = sdk
    frames = [images(n) if n < 30 else {"depth": images(n)["depth"]} for n in range(50)]
    file, seen, devices = helpers.record(tmp_path, frames, fx=60, unit=0.0005), [], []
    with closing(open_source(f"realsense:{helpers.SERIAL}", DepthCamera(), Clock())) as source:
        for item in source:
            if isinstance(item, RawFrame):
                frame = item.frame()[0]
                seen.append(round(2 * float(frame.depth[24, 32])) - 1000)
                time.sleep(0.3)
            elif item.event:
                seen.append(item.event)
                devices = devices or [context.load_device(str(file))]
            if seen.count("camera_ready") == 2 or item.time > 20:
                break
    assert seen[:2] == seen[-2:] == ["camera_lost", "camera_ready"]
    assert 1 <= len(seen[2:-2]) <= 6
    assert max(seen[2:-2]) < 41, "the last colour was given out again with later depth"
    assert frame.camera.fx == 60


def test_a_recording_and_the_live_camera_name_the_same_visitor(sdk, door, tmp_path):
    (helpers, context), (faces, ada) = sdk, door
    infrared = cv2.cvtColor(ada.rgb, cv2.COLOR_RGB2GRAY)
    frames = [{"depth": ada.depth, "rgb": ada.rgb, "ir": infrared}] * 30
    file = helpers.record(tmp_path, frames, ada.camera.fx)
    recorded = [e.decision.match for e in Watcher(faces).watch(file) if e.decision]
    device, watcher, live = context.load_device(str(file)), Watcher(faces), []
    for event in watcher.watch("realsense"):
        live += [event.decision.match] if event.decision else []
        if event.event == "camera_lost":
            watcher.stop()
    assert recorded == live == ["Ada"]

    lost = next(Watcher(faces).watch("realsense:456"))
    assert lost.reason.endswith(f"serial number 456; found {helpers.SERIAL}")
    del device
