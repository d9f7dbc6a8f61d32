"""`rgbd.yaml`: defaults for any option, in one section per command."""

import os
import re
from pathlib import Path
from typing import Any

from typer.core import TyperGroup

from rgbdcli.flags import parameters
from stages.errors import UsageError

DEFAULT_FILE = Path("rgbd.yaml")


def load_config(named: Path | None, cli: TyperGroup) -> dict[str, dict[str, Any]]:
    """Each command's defaults by parameter name. Unknown commands and options are errors."""
    path = named or DEFAULT_FILE
    if named is None and not path.exists():
        return {}
    from stages.formats.documents import read_document

    try:
        sections = read_document(path) or {}  # All text, so each value is read as its flag is.
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    if not isinstance(sections, dict):
        raise UsageError(f"{path} must hold one section per command")
    defaults: dict[str, dict[str, Any]] = {}
    for section, options in sections.items():
        name = _plain(section)
        if name not in cli.commands or not isinstance(options or {}, dict):
            commands = ", ".join(cli.commands)
            raise UsageError(f"{path}: {section!r} must be a section named after one of {commands}")
        flags = {_plain(flag): p for p in parameters(cli.commands[name]) for flag in p.opts}
        for option, value in (options or {}).items():
            if not (parameter := flags.get(_plain(option))):
                raise UsageError(f"{path}: {name} has no option {option!r}")
            if value not in ("", "null", "~"):
                text = _as_flag_value(value, parameter.multiple or parameter.nargs != 1)
                defaults.setdefault(name, {})[str(parameter.name)] = text
        if name in defaults and (subcommands := getattr(cli.commands[name], "commands", None)):
            defaults[name] = dict.fromkeys(subcommands, defaults[name])
    return defaults


def words_of(named: Path | None) -> list[str]:
    """All that a config file which cannot be loaded may have meant as a path."""
    try:
        content = (named or DEFAULT_FILE).read_bytes()
    except OSError:
        return []
    text = os.fsdecode(content.replace(b"\0", b""))  # UTF-16 too, as far as it is ASCII.
    values = re.split(r"\s#|:\s|[\r\n,\[\]{}\"']", text)
    return [_expanded(word.strip()) for word in (*values, *text.split())]


def _expanded(word: str) -> str:
    return str(Path(word).expanduser()) if word.startswith("~/") else word


def _plain(name: str) -> str:
    return name.lower().replace("_", "-").lstrip("-")


def _as_flag_value(value: str | list | dict, several: bool) -> str | list[str]:
    """What a shell would have passed: `~` expanded, and lists and mappings joined by commas."""
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    items = [str(item) for item in value] if isinstance(value, list) else [value]
    items = [_expanded(item) for item in items]
    return items if several else ",".join(items)
