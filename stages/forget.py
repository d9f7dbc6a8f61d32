"""`forget`: a person leaves a gallery, byte for byte."""

from dataclasses import dataclass
from pathlib import Path

from stages.core.words import counted
from stages.errors import RgbdError
from stages.gallery.store import Gallery
from stages.settings import Settings


@dataclass(frozen=True)
class Forgetting:
    """What was erased.

    Attributes:
        captures: How many the gallery held of the person.
        work_folders: Those that their enrolments came through, and the current one, if they exist.
    """

    name: str
    captures: int
    work_folders: list[Path]

    def lines(self) -> list[str]:
        """The same as text."""
        return [
            f"erased {counted(self.captures, 'capture')} of {self.name} from the gallery",
            *(f"this work folder may still hold them: {folder}" for folder in self.work_folders),
            "any work folder through which their captures were piped keeps their pictures and "
            "embeddings until `rgbd clean --all --work FOLDER`; so do original files and backups",
        ]


def forget(name: str, gallery: Path | str, settings: Settings | None = None) -> Forgetting:
    """Erase a person's name and embeddings. Raises RgbdError if they are not enrolled."""
    if not (erased := Gallery(gallery).remove(name)):
        raise RgbdError(f"{name!r} is not enrolled in {gallery}")
    captures = len({one.capture for one in erased})
    used = sorted({Path(one.work) for one in erased if one.work})
    folders = dict.fromkeys([*used, (settings or Settings()).work])
    return Forgetting(name, captures, [folder for folder in folders if folder.is_dir()])
