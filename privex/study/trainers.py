"""The study's protocol for techniques that change how a model is trained, and not only its data.

A trainer is a function ``train(table, rng)`` from a table, target last, to a fitted model.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import whole_number
from privex.lifecycle.attacks import Trainer
from privex.lifecycle.differential import Bounds, fit_from_summaries, fit_penalised, noisy_entries
from privex.masking.registry import find_method
from privex.masking.release import Recipe
from privex.study.models import new_model
from privex.study.run import labelled
from privex.study.runner import run_trials
from privex.study.settings import Design, Setting
from privex.tables.datasets import Dataset

#: Round limits for the Diabetes columns, target last, of the kind that a study's protocol fixes
#: before any patient is seen. A few values fall outside them.
DIABETES_BOUNDS = {
    "age": (18, 80),
    "sex": (1, 2),
    "bmi": (15, 45),
    "bp": (60, 140),
    "s1": (100, 300),
    "s2": (40, 240),
    "s3": (20, 100),
    "s4": (2, 10),
    "s5": (3, 6),
    "s6": (60, 130),
    "progression": (0, 350),
}

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def plain_trainer(model: str = "linear", change: Change | None = None) -> Trainer:
    """Fit one of the book's models, on the table as it is or after ``change(table, rng)``."""

    def train(table: np.ndarray, rng: np.random.Generator) -> Any:
        table = table if change is None else change(table, rng)
        return new_model(model, seed=int(rng.integers(2**31))).fit(table[:, :-1], table[:, -1])

    return train


def masked_trainer(model: str, method: str, k: float, mask_target: bool = False) -> Trainer:
    """Mask the features, and the target too if asked, then fit."""

    def change(table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        *features, target = range(table.shape[1])
        masked = features + [target] * mask_target
        recipe = Recipe(find_method(method), k, masked, target, plain=True)
        return np.array(recipe.apply(pd.DataFrame(table), rng).table, order="C")

    return plain_trainer(model, change)


def private_trainers(bounds: Bounds, epsilon: float, model: str = "linear") -> dict[str, Trainer]:
    """Each differentially private way to train the model. Central ones need the linear model."""
    local = plain_trainer(model, lambda table, rng: noisy_entries(table, bounds, epsilon, rng))
    central: dict[str, Trainer] = {
        "Noisy summaries": lambda table, rng: fit_from_summaries(table, bounds, epsilon, rng),
        "Penalised loss": lambda table, rng: fit_penalised(table, bounds, epsilon, seed=rng),
    }
    return {"Noisy entries": local} | (central if model == "linear" else {})


def run_trainers(
    data: Dataset, trainers: Mapping[tuple[str, float], Trainer], repeats: int, seed: int
) -> pd.DataFrame:
    """Compare each trainer's model with the book's linear model, on the splits of `run_study`.

    ``trainers`` is keyed by (method, k). The result has a row per key and repeat, with every
    measure of agreement, ``r2``, and the processor ``seconds`` spent training, predicting and
    explaining. The rows of the method ``bootstrap`` are the resampling floor.
    """
    design = Design(data, {"linear": "linear"}, seed=whole_number(seed, "The seed", 0), attacks=())
    settings = [Setting(method, float(k), train=train) for (method, k), train in trainers.items()]
    splits = range(whole_number(repeats, "repeats", 1))
    results = run_trials(design, [Setting("bootstrap"), *settings], splits)
    return labelled(results.drop(columns=["status", "note"]), design)
