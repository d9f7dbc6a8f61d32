"""`rgbd extract`"""

from typing import Annotated

from typer import Context, Option

from rgbdcli import options
from stages.settings import PACK, WORK, Precision, Settings

PIPED = True
EXAMPLE = "rgbd preprocess --root captures/ | rgbd align | rgbd extract > embeddings.txt"


def command(
    context: Context,
    inputs: options.Inputs = None,
    model: Annotated[
        list[str] | None,
        Option(
            help="default; baseline, which needs no download; an ONNX file for colour; or a "
            "checkpoint of rgbd train, repeated for several folds. Default: the checkpoints "
            "piped in, or else default."
        ),
    ] = None,
    depth_model: Annotated[
        str | None, Option(help="The same choices, for the depth channel alone.")
    ] = None,
    pixel_mean: options.PixelMean = None,
    pixel_std: options.PixelStd = None,
    channel_order: options.ChannelOrder = None,
    pack: options.Pack = PACK,
    device: options.Device = "auto",
    precision: Annotated[
        Precision, Option(help="auto computes in 16 bits where the device does that faster.")
    ] = "auto",
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    scheduler: options.Scheduler = None,
    no_input: options.NoInput = False,
) -> None:
    """Turn crops into one embedding per channel."""
    from stages.extract import extract

    crops = context.obj.receive(inputs, no_input)
    settings = Settings(
        work=work,
        pack=pack,
        device=device,
        precision=precision,
        jobs=jobs,
        scheduler=scheduler,
        pixel_mean=pixel_mean,
        pixel_std=pixel_std,
        channel_order=channel_order,
    )
    embeddings = extract(
        crops, model=model or "default", depth_model=depth_model, settings=settings
    )
    context.obj.send(embeddings)
