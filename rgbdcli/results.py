"""What the commands that give a result share: their options, inputs, files, tables and gates."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rgbdcli.pipe import Pipe
from stages.core.outputs import Output, OutputKind, json_with
from stages.errors import UsageError
from stages.settings import Settings

if TYPE_CHECKING:
    from stages.results.records import Comparison, Result
    from stages.results.runs import Named
    from stages.results.score_sets import Evaluation
    from stages.scoring.measures import Measures
    from stages.shards.stream import Source

RESULT = OutputKind("a result", json_with("protocol", "main", "results", "provenance"))
COMPARISON = OutputKind(
    "a comparison",
    lambda path: any(
        json_with(*keys)(path) for keys in (("systems", "rendered"), ("mcnemar_p_value",))
    ),
)

Runs = Annotated[
    list[str] | None,
    Argument(
        help="Score sets, saved output, --json results or bob's CSV files. Default: stdin.",
        show_default=False,
    ),
]
Channels = Annotated[
    str, Option(help="One channel for all runs, or one for each. Default: each one's main channel.")
]
Names = Annotated[
    str, Option(help="Each run's system: ours,ours,theirs. Default: one system for all its seeds.")
]
Tables = Annotated[
    list[Path] | None,
    Option("--table", help="Also write the tables to a .txt, .csv, .md or .tex file; repeatable."),
]
ScoresCsv = Annotated[
    Path | None, Option(help="Write each channel's scores into this folder, in bob's format.")
]
Baseline = Annotated[
    Path | None, Option(help="Exit with 3 if any channel is worse than in this earlier --json.")
]
Tolerance = Annotated[float, Option(min=0, max=1, help="How much worse than --baseline is fine.")]
Fars = Annotated[
    list[str] | None,
    Option("--far", help="False accept rates to give the TAR at. Default: 0.01,0.001,0.0001."),
]
Fpirs = Annotated[
    list[str] | None,
    Option("--fpir", help="Shares of strangers accepted to give the DIR at. Default: 0.1,0.01."),
]
Resamples = Annotated[
    int | None, Option(help="Draws of the subjects for each interval; 0 for none. Default: 1000.")
]
TOLERANCE = 0.001


def write_json(out: Output, value: Any) -> None:
    """Write a result file whole or not at all."""
    out.write(json.dumps(value, indent=1, allow_nan=False) + "\n")


def listed(text: str) -> list[str]:
    """The names between commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def show(pipe: Pipe, shown: "Result | Comparison") -> None:
    """Print the tables of a result or a comparison."""
    from stages.results.text import lines_of

    pipe.note(lines_of(shown, pipe.on_terminal))


def runs_in(
    pipe: Pipe, arguments: list[str] | None, no_input: bool, settings: Settings
) -> "list[Source | Named]":
    """Each argument as a source of its own; or else stdin."""
    from stages.results.runs import Named

    pairs = zip(arguments or (), score_inputs(arguments, settings), strict=True)
    return [
        name if name.endswith(".h5") else Named(Path(name), pipe.receive([scores], no_input))
        for name, scores in pairs
    ] or [pipe.receive(None, no_input)]


def score_inputs(arguments: Sequence[str] | None, settings: Settings) -> list[str]:
    """The arguments, with a score set in place of each score file and result."""
    from stages.results.sources import manifest_for

    return [str(manifest_for(Path(one), settings) or one) for one in arguments or ()]


def measures_from(
    fars: list[str] | None, fpirs: list[str] | None, resamples: int | None, open_set: bool = False
) -> "Measures | None":
    """What the options ask to be measured; None if they ask nothing."""
    from stages.scoring.measures import Measures

    asked: dict[str, Any] = {"fars": _rates(fars), "fpirs": _rates(fpirs), "resamples": resamples}
    asked["open_set"] = open_set or None
    asked = {name: value for name, value in asked.items() if value is not None}
    return replace(Measures(), **asked) if asked else None


@dataclass
class Delivery:
    """Where a result goes, and what it must reach. Wrong options fail before any work is done."""

    json_file: Path | None
    tables: list[Path] | None
    scores_csv: Path | None
    min_rank1: float | None
    max_eer: float | None
    baseline: Path | None
    tolerance: float
    overwrite: bool

    def __post_init__(self) -> None:
        from stages.results.gates import read_result
        from stages.results.table_files import TableFile

        self._json = self.json_file and Output(self.json_file, RESULT, overwrite=self.overwrite)
        self._tables = [TableFile(path, self.overwrite) for path in self.tables or ()]
        self._before = read_result(self.baseline) if self.baseline else None

    def deliver(self, pipe: Pipe, evaluation: "Evaluation") -> None:
        """Write the files, send the scores and their tables down the pipe, and check the gates."""
        from stages.results.gates import missed_gates

        result = evaluation.result
        limits = self.min_rank1, self.max_eer, self._before, self.tolerance
        pipe.missed += missed_gates(result, *limits)
        if self.scores_csv:
            from stages.results.bob import write_scores

            write_scores(evaluation.matrices, self.scores_csv, self.overwrite)
        for table in self._tables:
            table.write(result)
        if self._json and not (pipe.missed and self._replaces_baseline(self._json.path)):
            write_json(self._json, result)
        pipe.send(evaluation.scores)
        show(pipe, result)

    def _replaces_baseline(self, path: Path) -> bool:
        return bool(self.baseline and path.exists() and path.samefile(self.baseline))


def _rates(values: list[str] | None) -> list[float] | None:
    words = ",".join(values or ()).replace(",", " ").split()
    try:
        return [float(w[:-1]) / 100 if w.endswith("%") else float(w) for w in words] or None
    except ValueError as error:
        raise UsageError("--far and --fpir take rates such as 0.001 or 0.1%") from error
