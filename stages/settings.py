"""Settings that all stages share: where things lie, and what to compute on."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from stages.errors import UsageError, require_choice

WORK, DATA, PACK = Path("rgbd-work"), Path("data"), "buffalo_s"
NO_PACK = "none"
MAX_DEFAULT_JOBS = 16

Precision = Literal["auto", "float32"]


def default_jobs() -> int:
    """One worker for each core that this process may use, up to MAX_DEFAULT_JOBS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_JOBS)


@dataclass(frozen=True)
class Settings:
    """Each field left out takes its environment variable, or else its default.

    Attributes:
        work: Where stages write (RGBD_WORK).
        data: Where datasets lie, one folder per dataset name (RGBD_DATA).
        pack: An InsightFace pack's name, a folder of its ONNX files, or `none` (RGBD_PACK).
        device: `auto`, `cpu` or `cuda[:N]`.
        precision: `auto` lets `extract` compute in 16 bits where the device does that faster.
        jobs: Shards to work on at once; 0 means one for each core.
        scheduler: The address of a Dask scheduler, whose workers then make the shards.
        quick_start: For a handful of captures: run models on the runtime that loads soonest.
        pixel_mean: With `pixel_std` and `channel_order`, how one's own ONNX model takes pixels.
        one_at_a_time: Faces come singly, so the embedder spreads each over several cores.
    """

    work: Path = field(default_factory=lambda: Path(os.getenv("RGBD_WORK") or WORK))
    data: Path = field(default_factory=lambda: Path(os.getenv("RGBD_DATA") or DATA))
    pack: str = field(default_factory=lambda: os.getenv("RGBD_PACK") or PACK)
    device: str = "auto"
    jobs: int = 0
    scheduler: str | None = None
    quick_start: bool = False
    precision: Precision = "auto"
    pixel_mean: str | float | None = None
    pixel_std: str | float | None = None
    channel_order: str | None = None
    one_at_a_time: bool = False

    def __post_init__(self) -> None:
        """Make paths absolute, so that they mean the same to a worker in another folder."""
        for name in ("work", "data"):
            object.__setattr__(self, name, Path(getattr(self, name)).expanduser().resolve())
        folder = Path(self.pack).expanduser()
        is_folder = self.pack != NO_PACK and folder.is_dir()
        object.__setattr__(self, "pack", str(folder.resolve() if is_folder else self.pack))
        require_choice("precision", self.precision, get_args(Precision))
        if self.jobs < 0:
            raise UsageError(f"`jobs` must be 0 or more, not {self.jobs}")

    @property
    def workers(self) -> int:
        """The number of workers that `jobs` stands for."""
        return self.jobs or default_jobs()
