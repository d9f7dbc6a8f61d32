"""A gallery is a private folder with one SQLite file.

SQLite brings what a gallery must have: a change is whole or absent however its writer dies, writers
take turns, and deleted bytes are overwritten.
"""

import json
import os
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from stages.core.files import private_folder
from stages.core.hashing import digest
from stages.errors import RgbdError
from stages.gallery.model import Model

FORMAT_VERSION = 1
FILE_NAME = "gallery.sqlite"
WAIT_SECONDS = 120
_SCHEMA = (
    "CREATE TABLE model (description TEXT NOT NULL, revision TEXT NOT NULL)",
    """CREATE TABLE templates (
        name BLOB NOT NULL, capture TEXT NOT NULL, channel TEXT NOT NULL, vector BLOB NOT NULL,
        work BLOB NOT NULL, checksum TEXT NOT NULL, PRIMARY KEY (name, capture, channel)
    )""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


@dataclass(frozen=True)
class Template:
    """One channel's embedding of one capture.

    Attributes:
        capture: The digest of the capture's files, so that enrolling it again changes nothing.
        work: The work folder that it came through, if any.
    """

    name: str
    capture: str
    channel: str
    vector: np.ndarray
    work: str = ""


class Gallery:
    """The people enrolled in a folder. Any number of processes may use it at once."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser()
        self.file = self.folder / FILE_NAME

    def add(self, model: Model, templates: Iterable[Template]) -> None:
        """Store all the templates, or none. Raises RgbdError if the gallery's model is another."""
        private_folder(self.folder)
        with suppress(FileExistsError):
            self.file.touch(0o600, exist_ok=False)
        with self._transaction("IMMEDIATE") as db:
            if stored := self._model(db):
                model = stored.merged_with(model, self.folder)
            else:
                for statement in _SCHEMA:
                    db.execute(statement)
            described = json.dumps(asdict(model))
            db.execute("DELETE FROM model")
            db.execute("INSERT INTO model VALUES (?, hex(randomblob(8)))", [described])
            db.executemany(
                "INSERT OR REPLACE INTO templates VALUES (?,?,?,?,?,?)", map(_row, templates)
            )

    def read(self) -> tuple[Model, list[Template]]:
        """The model and every template."""
        with self._transaction() as db:
            model = self._required_model(db)
            rows = db.execute("SELECT * FROM templates ORDER BY name, capture").fetchall()
        return model, [self._template(*row) for row in rows]

    def names(self) -> list[str]:
        """Who is enrolled."""
        with self._transaction() as db:
            self._required_model(db)
            rows = db.execute("SELECT DISTINCT name FROM templates ORDER BY name").fetchall()
        return [os.fsdecode(name) for (name,) in rows]

    def remove(self, name: str) -> tuple[int, list[Path]]:
        """Erase a person. Returns their number of captures, and the work folders those came by."""
        key = [os.fsencode(plain_name(name))]
        with self._transaction("IMMEDIATE") as db:
            self._required_model(db)
            rows = db.execute("SELECT capture, work FROM templates WHERE name = ?", key).fetchall()
            db.execute("DELETE FROM templates WHERE name = ?", key)
            db.execute("UPDATE model SET revision = hex(randomblob(8))")
            db.execute("COMMIT")
            # Pages keep stale copies of keys that were moved, which only a rewrite is sure to drop.
            db.execute("VACUUM")
        folders = sorted({Path(os.fsdecode(work)) for _, work in rows if work})
        return len({capture for capture, _ in rows}), folders

    def revision(self) -> str:
        """A value that changes whenever the gallery does."""
        with self._transaction() as db:
            self._required_model(db)
            return db.execute("SELECT revision FROM model").fetchone()[0]

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        if not self.file.is_file():
            raise self._absent()
        try:
            with closing(sqlite3.connect(self.file, WAIT_SECONDS, isolation_level=None)) as db, db:
                for pragma in ("secure_delete = ON", "temp_store = MEMORY", "trusted_schema = OFF"):
                    db.execute(f"PRAGMA {pragma}")
                db.execute(f"BEGIN {kind}")
                yield db
        except sqlite3.Error as error:
            raise RgbdError(f"cannot use the gallery {self.file}: {error}") from error

    def _model(self, db: sqlite3.Connection) -> Model | None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise RgbdError(f"{self.file} is of a newer format than this release: upgrade rgbd")
        if not version:
            return None
        try:
            return Model(**json.loads(db.execute("SELECT description FROM model").fetchone()[0]))
        except (ValueError, TypeError) as error:
            raise self._damaged() from error

    def _required_model(self, db: sqlite3.Connection) -> Model:
        if model := self._model(db):
            return model
        raise self._absent()

    def _template(
        self, name: bytes, capture: str, channel: str, vector: bytes, work: bytes, checksum: str
    ) -> Template:
        if checksum != digest(name, channel.encode(), vector):
            raise self._damaged()
        values = np.frombuffer(vector, "<f4")
        return Template(os.fsdecode(name), capture, channel, values, os.fsdecode(work))

    def _absent(self) -> RgbdError:
        return RgbdError(f"there is no gallery in {self.folder}: make one with rgbd enroll")

    def _damaged(self) -> RgbdError:
        return RgbdError(f"the gallery {self.file} is damaged: restore it, or enrol again")


def plain_name(name: str) -> str:
    """One spelling for a name, whether it was typed or read from a macOS folder."""
    return unicodedata.normalize("NFC", name.strip())


def _row(template: Template) -> tuple[object, ...]:
    name, vector = os.fsencode(plain_name(template.name)), template.vector.astype("<f4").tobytes()
    checksum = digest(name, template.channel.encode(), vector)
    return name, template.capture, template.channel, vector, os.fsencode(template.work), checksum
