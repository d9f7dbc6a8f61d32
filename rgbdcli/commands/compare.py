"""`rgbd compare`"""

from typing import Annotated

from typer import Argument, Context, Option

from rgbdcli import options, results
from stages.settings import WORK, Settings

PIPED = True
EXAMPLE = "rgbd compare before.json after.json\nrgbd compare result.json --channels rgb,fused"


def command(
    context: Context,
    first: Annotated[
        str, Argument(help="System A: a score set, saved output, a --json result, or bob's CSV.")
    ] = "-",
    second: Annotated[str | None, Argument(help="System B, on the same probes.")] = None,
    channels: Annotated[
        str, Option(help="One channel for both, or A's and B's. Default: each one's main channel.")
    ] = "",
    json_file: options.Json = None,
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
) -> None:
    """Test whether two systems differ on the same probes."""
    from stages.results.compare import compare
    from stages.results.text import comparison_lines

    settings = Settings(work=work, jobs=jobs)
    named = results.score_inputs([first, second] if second else [first], settings)
    systems = [context.obj.receive([one]) for one in named]
    result = compare(*systems, channels=channels.replace(",", " ").split(), settings=settings)
    if json_file:
        results.write_json(json_file, result)
    context.obj.note(comparison_lines(result))
