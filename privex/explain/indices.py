"""The whole game, and summaries of it other than the Shapley value.

Each result has a last axis for the classes if the model has more than two.
"""

from functools import partial
from typing import Any

import numpy as np

from privex.explain.agnostic import (
    all_coalitions,
    check_enumerable,
    order_chances,
    played,
    weighted_sums,
)
from privex.explain.forms import Linear, Radial
from privex.explain.game import Games, Groups, base_output, checked_games
from privex.explain.quadrature import gauss_legendre, owen_integral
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


def interaction_indices(
    model: Any,
    records: Any,
    baseline: Any,
    *,
    groups: Groups | None = None,
    output: str = "probability",
) -> np.ndarray:
    """What each pair of features adds beyond their separate gains: records × features × features.

    The arguments are those of `shapley_values`. Each record's matrix is symmetric, with a zero
    diagonal, and holds the whole index on both sides: twice shap's interaction values. A
    classifier with more than two classes adds a last axis.

    The result is always exact. Linear and RBF models may have any number of features. Other
    models are refused beyond 15 players.
    """
    games = checked_games(model, records, baseline, groups, output)
    base_output(games)
    return interactions(games)


def interactions(games: Games) -> np.ndarray:
    """The pairwise Shapley interaction index (Grabisch and Roubens, 1999) of checked games.

    I(i, j) is the mean of μ(S + i + j) - μ(S + i) - μ(S + j) + μ(S), where S is what precedes the
    pair when it arrives as one player in a random order.
    """
    (form, plain), players = with_form(games), len(games.players)
    first, second = np.triu_indices(players, 1)
    if isinstance(form, Linear):
        pairs = np.zeros((len(games.records), len(first)))
    elif isinstance(form, Radial):
        pairs = plain.mean_over_baselines(partial(_radial_interactions, form))[:, first, second]
    else:
        coalitions = all_coalitions(players).astype(np.int8)
        members = coalitions[:, first] + coalitions[:, second]
        others = coalitions.sum(axis=1, keepdims=True) - members
        chances = order_chances(players - 1)[others]
        pairs = weighted_sums(games, np.where(members == 1, -chances, chances))
    indices = np.zeros((len(pairs), players, players, *pairs.shape[2:]))
    indices[:, first, second] = indices[:, second, first] = pairs
    return indices


def _radial_interactions(form: Radial, games: Games) -> np.ndarray:
    """I(i, j) = ∫₀¹ Σ_c a_c g_ci g_cj Π_{l≠i,j} f_cl dt, with rubbish on the diagonal.

    The notation is that of `quadrature`, with g = p - q and f = q + t g.

    The whole product is multiplied by g/f for i and for j, which makes the sum a matrix product.
    That is safe when factors underflow: |g/f| is at most 1/min(t, 1 - t), and g is 0 where f is.
    """
    players = len(games.players)
    absent = form.factors(games.baseline, games)
    indices = np.zeros((len(games.records), players, players))
    for matrix, record in zip(indices, games.records, strict=True):
        gain = form.factors(record, games) - absent
        for node, weight in zip(*gauss_legendre((players + 1) // 2), strict=True):
            mixed = absent + node * gain
            ratio = np.divide(gain, mixed, out=np.zeros_like(gain), where=mixed > 0)
            matrix += (ratio * (weight * form.weights * mixed.prod(axis=0))) @ ratio.T
    return indices


def _products(present: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """The product of the players' factors for every coalition: coalitions × centres."""
    products = np.ones((1, present.shape[1]))
    for inside, outside in zip(present, absent, strict=True):
        products = np.concatenate([products * outside, products * inside])
    return products
