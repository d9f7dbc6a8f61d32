"""The rules of the pipe, through bash, without pipefail."""

import json
import subprocess
import sys

import pytest

from rgbdcli.app import command_modules

EMBED = "rgbd align | rgbd extract --model baseline"


def paths_in(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def test_the_whole_chain_ends_in_a_table_and_a_result(shell, rendered, tmp_path):
    done = shell(
        f"rgbd preprocess --dataset folder --root {rendered} | {EMBED} "
        "| rgbd evaluate --protocol manifest --json result.json | rgbd fuse-scores --rule accuracy"
    )
    result = json.loads((tmp_path / "result.json").read_text())
    assert done.returncode == 0
    assert (result["protocol"], result["gallery"], result["probes"]) == ("manifest", 12, 48)
    assert result["results"]["fused"]["rank1"] > 0.5
    assert "rank-1" in done.stdout
    assert all(path.endswith(".h5") for path in paths_in(done.stdout))
    assert "\r" not in done.stderr  # No progress bars off a terminal.


@pytest.mark.parametrize(
    "upstream",
    [
        "rgbd extract --no-such-option",
        "rgbd extrakt",
        "rgbd preprocess --root nowhere | rgbd align",
        "echo '#: begin extract'; printf '%s\\n' $SHARDS",  # Killed after its last shard.
        "echo $SHARDS | cut -d' ' -f1",
        "echo $FRAMES | cut -d' ' -f1 | " + EMBED,
    ],
)
def test_no_result_comes_of_a_failed_or_partial_stream(shell, stored, tmp_path, upstream):
    (tmp_path / "result.json").write_text("{}")
    done = shell(
        f"({upstream}) | rgbd evaluate --json result.json | rgbd fuse-scores --json fused.json",
        SHARDS=" ".join(map(str, stored["embeddings"].files)),
        FRAMES=" ".join(map(str, stored["frames"].files)),
    )
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("#: failed")
    assert not list(tmp_path.glob("*.json"))
    assert "Traceback" not in done.stderr


def test_a_usage_error_also_removes_the_earlier_result(shell, tmp_path):
    (tmp_path / "result.json").write_text("{}")
    assert shell("rgbd evaluate --json result.json --min-rank1 97").returncode == 2
    assert not (tmp_path / "result.json").exists()


def test_a_result_that_is_also_an_input_is_not_removed_first(shell, stored):
    done = shell(
        f"rgbd evaluate {stored['embeddings'].manifest} --json a.json "
        "&& rgbd fuse-scores a.json --rule sum --json ./a.json && cat a.json"
    )
    assert '"rule": "sum"' in done.stdout


@pytest.mark.parametrize("line", ["rgbd align", "true | rgbd evaluate", "rgbd evaluate - <&-"])
def test_no_input_is_wrong_usage(shell, line):
    done = shell(line)
    assert done.returncode == 2
    assert "input" in done.stderr


def test_a_silent_stdin_is_explained(shell):
    done = shell("(until grep -qs waiting log; do sleep 0.1; done) | rgbd inspect 2> log; cat log")
    assert "--no-input" in done.stdout


def test_listed_saved_and_named_inputs_give_one_output(shell, stored):
    folder = stored["embeddings"].manifest.parent
    saved = shell(f"ls {folder}/*.h5 | rgbd evaluate > saved.txt; cat saved.txt").stdout
    assert paths_in(saved)
    assert shell(f"rgbd evaluate {folder}/*.h5").stdout == saved
    assert shell("rgbd fuse-scores < saved.txt && rgbd fuse-scores saved.txt").returncode == 0


def test_a_missed_gate_reaches_the_last_stage(shell, stored):
    done = shell(f"rgbd evaluate {stored['embeddings'].manifest} --max-eer 0 | rgbd fuse-scores")
    assert done.returncode == 3
    assert "rank-1" in done.stdout


def test_a_missing_stage_is_named(shell, stored):
    done = shell(f"rgbd extract --model baseline {stored['frames'].manifest}")
    assert done.returncode == 1
    assert "rgbd align" in done.stderr


def test_what_a_library_prints_stays_off_stdout(shell):
    program = (
        "from rgbdcli.pipe import Pipe; import os; p = Pipe('x'); print('a'); os.write(1, b'b')"
    )
    done = shell(f"python -c \"{program}; p.note([chr(10) + '/forged.h5'])\"")
    assert done.stdout == "# \\n/forged.h5\n"
    assert sorted(done.stderr.replace("\n", "")) == ["a", "b"]


def test_a_flag_beats_the_environment_which_beats_the_file(shell, stored, tmp_path):
    (tmp_path / "rgbd.yaml").write_text(
        "evaluate:\n  work: file\n  json: 007.json\n  Template: MEAN\n"
    )
    line = f"rgbd evaluate {stored['embeddings'].manifest}"
    for folder, done in {
        "file": shell(line),
        "variable": shell(line, RGBD_WORK="variable"),
        "flag": shell(line + " --work flag", RGBD_WORK="variable"),
    }.items():
        assert paths_in(done.stdout)[0].startswith(str(tmp_path / folder))
    assert (tmp_path / "007.json").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("align:\n  sise: 3", "sise"),
        ("allign:\n  size: 3", "allign"),
        ("align: [", "line 1"),
        ("align:\n  size: 99\nalign:\n  crop: box", "twice"),
        ("align:\n  size: big", "--size"),
    ],
)
def test_a_mistake_in_the_config_is_named(shell, tmp_path, text, cause):
    (tmp_path / "my.yaml").write_text(text)
    done = shell("rgbd align --config my.yaml")
    assert done.returncode == 2
    assert cause in done.stderr


def test_every_help_has_an_example_and_loads_no_heavy_library():
    program = (
        "import sys; from rgbdcli.run import run\n"
        f"assert not any(run([name, '--help']) for name in {list(command_modules())})\n"
        "assert not {'numpy', 'torch', 'cv2', 'h5py', 'rich'} & sys.modules.keys()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Example:") == len(command_modules())
