"""Sending per-shard work to a Dask cluster whose workers share our file system."""

import logging
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import Any, TypeVar
from uuid import uuid4

from stages.core.parallel import map_ordered
from stages.errors import RgbdError

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Output = TypeVar("Output")

CONNECT_SECONDS = 15
MIN_IN_FLIGHT = 8
_unpacking = threading.Lock()


def map_on_cluster(
    function: Callable[[Item], Output], items: Iterable[Item], address: str
) -> Generator[Output, None, None]:
    """As `map_ordered`, on the workers of the scheduler at `address`.

    Dask runs the work of a lost worker again elsewhere. That is safe, since a shard appears
    under its name only once it is whole.
    """
    try:
        import cloudpickle
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise RgbdError("`scheduler` needs Dask: install rgbd with its [dask] extra") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RgbdError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    sent = cloudpickle.dumps((function, uuid4()))  # Never equal to that of an earlier run.

    def run_remotely(item: Item) -> Output:
        try:
            return client.submit(_run, sent, item, pure=False).result()
        except (KilledWorker, CancelledError) as error:
            raise RgbdError(f"the Dask cluster at {address} gave up: {error}") from error

    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            log.warning("waiting for a worker to join the Dask scheduler at %s", address)
        yield from map_ordered(run_remotely, items, max(2 * threads, MIN_IN_FLIGHT))


def _run(sent: bytes, item: Any) -> Any:
    with _unpacking:
        function = _unpack(sent)
    return function(item)


@lru_cache(maxsize=8)
def _unpack(sent: bytes) -> Callable[[Any], Any]:
    """A worker keeps each function that it was sent, and so loads its models only once."""
    import cloudpickle

    return cloudpickle.loads(sent)[0]
