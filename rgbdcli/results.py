"""Delivering a result: its file, its table and its gates."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgbdcli.pipe import Pipe
from stages.files import replacing

if TYPE_CHECKING:
    from stages.shards.scores import Evaluation


def write_json(path: Path, value: Any) -> None:
    """Write a result file whole or not at all."""
    text = json.dumps(value, indent=1, allow_nan=False) + "\n"
    if path.exists() and not path.is_file():  # A named pipe or a device.
        path.write_text(text)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(text)


def deliver(
    pipe: Pipe,
    evaluation: "Evaluation",
    json_file: Path | None,
    min_rank1: float | None,
    max_eer: float | None,
) -> None:
    """Send the scores and their table down the pipe, write `--json`, and check the gates."""
    from stages.report.text import result_lines
    from stages.scoring.results import missed_gates

    if json_file:
        write_json(json_file, evaluation.result)
    pipe.send(evaluation.scores)
    pipe.note(result_lines(evaluation.result))
    pipe.missed += missed_gates(evaluation.result, min_rank1, max_eer)
