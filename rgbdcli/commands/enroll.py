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
    force: Annotated[
        bool, Option("--force", help="Enrol a face that another name has already, as for twins.")
    ] = False,
    rgb: galleries.Rgb = None,
    depth: galleries.Depth = None,
    ir: galleries.Ir = None,
    fx: galleries.Fx = None,
    depth_scale: galleries.DepthScale = None,
    calibration: galleries.Calibration = None,
    registered: galleries.Registered = False,
    rotate: options.Rotate = None,
    model: galleries.Model = "default",
    depth_model: galleries.DepthModel = None,
    pixel_mean: options.PixelMean = None,
    pixel_std: options.PixelStd = None,
    channel_order: options.ChannelOrder = None,
    pack: options.Pack = PACK,
    device: options.Device = "auto",
    no_input: options.NoInput = False,
) -> None:
    """Add people to a gallery.

    It takes embeddings, one capture's files or a recording, and says what it refuses and why.
    """
    if files := galleries.files_given(inputs, rgb, depth, ir):
        if name is None:
            raise UsageError("say who is in the files with --name")
        enrolment = galleries.recogniser(context.params).enroll(name, **files, force=force)
    else:
        from stages.enroll import enroll

        enrolment = enroll(context.obj.receive(inputs, no_input), gallery, name=name, force=force)
    context.obj.note(enrolment.lines())
