"""The scripts that print our figures beside the papers' tables."""

import json
import re
from pathlib import Path

TABLES = Path(__file__).parent.parent / "examples" / "tables"


def test_a_stand_in_runs_both_presets_and_equation_4_and_says_what_it_is(shell, pack, tmp_path):
    done = shell("bash $SCRIPT --stand-in --steps 1", SCRIPT=TABLES / "zhang-4.sh", RGBD_PACK=pack)
    assert done.returncode == 0, done.stderr
    rows = done.stdout.splitlines()[2:]
    assert len(rows) == 6 and all("stand-in, not a reproduction" in row for row in rows)
    assert re.match(r"Complementary +lock3dface-zhang( +\d+\.\d){3} +90\.8 .*equation 4", rows[-1])
    for preset in ("paper", "pretrained"):
        kept = tmp_path / "results" / "zhang-4-stand-in" / f"joint-fused.{preset}.json"
        assert json.loads(kept.read_text())["rule"] == "accuracy"
