"""Options that several commands share, so that each is spelt and explained once."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[str] | None,
    Argument(
        help="Shards, sets or saved output of an earlier stage; - demands stdin. Default: stdin.",
        show_default=False,
    ),
]
_setting = partial(Option, rich_help_panel="Settings")

NoInput = Annotated[bool, _setting("--no-input", help="Never read stdin.")]
Work = Annotated[Path, _setting(envvar="RGBD_WORK", help="Where stages write.")]
Data = Annotated[Path, _setting(envvar="RGBD_DATA", help="Where datasets lie, one folder each.")]
Pack = Annotated[
    str,
    _setting(envvar="RGBD_PACK", help="InsightFace pack: a name, a folder of ONNX files, or none."),
]
Device = Annotated[str, _setting(help="auto, cpu or cuda[:N]. A named device must exist.")]
Jobs = Annotated[int, _setting(min=0, help="Shards to work on at once; 0 is one for each core.")]
Scheduler = Annotated[
    str | None, _setting(help="Address of a Dask scheduler whose workers share this file system.")
]
Root = Annotated[Path | None, Option(help="The dataset's own folder, instead of one in --data.")]
Protocol = Annotated[str, Option(help="Which captures train, enrol and probe.")]
Fold = Annotated[int | None, Option(help="One fold of the protocol. Default: all.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same output.")]
Json = Annotated[Path | None, Option("--json", help="Also write the result to this JSON file.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace whatever file is in an output's place.")
]
MinRank1 = Annotated[
    float | None, Option(min=0, max=1, help="Exit with 3 if rank-1 is below this, from 0 to 1.")
]
MaxEer = Annotated[
    float | None, Option(min=0, max=1, help="Exit with 3 if the EER is above this, from 0 to 1.")
]
PixelMean = Annotated[
    str | None,
    Option(help="Your ONNX model takes (pixel - mean) / std, of 0-255. One number, or A,B,C."),
]
PixelStd = Annotated[
    str | None, Option(help="See --pixel-mean. For pixels from 0 to 1: mean 0, std 255.")
]
ChannelOrder = Annotated[str | None, Option(help="RGB or BGR, for your ONNX model.")]
Rotate = Annotated[
    int | None,
    Option(help="Turn frames upright by 0, 90, 180 or 270 degrees clockwise. Default: detected."),
]
