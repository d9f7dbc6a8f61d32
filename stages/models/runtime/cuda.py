"""The few things that we ask of NVIDIA's driver itself, so that they need no CUDA toolkit."""

import ctypes
import threading
import weakref
from functools import cache

import numpy as np

_PORTABLE = 1  # CU_MEMHOSTALLOC_PORTABLE: page-locked for every context.


@cache
def _driver() -> ctypes.CDLL | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return None if driver.cuInit(0) else driver


def count_gpus() -> int:
    """The CUDA devices that this process may use."""
    driver, count = _driver(), ctypes.c_int()
    return 0 if not driver or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value


class Staging(threading.local):
    """Each thread's own page-locked buffer, from which a batch reaches the GPU in one transfer."""

    def __init__(self, gpu: int) -> None:
        self._gpu = gpu
        self._buffer = np.empty(0, np.float32)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        """A copy of a float32 batch, which lasts until this thread's next call."""
        if batch.size > self._buffer.size:
            self._buffer = _page_locked(2 * batch.size, self._gpu)
        staged = self._buffer[: batch.size].reshape(batch.shape)
        staged[...] = batch
        return staged


def _page_locked(count: int, gpu: int) -> np.ndarray:
    """Room for float32 values; in ordinary memory, which is only slower, if the driver refuses."""
    driver = _driver()
    device, context, address = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
    if (
        not driver
        or driver.cuDeviceGet(ctypes.byref(device), gpu)
        or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
        or driver.cuCtxSetCurrent(context)
        or driver.cuMemHostAlloc(ctypes.byref(address), ctypes.c_size_t(4 * count), _PORTABLE)
    ):
        return np.empty(count, np.float32)
    memory = (ctypes.c_float * count).from_address(address.value or 0)
    weakref.finalize(memory, driver.cuMemFreeHost, address).atexit = False
    return np.frombuffer(memoryview(memory), np.float32)
