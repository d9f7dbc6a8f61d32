"""A class in a user's Python file, as `method="mine.py:Net"` names it. This needs no torch."""

import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType

from stages.errors import RgbdError, UsageError


@dataclass(frozen=True)
class UserCode:
    """The file is read once, so that what runs is what the checkpoint's key was made from."""

    file: Path
    name: str
    source: bytes

    @classmethod
    def named(cls, method: str) -> "UserCode | None":
        """The code that `FILE.py:CLASS` stands for, not yet run; None for any other method."""
        file, _, name = method.rpartition(":")
        if not file and not name.endswith(".py"):
            return None
        if not (file.endswith(".py") and name.isidentifier()):
            raise UsageError(f"a `method` of your own is written FILE.py:CLASS, not {method!r}")
        path = Path(file).expanduser().absolute()
        if not path.is_file():
            raise UsageError(f"there is no file {path}")
        return cls(path, name, path.read_bytes())

    @property
    def label(self) -> str:
        """The name for results, without the folders of this machine."""
        return f"{self.file.name}:{self.name}"

    @property
    def sha256(self) -> str:
        """The file's digest."""
        return hashlib.sha256(self.source).hexdigest()

    @cached_property
    def definition(self) -> type:
        """The class. This runs the file."""
        module = ModuleType(f"rgbd_method_{self.sha256[:16]}")
        module.__file__ = str(self.file)
        sys.modules[module.__name__] = module  # Dataclasses look their module up there.
        with self.blamed():
            exec(compile(self.source, self.file, "exec", dont_inherit=True), vars(module))
        if not isinstance(found := getattr(module, self.name, None), type):
            raise UsageError(f"{self.file} defines no class {self.name}")
        return found

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn what the user's code raises into an error that names its line."""
        try:
            yield
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {one.lineno}" for one in frames if one.filename == str(self.file)]
            where = f"{self.file}{lines[-1] if lines else ''}"
            raise RgbdError(f"{where}: {type(error).__name__}: {error}") from error
