"""`rgbd identify`"""

from typing import Annotated

from typer import Context, Option

from rgbdcli import galleries, options
from rgbdcli.results import write_json
from stages.core.outputs import Output, OutputKind, json_with
from stages.errors import UsageError
from stages.settings import PACK

PIPED = True
JSON_KIND = OutputKind("a list of decisions", json_with("gallery_size", "claim", "probes"))
EXAMPLE = """rgbd preprocess --root door/ | rgbd align | rgbd extract | rgbd identify --gallery g
rgbd identify --gallery g --rgb now.png --depth now_depth.png --claim Ada"""


def command(
    context: Context,
    inputs: options.Inputs = None,
    gallery: galleries.Gallery = galleries.GALLERY,
    claim: galleries.Claim = None,
    far: galleries.Far = 0.01,
    gallery_size: galleries.GallerySize = 0,
    threshold: galleries.Threshold = None,
    require_depth: galleries.RequireDepth = None,
    top: galleries.Top = 3,
    per_frame: Annotated[
        bool, Option("--per-frame", help="Decide on each frame of a video by itself.")
    ] = False,
    json_file: options.Json = None,
    overwrite: options.Overwrite = False,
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
    """Name each capture or video after an enrolled person, or as unknown.

    The exit status says whether the command ran, not whether anyone was accepted.
    """
    from stages.gallery.results import as_result, decision_lines

    output = json_file and Output(json_file, JSON_KIND, overwrite=overwrite)
    policy = galleries.policy(context.params)
    if files := galleries.files_given(inputs, rgb, depth, ir):
        if per_frame:
            raise UsageError("--per-frame takes embeddings: pipe in rgbd extract")
        faces = galleries.recogniser(context.params)
        index, decisions = faces.index(), [faces.identify(**files, policy=policy)]
    else:
        from stages.gallery.search import Index
        from stages.gallery.store import Gallery
        from stages.identify import identify

        embeddings, index = context.obj.receive(inputs, no_input), Index.load(Gallery(gallery))
        decisions = identify(embeddings, index, policy, per_frame=per_frame)
    result = as_result(decisions, policy, len(index.names))
    if output:
        write_json(output, result)
    context.obj.note(decision_lines(result))
