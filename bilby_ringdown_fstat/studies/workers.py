"""Run a function over many items on several cores, so that no failure loses another's work."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from threadpoolctl import threadpool_limits

# A forked worker has the libraries, the kernels and the data at once. Any other would spend seconds on them.
_CONTEXT = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
_function: Callable[[Any], Any]


def available_cores() -> int:
    """Those that this process may use, which under a scheduler are fewer than the machine's."""
    return os.process_cpu_count() or 1


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    threadpool_limits(1)
    os.environ["OMP_NUM_THREADS"] = "1"  # for libraries that are yet to load
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _call(item: Any) -> Any:
    return _function(item)


def _until_a_crash[Item](
    function: Any, waiting: deque[Item], workers: int, lost: list[Item]
) -> Iterator[tuple[Item, Any]]:
    """Empty `waiting`, or stop when a worker dies and put the items that were running in `lost`."""
    running: dict[Future[Any], Item] = {}
    with ProcessPoolExecutor(workers, _CONTEXT, initializer=_start_worker, initargs=(function,)) as pool:
        while running or (waiting and not lost):
            while waiting and not lost and len(running) < workers:
                item = waiting.popleft()
                try:
                    running[pool.submit(_call, item)] = item
                except BrokenProcessPool:
                    lost.append(item)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item, error = running.pop(future), future.exception()
                if isinstance(error, BrokenProcessPool):
                    lost.append(item)
                else:
                    yield item, error or future.result()


def run_all[Item](function: Callable[[Item], Any], items: Iterable[Item], workers: int) -> Iterator[tuple[Item, Any]]:
    """Yield each item with its value, or with the exception that it raised, in the order that they finish."""
    waiting = deque(items)
    while waiting:
        suspects: list[Item] = []
        yield from _until_a_crash(function, waiting, min(workers, len(waiting)), suspects)
        # A dead worker takes the pool with it. Running each suspect alone finds the one to blame.
        for suspect in suspects:
            guilty: list[Item] = []
            yield from _until_a_crash(function, deque([suspect]), 1, guilty)
            if guilty:
                yield suspect, RuntimeError("its process died, perhaps for lack of memory")
