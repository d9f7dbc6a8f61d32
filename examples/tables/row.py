"""Print one line of a table: rank-1 under each preset and untrained, and the published figure."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("label")
parser.add_argument("name", type=Path, help="of the results, less .PRESET.json")
parser.add_argument("channel")
parser.add_argument("published", help="in per cent")
parser.add_argument("part", nargs="?", help="of a protocol that has several")
parser.add_argument("--stand-in", action="store_true", help="the people were rendered")
arguments = parser.parse_args()


def read(name):
    path = arguments.name.with_name(f"{name}.json")
    return json.loads(path.read_bytes()) if path.exists() else None


def rank1(result, channel):
    if not (result and channel):
        return "-"
    if arguments.part:
        (result,) = (part for part in result["parts"] if part["part"] == arguments.part)
    return f"{100 * result['results'][channel]['rank1']:.1f}"


def untrained_channel(result):
    """The default models' channel that sees what this row's does. They cannot cross modalities."""
    if any("-to-" in name for name in [arguments.channel, *result["results"]]):
        return None
    modality = result.get("training", {}).get("design", {}).get("modality")
    return next((one for one in (arguments.channel, modality) if one in ("rgb", "depth")), "fused")


paper, pretrained = (read(f"{arguments.name.name}.{one}") for one in ("paper", "pretrained"))
first = paper or read(arguments.name.name)
if arguments.channel == "fused" and any(
    one and one["rule"] != "accuracy" for one in (paper, pretrained)
):
    raise SystemExit(f"{arguments.name} was not fused by equation 4")
notes = {
    "rendered stand-in, not a reproduction": arguments.stand_in,
    "small size": first.get("size") == "small",
    "part of the dataset": first.get("partial") and not arguments.stand_in,
    "equation 4, weighted on the probes": first.get("fitted_on_probes"),
}
test = f"{first['protocol']} {arguments.part or ''}"
untrained = rank1(read(f"{first['protocol']}.untrained"), untrained_channel(first))
print(
    f"{arguments.label:<34}{test:<22}{rank1(paper, arguments.channel):>7}"
    f"{rank1(pretrained, arguments.channel):>12}{untrained:>11}{arguments.published:>11}",
    "; ".join(note for note, holds in notes.items() if holds),
    sep="  ",
)
