"""What the commands that give a result share: their options, inputs, files, tables and gates."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rgbdcli.pipe import Pipe
from stages.core.files import replacing
from stages.errors import UsageError
from stages.settings import Settings

if TYPE_CHECKING:
    from stages.results.score_sets import Evaluation
    from stages.scoring.measures import Measures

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


def write_text(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    content = text.encode(errors="surrogateescape")
    if path.exists() and not path.is_file():  # A named pipe or a device.
        path.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    """Write a result file whole or not at all."""
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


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

    def __post_init__(self) -> None:
        from stages.results.gates import read_result
        from stages.results.text import format_for

        self._formats = {path: format_for(path) for path in self.tables or ()}
        self._before = read_result(self.baseline) if self.baseline else None

    def deliver(self, pipe: Pipe, evaluation: "Evaluation") -> None:
        """Write the files, send the scores and their tables down the pipe, and check the gates."""
        from stages.results.gates import missed_gates, regressions
        from stages.results.text import result_lines

        result = evaluation.result
        pipe.missed += missed_gates(result, self.min_rank1, self.max_eer)
        if self._before:
            pipe.missed += regressions(result, self._before, self.tolerance)
        if self.scores_csv:
            from stages.results.bob import write_scores

            write_scores(evaluation.matrices, self.scores_csv)
        for path, render in self._formats.items():
            write_text(path, render(result))
        if self.json_file and not (pipe.missed and self._replaces_baseline(self.json_file)):
            write_json(self.json_file, result)
        pipe.send(evaluation.scores)
        pipe.note(result_lines(result))

    def _replaces_baseline(self, path: Path) -> bool:
        return bool(self.baseline and path.exists() and path.samefile(self.baseline))


def _rates(values: list[str] | None) -> list[float] | None:
    words = ",".join(values or ()).replace(",", " ").split()
    try:
        return [float(w[:-1]) / 100 if w.endswith("%") else float(w) for w in words] or None
    except ValueError as error:
        raise UsageError("--far and --fpir take rates such as 0.001 or 0.1%") from error
