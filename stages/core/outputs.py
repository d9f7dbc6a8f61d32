"""The one rule for every file that a user names as an output.

An output replaces only an empty file, or one of its own kind; anything else needs `overwrite`.
A link is written through, and the rule applies to its target. A device is just written to.
"""

import json
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from stages.core.files import replacing
from stages.errors import UsageError

SIGNATURE_BYTES = 1 << 16
_DESCRIPTOR_FOLDER = re.compile(r"/dev/fd|/proc/\d+/fd")


@dataclass(frozen=True)
class OutputKind:
    """One kind of file that rgbd writes.

    Attributes:
        name: For messages, with its article: `a contact sheet`.
        recognises: Whether a file is of this kind. Without it, no file is taken to be.
        private: It holds faces or embeddings, so only its owner may read it.
    """

    name: str
    recognises: Callable[[Path], bool] | None = None
    private: bool = False


def starts_with(pattern: bytes) -> Callable[[Path], bool]:
    """Recognises a file by a regular expression for its start, in which `.` is any byte."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(SIGNATURE_BYTES), re.DOTALL))

    return recognises


def json_with(*keys: str) -> Callable[[Path], bool]:
    """Recognises a JSON object that has all these keys."""

    def recognises(path: Path) -> bool:
        try:
            return starts_with(rb"\s*\{")(path) and set(keys) <= set(json.loads(path.read_bytes()))
        except (ValueError, RecursionError):
            return False

    return recognises


class Output:
    """A file to be written. Make it before the work, so that a refusal costs no time.

    Raises:
        UsageError: The rule forbids writing there.
    """

    def __init__(self, path: Path | str, kind: OutputKind, *, overwrite: bool = False) -> None:
        if str(path) == "-":
            raise UsageError(f"{kind.name} cannot be written to -: name a file")
        self.path = Path(path).expanduser()
        self.kind = kind
        self._overwrite = overwrite
        self._check()

    def write(self, content: bytes | str) -> None:
        """Write the file whole or not at all. Text is written as UTF-8."""
        if isinstance(content, str):
            content = content.encode(errors="surrogateescape")
        with self.writing() as partial:
            partial.write_bytes(content)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty temporary file, whose content becomes the output if the block succeeds."""
        if self._is_device():
            with TemporaryDirectory() as folder:
                partial = Path(folder, "output")
                partial.touch()
                yield partial
                with partial.open("rb") as source, self.path.open("ab") as device:
                    shutil.copyfileobj(source, device)
            return
        target = self.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target, private=self.kind.private) as partial:
            yield partial
            self._check()  # Something else may have taken the name meanwhile.
            if target.exists() and not self.kind.private:
                shutil.copymode(target, partial)

    def remove_stale(self) -> None:
        """Remove an earlier output of this kind. Any other file stays, even with `overwrite`."""
        if self.path.is_file() and not self._is_device() and self._is_own():
            self.path.resolve().unlink()

    def _check(self) -> None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return
        if stat.S_ISDIR(status.st_mode):
            raise UsageError(f"{self.path} is a folder, and {self.kind.name} needs a file's name")
        if status.st_size and not (self._overwrite or self._is_device() or self._is_own()):
            what = f"is not {self.kind.name} of rgbd" if self.kind.recognises else "exists already"
            raise UsageError(f"{self.path} {what}: choose another name, or give `overwrite=True`")

    def _is_own(self) -> bool:
        return bool(self.kind.recognises and self.kind.recognises(self.path))

    def _is_device(self) -> bool:
        """Also a named pipe, and an open descriptor such as /dev/stdout, wherever that leads."""
        path = self.path
        if not path.is_file():
            return path.exists()
        while not _DESCRIPTOR_FOLDER.fullmatch(str(path.parent.resolve())):
            if not path.is_symlink():
                return False
            path = path.parent / path.readlink()
        return True
