"""Shapley values from predictions alone: by listing every coalition, or by sampling them."""

from collections.abc import Iterator
from math import comb

import numpy as np

from privex.errors import PrivexError
from privex.explain.game import ROWS_PER_CALL, Games

#: Up to this many players, every coalition is evaluated.
MOST_ENUMERATED = 15


def all_coalitions(players: int) -> np.ndarray:
    """Every coalition as a row of flags. Player i is in row s if bit i of s is set."""
    check_enumerable(players)
    return (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)


def check_enumerable(players: int) -> None:
    """Refuse a game that has too many coalitions to list."""
    if players > MOST_ENUMERATED:
        raise PrivexError(
            f"Too many features to list the full game: {players} players make 2^{players} "
            f"coalitions, and the limit is {MOST_ENUMERATED} players. Use fewer features, or "
            "join some with groups."
        )


def played(games: Games) -> Iterator[np.ndarray]:
    """μ of every coalition, for a few records at a time: records × coalitions."""
    coalitions = all_coalitions(len(games.players))
    step = max(1, ROWS_PER_CALL // len(coalitions))
    for start in range(0, len(games.records), step):
        outputs = games.outputs(games.records[start : start + step], coalitions)
        yield outputs - outputs[:, :1]


def weighted_sums(games: Games, weights: np.ndarray) -> np.ndarray:
    """Σ μ(S) · weights[S, p] over the coalitions: records × p, then any further output axis."""
    return np.concatenate([np.einsum("rs...,sp->rp...", game, weights) for game in played(games)])


def order_chances(players: int) -> np.ndarray:
    """By size, the chance that a given set is what precedes a player in a random order."""
    return np.array([1 / (players * comb(players - 1, size)) for size in range(players)] + [0])


def enumerated(games: Games) -> np.ndarray:
    """Exact values from the definition: records × players, then any further output axis."""
    coalitions, chance = all_coalitions(len(games.players)), order_chances(len(games.players))
    sizes = coalitions.sum(axis=1, keepdims=True)
    return weighted_sums(games, np.where(coalitions, chance[sizes - 1], -chance[sizes]))


def sampled(games: Games, seed: int) -> np.ndarray:
    """Estimates from shap's KernelExplainer, which plays the game on flags for the players."""
    import shap

    nobody = np.zeros((1, len(games.players)))

    def estimate(record: np.ndarray) -> np.ndarray:
        explainer = shap.KernelExplainer(
            lambda flags: games.outputs(record[None], flags > 0.5)[0], nobody
        )
        # By default shap would set all but ten of the values to zero.
        return explainer.shap_values(nobody[0] + 1, l1_reg=False, silent=True)

    # shap draws from NumPy's global generator, which belongs to the caller.
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        return np.stack([estimate(record) for record in games.records])
    finally:
        np.random.set_state(state)  # noqa: NPY002
