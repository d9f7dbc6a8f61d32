"""The package as users get it: a wheel, used outside the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder that holds the content of a wheel built from the sources."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for package in ("stages", "rgbdcli"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__py*"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
    return target


def test_the_wheel_holds_every_file_of_the_packages(installed):
    files = (f for package in ("stages", "rgbdcli") for f in (ROOT / package).rglob("*"))
    needed = [f.relative_to(ROOT) for f in files if f.is_file() and "__pycache__" not in f.parts]
    assert [file for file in needed if not (installed / file).exists()] == []


def test_the_wheel_finds_its_models_and_protocols(installed, stored, shell):
    done = shell(
        f"python -c 'import stages; print(stages.__file__)' && rgbd protocols && "
        f"rgbd extract {stored['crops'].manifest} --model baseline --depth-model default "
        "| rgbd evaluate",
        PYTHONPATH=installed,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(installed))


def test_version_and_completion(shell):
    assert shell("rgbd --version").stdout.startswith("rgbd 0.")
    for typed, offered in (("rgbd fus", "fuse-scores"), ("rgbd align --red", "--redetect")):
        words = {"COMP_WORDS": typed, "COMP_CWORD": typed.count(" ")}
        assert shell("rgbd", _RGBD_COMPLETE="complete_bash", **words).stdout.split() == [offered]


def test_doctor_says_what_to_do_about_each_gap(shell, tmp_path):
    (tmp_path / "data" / "vap").mkdir(parents=True)
    done = shell("rgbd doctor", HOME=tmp_path, RGBD_PACK="buffalo_s")
    assert done.returncode == 0
    assert "RGBD_PACK" in done.stdout
    assert done.stdout.count("works on the CPU") >= 2
    assert f"unpack it into {tmp_path}/data/iiitd" in done.stdout
    assert f"unpack it into {tmp_path}/data/vap" not in done.stdout
    assert not (tmp_path / ".insightface").exists()


def test_doctor_names_the_repair_for_an_onnxruntime_whose_files_are_gone(shell, tmp_path):
    (tmp_path / "onnxruntime.py").touch()
    program = "from stages.doctor import _onnxruntime; print(*_onnxruntime(gpus=1))"
    done = shell(f"python -c '{program}'")
    assert "broken" in done.stdout, done.stderr
    assert "pip uninstall -y onnxruntime onnxruntime-gpu" in done.stdout


def test_compiled_code_runs_where_no_cache_can_be_written(shell, tmp_path):
    (tmp_path / "__pycache__").touch()  # A file in a folder's place stops even root.
    (tmp_path / "program.py").write_text(
        "import logging; logging.basicConfig()\n"
        "from stages.core.kernels import kernel\n"
        "@kernel(fastmath=True)\n"
        "def twice(number): return 2 * number\n"
        "print(twice(21))"
    )
    nowhere = tmp_path / "__pycache__"
    done = shell("python program.py", HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="")
    assert done.stdout == "42\n", done.stderr
    assert "NUMBA_CACHE_DIR" in done.stderr
