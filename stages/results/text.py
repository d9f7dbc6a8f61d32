"""Results as plain text, CSV, Markdown and LaTeX."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from stages.errors import UsageError
from stages.formats import escaping
from stages.results.summary import Result
from stages.results.tables import Grid, grids, label, marks, notes, percent, rate_names, span

_CSV_START = b"protocol,part,"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines in which the first cells are flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]


def grid_lines(tables: Iterable[Grid], remarks: Iterable[str]) -> list[str]:
    """Tables under their titles, and then remarks."""
    return [*(line for t in tables for line in (t.title, *columns(t.rows), "")), *remarks]


def result_lines(result: Result) -> list[str]:
    """A result's tables, and what a reader must know about them."""
    return grid_lines(grids(result), notes(result))


def comparison_lines(result: Result) -> list[str]:
    """What `compare` found."""
    rows = [["rate", "A", "B", "B - A", "95% interval"]]
    for name, rate in result["rates"].items():
        if rate["difference"] is not None:
            shown = percent(rate["a"]), percent(rate["b"]), f"{100 * rate['difference']:+.2f}"
            rows.append([label(name), *shown, span(rate["interval"])])
    title = "A is {channels[a]}, B is {channels[b]}: {probes} probes of {subjects} subjects"
    verdict = f"{result['better'].upper()} is better" if result["better"] else "no clear difference"
    remarks = [
        "at rank 1, only A is right on {only_a_right} probes, and only B on {only_b_right}",
        "{verdict}: p = {p_value:.2g} by subject (McNemar's, by probe: {mcnemar_p_value:.2g})",
    ]
    remarks = [remark.format(verdict=verdict, **result) for remark in remarks]
    return grid_lines([Grid(title.format(**result), rows)], [*remarks, *marks(result)])


def as_text(result: Result) -> str:
    """The tables that the terminal shows."""
    return "\n".join([*result_lines(result), ""])


def as_markdown(result: Result) -> str:
    """The same tables in Markdown."""
    lines = []
    for table in grids(result):
        header, *rows = ([escaping.markdown(cell) for cell in row] for row in table.rows)
        rule = [":--", *["--:"] * (len(header) - 1)]
        lines += [f"**{escaping.markdown(table.title)}**", ""]
        lines += [*(f"| {' | '.join(row)} |" for row in (header, rule, *rows)), ""]
    return "\n".join([*lines, *(f"- {escaping.markdown(note)}" for note in notes(result)), ""])


def as_latex(result: Result) -> str:
    """The same tables as LaTeX floats that need no package. The notes go in the first caption."""
    lines, remarks = [], list(notes(result))
    for table in grids(result):
        header, *rows = (" & ".join(map(escaping.latex, row)) + r" \\" for row in table.rows)
        lines += [r"\begin{table}", r"\centering"]
        lines.append(rf"\caption{{{escaping.latex('; '.join([table.title, *remarks]))}}}")
        lines.append(rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}")
        lines += [r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}"]
        remarks = []
    return "\n".join([*lines, ""])


def as_csv(result: Result) -> str:
    """A row for each channel of each fold, part and condition, with rates from 0 to 1."""
    rows = list(_records(result))
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


FORMATS = {".txt": as_text, ".csv": as_csv, ".md": as_markdown, ".tex": as_latex}


def format_for(path: Path) -> Callable[[Result], str]:
    """The format that a file's name asks for. A manifest or a score file is never replaced."""
    if path.suffix.lower() not in FORMATS:
        raise UsageError(f"--table {path} must end in one of {', '.join(FORMATS)}")
    if path.suffix.lower() == ".csv" and path.is_file():
        with path.open("rb") as file:
            if not _CSV_START.startswith(file.read(len(_CSV_START))):
                raise UsageError(f"--table would replace {path}, which is no table of results")
    return FORMATS[path.suffix.lower()]


def _records(result: Result) -> Iterator[dict[str, object]]:
    for scope in (result, *result.get("parts", ()), *result.get("folds", ())):
        for channel, overall in scope["results"].items():
            for condition, metrics in ({"": overall} | overall.get("conditions", {})).items():
                where = {"protocol": result["protocol"], "part": scope["part"] or ""}
                where |= {"condition": condition, "channel": channel}
                record: dict[str, object] = {k: escaping.cell(v) for k, v in where.items()}
                record |= {"fold": scope["fold"], "probes": metrics["probes"]}
                for name in rate_names(metrics):
                    low, high = metrics.get("intervals", {}).get(name, (None, None))
                    record |= {name: metrics[name], f"{name}_low": low, f"{name}_high": high}
                    if "folds" in result:
                        record[f"{name}_deviation"] = metrics.get("deviation", {}).get(name)
                record |= {"failed": metrics["failed"], "partial": bool(scope["partial"])}
                yield record | {"fitted_on_probes": result.get("fitted_on_probes", False)}
