"""`rgbd preprocess`"""

from typing import Annotated, Literal

from typer import Context, Option

from rgbdcli import options
from stages.settings import DATA, WORK, Settings

PIPED = True
EXAMPLE = "rgbd preprocess --dataset folder --root captures/ --fx 615 | rgbd align"


def command(
    context: Context,
    dataset: Annotated[str, Option(help="The layout of the files.")] = "folder",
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
        float | None, Option(min=1e-6, help="Millimetres per depth unit. Default: 1.")
    ] = None,
    data: options.Data = DATA,
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
) -> None:
    """Pair a dataset's colour and depth files into shards of frames."""
    from stages.datasets.capture import Sensor
    from stages.preprocess import preprocess

    frames = preprocess(
        dataset,
        root,
        truncate=truncate,
        histogram_bin=histogram_bin,
        sensor=Sensor(fx, fy, cx, cy, depth_scale),
        settings=Settings(work=work, data=data, jobs=jobs),
    )
    context.obj.send(frames)
