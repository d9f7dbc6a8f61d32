"""The rules of the pipe, through bash, without pipefail."""

import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from rgbdcli.app import build, command_modules
from rgbdcli.flags import learn_flags, with_flags
from rgbdcli.help import COMMAND_GROUPS
from stages.preprocess import preprocess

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
def test_no_result_comes_of_a_failed_or_partial_stream(shell, stored, tmp_path, result, upstream):
    (tmp_path / "result.json").write_text(result)
    done = shell(
        f"({upstream}) | rgbd evaluate --json result.json | rgbd fuse-scores --json fused.json",
        SHARDS=" ".join(map(str, stored["embeddings"].files)),
        FRAMES=" ".join(map(str, stored["frames"].files)),
    )
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("#: failed")
    assert not list(tmp_path.glob("*.json"))
    assert "Traceback" not in done.stderr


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


def test_help_puts_each_command_in_a_group_with_its_whole_summary(shell):
    shown = " ".join(shell("rgbd --help").stdout.split())
    modules = command_modules()
    assert modules.keys() <= {name for names in COMMAND_GROUPS.values() for name in names}
    for name, module in modules.items():
        summary = module.command.__doc__.partition("\n\n")[0]
        assert " ".join([name, *summary.split()]) in shown


def test_arguments_in_messages_become_the_running_commands_flags():
    learn_flags(build(command_modules()), "evaluate")
    message = '`fars`, `depth_scale`, `crop="box"`, `overwrite=True`, `no_such`, `rgbd align`'
    flags = "--far, --depth-scale, --crop box, --overwrite, `no_such`, `rgbd align`"
    assert with_flags(message) == flags


def on_a_terminal(line, folder, env):
    """What a command line writes to stdout if that is a terminal."""
    screen, terminal = pty.openpty()
    chunks = []
    with subprocess.Popen(line, shell=True, cwd=folder, env=env, stdout=terminal) as process:
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                chunks.append(chunk)
    os.close(screen)
    assert process.returncode == 0
    return b"".join(chunks).decode()


def test_a_terminal_shows_no_markers_or_paths(stored, env, tmp_path):
    line = f"rgbd extract --model baseline {stored['crops'].manifest}"
    made = on_a_terminal(line, tmp_path, env)
    result = on_a_terminal(f"{line} | rgbd evaluate", tmp_path, env)
    assert made.startswith("embeddings of 60 captures")
    assert "rank-1" in result
    assert not [mark for mark in ("#", "rgbd-work", ".h5") if mark in made + result]


def test_a_label_that_the_locale_cannot_show_is_escaped(rendered, settings, shell, tmp_path):
    people = shutil.copytree(rendered, tmp_path / "people")
    (people / "manifest.csv").write_text(
        f"subject,rgb,depth,condition\nada,{next(people.rglob('*.jpg')).relative_to(people)},,Zoë"
    )
    frames = preprocess("folder", people, settings=settings).finish()
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    done = shell(f"rgbd inspect {frames.manifest}", **ascii_only)
    assert done.returncode == 0, done.stderr
    assert r"Zo\xeb" in done.stdout
