"""Exact Shapley values of RBF models, by quadrature.

The kernel is a product over players. For centre j with weight aⱼ, let pⱼᵢ and qⱼᵢ be player i's
factor at the record and at the baseline. Owen's integral gives

    φᵢ = ∫₀¹ Σⱼ aⱼ (pⱼᵢ - qⱼᵢ) Π_{l≠i} (t pⱼₗ + (1 - t) qⱼₗ) dt.

With d players the integrand has degree d - 1, so ⌈d/2⌉ Gauss-Legendre nodes are exact
(Mohammadi et al., QuadraSHAP, arXiv:2605.05870).

Fewer often leave no more than rounding error. With s = 2t - 1, a factor is (p + q)(1 + s r)/2,
where |r| = |p - q|/(p + q) ≤ |ln p - ln q|/2. If those limits add up to A, the coefficient of sᵏ
in Π(1 + s r) is at most Aᵏ/k!, and a rule of n nodes errs only on the powers from 2n.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import njit
from scipy.special import factorial

from privex.compiling import compiled
from privex.explain.forms import Radial
from privex.explain.game import Games
from privex.explain.simd import (
    WIDTH,
    aligned,
    at_most,
    exp_minus,
    load,
    magnitude,
    splat,
    store,
    total,
)
from privex.threads import by_records

#: The error allowed to a short rule, as a share of the integrand at t = ½.
_ROUNDING = 2.0**-52
_LONGEST_SHORT_RULE = 16
#: Records that go through the centres together: few, so that their totals stay in the cache.
_TILE = 24


@cache
def gauss_legendre(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on [0, 1] that integrate a polynomial of degree ``2 * count - 1``."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def owen_integral(form: Radial, games: Games, most_nodes: int | None = None) -> np.ndarray:
    """The integral above: records × players. It is exact unless ``most_nodes`` is too few."""
    rules = _rules(most_nodes or (len(games.players) + 1) // 2)
    order = np.argsort(games.player_of, kind="stable")
    starts = np.searchsorted(games.player_of[order], np.arange(len(games.players) + 1))
    centres, amplitudes = _in_blocks(*_merged(form.centres[:, order], form.weights))
    records = np.ascontiguousarray(form.stretch * games.records[:, order])
    baselines = np.ascontiguousarray(form.stretch * games.baselines[:, order])
    return by_records(
        lambda rows: _integrate(records[rows], baselines, centres, amplitudes, starts, rules),
        len(records),
        len(baselines) * centres.size * rules[0][-1],
        most=_TILE,
    )


@cache
def _rules(most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Rules of growing length: their counts, the largest A that each serves, nodes and weights."""
    counts = np.array([*range(2, min(most, _LONGEST_SHORT_RULE + 1), 2), most])
    nodes, weights = np.zeros((2, len(counts), most + 1))
    for rule, count in enumerate(counts):
        nodes[rule, :count], weights[rule, :count] = gauss_legendre(int(count))
    return counts, np.array([*map(_reach, counts[:-1].tolist()), np.inf]), nodes, weights


@cache
def _reach(count: int) -> float:
    """The largest A on a grid for which the bound on the rule's error is below `_ROUNDING`."""
    (nodes, weights), powers = gauss_legendre(count), np.arange(2 * count, 2 * count + 80, 2)
    errors = np.abs(weights @ (2 * nodes[:, None] - 1) ** powers - 1 / (powers + 1))
    grid = np.geomspace(1e-9, 16, 600)
    bounds = (grid[:, None] ** powers / factorial(powers)) @ errors
    return float(grid[bounds <= _ROUNDING][-1])


def _merged(centres: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equal centres as one. Microaggregation makes k copies of each."""
    centres = np.ascontiguousarray(centres)
    keys = centres.view(f"V{centres.itemsize * centres.shape[1]}").ravel()
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    return centres[firsts], np.bincount(copies, weights=weights, minlength=len(firsts))


def _in_blocks(centres: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Blocks × columns × `WIDTH`, and blocks × `WIDTH`. Weightless centres fill the last."""
    count, columns = centres.shape
    padded = np.zeros((-(-count // WIDTH) * WIDTH, columns + 1))
    padded[:count, :-1], padded[:count, -1] = centres, weights
    stacked = padded.reshape(-1, WIDTH, columns + 1).transpose(0, 2, 1)
    return stacked[:, :-1].copy(), stacked[:, -1].copy()


@compiled
def _integrate(
    records: np.ndarray,
    baselines: np.ndarray,
    centres: np.ndarray,
    amplitudes: np.ndarray,
    starts: np.ndarray,
    rules: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """The integral for a tile of records. Each element of a vector takes one centre.

    Factors underflow to zero, so the product over the other players is built from a prefix and
    a suffix, never by dividing.
    """
    counts, reaches, nodes, weights = rules
    players, columns = len(starts) - 1, records.shape[1]
    totals, scratch = aligned(len(records) * players), aligned(6 * players)
    absent, distant = scratch[:players], scratch[players : 2 * players]
    gain, others = scratch[2 * players : 3 * players], scratch[3 * players : 4 * players]
    prefix = scratch[4 * players :]
    for baseline in baselines:
        for block in range(len(centres)):
            first = block * columns
            for i in range(players):
                squares = _squares(baseline, centres, first, starts[i], starts[i + 1])
                store(distant, i, squares)
                store(absent, i, exp_minus(squares))
            for record in range(len(records)):
                point, spread = records[record], splat(0.0)
                for i in range(players):
                    squares = _squares(point, centres, first, starts[i], starts[i + 1])
                    spread = spread + at_most(magnitude(squares - load(distant, i)), 2.0)
                    store(gain, i, squares)
                for i in range(players):
                    store(gain, i, exp_minus(load(gain, i)) - load(absent, i))
                    store(others, i, splat(0.0))
                rule = len(counts) - 1
                while rule and total(spread - at_most(spread, 2 * reaches[rule - 1])) == 0:
                    rule -= 1
                # Two nodes at a time, since each product must wait for its last multiplication.
                for node in range(0, counts[rule], 2):
                    t, u = nodes[rule, node], nodes[rule, node + 1]
                    at_t = weights[rule, node] * load(amplitudes, block)
                    at_u = weights[rule, node + 1] * load(amplitudes, block)
                    for i in range(players):
                        store(prefix, 2 * i, at_t)
                        store(prefix, 2 * i + 1, at_u)
                        q, g = load(absent, i), load(gain, i)
                        at_t, at_u = at_t * (q + t * g), at_u * (q + u * g)
                    at_t = at_u = splat(1.0)
                    for i in range(players - 1, -1, -1):
                        sums = load(others, i) + load(prefix, 2 * i) * at_t
                        store(others, i, sums + load(prefix, 2 * i + 1) * at_u)
                        q, g = load(absent, i), load(gain, i)
                        at_t, at_u = at_t * (q + t * g), at_u * (q + u * g)
                for i in range(players):
                    at = record * players + i
                    store(totals, at, load(totals, at) + load(gain, i) * load(others, i))
    values = np.empty((len(records), players))
    for record in range(len(records)):
        for i in range(players):
            values[record, i] = total(load(totals, record * players + i)) / len(baselines)
    return values


@njit(inline="always")
def _squares(point: np.ndarray, centres: np.ndarray, first: int, start: int, stop: int) -> Any:
    """The squared distances, over some columns, from ``point`` to a block of centres."""
    squares = splat(0.0)
    for column in range(start, stop):
        gap = point[column] - load(centres, first + column)
        squares = squares + gap * gap
    return squares
