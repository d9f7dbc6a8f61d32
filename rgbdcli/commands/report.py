"""`rgbd report`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from rgbdcli import options, results
from stages.settings import WORK, Settings

PIPED = True
EXAMPLE = "rgbd evaluate embeddings.txt | rgbd report --out report.html --figures figures/"


def command(
    context: Context,
    inputs: options.Inputs = None,
    out: Annotated[Path, Option("--out", "-o", help="The HTML file.")] = Path("report.html"),
    faces: Annotated[
        bool, Option("--faces", help="Embed people's pictures: the worst errors, and attention.")
    ] = False,
    figures: Annotated[Path | None, Option(help="Also write each figure into this folder.")] = None,
    figure_format: Annotated[
        Literal["pdf", "png"], Option("--format", help="Of --figures.")
    ] = "pdf",
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    no_input: options.NoInput = False,
) -> None:
    """Write one self-contained HTML file on a score set, a --json result or bob's CSV."""
    from stages.results.report.page import report

    settings = Settings(work=work, jobs=jobs)
    evaluation = report(
        context.obj.receive(results.score_inputs(inputs, settings), no_input),
        out,
        faces=faces,
        figures=figures,
        figure_format=figure_format,
        settings=settings,
    )
    context.obj.send(evaluation.scores)
    results.show(context.obj, evaluation.result)
    context.obj.note([f"wrote {out}"])
