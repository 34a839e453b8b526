"""k-anonymity and its refinements: who shares each combination of quasi-identifiers."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from privex.checks import as_frame, column_list
from privex.errors import PrivexError
from privex.tables.meaning.encoder import joint_labels
from privex.tables.meaning.people import PersonIds, head_counts


def k_anonymity(frame: pd.DataFrame, columns: Iterable[Hashable] | None = None) -> int:
    """The size of the smallest class of records that agree on ``columns`` (all, by default).

    A missing cell is a value of its own, so no row is overlooked.
    """
    return int(np.bincount(class_labels(frame, columns)).min())


def smallest_class(table: pd.DataFrame, columns: Sequence[Hashable], ids: PersonIds) -> int:
    """The fewest different people whose rows agree on the columns, which may be none."""
    labels = class_labels(table, columns) if columns else np.zeros(len(table), dtype=int)
    return int(head_counts(labels, ids).min())


def class_labels(frame: pd.DataFrame, columns: Iterable[Hashable] | None = None) -> np.ndarray:
    """A label from 0 for each row, shared by the rows that agree on ``columns``."""
    frame = as_frame(frame)
    labels = np.zeros(len(frame), dtype=np.int64)
    for name in column_list(frame, columns):
        labels = joint_labels(labels, pd.factorize(frame[name])[0])
    return labels


def l_diversity(frame: pd.DataFrame, columns: Iterable[Hashable], sensitive: Hashable) -> int:
    """The fewest distinct values of ``sensitive`` in any class (Machanavajjhala et al. 2007).

    A missing sensitive value does not count: it would make a class look diverse although every
    known value in it is the same.
    """
    return int((class_counts(frame, columns, sensitive) > 0).sum(axis=1).min())


def t_closeness(frame: pd.DataFrame, columns: Iterable[Hashable], sensitive: Hashable) -> float:
    """How far any class's known values of ``sensitive`` lie from the whole table's, from 0 to 1.

    This is the earth mover's distance of Li, Li and Venkatasubramanian (2007). Any two categories
    are 1 apart. Numbers are placed by rank, at equal steps from 0 to 1.
    """
    table = class_counts(frame, columns, sensitive)
    counts = table[table.any(axis=1)].to_numpy()
    gaps = counts / counts.sum(axis=1, keepdims=True) - counts.sum(axis=0) / counts.sum()
    if table.columns.dtype.kind in "iuf":
        return float(np.abs(gaps.cumsum(axis=1)).sum(axis=1).max() / max(1, gaps.shape[1] - 1))
    return float(np.abs(gaps).sum(axis=1).max() / 2)


def class_counts(
    frame: pd.DataFrame, columns: Iterable[Hashable], sensitive: Hashable
) -> pd.DataFrame:
    """How often each known value of ``sensitive`` (columns, sorted) occurs in each class (rows).

    The rows are numbered as in `class_labels`.
    """
    frame = as_frame(frame)
    names = column_list(frame, columns)
    if column_list(frame, [sensitive])[0] in names:
        raise PrivexError(
            f"{sensitive!r} is both sensitive and a quasi-identifier. Name it as only one."
        )
    labels = class_labels(frame, names)
    codes, values = pd.factorize(frame[sensitive], sort=True)
    if values.empty:
        raise PrivexError(f"The sensitive column {sensitive!r} is empty. Choose another.")
    counts = np.zeros((labels.max() + 1, len(values)), dtype=np.int64)
    np.add.at(counts, (labels[codes >= 0], codes[codes >= 0]), 1)
    return pd.DataFrame(counts, columns=values)
