"""The library's messages name arguments, in backticks. Here they become the flags to type."""

import re
from collections.abc import Iterator
from typing import Any

from typer.core import TyperGroup

_ARGUMENT = re.compile(r"`([a-z]\w*)(?:=([^`]+))?`")
_flags: dict[str, str] = {}


def parameters(command: Any) -> Iterator[Any]:
    """A command's options and arguments, and those of its subcommands."""
    yield from command.params
    for subcommand in getattr(command, "commands", {}).values():
        yield from parameters(subcommand)


def learn_flags(cli: TyperGroup, running: str) -> None:
    """Note each option's flag. Where commands differ, the running one decides."""
    for command in (cli, cli.commands.get(running, cli)):
        long = [(p.name, flag) for p in parameters(command) for flag in p.opts if flag[:2] == "--"]
        _flags.update(long)
        _flags.update((flag[2:].replace("-", "_"), flag) for _, flag in long)


def with_flags(text: str) -> str:
    """Turn `fx` into --fx, `crop="box"` into --crop box, and `overwrite=True` into --overwrite."""
    return _ARGUMENT.sub(_as_flag, text)


def _as_flag(argument: re.Match[str]) -> str:
    name, value = argument.groups()
    if not (flag := _flags.get(name)):
        return argument[0]
    if value == "False":
        return f"--no-{flag[2:]}"
    return flag if value in (None, "True") else " ".join([flag, value.strip("\"'")])
