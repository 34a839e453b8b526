"""The whole game, and summaries of it other than the Shapley value.

Each result has a last axis for the classes if the model has more than two.
"""

from functools import partial

import numpy as np

from privex.explain.agnostic import all_coalitions, check_enumerable, played, weighted_sums
from privex.explain.forms import Linear, Radial
from privex.explain.game import Games
from privex.explain.quadrature import owen_integral
from privex.explain.shapley import solve
from privex.explain.steps import with_form


def game_values(games: Games) -> np.ndarray:
    """μ of every coalition, in the order of `all_coalitions`: records × 2ᵈ."""
    check_enumerable(len(games.players))
    form, plain = with_form(games)
    if not isinstance(form, Radial):
        return np.concatenate(list(played(games)))
    return plain.mean_over_baselines(partial(_radial_game, form))


def _radial_game(form: Radial, games: Games) -> np.ndarray:
    absent, half = form.factors(games.baseline, games), len(games.players) // 2
    outputs = np.empty((len(games.records), 2 ** len(games.players)))
    for output, record in zip(outputs, games.records, strict=True):
        present = form.factors(record, games)
        # A coalition is a choice from each half of the players, so all come from one product.
        low, high = (_products(present[s], absent[s]) for s in (slice(half), slice(half, None)))
        output[:] = ((high * form.weights) @ low.T).ravel()
    return outputs - outputs[:, :1]


def game_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each record, the root mean square difference between two games' `game_values`."""
    return np.sqrt(((first - second) ** 2).mean(axis=1))


def banzhaf_values(games: Games) -> np.ndarray:
    """Each player's mean gain over all coalitions of the others: records × players."""
    form, plain = with_form(games)
    if isinstance(form, Linear):
        return solve(games)[0]
    if isinstance(form, Radial):
        # Owen's integrand at t is the mean gain when each other player is in with chance t.
        return owen_integral(form, plain, most_nodes=1)
    coalitions = all_coalitions(len(games.players))
    return weighted_sums(games, np.where(coalitions, 2, -2) / len(coalitions))


def gains_by_size(games: Games) -> np.ndarray:
    """The mean gain from learning a first feature, a second, and so on: records × players."""
    sizes = all_coalitions(len(games.players)).sum(axis=1)
    values = game_values(games)
    means = [values[:, sizes == size].mean(axis=1) for size in range(len(games.players) + 1)]
    return np.diff(np.stack(means, axis=1), axis=1)


def _products(present: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """The product of the players' factors for every coalition: coalitions × centres."""
    products = np.ones((1, present.shape[1]))
    for inside, outside in zip(present, absent, strict=True):
        products = np.concatenate([products * outside, products * inside])
    return products
