"""What the commands that use a gallery share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from stages.errors import UsageError
from stages.settings import Settings

if TYPE_CHECKING:
    from stages.recogniser import Recogniser

GALLERY = Path("rgbd-gallery")
Gallery = Annotated[Path, Option(envvar="RGBD_GALLERY", help="The gallery's folder.")]
Rgb = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="A colour file, instead of embeddings.")
]
Depth = Annotated[Path | None, Option(exists=True, dir_okay=False, help="A depth file, likewise.")]
Fx = Annotated[float | None, Option(min=1, help="For files: the focal length, in pixels.")]
DepthScale = Annotated[float | None, Option(min=1e-6, help="For files: mm per depth unit.")]
Calibration = Annotated[Path | None, Option(help="For files: register depth to colour by this.")]
Registered = Annotated[
    bool, Option("--registered", help="For files: both show one view, whatever their sizes.")
]
Model = Annotated[str, Option(help="For files: as for extract.")]
DepthModel = Annotated[str | None, Option(help="For files: as for extract.")]
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


def files_given(
    inputs: list[str] | None, rgb: Path | None, depth: Path | None
) -> tuple[Path | None, Path | None] | None:
    """The colour and depth file, by flags or as arguments; None if the input is embeddings."""
    if inputs and (rgb or depth):
        raise UsageError("give either --rgb and --depth, or arguments")
    if inputs and inputs[0].lower().endswith(_PICTURES):
        if len(inputs) > 2:
            raise UsageError("give one colour and one depth file, or pipe in rgbd extract")
        files = [Path(name) for name in inputs]
        if absent := [file for file in files if not file.is_file()]:
            raise UsageError(f"there is no file {absent[0]}")
        return files[0], files[1] if len(files) > 1 else None
    return (rgb, depth) if rgb or depth else None


def recogniser(options: dict[str, Any]) -> "Recogniser":
    """The recogniser that a command's options describe."""
    from stages.datasets.capture import Sensor
    from stages.recogniser import Recogniser

    return Recogniser(
        options["gallery"],
        sensor=Sensor(options["fx"], depth_scale=options["depth_scale"]),
        settings=Settings(pack=options["pack"], device=options["device"], quick_start=True),
        **{name: options[name] for name in ("calibration", "registered", "model", "depth_model")},
    )
