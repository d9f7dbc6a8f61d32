"""The docs' commands work as written, and their links lead somewhere.

Blocks fenced as `bash` or `python` are run, a page at a time. Those that need licensed data, a
camera, a GPU or minutes are fenced as `sh` or `py`.
"""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.stem
)
def test_a_page_can_be_followed(page, shell, pack, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = ["set -euo pipefail"]
    for number, (language, code) in enumerate(BLOCK.findall(page.read_text())):
        (tmp_path / f"block{number}.py").write_text(code)
        script.append(code if language == "bash" else f"python block{number}.py")
    done = shell("\n".join(script), RGBD_PACK=pack)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_demo_runs_every_stage_with_no_pack(shell, tmp_path):
    done = shell(f"{ROOT}/examples/demo.sh", RGBD_PACK=tmp_path / "absent")
    assert done.returncode == 0, done.stderr[-2000:]
    assert done.stdout.endswith("#: end fuse-scores\n")
    result = json.loads((tmp_path / "demo" / "result.json").read_text())
    assert result["results"]["fused"]["rank1"] > 4 / result["gallery"]
