"""`rgbd extract`"""

from typing import Annotated

from typer import Context, Option

from rgbdcli import options
from stages.settings import PACK, WORK, Settings

PIPED = True
EXAMPLE = "rgbd preprocess --root captures/ | rgbd align | rgbd extract > embeddings.txt"


def command(
    context: Context,
    inputs: options.Inputs = None,
    model: Annotated[
        str,
        Option(help="default; baseline, which needs no download; or an ONNX file for colour."),
    ] = "default",
    depth_model: Annotated[
        str | None, Option(help="The same choices, for the depth channel alone.")
    ] = None,
    pack: options.Pack = PACK,
    device: options.Device = "auto",
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    no_input: options.NoInput = False,
) -> None:
    """Turn crops into one embedding per channel."""
    from stages.extract import extract

    crops = context.obj.receive(inputs, no_input)
    settings = Settings(work=work, pack=pack, device=device, jobs=jobs)
    context.obj.send(extract(crops, model=model, depth_model=depth_model, settings=settings))
