"""Files passed from one stage to the next while the first is still making them."""

import threading
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from os import PathLike
from pathlib import Path

from stages.errors import ShardError
from stages.shards.file import SUFFIX
from stages.shards.listing import ManifestRef, entries_in, is_saved_output, lines_in
from stages.shards.sets import ShardSet, group_into_sets, merge_sets, only_manifest_in

FileGenerator = Generator[Path, None, list[ShardSet]]


class Stream:
    """A stage's output. Work is done as the stream is read, so chained stages overlap.

    Iterate over it for each file as soon as it is whole, pass it to the next stage, or call
    `finish`:

        crops = align(preprocess("folder", root="captures")).finish()

    Any number of threads may read one stream. Each gets every file, and the work is done once.
    """

    def __init__(self, files: FileGenerator) -> None:
        self._lock = threading.Lock()
        self._coming = files
        self._files: list[Path] = []
        self._sets: list[ShardSet] | None = None
        self._failure: BaseException | None = None

    @classmethod
    def of(cls, source: "Source") -> "Stream":
        """A stream of a set, or of paths: shards, manifests, sets' folders or saved output."""
        if isinstance(source, Stream):
            return source
        if isinstance(source, ShardSet | ManifestRef | str | PathLike):
            return cls(_listed([source]))
        return cls(_listed(source))

    def __iter__(self) -> Iterator[Path]:
        position = 0
        while position < len(self._files) or self._reaches(position):
            yield self._files[position]
            position += 1

    def sets(self) -> list[ShardSet]:
        """Do all the work that is left, and return the sets that the stream carried."""
        for _ in self:
            pass
        return self._sets or []

    def finish(self) -> ShardSet:
        """Do all the work that is left, and return everything as one set."""
        return merge_sets(self.sets())

    def _reaches(self, position: int) -> bool:
        """Whether there is a file at this position, once it has been made."""
        with self._lock:
            if position == len(self._files) and self._sets is None:
                if self._failure:
                    raise self._failure
                try:
                    self._files.append(next(self._coming))
                except StopIteration as end:
                    self._sets = end.value
                except BaseException as error:
                    self._failure = error
                    raise
            return position < len(self._files)


Entry = Stream | ShardSet | ManifestRef | str | PathLike[str]
Source = Entry | Iterable[Entry]


def _opened(entry: Entry) -> Iterable[Entry]:
    """The entries of a stage's saved output; any other entry stands for itself."""
    if isinstance(entry, str | PathLike) and is_saved_output(path := Path(entry).expanduser()):
        return entries_in(lines_in(path.open("rb")))
    return [entry]


def _listed(entries: Iterable[Entry]) -> FileGenerator:
    seen: dict[Path, None] = {}
    claimed: list[ShardSet] = []

    def files_of(entry: Entry) -> Iterator[Path]:
        if isinstance(entry, ManifestRef):
            claimed.append(ShardSet.load(entry.manifest))
        elif isinstance(entry, Stream):
            yield from entry
            claimed.extend(entry.sets())
        elif isinstance(entry, ShardSet):
            claimed.append(entry)
            yield from entry.files
        elif (path := Path(entry).expanduser().resolve()).is_dir():
            yield from files_of(only_manifest_in(path))
        elif path.suffix == ".json":
            yield from files_of(ShardSet.load(path))
        elif path.suffix == SUFFIX or path.exists():  # `verify` lists all absent shards itself.
            yield path
        else:
            raise ShardError(f"there is no file {path}")

    for entry in chain.from_iterable(map(_opened, entries)):
        for file in files_of(entry):
            if file not in seen:
                seen[file] = None
                yield file
    return group_into_sets(seen, claimed)
