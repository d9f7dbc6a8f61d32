"""How often `Recogniser` accepts a print of an enrolled person, and takes a live face for one.

RGBD_PACK=... python benchmarks/prints.py FOLDER_SET...

Everyone's gallery capture is enrolled. Each probe is then shown as it is, and with its depth
behind rendered sheets. Its colour is left alone, as by a perfect print.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from timing import print_row

from stages import Recogniser, RgbdError, Sensor
from stages.core.table import rows_of
from stages.geometry import warp
from stages.preprocess import preprocess
from stages.shards.columns import frame_from_row
from stages.synth.sheets import SHEETS, printed

NEAR_FRONTAL_DEGREES = 20
AS_PRINT = ("not_a_face", "other_shape", "bad_depth")


def outcomes(root: Path, sheets: int, seed: int) -> Iterator[tuple[str, str, bool, str]]:
    """For each attempt: what was shown, the kind of sheet, whether it got in, and its code."""
    table, rng = preprocess("folder", root).finish().read(), np.random.default_rng(seed)
    rows = sorted(rows_of(table), key=lambda row: row["role"] != "gallery")
    focal = frame_from_row(rows[0])[0].focal
    with tempfile.TemporaryDirectory() as folder:
        faces = Recogniser(folder, sensor=Sensor(fx=focal))
        for row in rows:
            frame = frame_from_row(row)[0]
            depth = frame.depth.round().astype(np.uint16)
            if row["role"] == "gallery":
                with suppress(RgbdError):
                    faces.enroll(str(row["subject"]), frame.rgb, depth)
                continue
            live = faces.aligner.align(frame)
            if not live["faces"] or row["subject"] not in faces.index().names:
                continue
            marks = warp.apply(warp.invert(live["transform"]), live["landmarks"])
            shown = [("live", "", depth)]
            for kind in rng.choice(SHEETS, sheets, replace=False):
                shown.append(("sheet", kind, printed(depth, marks, focal, kind, rng)))
                if live["quality/turn"] < NEAR_FRONTAL_DEGREES:
                    shown.append(("nose", kind, printed(depth, marks, focal, kind, rng, nose=True)))
            for case, kind, image in shown:
                decision = faces.identify(frame.rgb, image)
                yield case, kind, decision.match is not None, decision.code


def share(flags: list[bool]) -> str:
    """Such as `0.5% of 200`."""
    return f"{np.mean(flags):.1%} of {len(flags)}" if flags else ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--sheets", type=int, default=4, help="how many kinds for each probe")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    by_kind = defaultdict(list)
    columns = "Sheets accepted", "With a paper nose", "Live faces refused as prints"
    print_row("Set", *columns, "Live faces accepted", header=True)
    for root in given.sets:
        accepted, codes = defaultdict(list), []
        for case, kind, got_in, code in outcomes(root, given.sheets, given.seed):
            accepted[case].append(got_in)
            by_kind[kind, case].append(got_in)
            codes += [code] * (case == "live")
        refused = share([code in AS_PRINT for code in codes])
        shares = share(accepted["sheet"]), share(accepted["nose"])
        print_row(root.name, *shares, refused, share(accepted["live"]))
    print_row("Sheet", *columns[:2], header=True)
    for kind in SHEETS:
        print_row(kind, share(by_kind[kind, "sheet"]), share(by_kind[kind, "nose"]))
