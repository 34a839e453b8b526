"""Exact Shapley values of σ(z + Σ_{i∈S} gᵢ), where σ is the logistic function.

σ(x) = ½ + ∫₀^∞ sin(ωx) / sinh(πω) dω. The midpoint rule with the step 2π/P is right to about
exp(|x| - P), and the integrand falls like exp(-πω), so a short sum of sines serves every
coalition. A sine is part of a product over the players, to which Owen's integral applies as in
`quadrature`. With m = z + Σg/2, cₗ = cos(ωgₗ/2) and sₗ = sin(ωgₗ/2), the sine of frequency ω gives

    φᵢ = 2 cos(ωm) sᵢ ∫₀¹ Re Π_{l≠i} (cₗ + √-1 u sₗ) du.

The integrand is an even polynomial in u, so half of a Gauss-Legendre rule is exact.
"""

from functools import cache

import numpy as np
from numba import njit

from privex.compiling import compiled
from privex.explain.quadrature import gauss_legendre
from privex.explain.simd import WIDTH, aligned, exp_minus, load, splat, store, total
from privex.threads import by_records

#: P exceeds every |x| by the margin, and ω stops at the highest. Each leaves an error near 1e-13.
_MARGIN, _HIGHEST = 30.0, 9.5
#: The number of sines grows with the range of the log-odds, so there is a limit to that.
_WIDEST = 1e6
_MIDPOINTS = np.arange(WIDTH) + 0.5


def sigmoid_values(
    records: np.ndarray, baselines: np.ndarray, scores: np.ndarray
) -> np.ndarray | None:
    """Records × players × 1, averaged over the baselines; None if the log-odds range too widely.

    ``records`` and ``baselines`` hold each player's part of the log-odds, so that g is their
    difference. ``scores`` holds z for each baseline.
    """
    players = records.shape[1]
    records, baselines, scores = map(np.ascontiguousarray, (records, baselines, scores))
    values = by_records(
        lambda rows: _integrate(records[rows], baselines, scores, *_half_rules(-(-players // 4))),
        len(records),
        len(baselines) * players**2 * 64,
    )
    return None if np.isnan(values).any() else values[..., None]


@cache
def _half_rules(most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts, nodes and weights on [0, 1]. n nodes integrate an even polynomial below degree 4n."""
    counts = np.array([*range(1, min(most, 17)), most])
    nodes, weights = np.zeros((2, len(counts), most))
    for rule, count in enumerate(counts):
        places, masses = gauss_legendre(2 * int(count))
        nodes[rule, :count], weights[rule, :count] = 2 * places[count:] - 1, 2 * masses[count:]
    return counts, nodes, weights


@compiled
def _integrate(
    records: np.ndarray,
    baselines: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Each element of a vector takes one frequency. Players that gain nothing are left out."""
    size = records.shape[1] + 1
    values = np.zeros(records.shape)
    gains, moving, turns = np.empty(size), np.empty(size, np.int64), np.empty(size, np.complex128)
    cos, sin, others, totals = aligned(size), aligned(size), aligned(size), aligned(size)
    prefix = aligned(2 * size)
    for record in range(len(records)):
        for base in range(len(baselines)):
            players = 0
            for i in range(size - 1):
                gains[players], moving[players] = records[record, i] - baselines[base, i], i
                players += gains[players] != 0
            reach = _centre(gains, players, scores[base])
            if not reach <= _WIDEST:
                values[record, 0] = np.nan
                return values
            step, rule = 2 * np.pi / (reach + _MARGIN), 0
            while 4 * counts[rule] < players:
                rule += 1
            for i in range(players + 1):
                half = complex(np.cos(step * gains[i] / 4), np.sin(step * gains[i] / 4))
                wave, turn = half, half * half
                for k in range(WIDTH):
                    cos[i, k], sin[i, k], turns[i] = wave.real, wave.imag, wave * half
                    wave *= turn
                store(totals, i, splat(0.0))
            for first in range(0, int(_HIGHEST / step) + 1, WIDTH):
                for i in range(players):
                    store(others, i, splat(0.0))
                for node in range(counts[rule]):
                    u, real, imaginary = nodes[rule, node], splat(weights[rule, node]), splat(0.0)
                    for i in range(players):
                        store(prefix, 2 * i, real)
                        store(prefix, 2 * i + 1, imaginary)
                        c, s = load(cos, i), u * load(sin, i)
                        real, imaginary = real * c - imaginary * s, real * s + imaginary * c
                    real, imaginary = splat(1.0), splat(0.0)
                    for i in range(players - 1, -1, -1):
                        sums = load(others, i) + load(prefix, 2 * i) * real
                        store(others, i, sums - load(prefix, 2 * i + 1) * imaginary)
                        c, s = load(cos, i), u * load(sin, i)
                        real, imaginary = real * c - imaginary * s, real * s + imaginary * c
                decay = exp_minus(np.pi * step * (load(_MIDPOINTS, 0) + first))
                amplitude = 4 * step * decay / (1.0 - decay * decay) * load(cos, players)
                for i in range(players + 1):
                    c, s, turn = load(cos, i), load(sin, i), turns[i]
                    store(totals, i, load(totals, i) + amplitude * s * load(others, i))
                    store(cos, i, c * turn.real - s * turn.imag)
                    store(sin, i, c * turn.imag + s * turn.real)
            for i in range(players):
                values[record, moving[i]] += total(load(totals, i)) / len(baselines)
    return values


@njit
def _centre(gains: np.ndarray, players: int, score: float) -> float:
    """Put 2m after the players' gains, and return the largest |x| of any coalition.

    A gain that swamps everything else is first cut down to one that still does.
    """
    largest, rest, twice, reach = 0, abs(score) + _MARGIN, 2 * score, 0.0
    for i in range(players):
        largest = i if abs(gains[i]) > abs(gains[largest]) else largest
    for i in range(players):
        rest += abs(gains[i]) * (i != largest)
    gains[largest] = max(-rest, min(rest, gains[largest]))
    for i in range(players):
        twice, reach = twice + gains[i], reach + abs(gains[i])
    gains[players] = twice
    return (abs(twice) + reach) / 2
