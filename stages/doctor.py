"""`doctor`: what this machine offers, and what to do about each gap. Nothing is downloaded."""

import os
import shutil
from collections.abc import Callable, Iterator
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

from stages.core.words import counted
from stages.datasets.readers import DATASETS
from stages.errors import ModelError
from stages.models.pack import ROLES, pack_file
from stages.models.runtime.cuda import count_gpus
from stages.models.runtime.device import INSTALL_TORCH, onnx_obstacle, torch_obstacle
from stages.models.runtime.imports import INSTALL_CPU_BUILD, INSTALL_GPU_BUILD
from stages.models.runtime.trials import try_onnxruntime, try_openvino, try_torch
from stages.settings import NO_PACK, Settings

_EXTRAS = {
    "distributed": ("dask", "`scheduler`"),
    "rosbags": ("bag", "RealSense recordings"),
    "pyrealsense2": ("realsense", "RealSense cameras"),
    "OpenEXR": ("exr", "EXR files"),
    "pillow-heif": ("heic", "HEIC files"),
}


class Finding(NamedTuple):
    """One thing checked. `advice` is empty if nothing is lacking."""

    topic: str
    state: str
    advice: str = ""


def doctor(settings: Settings | None = None) -> list[Finding]:
    """Start each runtime, and check the devices, pack, work folder and datasets."""
    settings = settings or Settings()
    return [*_runtimes(settings), *_pack(settings), _work(settings), *_datasets(settings)]


def _runtimes(settings: Settings) -> Iterator[Finding]:
    gpus = count_gpus()
    yield Finding("cpu", f"{counted(settings.workers, 'worker')} for each stage")
    yield Finding("gpu", counted(gpus, "CUDA GPU") if gpus else "none; everything runs on the CPU")
    yield _onnxruntime(gpus)
    yield _started(
        "torch", _version("torch"), try_torch, INSTALL_TORCH, torch_obstacle if gpus else None
    )
    install = "pip install --force-reinstall --no-deps openvino"
    if release := _version("openvino"):
        yield _started("openvino", release, try_openvino, install)
    else:
        yield Finding("openvino", "absent", "to embed faster on the CPU: pip install openvino")
    for package, (extra, use) in _EXTRAS.items():
        if release := _version(package):
            yield Finding(package, release)
        else:
            yield Finding(package, "absent", f"for {use}, install rgbd with its [{extra}] extra")


def _onnxruntime(gpus: int) -> Finding:
    repair = INSTALL_GPU_BUILD if gpus else INSTALL_CPU_BUILD
    cpu_build, gpu_build = _version("onnxruntime"), _version("onnxruntime-gpu")
    if cpu_build and gpu_build:
        state = "broken: its CPU and GPU builds are both installed, over each other's files"
        return Finding("onnxruntime", state, repair)
    release = cpu_build or gpu_build
    return _started(
        "onnxruntime", release, try_onnxruntime, repair, onnx_obstacle if gpus else None
    )


def _started(
    name: str,
    release: str,
    trial: Callable[[], None],
    repair: str,
    gpu_obstacle: Callable[[int], str] | None = None,
) -> Finding:
    """What comes of running a runtime on the CPU and, given `gpu_obstacle`, on the first GPU."""
    try:
        trial()
    except Exception as error:  # A broken install can raise anything.
        return Finding(name, f"broken: {error.__cause__ or error}", repair)
    obstacle = gpu_obstacle(0) if gpu_obstacle else ""
    devices = "the CPU and the GPU" if gpu_obstacle and not obstacle else "the CPU"
    return Finding(name, f"{release}, works on {devices}", obstacle)


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return ""


def _pack(settings: Settings) -> Iterator[Finding]:
    if settings.pack == NO_PACK:
        yield Finding("pack", "none; faces are found in depth")
        return
    try:
        for role in ROLES:
            yield Finding(role, str(pack_file(settings.pack, role, fetch=False)))
    except ModelError as error:
        yield Finding("pack", f"{settings.pack} is not ready", str(error))


def _work(settings: Settings) -> Finding:
    existing = next(path for path in (settings.work, *settings.work.parents) if path.exists())
    state = f"{settings.work}, {shutil.disk_usage(existing).free / 1e9:.0f} GB free"
    writable = existing.is_dir() and os.access(existing, os.W_OK)
    return Finding("work", state, "" if writable else "not writable: set RGBD_WORK or `work`")


def _datasets(settings: Settings) -> Iterator[Finding]:
    for name, dataset in DATASETS.items():
        folder = settings.data / name
        if not dataset.request:
            continue
        if folder.is_dir():
            yield Finding(name, str(folder))
        else:
            yield Finding(name, "absent", f"unpack it into {folder}; request it: {dataset.request}")
