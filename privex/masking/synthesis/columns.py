"""A table as columns of floats, each with its margin, and the way back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from privex.masking.synthesis.evidence import FEW
from privex.masking.synthesis.margins import Margin, Smoothing, margin_of
from privex.tables.meaning.encoder import as_numbers, categories, kind_of, like, ranks
from privex.tables.meaning.people import PersonIds, head_counts

#: Cells of some columns, by the column's name. The arrays broadcast against each other.
Values = dict[Any, np.ndarray]


@dataclass(frozen=True, eq=False)
class Column:
    """``values`` are numbers, seconds of local time, or the numbers of ``labels``. NaN is a gap."""

    source: pd.Series
    values: np.ndarray
    labels: pd.Series | None
    margin: Margin
    cells: np.ndarray

    @property
    def kind(self) -> str:
        """``number``, ``date`` or ``text``."""
        return kind_of(self.source)

    def typed(self, values: np.ndarray) -> pd.Series:
        """Values as text, dates or floats."""
        if self.labels is not None:
            gaps = np.isnan(values)
            text = self.labels.iloc[np.where(gaps, 0, values).astype(int)]
            return text.reset_index(drop=True).where(~gaps)
        if (zone := getattr(self.source.dtype, "tz", None)) is None:
            return like(self.source, values)
        local = like(self.source[:0].dt.tz_localize(None), values)
        return local.dt.tz_localize(zone, np.ones(len(local), dtype=bool), "shift_forward")


def column_of(source: pd.Series, person_ids: PersonIds, smoothing: Smoothing) -> Column:
    """The rows must be in random order. A category that too few people have becomes a gap."""
    kind, labels = kind_of(source), None
    values = floats(source) if kind != "text" else ranks(source, categories(source))
    if kind == "text":
        heads = head_counts(values, person_ids) * (np.bincount(values, source.notna()) > 0)
        order = np.argsort(-heads, kind="stable")
        labels = source.iloc[np.unique(values, return_index=True)[1][order]]
        values = np.where(source.isna() | (heads[values] < FEW), np.nan, order.argsort()[values])
    margin = margin_of(values, kind, person_ids, smoothing)
    if kind == "text":
        values[values >= margin.filled] = np.nan
    return Column(source, values, labels, margin, margin.cells(values))


def floats(source: pd.Series) -> np.ndarray:
    """Numbers, or dates as the clock on the wall shows them."""
    return as_numbers(source.dt.tz_localize(None) if kind_of(source) == "date" else source)


def values_of(columns: dict[Any, Column], names: Iterable[Any]) -> Values:
    """The original's values in these columns."""
    return {name: columns[name].values for name in names}
