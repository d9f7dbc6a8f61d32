"""Results as plain text."""

from collections.abc import Sequence

from stages.scoring.results import Result

_RATES = {"rank1": "rank-1", "rank5": "rank-5", "eer": "EER"}


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines in which the first cells are flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]


def result_lines(result: Result) -> list[str]:
    """A table of each channel's metrics, and what a reader must know about them."""
    rows = [["channel", *_RATES.values(), "failed"]]
    for channel, metrics in result["results"].items():
        rows.append([channel, *(_rate(metrics[name]) for name in _RATES), f"{metrics['failed']:g}"])
    counts = f"{result['gallery']} gallery captures, {result['probes']} probes"
    lines = [f"protocol {result['protocol']}: {counts}", *columns(rows)]
    if "weights" in result:
        weights = ", ".join(f"{name} {value:.3f}" for name, value in result["weights"].items())
        origin = result.get("weights_from", "evaluate")
        lines.append(f"fused by rule {result['rule']}, with weights ({origin}): {weights}")
    if result.get("fitted_on_probes"):
        lines.append("OPTIMISTIC: the fusion was fitted on the test probes")
    if result["partial"]:
        lines.append(f"PARTIAL: {result['partial']}")
    return lines


def _rate(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.2f}%"
