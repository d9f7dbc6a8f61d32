"""Visits of rendered people: one right decision each, whatever they do."""

import gc
import json
import shutil
from dataclasses import replace
from functools import cache
from itertools import chain, cycle, islice

import cv2
import numpy as np
import pytest

from stages import Policy, Recogniser, RgbdError, Sensor, Settings
from stages.forget import forget
from stages.gallery.decisions import Decision
from stages.synth import Shot, render, sheets
from stages.synth.visits import Film, Walk, write_visits
from stages.video.pool import Glimpse, Pool
from stages.watch import Watcher

SIZE = (320, 240)
FX = Shot(size=SIZE).lens.fx
MEMBERS = ("s000", "s001", "s002", "s004")
STRANGER = 3


@cache
def standing(*people, **shot):
    """A frame of people side by side, or of the empty room."""
    places = [0] if len(people) == 1 else [-200, 200]
    shots = (Shot(**{"distance": 700, "offset": (place, 0)} | shot) for place in places)
    walks = [Walk(who, -70, 100, pose) for who, pose in zip(people, shots, strict=False)]
    return Film(walks, size=SIZE).frame(0)


def printed(person):
    """A frame of someone's picture on a rolled sheet."""
    seen = render(person, Shot(size=SIZE, distance=700))
    rng = np.random.default_rng(0)
    return seen.rgb, sheets.printed(seen.depth, seen.landmarks, FX, "rolled", rng)


@pytest.fixture(scope="module")
def loaded(rendered, pack, tmp_path_factory):
    settings = Settings(pack=pack, quick_start=True)
    folder = tmp_path_factory.mktemp("watch") / "gallery"
    faces = Recogniser(folder, sensor=Sensor(575), settings=settings)
    for name in MEMBERS:
        faces.enroll(name, rendered / name / "000_rgb.jpg", rendered / name / "000_depth.png")
    shutil.copytree(folder, folder.with_name("backup"))
    return Recogniser(folder, sensor=Sensor(FX), settings=settings)


@pytest.fixture
def faces(loaded):
    """The recogniser, with its gallery as it was at first."""
    folder = loaded.gallery.folder
    shutil.copytree(folder.with_name("backup"), folder, dirs_exist_ok=True)
    return loaded


def play(watcher, *scenes, start=0):
    """The events of (frame, count) pairs at 30 frames a second."""
    frames = enumerate(chain(*([frame] * count for frame, count in scenes)), start)
    return [event for n, frame in frames for event in watcher.push(*frame, time=n / 30)]


def watched(faces, *scenes, policy=None):
    watcher = Watcher(faces, policy)
    return play(watcher, *scenes) + watcher.close()


def of_kind(kind, events):
    return [event for event in events if event.event == kind]


def matches(events):
    return [(event.track, event.decision.match) for event in of_kind("decision", events)]


def test_the_command_decides_each_rendered_visit_once_and_films_it(faces, shell, pack, tmp_path):
    total = write_visits(tmp_path / "visits", 4, 20, size=SIZE)
    done = shell(
        f"rgbd watch visits --gallery {faces.gallery.folder} --fx {FX} --preview seen.mp4",
        RGBD_PACK=pack,
    )
    assert done.returncode == 0, done.stderr
    events = [json.loads(line) for line in done.stdout.splitlines()]
    decisions = {event["match"]: event for event in events if event["event"] == "decision"}
    assert sum(event["event"] == "decision" for event in events) == 4
    assert decisions.keys() == {"s000", "s001", "s002", None}
    for name, first in (("s000", 10), ("s001", 70), ("s002", 70)):
        assert first <= decisions[name]["frame"] <= first + 15
    assert decisions["s001"]["box"][2] < SIZE[0] / 2 < decisions["s002"]["box"][0]
    assert decisions[None]["frame"] == total - 1
    assert decisions[None].keys() == {"event", "frame", "time", "track", *vars(Decision("", None))}

    film = cv2.VideoCapture(str(tmp_path / "seen.mp4"))
    assert film.get(cv2.CAP_PROP_FRAME_COUNT) == total
    green = []
    for number in (0, 26):
        film.set(cv2.CAP_PROP_POS_FRAMES, number)
        green.append((np.abs(film.read()[1] - np.array([80, 220, 80])).max(axis=2) < 30).sum())
    assert green[0] == 0 < green[1]
    assert (tmp_path / "seen.mp4").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("away", "visits"), [(24, 1), (42, 2)])
def test_a_visit_ends_after_a_second_without_the_face(faces, away, visits):
    events = watched(faces, (standing(0), 20), (standing(), away), (standing(0), 20))
    assert matches(events) == [(track + 1, "s000") for track in range(visits)]


def test_a_stranger_is_decided_when_the_visit_ends(faces):
    events = watched(faces, (standing(STRANGER), 30), (standing(), 60))
    (decision,) = of_kind("decision", events)
    assert (decision.decision.match, decision.decision.code) == (None, "below_threshold")
    assert 56 <= decision.frame <= 66


def test_another_person_in_the_same_place_starts_again(faces):
    scenes = [(standing(person), 15) for person in (0, STRANGER, 1)]
    assert sorted(matches(watched(faces, *scenes))) == [(1, "s000"), (2, None), (3, "s001")]


def test_two_people_who_change_places_keep_their_visits(faces):
    events = watched(faces, (standing(0, STRANGER), 20), (standing(STRANGER, 0), 50))
    assert [match for _, match in matches(events)] == ["s000", None]
    assert of_kind("guidance", events)[-1].box[2] < SIZE[0] / 2


def test_a_print_is_refused_though_some_of_its_frames_pass(faces):
    events = watched(faces, *[(printed(0), 70), (standing(0), 20)] * 2, (printed(0), 10))
    (decision,) = of_kind("decision", events)
    assert (decision.decision.match, decision.decision.code) == (None, "not_a_face")


def test_infrared_names_a_visitor_when_the_light_goes_out(faces):
    rgb, depth = standing(0)
    night = np.zeros_like(rgb), depth, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    (event,) = of_kind("decision", watched(faces, (standing(), 6), (night, 15)))
    assert event.decision.match == "s000"
    assert "ir" in event.decision.channels


def test_frames_that_lose_their_depth_open_no_door(faces):
    events = watched(faces, (standing(), 3), ((standing(0)[0], None), 30))
    assert [event.decision.code for event in of_kind("decision", events)] == ["no_depth"]


def test_depth_in_the_wrong_unit_is_refused_with_the_cause_and_not_in_silence(faces):
    rgb, depth = standing(0)
    (event,) = of_kind("decision", watched(faces, ((rgb, depth // 20), 10)))
    assert (event.decision.match, event.decision.code) == (None, "bad_depth")
    assert "depth_scale" in event.decision.reason


def test_depth_alone_keeps_one_visit_from_far_to_near(faces):
    film = Film([Walk(0, frames=30, shot=Shot(distance=700))])
    frames = [((None, film.frame(number)[1]), 2) for number in range(0, 24, 2)]
    camera = Recogniser(faces.gallery.folder, sensor=Sensor(575), settings=Settings(pack="none"))
    assert matches(watched(camera, *frames)) == [(1, "s000")]


@pytest.mark.parametrize(
    ("hint", "shot"), [("too_far", {"distance": 1700}), ("turned", {"yaw": 50}), ("dark", {})]
)
def test_guidance_says_where_the_face_is_and_what_to_change(faces, hint, shot):
    rgb, depth = standing(STRANGER, **shot)
    if hint == "dark":
        rgb = rgb // 40 + np.random.default_rng(0).integers(12, size=rgb.shape, dtype=np.uint8)
    events = watched(faces, ((rgb, depth), 12))
    last = of_kind("guidance", events)[-1]
    assert last.hint == hint
    assert last.distance_mm == pytest.approx(shot.get("distance", 700), abs=60)
    assert last.box[0] < SIZE[0] / 2 < last.box[2]


def test_it_sees_the_gallery_change_and_accepts_nobody_while_it_is_damaged(faces):
    watcher = Watcher(faces)
    forget("s000", faces.gallery.folder)
    events = play(watcher, (standing(0), 30))
    assert [event.code for event in of_kind("gallery", events)] == ["changed"]
    assert not matches(events)
    faces.enroll("Ada", *standing(0, yaw=8))
    assert matches(play(watcher, (standing(0), 15), start=30)) == [(1, "Ada")]

    whole = faces.gallery.file.read_bytes()
    faces.gallery.file.write_bytes(whole[:100])
    events = play(watcher, (standing(1), 30), start=45)
    assert [event.code for event in of_kind("gallery", events)] == ["no_gallery"]
    assert not matches(events)
    faces.gallery.file.write_bytes(whole)
    assert matches(play(watcher, (standing(1), 15), start=75)) == [(2, "s001")]


def test_a_claim_accepts_that_person_only(faces):
    events = watched(faces, (standing(0, 1), 15), policy=Policy(claim="s001"))
    assert [match for _, match in matches(events)] == ["s001", None]
    with pytest.raises(RgbdError, match="not enrolled"):
        Watcher(faces, Policy(claim="nobody"))


def test_a_still_scene_costs_few_searches_and_embeddings(faces, monkeypatch):
    watcher, calls = Watcher(faces), []
    for owner, name in ((faces, "embed"), (faces.aligner, "find")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, n=name, f=real: calls.append(n) or f(*a))
    play(watcher, (standing(), 300))
    assert calls == ["find"] * 5
    assert matches(play(watcher, (standing(0), 300), start=300)) == [(1, "s000")]
    assert calls.count("embed") < 15
    assert calls.count("find") < 15


def test_a_known_walker_costs_no_searches_and_hides_no_newcomer(faces, monkeypatch):
    places = [Shot(distance=800, offset=(aside, 0)) for aside in (-230, 230)]
    film = Film([Walk(0, 0, 75, places[0]), Walk(1, 33, 75, places[1])], size=SIZE)
    watcher, searches, find = Watcher(faces), [], faces.aligner.find
    monkeypatch.setattr(faces.aligner, "find", lambda frame: searches.append(1) or find(frame))

    def walk(frames):
        return [event for n in frames for event in watcher.push(*film.frame(n), time=n / 30)]

    assert matches(walk(range(33))) == [(1, "s000")]
    assert len(searches) <= 3
    assert {event.track for event in walk(range(33, 42))} == {2}


def test_memory_does_not_grow_with_frames_or_visits(faces):
    watcher = Watcher(faces)
    frames = enumerate(cycle([standing(0)] * 40 + [standing(STRANGER)] * 40 + [standing()] * 920))

    def objects_after(count):
        for number, frame in islice(frames, count):
            watcher.push(*frame, time=number / 120)
        gc.collect()
        return len(gc.get_objects())

    assert objects_after(2000) + 20 > objects_after(5000)


@pytest.mark.parametrize("seed", range(5))
def test_the_tests_of_an_endless_visit_share_one_false_accept_rate(seed):
    random, pool, shares = np.random.default_rng(seed), Pool(), []
    sound, unsound = (Decision("", None, code=code) for code in ("below_threshold", "bad_depth"))
    for number in range(3000):
        weight = random.uniform(0.5, 1) * min(0.01 * 1.02**number, 1 + number % 500 / 100)
        glimpse = Glimpse({}, weight, sound, number / 10)
        pool.add(replace(glimpse, refusal=unsound) if number % 400 > 390 else glimpse)
        if number % 70 == 0:
            pool.test_again()
        shares.append(pool.take_chance(number / 10) or 0)
    assert np.count_nonzero(shares) > 100
    assert 0.8 < sum(shares) <= 1
