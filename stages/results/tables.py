"""Results and comparisons as tables of text cells, which every output format shares."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stages.core.words import counted, printable
from stages.results.marks import SYNTHETIC, marks
from stages.results.records import ChannelResult, Comparison, PairCounts, Result, direction
from stages.scoring.score_matrix import FUSED

UNSUPPORTED = "n/a"
MAX_BREAKDOWN = 12
_ORIGINS = {
    "evaluate": "of two good captures",
    "scores": "from the scores, without labels",
    "held-out": "from held-out training rows",
    "fit-on": "from --fit-on",
    "other-subjects": "from other subjects' probes",
    "probes": "from the test probes",
}


@dataclass
class Grid:
    """A table. The first row is its header, and the first column names each row.

    Attributes:
        best: The row and column of each rate's best value, and of any that looks the same.
    """

    title: str
    rows: list[list[str]]
    best: set[tuple[int, int]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.title = printable(self.title)
        self.rows = [[printable(cell) for cell in row] for row in self.rows]


def rate_names(metrics: Mapping[str, Any]) -> list[str]:
    """The keys of one channel's rates."""
    return [name for name in metrics if direction(name)]


def lead_rate(metrics: Mapping[str, Any]) -> str:
    """The key of the rate that stands for a test: a list of pairs has no rank-1."""
    return next((key for key in ("accuracy", "rank1") if metrics.get(key) is not None), "eer")


def label(name: str) -> str:
    """A rate's key as people write it."""
    kind, _, at = name.partition("@")
    if at:
        return f"{kind.upper()}@{100 * float(at):g}%"
    return name.upper() if name in ("eer", "fta") else name.replace("rank", "rank-")


def percent(rate: float | None, deviation: float | None = None) -> str:
    """A rate in per cent."""
    spread = "" if deviation is None else f" ± {100 * deviation:.2f}"
    return UNSUPPORTED if rate is None else f"{100 * rate:.2f}%{spread}"


def span(bounds: Sequence[float] | None) -> str:
    """An interval in per cent."""
    return f"{100 * bounds[0]:z.2f} to {100 * bounds[1]:z.2f}" if bounds else UNSUPPORTED


def grids(result: Result) -> list[Grid]:
    """Each channel's rates, their intervals, and the lead rate by part, fold and condition."""
    channels = result["results"]
    shown = _shown(channels, "pairs" in result)
    rows = [
        [channel, *(_cell(metrics, name) for name in shown), f"{metrics['failed']:g}"]
        for channel, metrics in channels.items()
    ]
    header = ["channel", *map(label, shown), "failed"]
    tables = [Grid(_title(result), [header, *rows], _best([*channels.values()], shown))]
    if "intervals" in channels[result["main"]]:
        drawn = [name for name in shown if name != "rank5"]
        rows = [[c, *(span(m["intervals"].get(n)) for n in drawn)] for c, m in channels.items()]
        title = "95% intervals in per cent, by resampling subjects"
        tables.append(Grid(title, [["channel", *map(label, drawn)], *rows]))
    lead = lead_rate(channels[result["main"]])
    for kind, groups in breakdowns(result).items():
        rows = [
            [
                name,
                f"{group[result['main']]['probes']:g}",
                *(_cell(m, lead) for m in group.values()),
            ]
            for name, group in groups.items()
        ]
        header = [kind, "pairs" if "pairs" in result else "probes", *channels]
        tables.append(Grid(f"{label(lead)} by {kind}", [header, *rows]))
    return tables


def overview(result: Result) -> Grid:
    """One table with a column for each channel, and each rate's interval beside it."""
    channels = result["results"]

    def row(name: str, key: str, group: Mapping[str, ChannelResult]) -> list[str]:
        cells = [name]
        for metrics in group.values():
            ends = metrics.get("intervals", {}).get(key)
            cells += [
                _cell(metrics, key),
                f"({100 * ends[0]:.1f}-{100 * ends[1]:.1f})" if ends else "",
            ]
        return cells

    rows, lead = [], lead_rate(channels[result["main"]])
    for key in _shown(channels, "pairs" in result):
        rows.append(row(label(key), key, channels))
        for kind, groups in breakdowns(result).items() if key == lead else ():
            if len(groups) <= MAX_BREAKDOWN:
                prefix = "fold " if kind == "fold" else ""
                rows += [row(f"  {prefix}{name}", key, group) for name, group in groups.items()]
    rows.append(["failed", *(cell for m in channels.values() for cell in (f"{m['failed']:g}", ""))])
    intervals = "; 95% intervals in brackets" if "intervals" in channels[result["main"]] else ""
    header = ["", *(cell for name in channels for cell in (name, ""))]
    return Grid(_title(result) + intervals, [header, *rows])


def systems_grid(comparison: Comparison) -> Grid:
    """A row for each system, with the mean and deviation of its runs."""
    systems = comparison["systems"]
    means = [{key: rate["mean"] for key, rate in one["rates"].items()} for one in systems]
    shown = _shown({str(n): one for n, one in enumerate(means)}, "pairs" in comparison)
    rows = [["system", *map(label, shown)]]
    for one in systems:
        rates = (one["rates"][key] for key in shown)
        rows.append([one["name"], *(percent(rate["mean"], rate["deviation"]) for rate in rates)])
    size = (
        f"{counted(comparison['probes'], 'probe')} of {counted(comparison['subjects'], 'subject')}"
    )
    title = f"protocol {comparison['protocol']}: "
    title += _pair_counts(comparison["pairs"]) if "pairs" in comparison else size
    if len(runs := {len(one["runs"]) for one in systems}) > 1:
        cells = ["runs", *(str(len(one["runs"])) for one in systems)]
        rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
    if max(runs) > 1:
        title += f"; mean ± deviation of {f'{max(runs)} runs' if len(runs) == 1 else 'the runs'}"
    return Grid(title, rows, _best(means, shown))


def comparison_grids(comparison: Comparison) -> list[Grid]:
    """The systems' rates, and how each differs from the first."""
    first, *others = comparison["systems"]
    key = lead_rate({key: rate["mean"] for key, rate in first["rates"].items()})
    rows = [["system", "difference", "95% interval", "p", "better"]]
    for one in others:
        test = one["against_first"]
        rate, better = test["rates"][key], {"a": first, "b": one}.get(test["better"] or "")
        shown = signed(rate["difference"]), span(rate["interval"]), f"{test['p_value']:.2g}"
        rows.append([one["name"], *shown, better["name"] if better else "unclear"])
    against = Grid(f"{label(key)} against {first['name']}, in points, paired by subject", rows)
    return [systems_grid(comparison), *([against] if others else [])]


def signed(difference: float | None) -> str:
    """A difference of rates in points."""
    return UNSUPPORTED if difference is None else f"{100 * difference:+.2f}"


def breakdowns(result: Result) -> dict[str, dict[str, dict[str, ChannelResult]]]:
    """For parts, folds and conditions, where there are several: each one's metrics by channel."""
    channels = result["results"]
    groups = {
        "part": {str(one["part"]): one["results"] for one in result.get("parts", ())},
        "fold": {str(one["fold"]): one["results"] for one in result.get("folds", ())},
        "condition": {
            name: {channel: metrics["conditions"][name] for channel, metrics in channels.items()}
            for name in channels[result["main"]].get("conditions", ())
        },
    }
    if groups["condition"].keys() == groups["part"].keys():
        del groups["condition"]
    return {kind: group for kind, group in groups.items() if len(group) > 1}


def notes(result: Result, brief: bool = False) -> list[str]:
    """How the figures came about, and what they leave out."""
    return [printable(note) for note in _notes(result, brief)]


def comparison_notes(comparison: Comparison) -> list[str]:
    """Which runs and channel each system is, where its name does not say."""
    return [
        printable(f"{one['name']} is the channel {one['channel']} of {', '.join(one['runs'])}")
        for one in comparison["systems"]
        if one["runs"] != [one["channel"]]
    ]


def warnings_of(result: Result | Comparison) -> list[str]:
    """The marks, and whether the faces were rendered. No table is shown without them."""
    known: Mapping[str, Any] = result
    lines = [printable(str(mark)) for mark in marks(known)]
    if known.get("rendered") or known.get("dataset", {}).get("rendered"):
        lines.insert(len(lines) - bool(known["partial"]), SYNTHETIC)
    return lines


def decisions_note(result: Result) -> list[str]:
    """What `identify` would decide, where it can use the model."""
    if not (made := result.get("decisions")):
        return []
    named, accepted = (
        f"{count} of {total} ({percent(count / total if total else None)})"
        for count, total in (
            (made["named"], made["members"]),
            (made["accepted"], made["strangers"]),
        )
    )
    return [
        f"identify at --far {made['far']:g}: members named {named}, strangers accepted {accepted}"
    ]


def _notes(result: Result, brief: bool) -> Iterator[str]:
    known: Mapping[str, Any] = result
    if trained := [f"{key} {known[key]}" for key in ("method", "preset", "size") if key in known]:
        yield f"model: {', '.join(trained)}"
    if result["main"] != FUSED and len(result["results"]) > 1:
        yield f"the main channel is {result['main']}"
    if "weights" in result:
        origin = result.get("weights_from", "evaluate")
        origin = "" if brief else f" ({_ORIGINS.get(origin, origin)})"
        weights = ", ".join(f"{name} {value:.3f}" for name, value in result["weights"].items())
        yield f"fused by rule {result['rule']}, weights{origin}: {weights}"
    if result.get("scales_differ"):
        yield "the systems' scales differ widely, so their scores were z-normalised"
    lacks = result["results"][result["main"]].get("unsupported", {})
    lacks = {key: why for key, why in lacks.items() if not ("pairs" in result and "rank" in key)}
    if brief and lacks:
        yield f"too few comparisons for {', '.join(map(label, lacks))}"
    elif lacks:
        yield from (f"{label(key)} is not supported: it {why}" for key, why in lacks.items())
    if strangers := result["strangers"]:
        who, fates = f"{strangers} probes are of people", ("count as misses in", "are left out of")
        if strangers == 1:
            who, fates = "1 probe is of someone", ("counts as a miss in", "is left out of")
        yield f"{who} not enrolled, and {fates[result['measures']['open_set']]} rank-k"
    if result["sampled_impostors"]:
        yield "the highest impostor scores were all counted, and the others sampled"
    if result.get("ran_default_stages"):
        models = ", ".join(f"{name} {model}" for name, model in result["models"].items())
        yield f"ran the default stages on {result['dataset'].get('root')}, with models: {models}"


def _title(result: Result) -> str:
    counts = (
        f"{counted(result['gallery'], 'gallery capture')}, {counted(result['probes'], 'probe')}"
    )
    if "pairs" in result:
        counts = _pair_counts(result["pairs"])
    if "folds" in result:
        counts += f" a fold; mean ± deviation of {len(result['folds'])} folds"
    if "parts" in result:
        counts += f"; mean of {len(result['parts'])} parts"
    return f"protocol {result['protocol']}: {counts}"


def _pair_counts(pairs: PairCounts) -> str:
    folds = f" in {pairs['folds']} folds" if pairs["folds"] > 1 else ""
    return f"{pairs['genuine']} genuine and {counted(pairs['impostor'], 'impostor pair')}{folds}"


def _shown(channels: Mapping[str, Mapping[str, Any]], of_pairs: bool) -> list[str]:
    """The rates that get a column."""
    hidden = ("rank", "fta") if of_pairs else ("rank10", "fta")
    return [
        name
        for name in rate_names(next(iter(channels.values())))
        if not name.startswith(hidden)
        and ("@" not in name or any(one[name] is not None for one in channels.values()))
    ]


def _best(rows: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> set[tuple[int, int]]:
    best = set()
    for column, key in enumerate(keys, 1):
        known = {n: row[key] for n, row in enumerate(rows, 1) if row[key] is not None}
        if len(known) > 1:
            top = percent((max if direction(key) > 0 else min)(known.values()))
            best |= {(n, column) for n, value in known.items() if percent(value) == top}
    return best


def _cell(metrics: ChannelResult, name: str) -> str:
    return percent(metrics[name], metrics.get("deviation", {}).get(name))
