"""Counting GPUs through NVIDIA's driver itself, which needs no CUDA toolkit."""

import ctypes
from functools import cache


@cache
def count_gpus() -> int:
    """The CUDA devices that this process may use."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
