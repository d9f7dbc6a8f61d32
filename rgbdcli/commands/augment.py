"""`rgbd augment`"""

from functools import partial
from typing import Annotated, Literal

from typer import Context, Option

from rgbdcli import options
from stages.settings import WORK, Settings

PIPED = True
EXAMPLE = "rgbd augment crops.txt --protocol curtin-pose | rgbd train --protocol curtin-pose"

Preset = Annotated[
    Literal["paper", "authors-code", "pretrained"],
    Option(
        help="Follow the paper; or Uppal et al.'s released code; or put the paper's method on the "
        "pretrained default models, which is quick and the most accurate."
    ),
]
_copies = partial(Option, rich_help_panel="Augmentation")
Factor = Annotated[
    int | None,
    _copies(help="Versions of each capture, itself included. Default: 4; pretrained, up to 24."),
]
Rotation = Annotated[float | None, _copies(help="Degrees either way. Default: 30.")]
Shear = Annotated[float | None, _copies(help="Degrees either way. Default: 16.")]
Perspective = Annotated[float | None, _copies(help="Default: 0.5, for 50 to 150%.")]
Mirror = Annotated[bool | None, _copies(help="Mirror some copies. Default: yes.")]
Faults = Annotated[
    float | None,
    _copies(
        help="Share of copies with darkness, blur, masks or holes. Default: 0; pretrained, 0.5."
    ),
]


def command(
    context: Context,
    inputs: options.Inputs = None,
    protocol: options.Protocol = "manifest",
    fold: options.Fold = None,
    preset: Preset = "paper",
    factor: Factor = None,
    rotation: Rotation = None,
    shear: Shear = None,
    perspective: Perspective = None,
    mirror: Mirror = None,
    faults: Faults = None,
    seed: options.Seed = 0,
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    scheduler: options.Scheduler = None,
    no_input: options.NoInput = False,
) -> None:
    """Add warped copies of the training crops.

    Colour, depth and landmarks get the same warp. Copies are never enrolled or probed.
    """
    from stages.augment import augment
    from stages.training.augmentation import Augmentation

    augmentation = Augmentation.of(preset, context.params)
    settings = Settings(work=work, jobs=jobs, scheduler=scheduler)
    crops = context.obj.receive(inputs, no_input)
    context.obj.send(
        augment(crops, protocol, augmentation=augmentation, fold=fold, seed=seed, settings=settings)
    )
