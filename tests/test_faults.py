"""Faults end in the right result, or in one clear line and a non-zero status.

`pytest tests/test_faults.py --kills 200` is the long form.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from stages.shards.file import Shard
from stages.shards.inspect import verify
from stages.shards.sets import ShardSet

CHAIN = "rgbd align | rgbd extract --model baseline | rgbd evaluate --json {result}"


def assert_fails_clearly(done, cause):
    assert done.returncode not in (0, None)
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def start(line, folder, env):
    """A command line in a process group of its own, which heeds Ctrl-C even if pytest does not."""
    return subprocess.Popen(
        ["bash", "-c", line],
        cwd=folder,
        env=env,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def start_writing(line, folder, env):
    """As `start`, in an empty folder, but returns only once the command has begun to write."""
    process = start(line, folder, env)
    while not any(folder.iterdir()) and process.poll() is None:
        time.sleep(0.002)
    return process


def kill_while_writing(line, seconds, folder, env):
    """Kill a command this long into its writing. If it ends before that, start again, sooner."""
    for delay in (seconds, seconds / 4, 0, 0):
        folder.mkdir()
        process = start_writing(line, folder, env)
        time.sleep(delay)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        if process.returncode == -signal.SIGKILL:
            return
        shutil.rmtree(folder)
    pytest.fail(f"the kill never landed on: {line}")


def run(line, folder, env):
    process = start(line, folder, env)
    out, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return out


def set_in(stream):
    (line,) = (line for line in stream.splitlines() if line.startswith("#: set "))
    return ShardSet.load(Path(line.removeprefix("#: set ")))


def outcome(stream):
    """The bytes of the set that a stage made or, if it makes none, what it printed."""
    if "#: set " not in stream:
        return stream
    return [(file.name, file.read_bytes()) for file in set_in(stream).files]


@pytest.fixture(scope="module")
def commands(rendered, stored, env, tmp_path_factory):
    """Each stage alone: its command line, how long a clean run writes, and what that makes."""
    folder = tmp_path_factory.mktemp("clean")
    frames, crops, embeddings = (one.manifest for one in stored.values())
    scores = set_in(run(f"rgbd evaluate {embeddings} --work scores", folder, env)).manifest
    lines = [
        f"rgbd preprocess --root {rendered}",
        f"rgbd align {frames}",
        f"rgbd augment {crops}",
        f"rgbd train {crops} --size small --epochs 4 --jobs 1",
        f"rgbd enroll {embeddings} > /dev/null && rgbd identify {embeddings} --threshold 0.5",
        f"rgbd extract {crops} --model baseline",
        f"rgbd evaluate {embeddings} --json result.json",
        f"rgbd fuse-scores {scores} --rule sum --json result.json",
    ]
    clean = []
    for number, line in enumerate(lines):
        (folder / str(number)).mkdir()
        process = start_writing(line, folder / str(number), env)
        started = time.monotonic()
        out, errors = process.communicate(timeout=600)
        assert process.returncode == 0, errors
        clean.append((line, time.monotonic() - started, outcome(out)))
    return clean


def pytest_generate_tests(metafunc):
    if "kill" in metafunc.fixturenames:
        metafunc.parametrize("kill", range(metafunc.config.getoption("kills")))


def test_a_rerun_after_a_kill_equals_a_clean_run(commands, kill, env, tmp_path):
    line, seconds, clean = commands[kill % len(commands)]
    folder = tmp_path / "run"
    kill_while_writing(line, seconds * random.Random(kill).uniform(0, 0.8), folder, env)
    for file in folder.rglob("*.h5"):
        Shard.open(file).read()
    for file in folder.rglob("*.json"):
        json.loads(file.read_text())
        assert file.name == "result.json" or verify(ShardSet.load(file)) == []
    assert outcome(run(line, folder, env)) == clean


def test_a_stage_killed_in_a_pipe_leaves_no_result(stored, shell, tmp_path):
    first = stored["frames"].files[0]
    killer = "until grep -qs h5 seen; do sleep 0.05; done; kill -9 $(cat pid)"
    done = shell(
        f"(echo {first}; {killer}) | sh -c 'echo $$ > pid; exec rgbd align' | tee seen "
        "| rgbd extract --model baseline | rgbd evaluate --json result.json"
    )
    assert_fails_clearly(done, "align: its output broke off")
    assert not (tmp_path / "result.json").exists()


def test_ctrl_c_stops_every_stage_and_leaves_no_worker(stored, env, tmp_path):
    first, second, *_ = stored["frames"].files
    line = f"(echo {first}; echo {second}; sleep 600) | rgbd align | rgbd extract --model baseline"
    process = start(line, tmp_path, env)
    for _ in (first, second):
        while not process.stdout.readline().startswith("/"):
            assert process.poll() is None
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=60)[1]  # Returns only when all have closed stderr.
    assert process.returncode != 0
    assert "interrupted" in errors
    assert "Traceback" not in errors


@pytest.mark.parametrize(
    ("victim", "cause"), [("parent", "its output broke off"), ("worker", "a worker was killed")]
)
@pytest.mark.skipif(sys.platform != "linux", reason="align forks only on Linux")
def test_no_worker_of_align_outlives_it_or_dies_unnoticed(stored, shell, victim, cause):
    files = stored["frames"].files
    pid = {"parent": "$(cat pid)", "worker": "$(cut -d' ' -f1 $children)"}[victim]
    feeder = (
        f"echo {files[0]}; echo {files[1]}; until [ $(grep -c h5 seen) = 2 ]; do sleep 0.05; done; "
        f"children=/proc/$(cat pid)/task/$(cat pid)/children; kill -9 {pid}; sleep 1; "
        f"echo {files[1].with_name('any.h5')}"
    )
    done = shell(
        f"touch seen; ({feeder}) | sh -c 'echo $$ > pid; exec rgbd align --jobs 2' | tee seen "
        "| rgbd extract --model baseline"
    )
    assert_fails_clearly(done, cause)


def test_a_reader_that_leaves_stops_the_stage(rendered, shell):
    done = shell(f"set -o pipefail; rgbd preprocess --root {rendered} | head -1")
    assert_fails_clearly(done, "nothing reads its output")
    assert len(done.stderr.splitlines()) == 1


def test_a_write_that_finds_no_room_leaves_no_half_shard(rendered, shell, tmp_path):
    done = shell(f"(ulimit -f 64; rgbd preprocess --root {rendered}) | {CHAIN.format(result='r')}")
    assert_fails_clearly(done, "File too large")
    assert [file.name for file in tmp_path.rglob("*") if file.is_file()] == [".rgbd-lock"]


def test_a_full_disk_under_the_output_is_reported(stored, shell, tmp_path):
    if not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    done = shell(f"rgbd evaluate {stored['embeddings'].manifest} --json result.json > /dev/full")
    assert_fails_clearly(done, "No space left")
    assert not (tmp_path / "result.json").exists()


def test_a_read_only_work_folder_is_named(rendered, shell, tmp_path):
    (tmp_path / "locked").mkdir(mode=0o500)
    # Root may write anywhere, unless it gives up that capability.
    plain_user = "setpriv --bounding-set -dac_override" if os.geteuid() == 0 else ""
    done = shell(f"{plain_user} rgbd preprocess --root {rendered} --work locked")
    assert_fails_clearly(done, "locked")
    assert "Permission denied" in done.stderr


def test_forked_workers_write_what_threads_do(stored, shell):
    done = shell(f"rgbd align {stored['frames'].manifest} --jobs 3")
    assert len(stored["crops"].files) > 1
    assert outcome(done.stdout) == [(one.name, one.read_bytes()) for one in stored["crops"].files]


def test_two_runs_share_one_work_folder(rendered, shell, tmp_path):
    one, two = (f"rgbd preprocess --root {rendered} | {CHAIN.format(result=name)}" for name in "ab")
    shell(f"{one} & {two}; wait")
    assert json.loads((tmp_path / "a").read_text()) == json.loads((tmp_path / "b").read_text())


def test_a_moved_work_folder_is_reused(rendered, shell, tmp_path):
    line = f"rgbd preprocess --root {rendered} | rgbd align"
    shell(line)
    moved = (tmp_path / "rgbd-work").rename(tmp_path / "moved")
    before = {file: file.stat().st_mtime_ns for file in moved.rglob("*.h5")}
    assert set(set_in(shell(line, RGBD_WORK=moved).stdout).files) < before.keys()
    assert {file: file.stat().st_mtime_ns for file in moved.rglob("*.h5")} == before


@pytest.mark.parametrize("damage", ["flipped", "cut", "gone"])
def test_a_damaged_shard_is_named_and_gives_no_number(stored, shell, tmp_path, damage):
    copy = shutil.copytree(stored["embeddings"].manifest.parent, tmp_path / "copy")
    victim = copy / stored["embeddings"].files[-1].name
    content = np.frombuffer(victim.read_bytes(), np.uint8).copy()
    content[-999] ^= 16
    victim.write_bytes(content[: -1 if damage == "cut" else None].tobytes())
    if damage == "gone":
        victim.unlink()
    assert_fails_clearly(shell("rgbd evaluate copy"), victim.name)
    assert_fails_clearly(shell("rgbd inspect --verify copy"), victim.name)


def test_a_shard_given_twice_counts_once(stored, shell, tmp_path):
    files = " ".join(map(str, stored["embeddings"].files))
    shell(f"printf '%s\\n' {files} {files} | rgbd evaluate --json result.json")
    assert json.loads((tmp_path / "result.json").read_text())["probes"] == 48


def test_a_name_cannot_forge_a_line_or_steer_a_write(rendered, shell, tmp_path):
    people = shutil.copytree(rendered, tmp_path / "..\n#: end inspect\n")
    header, first, *rows = (people / "manifest.csv").read_text().splitlines()
    forged = '"../../x\n/forged.h5","gone\n/forged.h5",' + first.split(",", 2)[2]
    (people / "manifest.csv").write_text("\n".join([header, forged, *rows]))
    done = shell('rgbd preprocess --root "$ROOT" | rgbd inspect', ROOT=people)
    assert done.returncode == 0
    assert "forged" in done.stdout
    assert [line for line in done.stdout.splitlines() if not line.startswith("# ")] == [
        "#: begin inspect",
        "#: end inspect",
    ]
    assert {path.name for path in tmp_path.iterdir()} == {people.name, "rgbd-work"}
