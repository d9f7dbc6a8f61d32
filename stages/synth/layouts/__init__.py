"""Stand-ins: rendered people in the native layouts of the benchmark datasets."""

from collections.abc import Callable
from pathlib import Path

from stages.core.parallel import map_ordered
from stages.errors import RgbdError, UsageError
from stages.settings import default_jobs
from stages.synth.face_model import FaceModel
from stages.synth.layouts import curtin, eurecom, iiitd, lock3dface, vap
from stages.synth.layouts.plan import Layout, Sitter, Take
from stages.synth.ledger import Ledger

LAYOUTS = {
    "iiitd": Layout(iiitd.takes, 106),
    "curtin": Layout(curtin.takes, 52),
    "eurecom": Layout(eurecom.takes, 52),
    "vap": Layout(vap.takes, 31),
    "lock3dface": Layout(lock3dface.takes, 507, lock3dface.table),
    "lock3dface-raw": Layout(lock3dface.raw_takes, 507, lock3dface.table),
}


def write_layout(
    layout: str,
    out: Path | str,
    subjects: int,
    captures: int | None = None,
    seed: int = 0,
    *,
    model: FaceModel | None = None,
    progress: Callable[[int, int], object] | None = None,
    overwrite: bool = False,
) -> int:
    """Render `subjects` people as a dataset's owners ship theirs, and return the captures' count.

    Each has all the captures that the dataset gives a person or, with `captures`, only that
    many, chosen so that a few already serve every protocol. An earlier rendered set in `out` is
    replaced, but no other file without `overwrite`. `progress` is told how many captures are done,
    of how many.
    """
    if layout not in LAYOUTS:
        raise UsageError(f"there is no layout {layout!r}; there are: {', '.join(LAYOUTS)}")
    plan = LAYOUTS[layout]
    if not 1 <= subjects <= plan.most_subjects:
        raise UsageError(f"the layout {layout} takes 1 to {plan.most_subjects} subjects")
    if seed < 0 or (captures is not None and captures < 2):
        raise UsageError("the seed must be 0 or more, and captures 2 or more")
    takes = [t for n in range(subjects) for t in plan.takes(Sitter(n, seed, model), captures)]
    extras = plan.extras(subjects)
    out = Path(out).expanduser()
    ledger = Ledger(out, overwrite)

    def write(name: str, content: bytes) -> None:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        ledger.write(name, content)

    def write_take(take: Take) -> None:
        for name, content in zip(take.names, take.contents(), strict=True):
            write(name, content)

    try:
        ledger.clear_for([*extras, *(name for take in takes for name in take.names)])
        for done, _ in enumerate(map_ordered(write_take, takes, default_jobs()), 1):
            if progress:
                progress(done, len(takes))
        for name, content in extras.items():
            write(name, content)
    except OSError as error:
        raise RgbdError(f"cannot write the set to {out}: {error}") from error
    return len(takes)
