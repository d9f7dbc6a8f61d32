"""Digests that name content."""

import hashlib
import json
from pathlib import Path

import xxhash


def digest(*parts: object) -> str:
    """32 hex digits for a sequence of byte strings and JSON values. Fast, not cryptographic."""
    hasher = xxhash.xxh3_128()
    for part in parts:
        if not isinstance(part, bytes | memoryview):
            part = json.dumps(part, sort_keys=True).encode()
        hasher.update(len(part).to_bytes(8, "little"))
        hasher.update(part)
    return hasher.hexdigest()


def file_sha256(path: Path) -> str:
    """The digest that `sha256sum` prints, by which weights are known."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
