"""Threads that work on a stream of items.

Decoding, warping and inference all release the interpreter lock, so threads fill the cores
while sharing one copy of each model.
"""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Generic, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


def map_ordered(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    workers: int,
    executor: Executor | None = None,
) -> Generator[Output, None, None]:
    """Yield `function(item)` in order, each as soon as it is ready.

    `items` is read in a thread of its own, so a slow source never holds back a finished result,
    and only a few items ahead, so memory does not grow with their number. An `executor` takes the
    threads' place, and is shut down at the end.
    """
    futures: SimpleQueue[Future[Output] | BaseException | None] = SimpleQueue()
    room = threading.Semaphore(4 * workers)
    pool = executor or ThreadPoolExecutor(workers)

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                futures.put(pool.submit(function, item))
            futures.put(None)
        except BaseException as error:
            futures.put(error)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while (future := futures.get()) is not None:
            if isinstance(future, BaseException):
                raise future
            yield future.result()
            room.release()
    finally:
        pool.shutdown(cancel_futures=True)
        room.release()  # Wakes the feeder, whose next submit then fails and ends it.


def map_blocks(
    function: Callable[[Item], Output], blocks: Iterable[Item], workers: int
) -> list[Output]:
    """`function` of each block of a matrix, where it multiplies and then works cell by cell.

    BLAS's own threads would share only the products, so several workers run it on one each.
    """
    if workers < 2:
        return list(map(function, blocks))
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return list(map_ordered(function, blocks, workers))


class Lazy(Generic[Output]):
    """A value made on first use, once, however many threads ask for it."""

    def __init__(self, make: Callable[[], Output]) -> None:
        self._make = make
        self._outcome: Future[Output] = Future()
        self._lock = threading.Lock()

    def __call__(self) -> Output:
        with self._lock:
            if not self._outcome.done():
                try:
                    self._outcome.set_result(self._make())
                except Exception as error:  # Kept, or every worker would retry a failed download.
                    self._outcome.set_exception(error)
        return self._outcome.result()

    def __reduce__(self) -> tuple[type, tuple[Callable[[], Output]]]:
        """Another process gets the way to make the value, and makes its own."""
        return Lazy, (self._make,)
