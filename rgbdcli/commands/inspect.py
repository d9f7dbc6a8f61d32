"""`rgbd inspect`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from rgbdcli import options

PIPED = True
EXAMPLE = "rgbd preprocess --root captures/ | rgbd align | rgbd inspect --sheet faces.png"


def command(
    context: Context,
    inputs: options.Inputs = None,
    sheet: Annotated[
        Path | None, Option(help="Draw colour, depth and landmarks into this PNG or JPEG file.")
    ] = None,
    rows: Annotated[int, Option(min=1, max=1000, help="Captures on the sheet.")] = 24,
    no_input: options.NoInput = False,
) -> None:
    """Show what a set holds, how it was made, and what failed."""
    from stages.inspect import inspect
    from stages.report.sheet import draw_sheet

    stream = context.obj.receive(inputs, no_input)
    for source in stream.sets():
        context.obj.note(inspect(source).lines())
    if sheet:
        draw_sheet(stream.finish(), sheet, rows)
