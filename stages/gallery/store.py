"""A gallery is a private folder with one SQLite file.

SQLite brings what a gallery must have: a change is whole or absent however its writer dies, writers
take turns, and deleted bytes are overwritten. It does not notice damage, so each row has a checksum
of its vector, and the gallery has a seal: a checksum of the model and of the rest of every row.

Format 1 had no seal and no `details`. It is read as it is, and upgraded by the first change.
"""

import json
import logging
import os
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stages.core.files import private_folder
from stages.core.hashing import digest
from stages.errors import RgbdError, UsageError
from stages.gallery.model import Model

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
FILE_NAME = "gallery.sqlite"
WAIT_SECONDS = 120
# The statements that lead from each format to the next. None rewrites a row, so they need no room.
_UPGRADES = (
    (
        "CREATE TABLE model (description TEXT NOT NULL, revision TEXT NOT NULL)",
        """CREATE TABLE templates (
            name BLOB NOT NULL, capture TEXT NOT NULL, channel TEXT NOT NULL, vector BLOB NOT NULL,
            work BLOB NOT NULL, checksum TEXT NOT NULL, PRIMARY KEY (name, capture, channel)
        )""",
    ),
    ("ALTER TABLE templates ADD COLUMN details TEXT NOT NULL DEFAULT '{}'",),
)


@dataclass(frozen=True)
class Template:
    """One channel's embedding of one capture.

    Attributes:
        capture: The digest of the capture's files, so that enrolling it again changes nothing.
        work: The work folder that it came through, if any.
        quality: The capture's measures, by name. Format 1 kept none, nor the next two.
        id: What the capture was called.
        sample: The video that it is a frame of, if any.
    """

    name: str
    capture: str
    channel: str
    vector: np.ndarray
    work: str = ""
    quality: dict[str, float] = field(default_factory=dict)
    id: str = ""
    sample: str = ""


Choice = Callable[[list[Template]], Iterable[Template]]


class _Row(NamedTuple):
    """A template as it is stored."""

    name: bytes
    capture: bytes
    channel: bytes
    vector: bytes
    work: bytes
    checksum: bytes
    details: bytes = b"{}"

    @classmethod
    def of(cls, one: Template) -> "_Row":
        name, channel = _encoded(plain_name(one.name)), one.channel.encode()
        vector = one.vector.astype("<f4").tobytes()
        quality = {measure: float(value) for measure, value in one.quality.items()}
        details = json.dumps({"quality": quality, "id": one.id, "sample": one.sample}).encode()
        work, checksum = os.fsencode(one.work), digest(name, channel, vector).encode()
        return cls(name, one.capture.encode(), channel, vector, work, checksum, details)

    def template(self) -> Template:
        key = _decoded(self.name), self.capture.decode(), self.channel.decode()
        vector = np.frombuffer(self.vector, "<f4")
        return Template(*key, vector, os.fsdecode(self.work), **json.loads(self.details))


@dataclass
class _Contents:
    """All that a gallery holds. The rows are by name, capture and channel."""

    model: Model
    rows: dict[tuple[bytes, ...], _Row]

    def put(self, templates: Iterable[Template]) -> None:
        self.rows |= {row[:3]: row for row in map(_Row.of, templates)}

    def take(self, name: str, capture: str | None = None) -> list[Template]:
        start = (_encoded(name),) if capture is None else (_encoded(name), capture.encode())
        keys = [key for key in self.rows if key[: len(start)] == start]
        return [self.rows.pop(key).template() for key in keys]

    def seal(self, description: bytes) -> str:
        rest = (part for _, row in sorted(self.rows.items()) for part in (*row[:3], *row[4:]))
        return digest(description, *rest)


class Gallery:
    """The people enrolled in a folder. Any number of processes may use it at once."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser()
        self.file = self.folder / FILE_NAME

    def add(self, model: Model, choose: Choice | Iterable[Template]) -> None:
        """Store all the new templates, or none. Raises RgbdError if the model is another.

        Args:
            model: What made them.
            choose: Gives the new templates, from the stored ones, which no other writer can change
                meanwhile. If another writer makes the gallery first, it is called a second time.
        """
        pick = choose if callable(choose) else lambda _: choose
        first = [] if self.file.exists() else list(pick([]))
        if not first and not self.file.exists():
            return
        private_folder(self.folder)
        with suppress(FileExistsError):
            self.file.touch(0o600, exist_ok=False)
        with self._changing(model) as contents:
            contents.model = contents.model.merged_with(model, self.folder)
            stored = self._templates(contents.rows.values())
            contents.put(first if first and not stored else pick(stored))

    def read(self) -> tuple[Model, list[Template]]:
        """The model and every template, in order of name."""
        with self._transaction() as db:
            contents = self._contents(db)
        return contents.model, self._templates(contents.rows.values())

    def names(self) -> list[str]:
        """Who is enrolled."""
        with self._transaction() as db:
            names = {row.name for row in self._contents(db).rows.values()}
        return [_decoded(name) for name in sorted(names)]

    def remove(self, name: str, capture: str | None = None) -> list[Template]:
        """Erase a person, or their capture with this digest, and return what was erased."""
        with self._changing() as contents:
            gone = contents.take(plain_name(name), capture)
        self._rewrite()
        return gone

    def rename(self, name: str, new_name: str, *, force: bool = False) -> list[Template]:
        """Move a person's templates to another name, which only with `force` may be in use."""
        name, new_name = plain_name(name), plain_name(new_name)
        if not new_name:
            raise UsageError("the new name is empty")
        with self._changing() as contents:
            names = {one.name for one in self._templates(contents.rows.values())}
            if name not in names:
                raise RgbdError(f"{name!r} is not enrolled in {self.folder}")
            if new_name in names - {name} and not force:
                raise RgbdError(
                    f"{new_name!r} is enrolled already: if both are one person, use `force`"
                )
            moved = contents.take(name)
            contents.put(replace(one, name=new_name) for one in moved)
        self._rewrite()
        return moved

    def revision(self) -> str:
        """A value that changes whenever the gallery does. It is quick to read."""
        with self._transaction() as db:
            if not self._version(db):
                raise self._absent()
            return repr(db.execute("SELECT revision FROM model").fetchall())

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if not self.file.is_file():
            raise self._absent()
        try:
            db = sqlite3.connect(self.file, timeout=WAIT_SECONDS, isolation_level=None)
            with closing(db), db:
                db.text_factory = bytes
                for pragma in ("secure_delete = ON", "temp_store = MEMORY", "trusted_schema = OFF"):
                    db.execute(f"PRAGMA {pragma}")
                yield db
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite may quote damaged text.
            raise RgbdError(f"cannot use the gallery {self.file}: {error}") from error

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._connection() as db:
            db.execute(f"BEGIN {kind}")
            yield db

    @contextmanager
    def _changing(self, first_model: Model | None = None) -> Iterator[_Contents]:
        """The contents, to be edited. What differs afterwards is stored in one step."""
        with self._transaction("IMMEDIATE") as db:
            version = self._version(db)
            old = _Contents(first_model, {}) if first_model and not version else self._contents(db)
            new = _Contents(old.model, dict(old.rows))
            yield new
            if new == old:
                return
            for upgrade in _UPGRADES[version:]:
                for statement in upgrade:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            key = "?, CAST(? AS TEXT), CAST(? AS TEXT)"
            db.executemany(
                f"DELETE FROM templates WHERE (name, capture, channel) = ({key})",
                old.rows.keys() - new.rows.keys(),
            )
            db.executemany(
                f"REPLACE INTO templates VALUES ({key}, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT))",
                (row for key, row in new.rows.items() if row != old.rows.get(key)),
            )
            db.execute("DELETE FROM model")
            described = json.dumps(asdict(new.model))
            db.execute("INSERT INTO model VALUES (?, ?)", [described, new.seal(described.encode())])

    def _rewrite(self) -> None:
        """Pages keep stale copies of rows that were moved, which only a rewrite is sure to drop."""
        try:
            with self._connection() as db:
                db.execute("VACUUM")
        except RgbdError as error:
            log.warning(
                "the gallery is changed, but its file could not be rewritten (%s), and may keep "
                "traces of what was erased until `rgbd forget` runs again, for any name",
                error.__cause__,
            )

    def _version(self, db: sqlite3.Connection) -> int:
        """The format, or 0 if the first enrolment has not ended."""
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise RgbdError(f"{self.file} is of a newer format than this release: upgrade rgbd")
        if version < 1 and db.execute("SELECT * FROM sqlite_master").fetchone():
            raise self._damaged()
        return version

    def _contents(self, db: sqlite3.Connection) -> _Contents:
        if not (version := self._version(db)):
            raise self._absent()
        try:
            ((described, seal),) = db.execute("SELECT * FROM model")
            rows = sorted(_Row(*values) for values in db.execute("SELECT * FROM templates"))
            contents = _Contents(Model(**json.loads(described)), {row[:3]: row for row in rows})
            if version == 1 or seal == contents.seal(described).encode():
                return contents
        except (ValueError, TypeError) as error:
            raise self._damaged() from error
        raise self._damaged()

    def _templates(self, rows: Iterable[_Row]) -> list[Template]:
        templates = []
        for row in rows:
            try:
                intact = row.checksum == digest(row.name, row.channel, row.vector).encode()
                templates.append(row.template())
            except (ValueError, TypeError, AttributeError) as error:
                raise self._damaged() from error
            if not intact:
                raise self._damaged(f"forget {templates[-1].name!r} and enrol them again")
        return templates

    def _absent(self) -> RgbdError:
        return RgbdError(f"there is no gallery in {self.folder}: make one with rgbd enroll")

    def _damaged(self, cure: str = "enrol into a new one") -> RgbdError:
        return RgbdError(f"the gallery {self.file} is damaged: restore it, or {cure}")


def plain_name(name: str) -> str:
    """One spelling for a name, whether it was typed, in any locale, or read from a macOS folder."""
    return unicodedata.normalize("NFC", _decoded(_encoded(name)).strip())


def _encoded(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _decoded(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
