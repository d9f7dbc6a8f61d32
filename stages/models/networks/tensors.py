"""Safetensors files with a description and a checksum, for checkpoints and resumption."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from stages.core.files import replacing
from stages.core.hashing import digest
from stages.errors import ModelError, RgbdError

FORMAT_VERSION = 1
_ENTRY = "rgbd"


def save_tensors(path: Path, tensors: Mapping[str, np.ndarray], about: dict[str, Any]) -> None:
    """Write the file under a temporary name, then rename it. Equal content gives equal bytes."""
    arrays = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    stored = about | {"format_version": FORMAT_VERSION, "tensors": _checksum(arrays)}
    text = json.dumps(stored | {"checksum": digest(stored)})
    with replacing(path) as partial:
        try:
            save_file(arrays, partial, {_ENTRY: text})
        except SafetensorError as error:
            raise RgbdError(f"cannot write {path}: {error}") from error


def read_about(path: Path) -> dict[str, Any] | None:
    """The description alone, or None if another program wrote this safetensors file."""
    with opened(path) as file:
        text = (file.metadata() or {}).get(_ENTRY)
        if text is None:
            return None
        about = json.loads(text)
        if about["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path} is of a newer format than this release reads: upgrade rgbd")
        if about.pop("checksum") != digest(about):
            raise damaged(path)
        return about


def load_tensors(path: Path, about: dict[str, Any]) -> dict[str, np.ndarray]:
    """All tensors of the file that `about` describes, checked against their checksum."""
    with opened(path) as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    if _checksum(arrays) != about["tensors"]:
        raise damaged(path)
    return arrays


@contextmanager
def opened(path: Path, framework: str = "np") -> Iterator[Any]:
    """A safetensors file. Whatever is wrong with it becomes a ModelError."""
    if not path.is_file():
        raise ModelError(f"there is no file {path}")
    try:
        with safe_open(path, framework) as file:
            yield file
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error}") from error
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelError(f"{path} is damaged, or is not a safetensors file") from error


def damaged(path: Path) -> ModelError:
    """The error for a file of ours whose content has changed."""
    return ModelError(f"the checkpoint {path} is damaged: copy it again, or train it again")


def _checksum(arrays: Mapping[str, np.ndarray]) -> str:
    parts: list[object] = []
    for name, array in sorted(arrays.items()):
        parts += [[name, array.dtype.str, array.shape], array.reshape(-1).view(np.uint8).data]
    return digest(*parts)
