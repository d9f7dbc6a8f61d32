"""`rgbd inspect`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from rgbdcli import options
from stages.errors import ShardError

PIPED = True
EXAMPLE = "rgbd preprocess --root captures/ | rgbd align | rgbd inspect --sheet faces.png"


def command(
    context: Context,
    inputs: options.Inputs = None,
    sheet: Annotated[
        Path | None, Option(help="Draw colour, depth and landmarks into this PNG or JPEG file.")
    ] = None,
    rows: Annotated[int, Option(min=1, max=1000, help="Captures on the sheet.")] = 24,
    check: Annotated[
        bool,
        Option("--verify", help="Name every absent or damaged file, and fail if there is one."),
    ] = False,
    overwrite: options.Overwrite = False,
    no_input: options.NoInput = False,
) -> None:
    """Show what a set holds, how it was made, and what failed."""
    from stages.results.report.sheet import draw_sheet, sheet_output
    from stages.shards.inspect import inspect, verify

    out = sheet_output(sheet, overwrite) if sheet else None
    stream = context.obj.receive(inputs, no_input)
    for source in stream.sets():
        if check and (faults := verify(source)):
            context.obj.note(faults)
            raise ShardError(faults[0] + (f" (and {len(faults) - 1} more)" if faults[1:] else ""))
        context.obj.note(inspect(source).lines() + ["verified: whole and undamaged"] * check)
    if out:
        draw_sheet(stream.finish(), out, rows)
