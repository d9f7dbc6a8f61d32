"""`rgbd identify`"""

from typing import Annotated

from typer import Context, Option

from rgbdcli import galleries, options
from rgbdcli.results import write_json
from stages.settings import PACK

PIPED = True
EXAMPLE = """rgbd preprocess --root door/ | rgbd align | rgbd extract | rgbd identify --gallery g
rgbd identify --gallery g --rgb now.png --depth now_depth.png --claim Ada"""


def command(
    context: Context,
    inputs: options.Inputs = None,
    gallery: galleries.Gallery = galleries.GALLERY,
    claim: Annotated[str | None, Option(help="Verify against this one person.")] = None,
    far: Annotated[
        float, Option(help="The share of strangers' captures that may be accepted.")
    ] = 0.01,
    gallery_size: Annotated[
        int, Option(min=0, help="Set the threshold for this many people, if more than enrolled.")
    ] = 0,
    threshold: Annotated[float | None, Option(help="A score to use instead of --far.")] = None,
    require_depth: Annotated[
        bool, Option("--require-depth", help="Refuse captures that come without depth.")
    ] = False,
    top: Annotated[int, Option(min=1, help="How many of the best matches to list.")] = 3,
    json_file: options.Json = None,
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
    """Name each capture after an enrolled person, or as unknown.

    The exit status says whether the command ran, not whether anyone was accepted.
    """
    from stages.gallery.decisions import Policy
    from stages.gallery.results import as_result, decision_lines
    from stages.gallery.store import Gallery

    policy = Policy(far, gallery_size, threshold, claim, require_depth, top)
    if files := galleries.files_given(inputs, rgb, depth):
        decisions = [galleries.recogniser(context.params).identify(*files, policy)]
    else:
        from stages.identify import identify

        decisions = identify(context.obj.receive(inputs, no_input), gallery, policy)
    result = as_result(decisions, policy, len(Gallery(gallery).names()))
    if json_file:
        write_json(json_file, result)
    context.obj.note(decision_lines(result))
