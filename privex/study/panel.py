"""The confirmation: fixed methods and a fixed rule, on tables that had no part in their design."""

from collections.abc import Iterable

import pandas as pd

from privex.study.cache import shared_cache
from privex.study.data import checked_dataset
from privex.study.models import by_kind, judges
from privex.study.plan import checked_models
from privex.study.run import labelled
from privex.study.runner import run_trials
from privex.study.settings import Design, Setting, floor_draws
from privex.study.summary import against_floor
from privex.tables.catalogue import SOURCES
from privex.tables.datasets import Dataset, has_panel, load_dataset, load_panel_table, panel
from privex.threads import cores

#: Each method's one setting. These and the rule were fixed before any confirmation table was run.
SETTINGS = {"mdav": 10, "cart": 30, "copula": 10, "private_moments": 10, "distilled": 50}
#: The most drift, as a multiple of the floor, and the most risk, as a multiple of MDAV's.
AIM, BEYOND = (1.1, 1.0), (1.0, 0.5)
#: The aim is met if it holds on this many of the twenty.
ENOUGH = 15
REPEATS, ROWS, RECORDS, DRAWS = 4, 2000, 100, 3
#: What stands in for the panel if its package is missing.
STAND_INS = ("support2", "census", "diabetes")


def run_panel(
    tables: Iterable[str] | None = None, repeats: int = REPEATS, seed: int = 0, shadow: bool = True
) -> pd.DataFrame:
    """`run_protected` with the fixed settings, on panel tables or the book's own."""
    names = dict.fromkeys(tables or (confirmation_tables() if has_panel() else STAND_INS))
    settings = [Setting(method, float(k)) for method, k in SETTINGS.items()]
    data = (load_dataset(name) if name in SOURCES else load_panel_table(name) for name in names)
    parts = [run_protected(one, settings, repeats, seed, shadow) for one in data]
    return pd.concat(parts, ignore_index=True)


def confirmation_tables() -> list[str]:
    """The names of the twenty."""
    return panel().query("role == 'confirmation'").index.tolist()


def run_protected(
    data: Dataset, settings: list[Setting], repeats: int, seed: int = 0, shadow: bool = False
) -> pd.DataFrame:
    """The rows of `protected_design` under these settings, with the controls."""
    design = protected_design(data, seed, shadow)
    settings = [Setting("identity"), *floor_draws(DRAWS), *settings]
    rows = run_trials(design, settings, range(repeats), cores(), cache=shared_cache())
    return labelled(rows, design)


def protected_design(data: Dataset, seed: int = 0, shadow: bool = False) -> Design:
    """A study of whole tables as `privex mask` writes them, judged by four kinds of model.

    Each split samples `ROWS` rows afresh.
    """
    data = checked_dataset(data)
    straight, boosting = judges(data.classes is not None)
    # A network's log-odds have a closed form for two classes. For more, it fits indicators.
    network = (
        "network_classifier" if data.classes is not None and len(data.classes) == 2 else "network"
    )
    return Design(
        data,
        checked_models([straight, "kernel_ridge", boosting, network], data),
        mask_target=True,
        seed=seed,
        records=RECORDS,
        attacks=("membership_risk", "copied", "attribute_risk")
        + ("membership_by_shadow",) * shadow,
        rows=ROWS,
        as_written=True,
        output="raw",
    )


def verdicts(
    results: pd.DataFrame,
    method: str = "distilled",
    aim: tuple[float, float] = AIM,
    risk: str = "membership_risk",
) -> pd.DataFrame:
    """For each table, the method's drift over the floor by model, both risks, and the two aims.

    A model that could not be fitted to the release misses both.
    """
    means = against_floor(by_kind(results)).set_index(["method", "dataset"])
    ratios = means.loc[method].pivot(columns="model", values="ratio")[means["model"].unique()]
    risks = means.groupby(["method", "dataset"])[risk].first()
    table = ratios.assign(risk=risks[method], mdav_risk=risks["mdav"])
    for name, (drift, share) in (("aim", aim), ("beyond", BEYOND)):
        table[name] = (ratios <= drift).all(axis=1) & (table["risk"] <= share * table["mdav_risk"])
    return table.loc[results["dataset"].unique()]
