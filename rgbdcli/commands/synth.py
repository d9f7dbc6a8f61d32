"""`rgbd synth`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from rgbdcli import options
from rgbdcli.console import say

EXAMPLE = "rgbd synth --out faces/ --subjects 20 --captures 5"


def command(
    out: Annotated[Path, Option(help="The folder to write. Only earlier renders are replaced.")],
    subjects: Annotated[int, Option(min=1, help="How many people.")] = 20,
    captures: Annotated[int, Option(min=1, help="For each: a gallery capture, then probes.")] = 5,
    seed: options.Seed = 0,
    face_model: Annotated[
        Path | None, Option(help="A copy of ICT-FaceKit. Default: the built-in head.")
    ] = None,
    sensor: Annotated[
        Literal["structured", "tof", "ideal"],
        Option(help="The depth camera: structured light, time of flight, or faultless."),
    ] = "structured",
    width: Annotated[int, Option(help="Of each frame, in pixels.")] = 640,
    height: Annotated[int, Option(help="Of each frame, in pixels.")] = 480,
) -> None:
    """Render a labelled RGB-D set of made-up people, for --dataset folder."""
    from tqdm import tqdm

    from stages.synth import load_ict
    from stages.synth.folder import write_set

    model = load_ict(face_model.expanduser()) if face_model else None
    total, size = subjects * captures, (width, height)
    with tqdm(desc="synth", total=total, unit=" captures", leave=False, disable=None) as bar:
        write_set(
            out.expanduser(),
            subjects,
            captures,
            seed,
            size=size,
            model=model,
            sensor=sensor,
            progress=bar.update,
        )
    say(f"rendered {total} captures of {subjects} made-up people in {out}")
