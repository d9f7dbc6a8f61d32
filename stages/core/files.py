"""Writing files so that no reader ever sees half of one."""

import glob
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[Path]:
    """Yield an empty file beside `path`, which becomes `path` if the block succeeds.

    This is for the files that rgbd names itself. One that a user names is an `outputs.Output`.
    """
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    try:
        partial.touch(0o600 if private else 0o666)
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partials_of(path: Path) -> Iterator[Path]:
    """The temporary files that a killed `replacing` left beside `path`."""
    return path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}{PARTIAL_SUFFIX}")


def private_folder(root: Path, *names: str) -> Path:
    """Create `root/names...`; what is new of it, from `root` down, only its owner may enter."""
    folder = root.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in names:
        folder /= name
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder
