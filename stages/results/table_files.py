"""Results and comparisons as files of plain text, CSV, Markdown and LaTeX."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

from stages.core.outputs import Output, OutputKind, starts_with
from stages.core.words import printable
from stages.errors import UsageError
from stages.formats import escaping
from stages.results import tables
from stages.results.records import Comparison, Result, is_result
from stages.results.tables import Grid
from stages.results.text import grid_lines

Shown = Result | Comparison

_LATEX_START = r"% Written by rgbd. It needs \usepackage{booktabs}."
TABLE = OutputKind(
    "a table of results",
    starts_with(
        rb"protocol,(part,condition|system),channel,|% Written by rgbd\."
        rb"|(\*\*|\\begin\{table\}\n\\centering\n\\caption\{)?"
        rb"protocol [^\n]*: \d+ (gallery capture|probes? of|genuine and)"
    ),
)


class TableFile:
    """A file in the format that its name asks for. Make it before the work."""

    def __init__(self, path: Path | str, overwrite: bool = False) -> None:
        if not (render := FORMATS.get(Path(path).suffix.lower())):
            raise UsageError(f"`table={path}` must end in one of {', '.join(FORMATS)}")
        self._render, self._out = render, Output(path, TABLE, overwrite=overwrite)

    def write(self, shown: Shown) -> None:
        """Write the tables of a result or a comparison."""
        self._out.write(self._render(shown))


def as_text(shown: Shown) -> str:
    """The tables in columns, and what a reader must know about them."""
    grids, notes = _content(shown)
    return "\n".join([*grid_lines(grids, [*notes, *tables.warnings_of(shown)]), ""])


def as_markdown(shown: Shown) -> str:
    """The same tables in Markdown."""
    (grids, notes), lines = _content(shown), []
    for grid in grids:
        header, *rows = _escaped(grid, escaping.markdown, "**{}**")
        rule = [":--", *["--:"] * (len(header) - 1)]
        lines += [f"**{escaping.markdown(grid.title)}**", ""]
        lines += [*(f"| {' | '.join(row)} |" for row in (header, rule, *rows)), ""]
    remarks = [*notes, *tables.warnings_of(shown)]
    return "\n".join([*lines, *(f"- {escaping.markdown(note)}" for note in remarks), ""])


def as_latex(shown: Shown) -> str:
    """The same tables as booktabs floats. Notes become comments, but marks stay in sight."""
    grids, notes = _content(shown)
    lines = [_LATEX_START, *(f"% {note}" for note in notes)]
    for grid in grids:
        header, *rows = (
            " & ".join(row) + r" \\" for row in _escaped(grid, escaping.latex, r"\textbf{{{}}}")
        )
        caption = escaping.latex(grid.title[0].upper() + grid.title[1:])
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{caption}.}}"]
        lines.append(rf"\begin{{tabular}}{{l{'r' * (len(grid.rows[0]) - 1)}}}")
        lines += [r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        for warning in tables.warnings_of(shown):
            lines.append(rf"\par\smallskip{{\footnotesize {escaping.latex(warning)}.}}")
        lines.append(r"\end{table}")
    return "\n".join([*lines, ""])


def as_csv(shown: Shown) -> str:
    """A row for each system, or each channel of each fold, part and condition; rates are 0 to 1."""
    rows = [
        {k: escaping.cell(printable(v)) if isinstance(v, str) else v for k, v in record.items()}
        for record in (_records(shown) if is_result(shown) else _systems(cast(Comparison, shown)))
    ]
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


FORMATS = {".txt": as_text, ".csv": as_csv, ".md": as_markdown, ".tex": as_latex}


def _content(shown: Shown) -> tuple[list[Grid], list[str]]:
    if is_result(shown):
        return tables.grids(shown), tables.notes(shown)
    comparison = cast(Comparison, shown)
    return tables.comparison_grids(comparison), tables.comparison_notes(comparison)


def _escaped(grid: Grid, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    rows = [[escape(cell) for cell in row] for row in grid.rows]
    for row, column in grid.best:
        rows[row][column] = bold.format(rows[row][column])
    return rows


def _records(result: Result) -> Iterator[dict[str, object]]:
    for scope in (result, *result.get("parts", ()), *result.get("folds", ())):
        for channel, overall in scope["results"].items():
            for condition, metrics in ({"": overall} | overall.get("conditions", {})).items():
                record: dict[str, object] = {"protocol": result["protocol"], "part": scope["part"]}
                record |= {"condition": condition, "channel": channel}
                record |= {"fold": scope["fold"], "probes": metrics["probes"]}
                for name in tables.rate_names(metrics):
                    low, high = metrics.get("intervals", {}).get(name, (None, None))
                    record |= {name: metrics[name], f"{name}_low": low, f"{name}_high": high}
                    if "folds" in result or name == "accuracy":
                        record[f"{name}_deviation"] = metrics.get("deviation", {}).get(name)
                record |= {"failed": metrics["failed"], "partial": bool(scope["partial"])}
                record["fitted_on_probes"] = result.get("fitted_on_probes", False)
                yield record | {"copies": scope["copies"]}


def _systems(comparison: Comparison) -> Iterator[dict[str, object]]:
    for system in comparison["systems"]:
        record: dict[str, object] = {"protocol": comparison["protocol"], "system": system["name"]}
        record |= {"channel": system["channel"], "runs": len(system["runs"])}
        for name, rate in system["rates"].items():
            low, high = rate["interval"] or (None, None)
            record |= {name: rate["mean"], f"{name}_low": low, f"{name}_high": high}
            record[f"{name}_deviation"] = rate["deviation"]
        test = system.get("against_first")
        record |= {"p_value": test and test["p_value"], "partial": bool(comparison["partial"])}
        record["fitted_on_probes"] = comparison["fitted_on_probes"]
        yield record | {"copies": comparison["copies"]}
