"""The partitions of microaggregation: groups of at least k records, and their means."""

import numpy as np

from privex.masking.methods.mdav import exact_mdav, projected, rough_mdav
from privex.threads import thread_map

#: Exact MDAV takes quadratic time, so larger tables are cut into blocks first.
EXACT_ROWS = 50_000
BLOCK_ROWS = 16_000
#: Blocks come as near to this size as an even number of them can, which is within `BLOCK_ROWS`.
_USUAL_ROWS = 12_500
#: Enough to find the direction in which to cut.
_SAMPLE_ROWS = 8_000


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row replaced by the mean of its group. Groups are numbered from 0, without gaps."""
    return group_centres(values, groups)[groups]


def group_centres(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean of each group, a row to a group."""
    sums = np.column_stack([np.bincount(groups, weights=column) for column in values.T])
    return sums / np.bincount(groups)[:, None]


def blocking_note(rows: int) -> str:
    """What to tell the user if MDAV's groups on this many rows are not the exact ones."""
    note = (
        f"The table is large, so MDAV worked on blocks of at most {BLOCK_ROWS:,} similar rows. "
        "Groups are as large as ever, and a little less tight."
    )
    return note if rows > EXACT_ROWS else ""


def mdav_groups(points: np.ndarray, k: int) -> np.ndarray:
    """A group label for each row, by maximum distance to average vector (MDAV)."""
    if len(points) <= EXACT_ROWS:
        return exact_mdav(points, k)
    blocks = _blocks(points, k)
    groups = np.empty(len(points), dtype=np.int64)
    taken = 0
    labelled = thread_map(lambda rows: rough_mdav(points.take(rows, axis=0), k), blocks)
    for rows, labels in zip(blocks, labelled, strict=True):
        groups[rows] = taken + labels
        taken += labels.max() + 1
    return groups


def _blocks(points: np.ndarray, k: int) -> list[np.ndarray]:
    """Blocks of similar rows. They hardly grow with the table, so neither does the time per row."""
    # An even number of them keeps two cores busy to the end.
    count = max(1, min(2 * round(len(points) / (2 * _USUAL_ROWS)), len(points) // (2 * k)))
    parts = [(np.arange(len(points)), count)]
    while len(parts) < count:
        parts = sum(thread_map(lambda part: _cut(points, *part, k), parts), [])
    return [rows for rows, _ in parts]


def _cut(points: np.ndarray, rows: np.ndarray, count: int, k: int) -> list[tuple[np.ndarray, int]]:
    """Cut the rows of ``count`` blocks in two, across their first principal component."""
    if count == 1:
        return [(rows, 1)]
    sample = points.take(rows[:: 1 + len(rows) // _SAMPLE_ROWS], axis=0)
    sample -= sample.mean(axis=0)
    # einsum, unlike a matrix product, rounds the same way on any number of threads.
    axis = np.linalg.eigh(np.einsum("ij,ik->jk", sample, sample))[1][:, -1]
    scores, size = projected(points, rows, axis.copy()), len(rows) // k * (count // 2) // count * k
    edge = np.partition(scores, size)[size]
    lower = scores < edge
    lower[np.flatnonzero(scores == edge)[: size - lower.sum()]] = True
    return [(rows.compress(lower), count // 2), (rows.compress(~lower), count - count // 2)]


def mondrian_groups(points: np.ndarray, k: int) -> np.ndarray:
    """A group label for each row, by halving each group along its own widest column.

    Records that tie at the median are shared out so that the halves stay even. Splitting stops
    below 2k records.
    """
    groups = np.empty(len(points), dtype=np.int64)
    pending, label = [np.arange(len(points))], 0
    while pending:
        rows = pending.pop()
        if len(rows) < 2 * k:
            groups[rows] = label
            label += 1
            continue
        members = points[rows]
        widest = (members.max(axis=0) - members.min(axis=0)).argmax()
        ordered = rows[members[:, widest].argsort(kind="stable")]
        pending += [ordered[: len(rows) // 2], ordered[len(rows) // 2 :]]
    return groups
