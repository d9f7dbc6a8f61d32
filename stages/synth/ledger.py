"""Keeps account of the files written to a folder, so that no others are ever replaced."""

from collections.abc import Iterable
from pathlib import Path
from threading import Lock

from xxhash import xxh3_64_hexdigest

from stages.core.files import partials_of
from stages.core.outputs import Output, OutputKind
from stages.errors import UsageError

LEDGER = ".rgbd-synth"
_RENDERED = OutputKind("a rendered file")


class Ledger:
    """A folder, and in it a list of the hash and name of each file written through this class."""

    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        self.folder = folder
        self._overwrite = overwrite
        self._list = folder / LEDGER
        self._lock = Lock()

    def clear_for(self, names: Iterable[str]) -> None:
        """Remove the files of earlier runs, unless another file has one of the given names."""
        lines = self._list.read_text("utf-8", "replace").splitlines() if self._list.exists() else []
        entries = [line.partition(" ") for line in lines]
        ours = {name for digest, _, name in entries if self._holds(name, digest)}
        for name in names:
            if name not in ours:
                self._output(name)
        for _, _, name in entries:
            if self._is_inside(name) and not (self.folder / name).exists():
                for partial in partials_of(self.folder / name):
                    partial.unlink()
        for name in ours:
            (self.folder / name).resolve().unlink(missing_ok=True)
        for parent in {(self.folder / name).parent for name in ours} - {self.folder}:
            if not any(parent.iterdir()):
                parent.rmdir()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._list.write_bytes(b"")

    def write(self, name: str, content: bytes) -> None:
        """Write a file whole. It is listed first, so that a killed run leaves none unlisted."""
        with self._lock, self._list.open("a", encoding="utf-8") as listing:
            listing.write(f"{xxh3_64_hexdigest(content)} {name}\n")
        self._output(name).write(content)

    def _output(self, name: str) -> Output:
        try:
            return Output(self.folder / name, _RENDERED, overwrite=self._overwrite)
        except UsageError as error:
            raise UsageError(
                f"{self.folder / name} was edited, or not rendered by rgbd synth, and would be "
                "overwritten: choose another folder, or give `overwrite=True`"
            ) from error

    def _is_inside(self, name: str) -> bool:
        return (self.folder / name).resolve().is_relative_to(self.folder.resolve())

    def _holds(self, name: str, digest: str) -> bool:
        path = self.folder / name
        inside = self._is_inside(name)
        return inside and path.is_file() and xxh3_64_hexdigest(path.read_bytes()) == digest
