"""What a model is trained under, and everything else that a study's rows have in common."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from privex.lifecycle.attacks import Trainer
from privex.masking.method import Method
from privex.measures.attacks import usual_attacks
from privex.tables.datasets import Dataset
from privex.tables.meaning.people import PersonIds

#: No change; the training set resampled (the resampling floor); the target shuffled (chance).
CONTROLS = ("identity", "bootstrap", "permuted")


@dataclass(frozen=True)
class Setting:
    """A treatment, by name and k: a masking method, a control with k = 0, or a way to ``train``.

    ``own`` is a user's method, which the registry does not hold, and ``table`` a release that was
    made elsewhere.
    """

    method: str
    k: float = 0.0
    own: Method | None = field(default=None, compare=False)
    train: Trainer | None = field(default=None, compare=False)
    table: pd.DataFrame | None = field(default=None, compare=False)


def floor_draws(count: int) -> list[Setting]:
    """The floor's control so many times in each split, numbered in k.

    A study has one in each of its many splits. Where splits are few, more steady the mean.
    """
    return [Setting("bootstrap", float(draw)) for draw in range(count)]


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that a study's rows have in common. `run_study` explains most of it.

    ``kept`` features are released as they are, and the intruder knows the ``known`` columns, or
    all. A split samples at most ``rows``. The talk fills gaps first and makes plain releases; with
    ``as_written`` they are those of ``privex mask``, or with ``raw`` of ``privex mask --raw``.
    ``importances`` adds each player's mean absolute value to a row. ``person_ids`` labels the
    person behind each of the data's rows.
    """

    data: Dataset
    models: dict[str, Any]
    protocol: str = "controlled"
    mask_target: bool = False
    own_baseline: bool = False
    seed: int = 0
    explainer: str = "shapley"
    records: int | None = None
    attacks: tuple[str, ...] = field(default_factory=usual_attacks)
    kept: tuple[Any, ...] = ()
    known: tuple[Any, ...] | None = None
    rows: int | None = None
    as_written: bool = False
    raw: bool = False
    importances: bool = False
    output: str = "probability"
    person_ids: PersonIds = None

    @property
    def masked(self) -> list[Any]:
        """The columns that a method is to mask."""
        features = [name for name in self.data.features.columns.tolist() if name not in self.kept]
        return features + [self.data.target_name] * self.mask_target
