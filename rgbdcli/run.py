"""Opening the pipe, running one command, and turning its end into an exit status."""

import argparse
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from typer import TyperException

from rgbdcli.app import build, command_modules
from rgbdcli.config import load_config, words_of
from rgbdcli.console import Stdout, open_console, say
from rgbdcli.flags import learn_flags
from rgbdcli.pipe import Pipe
from stages.core.outputs import Output, OutputKind
from stages.errors import RgbdError, UpstreamError, UsageError

FAILED, WRONG_USAGE, GATE_MISSED, INTERRUPTED = 1, 2, 3, 130


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    modules = command_modules()
    config, arguments = _take_option("--config", arguments)
    name = next((word for word in arguments if not word.startswith("-")), "")
    open_console(name)
    # A mistyped command may stand in a pipe too, and must not look like an empty input.
    piped = getattr(modules[name], "PIPED", None) if name in modules else bool(name)
    pipe = Pipe(name) if piped and not {"--help", "-h"} & set(arguments) else None
    if name and piped is False:  # Another process has the pipe, which libraries must not print to.
        Stdout()
    kind = getattr(modules.get(name), "JSON_KIND", None) if pipe else None
    defaults = None
    try:
        for request in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(request) is not signal.SIG_IGN:
                signal.signal(request, signal.default_int_handler)
        cli = build(modules)
        learn_flags(cli, name)
        if pipe:
            pipe.mark("begin", name)
        defaults = load_config(config, cli)
        if kind:
            _remove_stale_result(kind, arguments, defaults.get(name, {}))
        status = cli.main(arguments, "rgbd", standalone_mode=False, obj=pipe, default_map=defaults)
        if status == INTERRUPTED:
            raise KeyboardInterrupt
        if not pipe:
            return status or 0
        pipe.close()
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        if isinstance(error, SystemExit) and not error.code:
            raise
        if kind:
            known = {"baseline": words_of(config)} if defaults is None else defaults.get(name, {})
            _remove_stale_result(kind, arguments, known)
        return _report(error, name, pipe)
    for gate in pipe.missed:
        say(f"gate missed: {gate}")
    return GATE_MISSED if pipe.missed else 0


def _take_option(flag: str, arguments: list[str]) -> tuple[Path | None, list[str]]:
    """An option that matters even if the rest of the line is wrong, and that rest."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument(flag, dest="value", type=Path)
    try:
        known, rest = parser.parse_known_args(arguments)
    except argparse.ArgumentError:
        return None, arguments
    return known.value, rest


def _remove_stale_result(kind: OutputKind, arguments: list[str], defaults: dict[str, Any]) -> None:
    """No earlier `--json` may outlive a run that fails or is killed, unless the run may read it."""
    named, others = _take_option("--json", arguments)
    if not (result := named or defaults.get("json_file")):
        return
    words = [*others[1:], *(word.partition("=")[2] for word in others)]
    for parameter, value in defaults.items():
        if parameter != "json_file":
            words += value if isinstance(value, list) else [value]
    with suppress(OSError, ValueError, UsageError):  # The command reports these itself.
        if os.path.realpath(result) not in map(os.path.realpath, words):
            Output(result, kind).remove_stale()


def _report(error: BaseException, name: str, pipe: Pipe | None) -> int:
    """Say in one line what went wrong, to the user and to later stages."""
    status, message = FAILED, str(error)
    if isinstance(error, TyperException):
        status = getattr(error, "exit_code", FAILED)
        message = error.format_message().replace("Value error, ", "") + " (see --help)"
    elif isinstance(error, UsageError):
        status = WRONG_USAGE
    elif isinstance(error, KeyboardInterrupt):
        status, message = INTERRUPTED, "interrupted"
    elif isinstance(error, BrokenPipeError | SystemExit):  # Typer exits on a broken pipe.
        message = "stopped, because nothing reads its output any more"
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif not isinstance(error, RgbdError):
        sys.excepthook(type(error), error, error.__traceback__)
        message = f"a bug in rgbd: {error!r}"
    upstream = isinstance(error, UpstreamError)
    say(f"an earlier stage failed: {message}" if upstream else f"error: {message}")
    if pipe:
        with suppress(OSError):
            pipe.mark("failed", message if upstream else f"{name}: {message}")
    return status
