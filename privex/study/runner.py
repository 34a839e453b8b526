"""Run many trials, and never the same row twice."""

import os
from collections.abc import Iterable

import pandas as pd

from privex.measures.attacks import figures
from privex.progress import progress_bar
from privex.study.cache import cache_folder, save_rows, saved_rows
from privex.study.explainers import EXPLAINERS
from privex.study.settings import Design, Setting
from privex.study.trial import NO_MODEL, Row, run_repeat
from privex.study.workers import finished
from privex.threads import cores

#: For each repeat, the models still to be run under each setting.
Work = dict[int, dict[Setting, list[str]]]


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

    # Where the repeats would leave most cores idle, each uses threads.
    threaded = 2 * len(work) <= cores() <= jobs and not scheduler
    tasks = [(design, *task, threaded) for task in work.items()]
    with progress_bar(title, len(work), bool(title)) as advance:
        for rows in finished(run_repeat, tasks, jobs, scheduler):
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
