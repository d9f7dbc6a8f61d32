"""A dataset's files: finding them, and reading them within limits.

Files are named by POSIX paths relative to the dataset's folder. A name may lead through a ZIP
archive, as in `a.zip/b/c.bmp`; members are read in memory and never unpacked to disk.
"""

import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

from stages.errors import CaptureError, RgbdError
from stages.formats.suffixes import RECORDINGS

MAX_WRAPPERS = 4
MAX_FILES = 2_000_000
MAX_FILE_BYTES = 128 << 20
TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES >> 20} MB"
_THROUGH_ARCHIVE = re.compile(r"(.*?\.(?:zip|r3d|npz))/(.+)", re.IGNORECASE)
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)

Content = bytes | str
"""A file's bytes, or why there are none."""
NO_FILE = "no file"
"""The reason for a part that a capture does not have at all."""


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, or left by an operating system."""
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def walk(root: Path) -> list[str]:
    """All files below `root` but the litter. A link back to a folder above it is not followed."""
    files: list[str] = []
    pending: list[tuple[str, tuple[int, ...]]] = [("", (root.stat().st_ino,))]
    while pending:
        folder, above = pending.pop()
        with os.scandir(root / folder) as entries:
            for entry in entries:
                if is_litter(entry.name):
                    continue
                if not entry.is_dir():
                    files.append(folder + entry.name)
                elif (inode := entry.stat().st_ino) not in above or not entry.is_symlink():
                    pending.append((f"{folder}{entry.name}/", (*above, inode)))
        if len(files) > MAX_FILES:
            raise RgbdError(f"{root} holds more than the limit of {MAX_FILES:,} files")
    return sorted(files)


def find_beside(root: Path, names: Collection[str]) -> Path | None:
    """The file of one of these names, in any case, in `root` or in a lone folder that it wraps."""
    for _ in range(MAX_WRAPPERS + 1):
        with os.scandir(root) as listing:
            wanted = (entry for entry in listing if entry.name.lower() in names or entry.is_dir())
            entries = [entry for entry in wanted if not is_litter(entry.name)]
        if found := [entry.name for entry in entries if entry.name.lower() in names]:
            return root / min(found)
        if len(folders := [entry.name for entry in entries if entry.is_dir()]) != 1:
            break
        root /= folders[0]
    return None


def is_rendered(root: Path) -> bool:
    """Whether `rgbd synth` wrote this folder, or one directly inside it."""
    return any(any(root.glob(f"{within}.rgbd-synth")) for within in ("", "*/"))


def members(root: Path, archive: str) -> list[str]:
    """The files in a ZIP archive but the litter. Raises CaptureError if it cannot be opened."""
    with _reading():
        names = _archive(root / archive).namelist()
    kept = (name for name in names if not any(map(is_litter, name.split("/"))))
    return sorted(f"{archive}/{name}" for name in kept if not name.endswith("/"))


def natural_order(name: str) -> list[str | int]:
    """A sort key under which `2` comes before `10`."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [int(part) if n % 2 else part for n, part in enumerate(parts)]


def size_of(root: Path, name: str) -> int:
    """A file's length in bytes; 0 if it cannot be read."""
    try:
        with _reading():
            if through := _through_archive(root, name):
                return _archive(root / through[1]).getinfo(through[2]).file_size
            return (root / name).stat().st_size if name else 0
    except CaptureError:
        return 0


def read(root: Path, name: str, start: int = 0, length: int | None = None) -> Content:
    """A file's bytes, or `length` of them from `start` on."""
    try:
        with _opened(root, name) as (file, size):
            if (length := size if length is None else length) > MAX_FILE_BYTES:
                return TOO_LARGE
            file.seek(start)
            return file.read(length)
    except CaptureError as error:
        return str(error)


def required(content: Content, prefix: str = "") -> bytes:
    """The bytes; raises CaptureError with the reason if there are none."""
    if isinstance(content, str):
        raise CaptureError(prefix + content)
    return content


def is_packed(name: str) -> bool:
    """Whether what is read under this name may take less room on disk than in memory."""
    return bool(_THROUGH_ARCHIVE.fullmatch(name)) or name.lower().endswith(RECORDINGS)


def holder_of(root: Path, name: str) -> Path:
    """The file on disk that a name is read from: its archive, or itself."""
    return root / (through[1] if (through := _through_archive(root, name)) else name)


def _through_archive(root: Path, name: str) -> re.Match[str] | None:
    through = _THROUGH_ARCHIVE.fullmatch(name)
    return through if through and (root / through[1]).is_file() else None


@contextmanager
def _opened(root: Path, name: str) -> Iterator[tuple[IO[bytes], int]]:
    if not name:
        raise CaptureError(NO_FILE)
    with _reading():
        if through := _through_archive(root, name):
            archive = _archive(root / through[1])
            member = archive.getinfo(through[2])
            # Python expands other methods with no bound, whatever length is asked for.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise CaptureError("compressed by a method other than deflate: unpack the archive")
            with archive.open(member) as file:
                yield file, member.file_size
        elif (path := root / name).is_file():
            with path.open("rb", buffering=0) as file:
                yield file, os.fstat(file.fileno()).st_size
        else:
            raise CaptureError("there is no such file")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise CaptureError("there is no such file in the archive") from error
    except OSError as error:
        raise CaptureError(f"cannot be read: {error.strerror or error}") from error
    except _BAD_ARCHIVE as error:
        raise CaptureError(f"corrupt or encrypted archive: {error}") from error


def _archive(path: Path) -> zipfile.ZipFile:
    status = path.stat()
    return _open_archive(path, status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(maxsize=8)
def _open_archive(path: Path, *version: int) -> zipfile.ZipFile:
    """Kept open, since reading a long index again for each member would take quadratic time."""
    return zipfile.ZipFile(path)
