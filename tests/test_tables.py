"""The scripts that print our figures beside the papers' tables."""

import re

from conftest import ROOT

TABLES = ROOT / "examples" / "tables"


def test_a_stand_in_is_never_shown_as_a_reproduction(shell, pack):
    done = shell("bash $SCRIPT --stand-in --steps 1", SCRIPT=TABLES / "uppal-4.sh", RGBD_PACK=pack)
    assert done.returncode == 0, done.stderr
    rows = done.stdout.splitlines()[2:]
    assert len(rows) == 7 and all("stand-in, not a reproduction" in row for row in rows)
    assert re.match(r"Two-level attention +curtin pose +\d+\.\d +97\.5 ", rows[3])
