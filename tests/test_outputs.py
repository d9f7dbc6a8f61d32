"""No command loses a user's file, or leaves faces readable."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from stages.core.outputs import Output, OutputKind, json_with, starts_with
from stages.errors import UsageError
from stages.results.report.sheet import draw_sheet, sheet_output
from stages.synth.ledger import Ledger

NOTE = OutputKind("a note", starts_with(b"note:"))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "file"


@pytest.mark.parametrize("before", [None, "", "note: old"])
def test_an_absent_empty_or_own_file_is_replaced(file, before):
    if before is not None:
        file.write_text(before)
    Output(file, NOTE).write("note: new")
    assert file.read_text() == "note: new"
    assert list(file.parent.iterdir()) == [file]


def test_any_other_file_needs_overwrite_and_survives_a_failed_run(file):
    file.write_text("mine")
    with pytest.raises(UsageError, match="overwrite"):
        Output(file, NOTE)
    out = Output(file, NOTE, overwrite=True)
    out.remove_stale()
    with pytest.raises(KeyboardInterrupt), out.writing():
        raise KeyboardInterrupt
    assert file.read_text() == "mine"
    out.write("note:")
    assert file.read_text() == "note:"


def test_a_file_that_appears_during_the_work_is_kept(file):
    out = Output(file, NOTE)
    file.write_text("mine")
    with pytest.raises(UsageError):
        out.write("note:")
    assert file.read_text() == "mine"


def test_a_folder_and_a_dash_are_refused(tmp_path):
    for path in (tmp_path, "-"):
        with pytest.raises(UsageError):
            Output(path, NOTE, overwrite=True)


def test_a_link_stays_and_the_rule_applies_to_its_target(file, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(file)
    Output(link, NOTE).write("note:")
    assert file.read_text() == "note:"
    Output(link, NOTE).remove_stale()
    assert link.is_symlink() and not file.exists()
    file.write_text("mine")
    with pytest.raises(UsageError):
        Output(link, NOTE)


def test_a_named_pipe_is_just_written_to(file):
    os.mkfifo(file)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(file.read_text)
        Output(file, NOTE).write("note:")
    assert received.result() == "note:"
    assert file.is_fifo()


def test_a_descriptor_that_leads_to_a_log_is_added_to(file, tmp_path):
    file.write_text("note: earlier\n")
    with file.open("a") as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        out = Output(tmp_path / "link", NOTE)
        out.remove_stale()
        out.write("note: later")
    assert file.read_text() == "note: earlier\nnote: later"


@pytest.mark.parametrize("content", [b'{"a": 1}', b'["a", "b"]', b'{"a": 1, "b"', b"{\xff"])
def test_json_is_known_only_by_all_its_keys(file, content):
    file.write_bytes(content)
    assert not json_with("a", "b")(file)
    file.write_text('{"b": 1, "c": 2, "a": 3}')
    assert json_with("a", "b")(file)


def test_a_mode_that_the_user_narrowed_is_kept(file):
    file.touch(0o600)
    Output(file, NOTE).write("note:")
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_sheet_is_private_and_replaces_only_a_sheet(stored, rendered, tmp_path, suffix):
    sheet = tmp_path / f"sheet{suffix}"
    for _ in range(2):
        draw_sheet(stored["crops"], sheet_output(sheet), 2)
    assert sheet.stat().st_mode & 0o077 == 0
    with pytest.raises(UsageError, match="not a contact sheet"):
        sheet_output(next(rendered.rglob(f"*{suffix}")))


def test_shards_are_private(stored):
    assert {file.stat().st_mode & 0o077 for one in stored.values() for file in one.files} == {0}


def test_synth_goes_on_after_a_full_disk(tmp_path, monkeypatch):
    def half(path, content):
        with path.open("wb") as out:
            out.write(content[:1])
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("pathlib.Path.write_bytes", half)
        Ledger(tmp_path).write("a.png", b"whole")
    ledger = Ledger(tmp_path)
    ledger.clear_for(["a.png"])
    ledger.write("a.png", b"whole")
    assert (tmp_path / "a.png").read_bytes() == b"whole"


@pytest.mark.parametrize(
    ("line", "is_result"),
    [
        ("rgbd report --json kept", True),
        ("rgbd evalute e.txt --json kept", True),
        ("rgbd compare a b --json kept", True),
        ("rgbd evaluate --json kept --baseline=kept --typo", True),
        (
            "echo 'evalute: {baseline: kept}' > rgbd.yaml; rgbd evaluate --json kept",
            True,
        ),
        ("rgbd preprocess --json kept", False),
        ("rgbd evaluate --json kept --overwrite", False),
        ("rgbd evaluate $EMBEDDINGS --json kept", False),
        ("rgbd identify $EMBEDDINGS --json kept", False),
    ],
)
def test_a_failed_line_keeps_all_but_its_own_stale_result(
    shell, stored, result, tmp_path, line, is_result
):
    content = result if is_result else '{"my": "notes"}'
    (tmp_path / "kept").write_text(content)
    assert shell(line, EMBEDDINGS=stored["embeddings"].manifest).returncode in (1, 2)
    assert (tmp_path / "kept").read_text() == content


def test_a_stale_result_does_not_outlive_a_usage_error(shell, result, tmp_path):
    (tmp_path / "result.json").write_text(result)
    assert shell("rgbd evaluate --json result.json --min-rank1 97").returncode == 2
    assert not (tmp_path / "result.json").exists()


WRITERS = [
    "evaluate {embeddings} --table mine.md",
    "fuse-scores {embeddings} --json mine.json",
    "compare {embeddings} --json mine.json",
    "report {embeddings} --out mine.html",
    "inspect {crops} --sheet mine.png",
    "train {crops} --out mine.safetensors",
    "gallery list --json mine.json",
]


@pytest.mark.parametrize("line", WRITERS)
def test_a_users_file_is_refused_before_any_work(shell, stored, tmp_path, line):
    mine = tmp_path / line.split()[-1]
    mine.write_text("mine")
    done = shell("rgbd " + line.format(**{kind: one.manifest for kind, one in stored.items()}))
    assert done.returncode == 2
    assert "--overwrite" in done.stderr
    assert mine.read_text() == "mine"
    assert not list(tmp_path.glob("rgbd-work/*/*/*"))
