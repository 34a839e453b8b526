"""The MDAV partition, compiled."""

import numpy as np

from privex.compiling import compiled
from privex.distances import smallest, squared_distances


def exact_mdav(points: np.ndarray, k: int) -> np.ndarray:
    """A group label for each row.

    While 3k or more records remain, form a group around the record farthest from their centroid,
    then one around the record farthest from that one. With 2k to 3k - 1 left, form one more
    group. The rest make the last.
    """
    pool = np.array((points - points.mean(axis=0)).T, order="C")
    return _partition(pool, k, np.empty(len(points), np.int64))


def rough_mdav(points: np.ndarray, k: int) -> np.ndarray:
    """`exact_mdav` in single precision, where twice as many records fit in the cache."""
    # Unlike the mean, a median keeps an outlier from costing the other records their digits.
    pool = (points - np.median(points[:: 1 + len(points) // 256], axis=0)).T
    pool /= np.abs(pool).max() or 1.0
    return _partition(pool.astype(np.float32, order="C"), k, np.empty(len(points), np.int32))


@compiled
def _partition(pool: np.ndarray, k: int, bits: np.ndarray) -> np.ndarray:
    """``pool`` holds a record per column. The first ``left`` of them are not yet in a group.

    ``bits`` is room for the distances, as integers of the size of the pool's floats.
    """
    left = pool.shape[1]
    rows = np.arange(left)
    groups = np.empty(left, dtype=np.int64)
    distances = bits.view(pool.dtype)
    total = pool.astype(np.float64).sum(axis=1)
    label = 0
    while left >= 2 * k:
        # Every second group starts from the distances to the previous group's first record.
        if label % 2 == 0:
            squared_distances(pool, (total / left).astype(pool.dtype), distances[:left])
        first = pool[:, _farthest(bits[:left])].copy()
        squared_distances(pool, first, distances[:left])
        for member in np.sort(smallest(distances[:left], k))[::-1]:
            left -= 1
            groups[rows[member]] = label
            total -= pool[:, member]
            pool[:, member] = pool[:, left]
            rows[member], distances[member] = rows[left], distances[left]
        label += 1
    groups[rows[:left]] = label
    return groups


@compiled
def _farthest(bits: np.ndarray) -> int:
    # Non-negative floats sort like their bits, and a maximum of integers vectorises.
    best, best_start = -1, 0
    for start in range(0, len(bits), 256):
        block, top = bits[start : start + 256], bits[start]
        for i in range(len(block)):
            top = max(top, block[i])
        if top > best:
            best, best_start = top, start
    while bits[best_start] != best:
        best_start += 1
    return best_start


@compiled
def projected(points: np.ndarray, rows: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """``points[rows] @ axis``, without a copy of the rows."""
    scores = np.empty(len(rows))
    for place in range(len(rows)):
        point, score = points[rows[place]], 0.0
        for column in range(len(axis)):
            score += point[column] * axis[column]
        scores[place] = score
    return scores
