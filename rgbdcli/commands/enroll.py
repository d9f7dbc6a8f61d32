"""`rgbd enroll`"""

from typing import Annotated

from typer import Context, Option

from rgbdcli import galleries, options
from stages.errors import UsageError
from stages.settings import PACK

PIPED = True
EXAMPLE = """rgbd preprocess --root people/ | rgbd align | rgbd extract | rgbd enroll --gallery g
rgbd enroll --gallery g --name Ada --rgb ada.png --depth ada_depth.png"""


def command(
    context: Context,
    inputs: options.Inputs = None,
    gallery: galleries.Gallery = galleries.GALLERY,
    name: Annotated[
        str | None, Option("--name", "--subject", help="Who this is. Default: each one's subject.")
    ] = None,
    rgb: galleries.Rgb = None,
    depth: galleries.Depth = None,
    fx: galleries.Fx = None,
    depth_scale: galleries.DepthScale = None,
    calibration: galleries.Calibration = None,
    registered: galleries.Registered = False,
    model: galleries.Model = "default",
    depth_model: galleries.DepthModel = None,
    pack: options.Pack = PACK,
    device: options.Device = "auto",
    no_input: options.NoInput = False,
) -> None:
    """Add people to a gallery, from embeddings or from a colour and a depth file."""
    if files := galleries.files_given(inputs, rgb, depth):
        if name is None:
            raise UsageError("say who is in the files with --name")
        enrolment = galleries.recogniser(context.params).enroll(name, *files)
    else:
        from stages.enroll import enroll

        enrolment = enroll(context.obj.receive(inputs, no_input), gallery, name=name)
    context.obj.note(enrolment.lines())
