"""`rgbd report`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from rgbdcli import options, results
from stages.scoring.choices import FigureFormat
from stages.settings import WORK, Settings

PIPED = True
EXAMPLE = """rgbd evaluate embeddings.txt | rgbd report --out report.html --figures figures/
rgbd report ours-*.json theirs-*.json --table paper.tex"""


def command(
    context: Context,
    inputs: results.Runs = None,
    out: Annotated[Path, Option("--out", "-o", help="The HTML file.")] = Path("report.html"),
    channels: results.Channels = "",
    names: results.Names = "",
    faces: Annotated[
        bool, Option("--faces", help="Embed people's pictures: the worst errors, and attention.")
    ] = False,
    attend: Annotated[
        list[str] | None,
        Option(help="With --faces, the id of a capture to show attention on; repeatable."),
    ] = None,
    figures: Annotated[Path | None, Option(help="Also write each figure into this folder.")] = None,
    figure_format: Annotated[FigureFormat, Option("--format", help="Of --figures.")] = "pdf",
    tables: results.Tables = None,
    overwrite: options.Overwrite = False,
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    no_input: options.NoInput = False,
) -> None:
    """Write one self-contained HTML file on a run, or on several side by side."""
    from stages.results.report.page import report
    from stages.results.table_files import TableFile

    settings, pipe = Settings(work=work, jobs=jobs), context.obj
    files = [TableFile(path, overwrite) for path in tables or ()]
    made = report(
        results.runs_in(pipe, inputs, no_input, settings),
        out,
        channels=channels.replace(",", " ").split(),
        names=results.listed(names),
        faces=faces,
        attend=attend or (),
        figures=figures,
        figure_format=figure_format,
        overwrite=overwrite,
        settings=settings,
    )
    for file in files:
        file.write(made.result)
    for scores in made.scores:
        pipe.send(scores)
    results.show(pipe, made.result)
    pipe.note([f"wrote {out}"])
