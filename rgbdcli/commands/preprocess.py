"""`rgbd preprocess`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from rgbdcli import options
from stages.settings import DATA, WORK, Settings

PIPED = True
EXAMPLE = "rgbd preprocess --dataset folder --root captures/ --fx 615 | rgbd align"


def command(
    context: Context,
    dataset: Annotated[str, Option(help="The files' layout; see rgbd datasets.")] = "folder",
    root: options.Root = None,
    truncate: Annotated[
        Literal["face", "histogram", "percentile", "none"],
        Option(
            help="Which depth to keep: a window around the face once align has found it, or a "
            "paper's rule on the whole frame, or all."
        ),
    ] = "face",
    histogram_bin: Annotated[
        float, Option(min=0.1, help="Bin width of --truncate histogram, in mm.")
    ] = 10.0,
    fx: Annotated[float | None, Option(min=1, help="Focal length, in pixels.")] = None,
    fy: Annotated[float | None, Option(min=1, help="Default: --fx.")] = None,
    cx: Annotated[float | None, Option(help="Principal point. Default: the middle.")] = None,
    cy: Annotated[float | None, Option(help="Likewise.")] = None,
    depth_scale: Annotated[
        float | None,
        Option(
            min=1e-6, help="Millimetres per depth unit. Default: 1, or 1000 for floats in metres."
        ),
    ] = None,
    calibration: Annotated[
        Path | None,
        Option(help="Register depth to colour by this file. Default: the set's calibration.yaml."),
    ] = None,
    registered: Annotated[
        bool, Option("--registered", help="Colour and depth show one view, whatever their sizes.")
    ] = False,
    rotate: options.Rotate = None,
    frames: Annotated[
        int | None,
        Option(min=1, help="Evenly spaced frames of each video. Default: all; 1 for lock3dface."),
    ] = None,
    identities: Annotated[
        Path | None,
        Option(help="Lock3DFace's table of second visits. Default: the set's identities.csv."),
    ] = None,
    data: options.Data = DATA,
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Pair a dataset's colour and depth files into shards of frames."""
    from stages.datasets.capture import Sensor
    from stages.preprocess import preprocess

    shards = preprocess(
        dataset,
        root,
        truncate=truncate,
        histogram_bin=histogram_bin,
        sensor=Sensor(fx, fy, cx, cy, depth_scale),
        calibration=calibration,
        registered=registered,
        rotate=rotate,
        frames=frames,
        identities=identities,
        settings=Settings(work=work, data=data, jobs=jobs, scheduler=scheduler),
    )
    context.obj.send(shards)
