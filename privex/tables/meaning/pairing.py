"""Find out which of a release's rows stand for which people, by their values and not on trust.

A release whose rows are out of order looks safe to any measure that goes by position.
"""

from typing import Any

import numpy as np
import pandas as pd

from privex.checks import as_frame, as_table, column_list
from privex.distances import nearest
from privex.errors import PrivexError
from privex.tables.meaning.encoder import Encoder

#: The released rows that are looked up in the original, and the fewest that can show a pattern.
_MOST_TRIED, _LEAST_TRIED = 300, 10


def source_rows(
    original: pd.DataFrame, release: pd.DataFrame, strict: bool = False
) -> np.ndarray | None:
    """For each released row, the position of the original row behind it; None if that is unknown.

    A release with exactly the original's rows is matched by value. Otherwise the index and the
    position are two claims, and the one that fits better is taken if the values bear it out. If
    they can neither do that nor refute it, it stands unless the check is ``strict``.
    """
    encoder = Encoder(original)
    before, after = encoder.points(original), encoder.points(release)
    claims = [np.arange(len(after))] if len(before) == len(after) else []
    if original.index.is_unique and (named := original.index.get_indexer(release.index)).min() >= 0:
        claims.insert(0, named)
    centre, units = before.mean(axis=0), encoder.units(before)
    before, after = (before - centre) / units, (after - centre) / units
    rows = min(claims, key=lambda rows: ((after - before[rows]) ** 2).sum(), default=None)
    if rows is not None and np.array_equal(after, before[rows]):
        return rows
    first, second = np.lexsort(before.T), np.lexsort(after.T)
    if np.array_equal(before[first], after[second]):
        return first[second.argsort()]
    if rows is None or _unrelated(before[rows], after, strict) or _misplaced(before, after, rows):
        return None
    return rows


def is_one_to_one(sources: np.ndarray | None, people: int) -> bool:
    """Whether each of the people has exactly one released row."""
    return sources is not None and len(sources) == people == len(np.unique(sources))


def paired(original: Any, masked: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table and its release, with the same columns and with each person in the same row."""
    first, second = as_table(original), as_frame(masked, "The masked table")
    if first.shape != second.shape:
        raise PrivexError(
            f"The table has shape {first.shape} and the masked table {second.shape}. "
            "This measure needs the same columns, and one released row for each person."
        )
    if isinstance(original, pd.DataFrame) and isinstance(masked, pd.DataFrame):
        second = second[column_list(second, first.columns)]
    second = second.set_axis(first.columns, axis=1)
    sources = source_rows(first, second)
    if sources is None or not is_one_to_one(sources, len(first)):
        raise PrivexError(
            "The masked table's rows do not correspond to the original's, by position or by index. "
            "They may be shuffled, sorted or synthetic. Put them back in order, or keep the index "
            "when you reorder them. membership_risk needs no order."
        )
    return first, second.iloc[sources.argsort()]


def _unrelated(before: np.ndarray, after: np.ndarray, strict: bool) -> bool:
    """Whether the pairs vary together no more than by chance, and clearly less than masked ones.

    Noise leaves a column's covariance with its original at the original's variance, and averaging
    at the release's. Where either is lost in sampling error, nothing speaks against the pairs.
    """
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    rows = len(before)
    first, second, together = before.T @ before, after.T @ after, (before * after).sum(axis=0)
    error = np.sqrt(max((first * second).sum(), 0) / max(rows - 1, 1))
    expected = np.minimum(first.diagonal(), second.diagonal()).sum()
    found = abs(together.sum())
    if strict:
        return bool(found <= 4 * error)
    return bool(found < min(3 * error, expected - 4 * error, expected / 2))


def _misplaced(before: np.ndarray, after: np.ndarray, rows: np.ndarray) -> bool:
    """Whether most released rows are near copies, each of a different person than is claimed.

    This catches a sorted table whose original was in much the same order. Rows that land on others
    by chance, as on a grid, reach at most 1 - 1/e of them.
    """
    if len(after) < _LEAST_TRIED or before.shape[1] < 2:
        return False
    tried = slice(None, None, 1 + len(after) // _MOST_TRIED)
    distances, found = (part[:, 0] for part in nearest(after[tried], before, 1))
    spacing = nearest(before[found], before, 2)[0][:, 1]
    others = found[(distances < spacing / 10) & (found != rows[tried])]
    return 3 * len(np.unique(others)) > 2 * len(found)
