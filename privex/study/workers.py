"""Run tasks in processes here or on a Dask cluster, with the same results."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

import joblib
import psutil

from privex.errors import PrivexError
from privex.study.cache import code_checksum

Task = tuple[Any, ...]

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_one_at_a_time = threading.Lock()


def finished(
    work: Callable[..., Any], tasks: list[Task], jobs: int, scheduler: str | None
) -> Iterator[Any]:
    """``work(*task)`` for each task, as it finishes."""
    return _on_cluster(work, tasks, scheduler) if scheduler else _locally(work, tasks, jobs)


def _locally(work: Callable[..., Any], tasks: list[Task], jobs: int) -> Iterator[Any]:
    parallel = joblib.Parallel(
        max(1, min(jobs, len(tasks))),
        return_as="generator_unordered",
        batch_size=1,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    try:
        yield from parallel(joblib.delayed(work)(*task) for task in tasks)
    except BrokenExecutor as error:
        raise PrivexError(
            "A process died: a method crashed it, or memory ran out. Use fewer --jobs, or leave "
            "that method out."
        ) from error


def _end_with(parent: int) -> None:
    """Make this worker exit once the study's process has gone, since it holds the table."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(work: Callable[..., Any], tasks: list[Task], scheduler: str) -> Iterator[Any]:
    """Dask gives a lost worker's tasks to another.

    The data travel with each task, and are not scattered, so they cannot be lost with a worker.
    """
    try:
        import distributed
    except ImportError:
        raise PrivexError(
            "A cluster needs Dask: install privex with its 'cluster' extra."
        ) from None
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PrivexError(
            f"No Dask scheduler answers at {scheduler}. Check the address, as in tcp://HOST:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            _check_installed(client)
            checked = partial(_run_on_worker, code_checksum(work.__module__), work)
            futures = client.map(checked, tasks, key="repeat", pure=False)
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (OSError, CancelledError, distributed.KilledWorker) as error:
            raise PrivexError(
                f"The cluster at {scheduler} has no working workers, or has gone. Restart it and "
                "run the command again."
            ) from error


def _check_installed(client: Any) -> None:
    """The scheduler unpacks each task, so it needs privex as much as the workers do."""
    found = [
        client.run_on_scheduler(find_spec, "privex"),
        *client.run(find_spec, "privex").values(),
    ]
    if None in found:
        raise PrivexError(
            "The Dask scheduler or one of its workers lacks privex. Install it on all of them, "
            "with constraints.txt."
        )


def _run_on_worker(checksum: str, work: Callable[..., Any], task: Task) -> Any:
    if checksum != code_checksum(work.__module__):
        raise PrivexError(
            "A worker has another version of privex or its libraries, so its results could "
            "differ. Install the same versions everywhere, with constraints.txt."
        )
    # Thread limits belong to the whole process, so a worker's threads must take turns.
    with _one_at_a_time:
        return work(*task)
