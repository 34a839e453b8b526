"""Threads for compiled loops, and the switch that turns them off inside a parallel study."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_serial = ContextVar("serial", default=False)

#: Arithmetic steps below which using a thread costs more than it saves.
_WORTH_A_THREAD = 1_000_000


@cache
def cores() -> int:
    """The processor cores that this process may use."""
    return int(joblib.cpu_count())


@contextmanager
def one_thread(privex_too: bool = True) -> Iterator[None]:
    """Keep the linear algebra libraries, and usually privex's own loops, on the calling thread.

    Threaded linear algebra also rounds differently, so this is what makes a study's results
    the same whatever the number of jobs.
    """
    token = _serial.set(privex_too or _serial.get())
    try:
        with threadpool_limits(1):
            yield
    finally:
        _serial.reset(token)


def lone_thread_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`thread_map` for work that is mostly linear algebra, which must then start no threads."""
    if _serial.get():
        return thread_map(work, items)
    with threadpool_limits(1):
        return thread_map(work, items)


def thread_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``work`` on each item, in order. It gains only if ``work`` releases the interpreter lock."""
    if _serial.get() or min(cores(), len(items)) <= 1:
        return [work(item) for item in items]
    return list(_pool(os.getpid()).map(work, items))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept between calls, since starting threads is slow. A forked process needs its own."""
    return ThreadPoolExecutor(cores(), initializer=lambda: _serial.set(True))


def row_slices(rows: int, steps_per_row: int) -> list[slice]:
    """Consecutive slices that cover ``rows``: one per thread that the work can keep busy."""
    worthwhile = 1 + rows * steps_per_row // _WORTH_A_THREAD
    parts = 1 if _serial.get() else min(cores(), rows, worthwhile)
    return [slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]


def by_records(
    work: Callable[[slice], np.ndarray], records: int, steps_per_record: int, most: int = 2048
) -> np.ndarray:
    """``work`` on consecutive slices of at most ``most`` records, with the results joined.

    The number of threads, and so of slices, changes no result.
    """

    def in_turn(share: slice) -> list[np.ndarray]:
        starts = range(share.start, share.stop, most)
        return [work(slice(start, min(start + most, share.stop))) for start in starts]

    shares = thread_map(in_turn, row_slices(records, int(steps_per_record)))
    return np.concatenate([batch for share in shares for batch in share])
