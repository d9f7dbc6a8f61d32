"""Timing whole processes, and printing Markdown tables."""

import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    """Wall seconds, and the peak memory of the largest process in MB."""

    seconds: float
    megabytes: float


def timed(line: str, folder: Path, **variables: object) -> Cost:
    """Run a bash command line in `folder`. It must succeed."""
    env = os.environ | {name: str(value) for name, value in variables.items()}
    with (folder / "log.txt").open("w") as log:
        quiet = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        started = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", line], cwd=folder, env=env, **quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"failed: {line}\n{(folder / 'log.txt').read_text()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def size_of(folder: Path) -> int:
    """The bytes of all files below a folder."""
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def print_row(*cells: object, header: bool = False) -> None:
    """One row of a Markdown table."""
    print("\n" * header + "| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|" + "---|" * len(cells))
