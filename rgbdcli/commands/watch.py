"""`rgbd watch`"""

import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from rgbdcli import galleries, options
from rgbdcli.console import JsonLines
from stages.settings import PACK

EXAMPLE = """rgbd watch entrance.bag --gallery g --preview seen.mp4
rgbd watch realsense --gallery g --far 0.001"""


def command(
    context: Context,
    source: Annotated[
        str, Argument(help="A recording, a folder of frames in name order, or realsense[:SERIAL].")
    ],
    gallery: galleries.Gallery = galleries.GALLERY,
    follow: Annotated[
        bool, Option("--follow", help="Go on with the folder's new frames as they come.")
    ] = False,
    fps: Annotated[float, Option(help="The rate of a folder's frames.")] = 30.0,
    preview: Annotated[
        Path | None, Option(help="Draw boxes and names over colour and depth, in this MP4 file.")
    ] = None,
    overwrite: options.Overwrite = False,
    claim: galleries.Claim = None,
    far: galleries.Far = 0.01,
    gallery_size: galleries.GallerySize = 0,
    threshold: galleries.Threshold = None,
    require_depth: galleries.RequireDepth = None,
    top: galleries.Top = 3,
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
) -> None:
    """Follow every face in a stream, and decide once for each visit.

    Stdout is one JSON event a line. --far holds for a whole visit, however long.
    """
    lines = JsonLines()
    from stages.watch import Watcher

    recogniser = galleries.recogniser(context.params, quick_start=False)
    watcher = Watcher(recogniser, galleries.policy(context.params), fps)
    received = []

    def stop(request: int, _: object) -> None:
        """The first request still gets the open visits their decisions, and ends the preview."""
        signal.signal(request, signal.default_int_handler)
        received.append(request)
        watcher.stop()

    for request in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(request) is not signal.SIG_IGN:
            signal.signal(request, stop)
    for event in watcher.watch(source, follow=follow, preview=preview, overwrite=overwrite):
        lines.write(event.as_json())
    if received:
        raise KeyboardInterrupt
