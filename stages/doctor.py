"""`doctor`: what this machine offers, and what to do about each gap. Nothing is downloaded."""

import os
import shutil
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

from stages.datasets.readers import DATASETS
from stages.errors import ModelError
from stages.models.pack import ROLES, pack_file
from stages.models.runtime.cuda import count_gpus
from stages.models.runtime.imports import import_onnxruntime
from stages.settings import Settings

_EXTRAS = {"distributed": ("dask", "--scheduler"), "rosbags": ("bag", "RealSense .bag files")}


class Finding(NamedTuple):
    """One thing checked. `advice` is empty if nothing is lacking."""

    topic: str
    state: str
    advice: str = ""


def doctor(settings: Settings | None = None) -> list[Finding]:
    """Check the devices, runtimes, pack, work folder and datasets."""
    settings = settings or Settings()
    return [*_runtimes(settings), *_pack(settings), _work(settings), *_datasets(settings)]


def _runtimes(settings: Settings) -> Iterator[Finding]:
    gpus = count_gpus()
    yield Finding("cpu", f"{settings.workers} workers for each stage")
    yield Finding("gpu", f"{gpus} CUDA devices" if gpus else "none; everything runs on the CPU")
    yield Finding("openvino", version("openvino"))
    onnxruntime = import_onnxruntime()
    lacks_cuda = gpus and "CUDAExecutionProvider" not in onnxruntime.get_available_providers()
    advice = "to use the GPU: pip uninstall onnxruntime && pip install onnxruntime-gpu"
    yield Finding("onnxruntime", onnxruntime.__version__, advice if lacks_cuda else "")
    lacks_cuda = gpus and version("torch").endswith("+cpu")
    advice = "to train on the GPU, install a CUDA build: https://pytorch.org/get-started"
    yield Finding("torch", version("torch"), advice if lacks_cuda else "")
    for package, (extra, use) in _EXTRAS.items():
        try:
            yield Finding(package, version(package))
        except PackageNotFoundError:
            yield Finding(
                package, "absent", f"for {use}, in the checkout: pip install '.[{extra}]'"
            )


def _pack(settings: Settings) -> Iterator[Finding]:
    try:
        for role in ROLES:
            yield Finding(role, str(pack_file(settings.pack, role, fetch=False)))
    except ModelError as error:
        yield Finding("pack", f"{settings.pack} is not ready", str(error))


def _work(settings: Settings) -> Finding:
    existing = next(path for path in (settings.work, *settings.work.parents) if path.exists())
    state = f"{settings.work}, {shutil.disk_usage(existing).free / 1e9:.0f} GB free"
    writable = existing.is_dir() and os.access(existing, os.W_OK)
    return Finding("work", state, "" if writable else "not writable: set RGBD_WORK or --work")


def _datasets(settings: Settings) -> Iterator[Finding]:
    for name, dataset in DATASETS.items():
        folder = settings.data / name
        if not dataset.request:
            continue
        if folder.is_dir():
            yield Finding(name, str(folder))
        else:
            yield Finding(name, "absent", f"unpack it into {folder}; request it: {dataset.request}")
