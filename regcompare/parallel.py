"""Run NumPy work on blocks in threads.

NumPy releases the GIL, and one BLAS thread for each block beats BLAS's own threading on the
tall, thin matrices of a regression.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

A = TypeVar("A")
B = TypeVar("B")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
THREADS = min(_CORES or 1, 8)
_WIDE = 600


@functools.cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


class _SingleBlas:
    """Holds BLAS to one thread while anyone is inside. The limit is global, so entries count."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


_single_blas = _SingleBlas()


def single_blas(columns: int = 0) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, unless the matrices have very many `columns`.

    Woken for a small product, its threads go on spinning, and take the cores from our blocks.
    """
    return _single_blas if columns < _WIDE else nullcontext()


def thread_map(function: Callable[[A], B], items: Sequence[A]) -> Iterator[B]:
    """Yield `function` of each item in order, so sums do not depend on the threads."""
    if len(items) < 2 or THREADS == 1:
        yield from map(function, items)
        return
    with single_blas(), ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[B]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * THREADS:  # bounds the results held at once
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
