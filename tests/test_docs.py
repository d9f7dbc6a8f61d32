"""The docs' commands work as written, and their links lead somewhere.

Blocks fenced as `bash` or `python` are run, a page at a time. Those that need licensed data, a
camera, a GPU or minutes are fenced as `sh` or `py`. A `text` block after a block that is run holds
lines which it must print, in that order; `...` matches anything, and any spacing is alike.
"""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
ANY_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def examples(text):
    """Each block that is run, as its language, its code, and the lines shown as its output."""
    blocks = [*ANY_BLOCK.findall(text), ("", "")]
    return [
        (language, code, shown.splitlines() if following == "text" else [])
        for (language, code), (following, shown) in pairwise(blocks)
        if language in ("bash", "python")
    ]


def first_absent(lines, output):
    """The first of the lines that the output lacks, taking them in order; None if it has all."""
    printed = (" ".join(line.split()) for line in output.splitlines())
    for line in filter(str.strip, lines):
        pieces = (re.escape(" ".join(piece.split())) for piece in line.split("..."))
        if not any(map(re.compile(".*".join(pieces)).search, printed)):
            return line
    return None


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.stem
)
def test_a_page_can_be_followed(page, shell, pack, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = ["set -euo pipefail"]
    blocks = examples(page.read_text())
    for number, (language, code, _) in enumerate(blocks):
        (tmp_path / f"block{number}.py").write_text(code)
        script.append(code if language == "bash" else f"python block{number}.py")
        script.append(r"printf '\0'")
    done = shell("\n".join(["exec 2>&1", *script]), RGBD_PACK=pack)
    assert done.returncode == 0, done.stdout[-2000:]
    for (_, code, lines), output in zip(blocks, done.stdout.split("\0")[:-1], strict=True):
        assert first_absent(lines, output) is None, f"{code}\nprinted:\n{output[-3000:]}"


def test_shown_output_is_matched_in_order_and_with_gaps():
    [(_, _, lines)] = examples("```bash\nls\n```\nIt prints:\n```text\nrgb  9...%\ndone\n```\n")
    assert first_absent(lines, "# rgb    97.5%\nmore\ndone") is None
    assert first_absent(lines, "rgb 87.5%\ndone") == "rgb  9...%"
    assert first_absent(lines, "done\nrgb 97.5%") == "done"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_column_and_measure_is_described(stored):
    manual = "".join(page.read_text() for page in PAGES)
    table = (ROOT / "docs" / "shards.md").read_text()
    for column in {column for one in stored.values() for column in one.shards[0].read()}:
        group, _, name = column.rpartition("/")
        assert (f"`{group}/" if group else f"`{name}`") in table
        assert group != "quality" or re.search(f"`(quality/)?{name}`", manual), column


def test_the_demo_runs_every_stage_with_no_pack(shell, tmp_path):
    done = shell(f"{ROOT}/examples/demo.sh", RGBD_PACK=tmp_path / "absent")
    assert done.returncode == 0, done.stderr[-2000:]
    assert first_absent(["trained fusion ...%", "bundled depth ...%"], done.stdout) is None
    result = json.loads((tmp_path / "demo" / "trained.json").read_text())
    assert result["results"]["fused"]["rank1"] > 4 / result["gallery"]
