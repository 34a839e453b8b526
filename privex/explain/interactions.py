"""The pairwise Shapley interaction index (Grabisch and Roubens, 1999).

I(i, j) is the mean of μ(S + i + j) - μ(S + i) - μ(S + j) + μ(S), where S is what precedes the
pair when it arrives as one player in a random order. For an RBF model, in the notation of
`quadrature`, with g = p - q and f = q + t g,

    I(i, j) = ∫₀¹ Σ_c a_c g_ci g_cj Π_{l≠i,j} f_cl dt.
"""

from functools import partial
from typing import Any

import numpy as np

from privex.explain.agnostic import all_coalitions, order_chances, weighted_sums
from privex.explain.forms import Linear, Radial
from privex.explain.game import Games, Groups, base_output, checked_games
from privex.explain.quadrature import gauss_legendre
from privex.explain.steps import with_form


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
    """`interaction_indices` for checked games."""
    (form, plain), players = with_form(games), len(games.players)
    first, second = np.triu_indices(players, 1)
    if isinstance(form, Linear):
        pairs = np.zeros((len(games.records), len(first)))
    elif isinstance(form, Radial):
        pairs = plain.mean_over_baselines(partial(_by_quadrature, form))[:, first, second]
    else:
        coalitions = all_coalitions(players).astype(np.int8)
        members = coalitions[:, first] + coalitions[:, second]
        others = coalitions.sum(axis=1, keepdims=True) - members
        chances = order_chances(players - 1)[others]
        pairs = weighted_sums(games, np.where(members == 1, -chances, chances))
    indices = np.zeros((len(pairs), players, players, *pairs.shape[2:]))
    indices[:, first, second] = indices[:, second, first] = pairs
    return indices


def _by_quadrature(form: Radial, games: Games) -> np.ndarray:
    """The integral above, with rubbish on the diagonal.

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
