"""Results and comparisons as lines of text: for a pipe, and for a terminal."""

from collections.abc import Iterable, Sequence
from typing import cast

from stages.core.words import counted
from stages.results import tables
from stages.results.records import Comparison, Result, is_result
from stages.results.tables import Grid, label, percent, signed, span


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines in which the first cells are flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]


def grid_lines(grids: Iterable[Grid], remarks: Iterable[str]) -> list[str]:
    """Tables under their titles, and then remarks."""
    return [*(line for one in grids for line in (one.title, *columns(one.rows), "")), *remarks]


def lines_of(shown: Result | Comparison, on_terminal: bool) -> list[str]:
    """What a command prints: a result in one table for a terminal, and in full for a pipe."""
    if is_result(shown):
        return terminal_lines(shown) if on_terminal else result_lines(shown)
    return comparison_lines(cast(Comparison, shown))


def result_lines(result: Result) -> list[str]:
    """A result's tables, and what a reader must know about them."""
    return grid_lines(tables.grids(result), [*tables.notes(result), *tables.warnings_of(result)])


def terminal_lines(result: Result) -> list[str]:
    """A result in one table, with its notes in one line."""
    grid = tables.overview(result)
    widths = [max(map(len, column)) for column in zip(*grid.rows, strict=True)]
    lines = [grid.title, ""]
    for name, *cells in grid.rows:
        pairs = zip(cells[::2], widths[1::2], cells[1::2], widths[2::2], strict=True)
        shown = (f"{value:>{width}} {ends:<{room}}" for value, width, ends, room in pairs)
        lines.append("  ".join([name.ljust(widths[0]), *shown]).rstrip())
    notes = filter(None, ["; ".join(tables.notes(result, brief=True))])
    return [*lines, "", *tables.decisions_note(result), *notes, *tables.warnings_of(result)]


def comparison_lines(comparison: Comparison) -> list[str]:
    """What `compare` found. Two runs are shown rate by rate, and more in a row for each system."""
    warnings = tables.warnings_of(comparison)
    if "channels" not in comparison:
        notes = tables.comparison_notes(comparison)
        return grid_lines(tables.comparison_grids(comparison), [*notes, *warnings])
    rows = [["rate", "A", "B", "B - A", "95% interval"]]
    for name, rate in comparison["rates"].items():
        if rate["difference"] is not None:
            shown = percent(rate["a"]), percent(rate["b"]), signed(rate["difference"])
            rows.append([label(name), *shown, span(rate["interval"])])
    unit, where = ("pair", "pair by pair") if "pairs" in comparison else ("probe", "at rank 1")
    title = "A is {a}, B is {b}: ".format(**comparison.get("names", comparison["channels"]))
    title += (
        f"{counted(comparison['probes'], unit)} of {counted(comparison['subjects'], 'subject')}"
    )
    better = comparison["better"]
    remarks = [
        f"{where}, only A is right on {counted(comparison['only_a_right'], unit)}, "
        f"and only B on {comparison['only_b_right']}",
        f"{f'{better.upper()} is better' if better else 'no clear difference'}: "
        f"p = {comparison['p_value']:.2g} by subject "
        f"(McNemar's, by {unit}: {comparison['mcnemar_p_value']:.2g})",
    ]
    seeds = [one for one in comparison["systems"] if len(one["runs"]) > 1]
    grids = [Grid(title, rows), *([tables.systems_grid(comparison)] if seeds else [])]
    return grid_lines(grids, [*remarks, *warnings])
