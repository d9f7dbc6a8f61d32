"""Timing whole processes, and printing Markdown tables."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A process's peak memory starts at its parent's, so the parent must be a small one.
_STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    """Wall seconds, and the peak memory of the largest process in MB."""

    seconds: float
    megabytes: float


def timed(line: str, folder: Path, **variables: object) -> Cost:
    """Run a bash command line in `folder`. It must succeed."""
    env = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", _STOPWATCH, "bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"failed: {line}\n{done.stderr[-2000:]}")
    return Cost(*map(float, done.stdout.split()))


def size_of(folder: Path) -> int:
    """The bytes of all files below a folder."""
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def print_row(*cells: object, header: bool = False) -> None:
    """One row of a Markdown table."""
    print("\n" * header + "| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|" + "---|" * len(cells))
