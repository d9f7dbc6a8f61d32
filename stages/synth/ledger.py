"""Keeps account of the files written to a folder, so that no others are ever replaced."""

from collections.abc import Iterable
from pathlib import Path
from threading import Lock

from xxhash import xxh3_64_hexdigest

from stages.errors import RgbdError

LEDGER = ".rgbd-synth"


class Ledger:
    """A folder, and in it a list of the hash and name of each file written through this class."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._list = folder / LEDGER
        self._lock = Lock()

    def clear_for(self, names: Iterable[str]) -> None:
        """Remove the files of earlier runs, unless another file has one of the given names."""
        lines = self._list.read_text("utf-8", "replace").splitlines() if self._list.exists() else []
        entries = (line.partition(" ") for line in lines)
        ours = {name for digest, _, name in entries if self._holds(name, digest)}
        for name in names:
            if name not in ours and (self.folder / name).exists():
                raise RgbdError(
                    f"{self.folder / name} was edited, or not rendered by rgbd synth, and would "
                    "be overwritten: move it away or choose another folder"
                )
        for name in ours:
            (self.folder / name).unlink()
        for parent in {(self.folder / name).parent for name in ours} - {self.folder}:
            if not any(parent.iterdir()):
                parent.rmdir()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._list.write_bytes(b"")

    def write(self, name: str, content: bytes) -> None:
        """Write a new file. It is listed first, so that a killed run leaves none unlisted."""
        with self._lock, self._list.open("a", encoding="utf-8") as listing:
            listing.write(f"{xxh3_64_hexdigest(content)} {name}\n")
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("xb") as file:
            file.write(content)

    def _holds(self, name: str, digest: str) -> bool:
        path = self.folder / name
        inside = path.resolve().is_relative_to(self.folder.resolve())
        return inside and path.is_file() and xxh3_64_hexdigest(path.read_bytes()) == digest
