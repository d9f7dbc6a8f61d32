"""`rgbd align`"""

from typing import Annotated, Literal

from typer import Context, Option

from rgbdcli import options
from stages.settings import PACK, WORK, Settings

PIPED = True
EXAMPLE = "rgbd preprocess --root captures/ | rgbd align | rgbd inspect --sheet faces.png"


def command(
    context: Context,
    inputs: options.Inputs = None,
    crop: Annotated[
        Literal["landmarks", "box"],
        Option(help="Turn and scale the face by its landmarks, or cut its upright box."),
    ] = "landmarks",
    size: Annotated[int, Option(help="The crop's side in pixels; larger keeps more detail.")] = 160,
    redetect: Annotated[bool, Option("--redetect", help="Ignore supplied landmarks.")] = False,
    rotate: options.Rotate = None,
    pack: options.Pack = PACK,
    device: options.Device = "auto",
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    scheduler: options.Scheduler = None,
    no_input: options.NoInput = False,
) -> None:
    """Find each face, and cut colour and depth with one transform."""
    from stages.align import align

    frames = context.obj.receive(inputs, no_input)
    settings = Settings(work=work, pack=pack, device=device, jobs=jobs, scheduler=scheduler)
    crops = align(frames, crop=crop, size=size, redetect=redetect, rotate=rotate, settings=settings)
    context.obj.send(crops)
