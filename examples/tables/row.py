"""Print one line of a table: a result's rank-1, the published figure, and why they may differ."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("label")
parser.add_argument("result", type=Path, help="written by --json")
parser.add_argument("channel")
parser.add_argument("published", help="in per cent")
parser.add_argument("part", nargs="?", help="of a protocol that has several")
parser.add_argument("--stand-in", action="store_true", help="the people were rendered")
arguments = parser.parse_args()

result = json.loads(arguments.result.read_text())
test, results = result["protocol"], result["results"]
if arguments.part:
    test += f" {arguments.part}"
    (results,) = (part["results"] for part in result["parts"] if part["part"] == arguments.part)
notes = {
    "rendered stand-in, not a reproduction": arguments.stand_in,
    "small size": result.get("size") == "small",
    "part of the dataset": result.get("partial") and not arguments.stand_in,
}
ours = 100 * results[arguments.channel]["rank1"]
line = f"{arguments.label:<36}{test:<26}{ours:>8.1f}{arguments.published:>11}"
print(line, "; ".join(note for note, holds in notes.items() if holds), sep="  ")
