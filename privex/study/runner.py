"""Run many trials: in processes here or on a Dask cluster, and never the same row twice."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

import joblib
import pandas as pd
import psutil

from privex.errors import PrivexError
from privex.measures.attacks import figures
from privex.progress import progress_bar
from privex.study.cache import cache_folder, code_checksum, save_rows, saved_rows
from privex.study.explainers import EXPLAINERS
from privex.study.settings import Design, Setting
from privex.study.trial import NO_MODEL, Row, run_repeat

#: For each repeat, the models still to be run under each setting.
Work = dict[int, dict[Setting, list[str]]]

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_one_at_a_time = threading.Lock()


def run_trials(
    design: Design,
    settings: list[Setting],
    repeats: Iterable[int],
    jobs: int = 1,
    *,
    cache: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    title: str = "",
) -> pd.DataFrame:
    """A row for each repeat, setting and model. With no model, a row holds the risks alone.

    Finished rows are kept under the folder ``cache``. A ``title`` shows a progress bar.
    """
    models = list(design.models) or [NO_MODEL]
    cells = [(repeat, s, model) for repeat in repeats for s in settings for model in models]
    folder = cache_folder(cache, design, settings)
    done = {_key(row): row for row in saved_rows(folder)} if folder else {}
    work: Work = {}
    for repeat, setting, model in cells:
        if (repeat, setting.method, setting.k, model) not in done:
            work.setdefault(repeat, {}).setdefault(setting, []).append(model)

    finished = _on_cluster(design, work, scheduler) if scheduler else _locally(design, work, jobs)
    with progress_bar(title, len(work), bool(title)) as advance:
        for rows in finished:
            if folder:
                save_rows(folder, rows)
            done |= {_key(row): row for row in rows}
            advance()
    table = pd.DataFrame([done[r, s.method, s.k, model] for r, s, model in cells])
    first = ["model", "method", "k", "repeat", *EXPLAINERS[design.explainer].measures]
    last = ["r2", *figures(design.attacks), "status", "note"]
    return table.reindex(columns=[*first, *(c for c in table if c not in first + last), *last])


def _key(row: Row) -> tuple[int, str, float, str]:
    return row["repeat"], row["method"], row["k"], row["model"]


def _locally(design: Design, work: Work, jobs: int) -> Iterator[list[Row]]:
    """Each repeat's rows, as it finishes."""
    parallel = joblib.Parallel(
        max(1, min(jobs, len(work))),
        return_as="generator_unordered",
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    return parallel(joblib.delayed(run_repeat)(design, *task) for task in work.items())


def _end_with(parent: int) -> None:
    """Make this worker exit once the study's process has gone, since it holds the table."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(design: Design, work: Work, scheduler: str) -> Iterator[list[Row]]:
    """Like `_locally`. Dask gives a lost worker's repeats to another.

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
            task = partial(_run_on_worker, code_checksum(), design)
            futures = client.map(task, list(work.items()), key="repeat", pure=False)
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (OSError, CancelledError, distributed.KilledWorker) as error:
            raise PrivexError(
                f"The cluster at {scheduler} has no working workers, or has gone. Restart it and "
                "run the study again."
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


def _run_on_worker(
    checksum: str, design: Design, task: tuple[int, dict[Setting, list[str]]]
) -> list[Row]:
    if checksum != code_checksum():
        raise PrivexError(
            "A worker has another version of privex or its libraries, so its results could "
            "differ. Install the same versions everywhere, with constraints.txt."
        )
    # Thread limits belong to the whole process, so a worker's threads must take turns.
    with _one_at_a_time:
        return run_repeat(design, *task)
