"""What the commands that use a gallery share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from stages.errors import UsageError
from stages.formats.suffixes import READABLE
from stages.settings import Settings

if TYPE_CHECKING:
    from stages.gallery.decisions import Policy
    from stages.recogniser import Recogniser

GALLERY = Path("rgbd-gallery")
Gallery = Annotated[Path, Option(envvar="RGBD_GALLERY", help="The gallery's folder.")]

_file = partial(Option, exists=True, dir_okay=False, rich_help_panel="Files, instead of embeddings")
Rgb = Annotated[Path | None, _file(help="A colour picture, or a recording.")]
Depth = Annotated[Path | None, _file(help="A depth picture.")]
Ir = Annotated[Path | None, _file(help="An infrared picture.")]

_camera = partial(Option, rich_help_panel="Camera and models, for pictures and recordings")
Fx = Annotated[float | None, _camera(min=1, help="The focal length, in pixels.")]
DepthScale = Annotated[float | None, _camera(min=1e-6, help="Millimetres per depth unit.")]
Calibration = Annotated[Path | None, _camera(help="Register depth to colour by this file.")]
Registered = Annotated[
    bool, _camera("--registered", help="Colour and depth show one view, whatever their sizes.")
]
Model = Annotated[str, _camera(help="As for extract.")]
DepthModel = Annotated[str | None, _camera(help="As for extract.")]

_policy = partial(Option, rich_help_panel="When a match is accepted")
Claim = Annotated[str | None, _policy(help="Verify against this one person.")]
Far = Annotated[float, _policy(help="The share of strangers that may be accepted.")]
GallerySize = Annotated[
    int, _policy(min=0, help="Set the threshold for this many people, if more than enrolled.")
]
Threshold = Annotated[float | None, _policy(help="A score to use instead of --far.")]
RequireDepth = Annotated[
    bool | None,
    _policy(
        "--require-depth/--no-require-depth",
        help="Refuse captures without depth. Default: if the gallery was enrolled with depth.",
        show_default=False,
    ),
]
Top = Annotated[int, _policy(min=1, help="How many of the best matches to list.")]


def files_given(
    inputs: list[str] | None, rgb: Path | None, depth: Path | None, ir: Path | None
) -> dict[str, Any]:
    """The files of one capture, by flags or as arguments; none if the input is embeddings."""
    if inputs and (rgb or depth):
        raise UsageError("give either --rgb and --depth, or arguments")
    if inputs and inputs[0].lower().endswith(READABLE):
        if len(inputs) > 2:
            raise UsageError("give one colour and one depth file, or pipe in rgbd extract")
        files = [Path(name) for name in inputs]
        if absent := [file for file in files if not file.is_file()]:
            raise UsageError(f"there is no file {absent[0]}")
        rgb, depth = files[0], files[1] if len(files) > 1 else None
    elif inputs and ir:
        raise UsageError("--ir goes with pictures, and not with embeddings")
    return {"rgb": rgb, "depth": depth, "ir": ir} if rgb or depth or ir else {}


def policy(options: dict[str, Any]) -> "Policy":
    """The policy that a command's options describe."""
    from stages.gallery.decisions import Policy

    names = "far", "gallery_size", "threshold", "claim", "require_depth", "top"
    return Policy(**{name: options[name] for name in names})


def recogniser(options: dict[str, Any], quick_start: bool = True) -> "Recogniser":
    """The recogniser that a command's options describe."""
    from stages.datasets.capture import Sensor
    from stages.recogniser import Recogniser

    settings = "pack", "device", "pixel_mean", "pixel_std", "channel_order"
    arguments = "calibration", "registered", "rotate", "model", "depth_model"
    return Recogniser(
        options["gallery"],
        sensor=Sensor(options["fx"], depth_scale=options["depth_scale"]),
        settings=Settings(**{name: options[name] for name in settings}, quick_start=quick_start),
        **{name: options[name] for name in arguments},
    )
