"""Fixtures that all tests share. Every face in them is rendered."""

import json
import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from stages.align import align
from stages.evaluate import evaluate
from stages.extract import extract
from stages.models.runtime.cuda import count_gpus
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.synth.folder import write_set

hypothesis.settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None)
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=8, help="how often the fault suite kills a stage")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not count_gpus():
        pytest.skip("there is no CUDA GPU")


@pytest.fixture(scope="session")
def env():
    """The environment of a user who has this `rgbd` on the PATH, and no pack."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("RGBD_")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{kept['PATH']}"
    return kept | {"PATH": path, "RGBD_PACK": "no-pack"}


@pytest.fixture
def shell(tmp_path, env):
    """Runs a bash command line in an empty folder, without pipefail and with an empty stdin."""

    def run(line, **variables):
        return subprocess.run(
            ["bash", "-c", line],
            cwd=tmp_path,
            env=env | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run


@pytest.fixture
def settings(tmp_path):
    """A fresh work folder, and no pack."""
    return Settings(work=tmp_path / "work", pack="no-pack", device="cpu")


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """The folder of 12 rendered people with 5 captures each. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("rendered") / "people"
    write_set(folder, subjects=12, captures=5)
    return folder


@pytest.fixture(scope="session")
def stored(rendered, tmp_path_factory):
    """The sets of `frames`, `crops` and baseline `embeddings` of the rendered people."""
    settings = Settings(work=tmp_path_factory.mktemp("stored"), pack="no-pack", device="cpu")
    frames = preprocess("folder", rendered, settings=settings).finish()
    crops = align(frames, settings=settings).finish()
    embeddings = extract(crops, model="baseline", settings=settings).finish()
    return {"frames": frames, "crops": crops, "embeddings": embeddings}


@pytest.fixture(scope="session")
def result(stored, tmp_path_factory):
    """The text of a `--json` result on the rendered people."""
    settings = Settings(work=tmp_path_factory.mktemp("scores"))
    return json.dumps(evaluate(stored["embeddings"], settings=settings).result)


@pytest.fixture(scope="session")
def pack():
    """The folder of a real InsightFace pack."""
    if not Path(os.environ.get("RGBD_PACK") or "no-pack").is_dir():
        pytest.skip("RGBD_PACK does not name the folder of an InsightFace pack")
    return str(Path(os.environ["RGBD_PACK"]).resolve())


@pytest.fixture(scope="session")
def real_data():
    """The folder of the development sets, which show real people and are not distributed."""
    if not Path(os.environ.get("RGBD_TEST_DATA") or "no-data").is_dir():
        pytest.skip("RGBD_TEST_DATA does not name the folder of the development sets")
    return Path(os.environ["RGBD_TEST_DATA"]).resolve()
