"""The work to time. A side returns its seconds and its answer.

Every side is warmed up first, so that neither imports nor compilation count.
"""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from made_up import correlated_table
from sklearn.ensemble import HistGradientBoostingRegressor

import privex
from privex.study.models import TALK_MODELS, new_model
from privex.study.plan import checked_settings
from privex.study.settings import Design
from privex.study.split import generator, split_dataset
from privex.study.trial import Trial
from privex.tables.datasets import Dataset
from privex.threads import one_thread

Timed = tuple[float, Any]


class Skip(Exception):
    """The peer is not installed."""


@dataclass(frozen=True)
class Case:
    work: str
    peer_name: str
    peer: Callable[[], Timed]
    ours: Callable[[], Timed]
    tolerance: float


def timed(work: Callable[[], Any], runs: int = 1) -> Timed:
    """The median time of some runs, and the last answer."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), answer


def fitted_svr(wide: bool) -> tuple[Any, np.ndarray, np.ndarray]:
    data = privex.load_dataset("tarragona")
    if wide:
        table = correlated_table(858, 36)
        data = Dataset("wide", table.iloc[:, :-1], table.iloc[:, -1])
    split = split_dataset(data)
    return new_model("svr").fit(split.train, split.train_target), split.test, split.baseline


def our_shapley(wide: bool) -> Timed:
    problem = fitted_svr(wide)
    assert privex.shapley_values(*problem).exact
    return timed(lambda: privex.shapley_values(*problem).values, 201 if wide else 2001)


def shap_exact() -> Timed:
    import shap

    model, records, baseline = fitted_svr(wide=False)
    explainer = shap.explainers.Exact(model.predict, baseline[None])
    explainer(records[:1], silent=True)
    return timed(lambda: explainer(records, silent=True).values, 3)


def shap_kernel(logistic: bool) -> Timed:
    import shap

    model, records, baseline = fitted_logistic() if logistic else fitted_svr(wide=True)
    output = (lambda rows: model.predict_proba(rows)[:, 1]) if logistic else model.predict
    explainer = shap.KernelExplainer(output, baseline[None])
    explain = partial(explainer.shap_values, l1_reg=False, silent=True)
    explain(records[:1])
    return timed(lambda: explain(records))


def one_prediction() -> Timed:
    """The answer is what the Shapley values must add up to."""
    model, records, _ = fitted_svr(wide=True)
    return timed(lambda: model.predict(records), 201)


def our_totals() -> Timed:
    problem = fitted_svr(wide=True)
    seconds, phi = timed(lambda: privex.shapley_values(*problem), 201)
    return seconds, phi.base_values + phi.values.sum(axis=1)


def fitted_boosting() -> tuple[Any, np.ndarray, np.ndarray]:
    """A model, 2,000 records and 100 baseline rows.

    Nothing is rounded and the records are new, so no cell lies on a threshold, where the peers
    can take the wrong branch.
    """
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_100, 18))
    y = np.sin(x @ rng.normal(size=(18, 4)) / 3).sum(axis=1) + (x[:, :9] * x[:, 9:]).mean(axis=1)
    model = HistGradientBoostingRegressor(max_depth=6, max_leaf_nodes=None, early_stopping=False)
    return model.fit(x[2100:], y[2100:]), x[:2000], x[2000:2100]


def our_boosting() -> Timed:
    problem = fitted_boosting()
    assert privex.shapley_values(*problem).exact
    return timed(lambda: privex.shapley_values(*problem).values, 15)


def shap_trees() -> Timed:
    import shap

    model, records, baseline = fitted_boosting()
    shap.TreeExplainer(model, baseline).shap_values(records[:1])
    return timed(lambda: shap.TreeExplainer(model, baseline).shap_values(records))


def woodelf_trees() -> Timed:
    from woodelf import WoodelfExplainer

    model, *tables = fitted_boosting()
    records, baseline = map(pd.DataFrame, tables)
    return timed(lambda: WoodelfExplainer(model, baseline).shap_values(records, verbose=False), 3)


def fitted_logistic() -> tuple[Any, np.ndarray, np.ndarray]:
    table = correlated_table(858, 36).to_numpy()
    x, y = table[:, :-1], table[:, -1] > 100
    return new_model("logistic").fit(x[172:], y[172:]), x[:172], x[172:].mean(axis=0)


def our_logistic() -> Timed:
    problem = fitted_logistic()
    assert privex.shapley_values(*problem).exact
    return timed(lambda: privex.shapley_values(*problem).values, 201)


def our_mdav() -> Timed:
    table = correlated_table(30_000, 13)
    privex.mask(table[:99], "mdav", 3)
    seconds, masked = timed(lambda: privex.mask(table, "mdav", 3), 5)
    return seconds, privex.information_loss(table, masked)


_R_PROGRAM = """
if (!requireNamespace("sdcMicro", quietly = TRUE)) quit(status = 3)
x <- read.csv("in.csv")
mdav <- function(x) sdcMicro::microaggregation(x, method = "mdav", aggr = 3)$mx
invisible(mdav(x[1:99, ]))
cat(system.time(masked <- mdav(x))[["elapsed"]])
write.csv(masked, "out.csv", row.names = FALSE)
"""


def sdcmicro_mdav() -> Timed:
    if not shutil.which("Rscript"):
        raise Skip("Rscript is not on the path")
    table = correlated_table(30_000, 13)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "in.csv", index=False)
        run = subprocess.run(["Rscript", "-e", _R_PROGRAM], cwd=folder, stdout=subprocess.PIPE)
        if run.returncode == 3:
            raise Skip("the R package sdcMicro is not installed")
        run.check_returncode()
        masked = pd.read_csv(Path(folder) / "out.csv")
    return float(run.stdout.split()[-1]), privex.information_loss(table, masked)


def our_repeat() -> Timed:
    privex.run_study("tarragona", repeats=1, progress=False)
    return timed(lambda: privex.run_study("tarragona", repeats=1, progress=False)["drift"], 3)


def peer_repeat() -> Timed:
    """The study's loop with shap for the values and anonypyx for MDAV.

    The other releases are borrowed from privex, so that both sides see the same noise and the
    same Mondrian. Only drift is computed here, and no risk. Both choices favour the peer.
    """
    import shap
    from anonypyx.microaggregation import MDAVGeneric

    data = privex.load_dataset("tarragona")
    trial = Trial(Design(data, {}))
    split, seed = trial.split, int(generator(0, 0, "model").integers(2**31))

    def explained(name: str, table: np.ndarray, records: np.ndarray = split.test) -> np.ndarray:
        model = new_model(name, seed=seed).fit(table[:, :-1], table[:, -1])
        explainer = shap.explainers.Exact(model.predict, split.baseline[None])
        return explainer(records, silent=True).values

    def released(setting: Any) -> np.ndarray:
        if setting.method != "mdav":
            with one_thread():
                return trial.release(setting).table.to_numpy()
        # Without a categorical column, anonypyx's distances to the centroid are all NaN.
        frame, table = pd.DataFrame(split.train).assign(same=0), original.copy()
        frame["same"] = frame["same"].astype("category")
        for rows in MDAVGeneric(frame, list(frame.columns)).partition(int(setting.k)):
            table[rows, :-1] = split.train[rows].mean(axis=0)
        return table

    def loop() -> list[float]:
        references = {name: explained(name, original) for name in TALK_MODELS}
        return [
            np.linalg.norm(explained(name, table) - reference) / np.linalg.norm(reference)
            for table in map(released, checked_settings(None, data))
            for name, reference in references.items()
        ]

    original = np.column_stack([split.train, split.train_target])
    explained("svr", original, split.test[:1])
    return timed(loop)


CASES = {
    "exact": Case(
        "SVR Shapley values, Tarragona",
        "shap Exact",
        shap_exact,
        partial(our_shapley, False),
        1e-9,
    ),
    # The peer samples, so it agrees only roughly.
    "wide": Case(
        "SVR Shapley values, 35 features",
        "shap KernelExplainer",
        partial(shap_kernel, False),
        partial(our_shapley, True),
        0.1,
    ),
    "predict": Case(
        "SVR Shapley values, 35 features", "One predict", one_prediction, our_totals, 1e-9
    ),
    "logistic": Case(
        "Logistic probability, 35 features",
        "shap KernelExplainer",
        partial(shap_kernel, True),
        our_logistic,
        0.2,
    ),
    "trees": Case("100 boosted trees", "shap TreeExplainer", shap_trees, our_boosting, 1e-3),
    "woodelf": Case("100 boosted trees", "woodelf", woodelf_trees, our_boosting, 1e-3),
    "mdav": Case("MDAV, 30,000 × 13, k = 3", "sdcMicro", sdcmicro_mdav, our_mdav, 1e-4),
    "repeat": Case("One repeat on Tarragona", "shap and anonypyx", peer_repeat, our_repeat, 1e-3),
}
