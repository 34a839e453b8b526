"""Trainers that protect the Diabetes patients, by masking or under differential privacy."""

import numpy as np
import pandas as pd

import privex
from privex.lifecycle.attacks import Trainer
from privex.lifecycle.differential import fit_from_summaries, fit_penalised, noisy_entries
from privex.study.trainers import plain_trainer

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


def masked_trainer(model: str, method: str, k: float) -> Trainer:
    """Mask the features and leave the target, then fit."""

    def change(table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        masked = privex.mask(pd.DataFrame(table), method, k, seed=rng, target=table.shape[1] - 1)
        return np.ascontiguousarray(masked)

    return plain_trainer(model, change)


def private_trainers(epsilon: float, model: str = "linear") -> dict[str, Trainer]:
    """Each differentially private way to train the model. Central ones need the linear model."""
    bounds = list(DIABETES_BOUNDS.values())
    local = plain_trainer(model, lambda table, rng: noisy_entries(table, bounds, epsilon, rng))
    central: dict[str, Trainer] = {
        "Noisy summaries": lambda table, rng: fit_from_summaries(table, bounds, epsilon, rng),
        "Penalised loss": lambda table, rng: fit_penalised(table, bounds, epsilon, seed=rng),
    }
    return {"Noisy entries": local} | (central if model == "linear" else {})
