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
from rgbdcli.config import load_config
from rgbdcli.console import open_console, say
from rgbdcli.pipe import Pipe, UpstreamError
from stages.errors import RgbdError, UsageError

FAILED, WRONG_USAGE, GATE_MISSED, INTERRUPTED = 1, 2, 3, 130


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    modules = command_modules()
    config, arguments = _take_option("--config", arguments)
    name = next((word for word in arguments if not word.startswith("-")), "")
    open_console(name)
    # A mistyped command may stand in a pipe too, and must not look like an empty input.
    piped = getattr(modules[name], "PIPED", False) if name in modules else bool(name)
    pipe = Pipe(name) if piped and not {"--help", "-h"} & set(arguments) else None
    result_file = _result_file(arguments, {}) if pipe else None
    try:
        for request in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(request) is not signal.SIG_IGN:
                signal.signal(request, signal.default_int_handler)
        cli = build(modules)
        if pipe:
            pipe.mark("begin", name)
        defaults = load_config(config, cli)
        result_file = _result_file(arguments, defaults.get(name, {})) if pipe else None
        _remove(result_file)
        status = cli.main(arguments, "rgbd", standalone_mode=False, obj=pipe, default_map=defaults)
        if status == INTERRUPTED:
            raise KeyboardInterrupt
        if not pipe:
            return status or 0
        pipe.close()
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        if isinstance(error, SystemExit) and not error.code:
            raise
        with suppress(OSError):
            _remove(result_file)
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


def _result_file(arguments: list[str], defaults: dict[str, Any]) -> Path | None:
    """The `--json` file, unless this run also has to read it, as an input or as its baseline."""
    named, others = _take_option("--json", arguments)
    if not (result := named or defaults.get("json_file")):
        return None
    read = [
        word.removeprefix("--baseline=") for word in [*others[1:], defaults.get("baseline", "")]
    ]
    return None if os.path.realpath(result) in map(os.path.realpath, read) else Path(result)


def _remove(result_file: Path | None) -> None:
    """No earlier result may outlive a run that fails, or that is killed."""
    if result_file and result_file.is_file():
        result_file.unlink()


def _report(error: BaseException, name: str, pipe: Pipe | None) -> int:
    """Say in one line what went wrong, to the user and to later stages."""
    status, message = FAILED, str(error)
    if isinstance(error, TyperException):
        status = getattr(error, "exit_code", FAILED)
        message = f"{error.format_message()} (see --help)"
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
