"""Look up the released records nearest to each person, with ties shared."""

import numpy as np

from privex.compiling import compiled
from privex.distances import squared_distances
from privex.threads import row_slices, thread_map


def hit_rates(
    known: np.ndarray,
    truths: np.ndarray,
    released: np.ndarray,
    answers: np.ndarray,
    units: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """For each person, the share of the nearest released records whose answer is the truth."""
    pool = np.divide(released.T, units[:, None], order="C")
    points = np.divide(known, units, order="C")
    truths, answers = truths.astype(float), answers.astype(float)
    return np.concatenate(
        thread_map(
            lambda rows: _nearest_hits(points[rows], truths[rows], pool, answers, tolerance),
            row_slices(len(points), pool.size),
        )
    )


@compiled
def _nearest_hits(
    points: np.ndarray, truths: np.ndarray, pool: np.ndarray, answers: np.ndarray, tolerance: float
) -> np.ndarray:
    rates = np.empty(len(points))
    distances = np.empty(pool.shape[1])
    # Non-negative floats sort like their bits, and a minimum of integers vectorises.
    bits = distances.view(np.int64)
    for person in range(len(points)):
        squared_distances(pool, points[person], distances)
        least = bits[0]
        for i in range(len(bits)):
            least = min(least, bits[i])
        # Distances that differ only by rounding are ties.
        reach = np.int64(least).view(np.float64) * (1 + 1e-9) + 1e-20
        ties = hits = 0
        truth = truths[person]
        for i in range(len(distances)):
            tied = distances[i] <= reach
            ties += tied
            hits += tied & (abs(answers[i] - truth) <= tolerance)
        rates[person] = hits / ties
    return rates
