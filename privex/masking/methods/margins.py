"""One column's distribution, smoothed so that no value in it is one person's."""

import numpy as np
import pandas as pd

from privex.tables.meaning.encoder import as_numbers, categories, kind_of, like, ranks

#: A value or a category is released as it is only if this many people have it.
FEW = 5


class Margin:
    """A column in order, with its gaps last. ``places`` gives each person's position, from 0.

    Ties are broken at random. Between the values that are common, the quantiles run in straight
    lines through the means of ``block`` neighbours, so even the greatest is an average. A rare
    category becomes a gap.
    """

    def __init__(self, column: pd.Series, rng: np.random.Generator, block: int = FEW) -> None:
        self.column, self.is_text = column.reset_index(drop=True), kind_of(column) == "text"
        values = ranks(column, categories(column)) if self.is_text else as_numbers(column)
        self.values = np.where(column.isna(), np.nan, values)
        shuffled = rng.permutation(len(column))
        self._order = shuffled[self.values[shuffled].argsort(kind="stable")]
        self.places, self._sorted = self._order.argsort(), self.values[self._order]
        self.known = int(column.notna().sum())
        counts = np.unique(self._sorted[: self.known], return_counts=True)[1]
        self._common = np.zeros(len(column), dtype=bool)
        self._common[: self.known] = np.repeat(counts >= FEW, counts)
        edges = np.linspace(0, self.known, self.known // max(block, FEW) + 1).astype(int)
        self._knots = (edges[:-1] + edges[1:] - 1) / 2
        self._means = np.add.reduceat(self._sorted[: self.known], edges[:-1]) / np.diff(edges)

    @property
    def hidden(self) -> int:
        """The cells that can only be released as gaps."""
        averaged = not self.is_text and len(self._knots)
        return 0 if averaged else int(self.known - self._common.sum())

    def at(self, places: np.ndarray, rng: np.random.Generator) -> pd.Series:
        """A cell for each position. One that is not a common value is drawn from close by."""
        common = self._common[places]
        if self.is_text or not len(self._knots):
            return self.column.iloc[self._order[places]].reset_index(drop=True).where(common)
        # Reflecting at the outer knots keeps the draws from piling up on them.
        low, width = self._knots[0], np.ptp(self._knots) or 1
        nearby = places + rng.uniform(-FEW / 2, FEW / 2, len(places)) - low
        nearby = low + width - np.abs(np.abs(nearby) % (2 * width) - width)
        smooth = np.interp(nearby, self._knots, self._means)
        exact = common | (places >= self.known)
        return like(self.column, np.where(exact, self._sorted[places], smooth))
