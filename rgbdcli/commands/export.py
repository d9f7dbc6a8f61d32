"""`rgbd export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rgbdcli import options
from rgbdcli.console import say

EXAMPLE = "rgbd export model.safetensors --out model.onnx"


def command(
    checkpoint: Annotated[Path, Argument(help="A checkpoint of rgbd train.")],
    out: Annotated[Path, Option(help="The ONNX file to write.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a checkpoint as ONNX, and check that it matches torch."""
    from stages.training.export import export

    difference = export(checkpoint, out, overwrite=overwrite)
    say(f"wrote {out}; it differs from torch by {difference:.0e} of its largest output")
