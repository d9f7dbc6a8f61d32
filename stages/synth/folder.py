"""Writes rendered captures as a `--dataset folder` set."""

import csv
import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from stages.core.parallel import map_ordered
from stages.errors import RgbdError, UsageError
from stages.settings import default_jobs
from stages.synth.face_model import FaceModel
from stages.synth.ledger import Ledger
from stages.synth.person import make_person
from stages.synth.scene import render
from stages.synth.sensor import Sensor
from stages.synth.shot import EXPRESSIONS, OCCLUSIONS, Light, Shot

COLUMNS = ("subject", "rgb", "depth", "role", "condition", "landmarks", "fx", "fy", "cx", "cy")
CONDITIONS = ("pose", "expression", "light", "occlusion")
SENSORS = {
    "structured": Sensor(),
    "tof": Sensor("tof", focal=365, noise=1.4, blur=0.6, step=1),
    "ideal": Sensor("ideal"),
}
MAX_CAPTURES = 1_000_000


def write_set(
    out: Path | str,
    subjects: int,
    captures: int,
    seed: int = 0,
    *,
    size: tuple[int, int] = (640, 480),
    model: FaceModel | None = None,
    sensor: str = "structured",
    progress: Callable[[int], object] | None = None,
) -> Path:
    """Render `captures` captures of each of `subjects` people, and return the manifest's path.

    Each person's first capture is a frontal gallery one; the rest are probes that take the
    `CONDITIONS` in turn. An earlier rendered set in `out` is replaced, but a file that came from
    elsewhere or was edited since is never touched. `progress` is told of finished captures.
    """
    out = Path(out)
    if subjects < 1 or captures < 1 or subjects * captures > MAX_CAPTURES:
        raise UsageError(
            f"subjects and captures must be 1 or more, and {MAX_CAPTURES:,} at most in all"
        )
    if seed < 0:
        raise UsageError("the seed must be 0 or more")
    if sensor not in SENSORS:
        raise UsageError(f"no sensor is named {sensor!r}: choose from {', '.join(SENSORS)}")
    portrait = Shot(size=size, sensor=SENSORS[sensor])
    ledger = Ledger(out)

    def write_subject(number: int) -> list[list[object]]:
        person, rows = make_person(number, seed, model), []
        for index in range(captures):
            condition = CONDITIONS[(index - 1) % len(CONDITIONS)] if index else "frontal"
            rng = np.random.default_rng([seed, number, index, 1])
            capture = render(person, _shot(condition, portrait, rng))
            subject, rgb, depth = _names(number, index)
            ledger.write(rgb, cv2.imencode(".jpg", capture.rgb[..., ::-1])[1].tobytes())
            ledger.write(depth, cv2.imencode(".png", capture.depth)[1].tobytes())
            landmarks = " ".join(f"{value:.2f}" for value in capture.landmarks.ravel())
            role = "probe" if index else "gallery"
            rows.append([subject, rgb, depth, role, condition, landmarks, *capture.camera])
        return rows

    files = (name for n in range(subjects) for i in range(captures) for name in _names(n, i)[1:])
    text = io.StringIO()
    manifest = csv.writer(text, lineterminator="\n")
    manifest.writerow(COLUMNS)
    try:
        ledger.clear_for(["manifest.csv", *files])
        for rows in map_ordered(write_subject, range(subjects), default_jobs()):
            manifest.writerows(rows)
            if progress:
                progress(len(rows))
        ledger.write("manifest.csv", text.getvalue().encode())
    except OSError as error:
        raise RgbdError(f"cannot write the set to {out}: {error}") from error
    return out / "manifest.csv"


def _names(number: int, index: int) -> tuple[str, str, str]:
    subject = f"s{number:03}"
    return subject, f"{subject}/{index:03}_rgb.jpg", f"{subject}/{index:03}_depth.png"


def _shot(condition: str, portrait: Shot, rng: np.random.Generator) -> Shot:
    """A shot that differs a little from the portrait in every way, and much in one."""
    if condition == "frontal":
        return replace(portrait, seed=int(rng.integers(2**31)))
    yaw, pitch = rng.uniform(-8, 8, 2)
    shot = Shot.random(rng, size=portrait.size, sensor=portrait.sensor)
    mild = replace(shot, yaw=yaw, pitch=pitch, expression="neutral", occlusion="none")
    if condition == "pose":
        return replace(mild, yaw=np.sign(yaw) * rng.uniform(15, 40), pitch=shot.pitch)
    if condition == "expression":
        return replace(mild, expression=str(rng.choice(list(EXPRESSIONS)[1:])))
    if condition == "light":
        side = rng.choice([-1, 1]) * rng.uniform(45, 80)
        return replace(mild, light=Light(side, rng.uniform(-20, 50), 0.25, rng.uniform(0.5, 1)))
    return replace(mild, occlusion=str(rng.choice(OCCLUSIONS[1:], p=(0.5, 0.15, 0.3, 0.05))))
