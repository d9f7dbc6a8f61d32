"""A result as tables of text cells, which every output format shares."""

from collections.abc import Iterator
from dataclasses import dataclass

from stages.results.summary import Result
from stages.scoring.score_matrix import FUSED

UNSUPPORTED = "n/a"
_ORIGINS = {
    "evaluate": "from the scores, without labels",
    "held-out": "from held-out training rows",
    "fit-on": "from --fit-on",
    "other-subjects": "from other subjects' probes",
    "probes": "from the test probes",
}


@dataclass(frozen=True)
class Grid:
    """A table. The first row is its header, and the first column names each row."""

    title: str
    rows: list[list[str]]


def rate_names(metrics: Result) -> list[str]:
    """The keys of one channel's rates."""
    return [n for n in metrics if n.startswith(("rank", "tar@", "dir@")) or n in ("eer", "fta")]


def label(name: str) -> str:
    """A rate's key as people write it."""
    kind, _, at = name.partition("@")
    if at:
        return f"{kind.upper()}@{100 * float(at):g}%"
    return name.replace("rank", "rank-") if name.startswith("rank") else name.upper()


def percent(rate: float | None) -> str:
    """A rate in per cent."""
    return UNSUPPORTED if rate is None else f"{100 * rate:.2f}%"


def span(bounds: list[float] | None) -> str:
    """An interval in per cent."""
    return f"{100 * bounds[0]:.2f} to {100 * bounds[1]:.2f}" if bounds else UNSUPPORTED


def grids(result: Result) -> list[Grid]:
    """Each channel's rates, their intervals, and rank-1 by part, fold and condition."""
    channels = result["results"]
    first = next(iter(channels.values()))
    names = [name for name in rate_names(first) if name not in ("rank10", "fta")]
    shown = [n for n in names if "@" not in n or any(m[n] is not None for m in channels.values())]
    rows = [
        [channel, *(_with_deviation(metrics, name) for name in shown), f"{metrics['failed']:g}"]
        for channel, metrics in channels.items()
    ]
    counts = f"{result['gallery']} gallery captures, {result['probes']} probes"
    if "folds" in result:
        counts += f" a fold; mean ± deviation of {len(result['folds'])} folds"
    if "parts" in result:
        counts += f"; mean of {len(result['parts'])} parts"
    header = ["channel", *map(label, shown)]
    tables = [Grid(f"protocol {result['protocol']}: {counts}", [[*header, "failed"], *rows])]
    if "intervals" in first:
        drawn = [name for name in shown if name != "rank5"]
        rows = [[c, *(span(m["intervals"].get(n)) for n in drawn)] for c, m in channels.items()]
        title = "95% intervals in per cent, by resampling subjects"
        tables.append(Grid(title, [["channel", *map(label, drawn)], *rows]))
    for kind, groups in breakdowns(result).items():
        rows = [
            [name, f"{next(iter(group.values()))['probes']:g}"]
            + [_with_deviation(metrics, "rank1") for metrics in group.values()]
            for name, group in groups.items()
        ]
        tables.append(Grid(f"rank-1 by {kind}", [[kind, "probes", *channels], *rows]))
    return tables


def breakdowns(result: Result) -> dict[str, dict[str, Result]]:
    """For parts, folds and conditions, where there are several: each one's metrics by channel."""
    channels = result["results"]
    groups = {
        kind: {str(one[kind]): one["results"] for one in result.get(f"{kind}s", ())}
        for kind in ("part", "fold")
    }
    groups["condition"] = {
        name: {channel: metrics["conditions"][name] for channel, metrics in channels.items()}
        for name in next(iter(channels.values())).get("conditions", ())
    }
    if groups["condition"].keys() == groups["part"].keys():
        del groups["condition"]
    return {kind: group for kind, group in groups.items() if len(group) > 1}


def notes(result: Result) -> Iterator[str]:
    """What a reader must know about the figures."""
    if trained := [f"{key} {result[key]}" for key in ("method", "preset", "size") if key in result]:
        yield f"model: {', '.join(trained)}"
    if result["main"] != FUSED and len(result["results"]) > 1:
        yield f"the main channel is {result['main']}"
    if "weights" in result:
        origin = result.get("weights_from", "evaluate")
        weights = ", ".join(f"{name} {value:.3f}" for name, value in result["weights"].items())
        yield f"fused by rule {result['rule']}, weights ({_ORIGINS.get(origin, origin)}): {weights}"
    for name, lack in result["results"][result["main"]].get("unsupported", {}).items():
        yield f"{label(name)} is not supported: it {lack}"
    if result["strangers"]:
        counted = "are left out of" if result["measures"]["open_set"] else "count as misses in"
        yield f"{result['strangers']} probes are of people not enrolled, and {counted} rank-k"
    if result["sampled_impostors"]:
        yield "the highest impostor scores were all counted, and the others sampled"
    if result.get("ran_default_stages"):
        models = ", ".join(f"{name} {model}" for name, model in result["models"].items())
        yield f"ran the default stages on {result['dataset'].get('root')}, with models: {models}"
    yield from marks(result)


def marks(result: Result) -> Iterator[str]:
    """Why the figures are not those of the protocol as it is meant, if they are not."""
    if result.get("fitted_on") == "other-subjects":
        yield "CROSS-FITTED: each subject's fusion was fitted on the test probes of the others"
    elif result.get("fitted_on_probes"):
        yield "OPTIMISTIC: a fusion was fitted on the test probes"
    if result.get("copies"):
        yield f"OPTIMISTIC: {result['copies']} probes are copies of gallery captures"
    if result.get("dataset", {}).get("rendered"):
        yield "SYNTHETIC: these are rendered faces, so the figures say nothing of real people"
    if result["partial"]:
        yield f"PARTIAL: {result['partial']}"


def _with_deviation(metrics: Result, name: str) -> str:
    deviation = metrics.get("deviation", {}).get(name)
    return percent(metrics[name]) + ("" if deviation is None else f" ± {100 * deviation:.2f}")
