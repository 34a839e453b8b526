"""Exact Shapley values of a neural network with one hidden layer of tanh or logistic units.

The output is a weighted sum of the units, and each unit is a logistic model: tanh x = 2σ(2x) - 1.
"""

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from privex.explain.forms import is_patched
from privex.explain.game import Games
from privex.explain.sigmoid import sigmoid_values
from privex.explain.steps import core_of, dense, innermost


def network_values(games: Games) -> np.ndarray | None:
    """Records × players, then any outputs; or None for any other model or a curved output."""
    model = innermost(games.model)
    if type(model) not in (MLPRegressor, MLPClassifier) or is_patched(model):
        return None
    slope = {"logistic": 1.0, "tanh": 2.0}.get(model.activation)
    if slope is None or len(model.coefs_) != 2 or (core := core_of(games)) is None:
        return None
    if model.out_activation_ != "identity" and not (core.raw and model.n_outputs_ == 1):
        return None
    rows, (inner, outer), count = dense(core.table), model.coefs_, len(games.records)
    teams = core.player_of[:, None] == np.arange(len(games.players))
    values = np.zeros((count, len(games.players), outer.shape[1]))
    for weights, bias, outputs in zip(inner.T, model.intercepts_[0], outer, strict=True):
        parts = slope * (rows * weights) @ teams
        unit = sigmoid_values(parts[:count], parts[count:], parts[count:].sum(1) + slope * bias)
        if unit is None:
            return None
        values += core.stretch * slope * unit[..., None] * outputs
    return values[..., 0] if outer.shape[1] == 1 else values
