"""`rgbd synth`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from rgbdcli import options
from rgbdcli.console import say
from stages.core.words import counted
from stages.errors import UsageError

EXAMPLE = "rgbd synth --out faces/ --subjects 20 --captures 5"


def command(
    out: Annotated[Path, Option(help="The folder to write. Only earlier renders are replaced.")],
    subjects: Annotated[int, Option(min=1, help="How many people.")] = 20,
    captures: Annotated[
        int | None,
        Option(min=1, help="Of each person. Default: 5, a dataset's own number, or 45 a visit."),
    ] = None,
    layout: Annotated[
        Literal[
            "folder", "visits", "iiitd", "curtin", "eurecom", "vap", "lock3dface", "lock3dface-raw"
        ],
        Option(
            help="A benchmark dataset's layout gives a stand-in for it, with its camera; "
            "visits is a stream of people who walk up, for watch."
        ),
    ] = "folder",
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
    """Render a labelled RGB-D set of made-up people, in any dataset's layout."""
    from tqdm import tqdm

    from stages.synth import load_ict
    from stages.synth.folder import write_set
    from stages.synth.layouts import write_layout
    from stages.synth.visits import write_visits

    model = load_ict(face_model.expanduser()) if face_model else None
    out, size = out.expanduser(), (width, height)
    if layout not in ("folder", "visits") and (size, sensor) != ((640, 480), "structured"):
        raise UsageError("a dataset's layout has its own --sensor, --width and --height")
    with tqdm(desc="synth", unit=" captures", leave=False, disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        if layout == "folder":
            each = captures or 5
            bar.total = total = subjects * each
            write_set(
                out,
                subjects,
                each,
                seed,
                size=size,
                model=model,
                sensor=sensor,
                progress=bar.update,
            )
        elif layout == "visits":
            total = write_visits(
                out, subjects, captures, seed, size=size, model=model, sensor=sensor, progress=show
            )
        else:
            total = write_layout(layout, out, subjects, captures, seed, model=model, progress=show)
    people = counted(subjects, "made-up person", "made-up people")
    say(f"rendered {counted(total, 'capture')} of {people} in {out}")
