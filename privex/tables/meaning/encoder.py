"""The one mapping between a table of numbers, dates, text and gaps, and arrays of floats."""

import numpy as np
import pandas as pd

from privex.checks import numbers
from privex.errors import PrivexError

#: A text column gets an indicator for this many of its commonest values.
MOST_INDICATORS = 20
#: Long tables get fewer, so that all the indicators together hold about this many cells.
_INDICATOR_CELLS = 12_000_000
DAY = 86_400
_KINDS = dict.fromkeys("biuf", "number") | {"M": "date"}
_GREATEST = 1e140
_CALENDAR = np.array(["0001-01-02", "9999-12-30"], "datetime64[s]").astype(float)


class Encoder:
    """Learns a table's categories and means, then encodes it and its releases in the same way.

    There are three forms: `codes` to compute with, `matrix` for a model, and `points` to measure
    distances. ``column_of`` gives the table's column, and so the player, behind each column of
    the matrix, and ``source`` the same for points. A ``plain`` table holds nothing but numbers.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.columns, self._source = table.columns, table
        kinds = kinds_of(table)
        self.is_text, self._is_date = kinds == "text", kinds == "date"
        self.plain = not (self.is_text | self._is_date).any()
        self._known = {j: categories(table.iloc[:, j]) for j, k in enumerate(kinds) if k == "text"}
        codes = self.codes(table)
        _check_sizes(codes, self.columns)
        self.means, self._gapped = column_means(codes), np.isnan(codes).any(axis=0)
        self._examples = {j: np.unique(codes[:, j], return_index=True)[1] for j in self._known}

        most = min(MOST_INDICATORS, _INDICATOR_CELLS // max(1, len(table) * len(self._known)))
        widths, self._pooled = np.ones(len(kinds), dtype=int), np.zeros(len(kinds), dtype=bool)
        for j, known in self._known.items():
            widths[j] = 1 if len(known) == 2 else min(len(known), max(2, most))
            self._pooled[j] = len(known) > max(2, most)
        self.column_of, self._level = _unrolled(widths)
        self.source, self._place = _unrolled(widths + (self._gapped | self._pooled))
        self._extra = self._place == widths[self.source]

    def codes(self, table: pd.DataFrame) -> np.ndarray:
        """A float for each cell: a number, a date in seconds, or a category's rank.

        A missing number or date is NaN. A category that was not learnt is -1.
        """
        if self.plain:
            return _selected(table, self.columns.tolist())
        parts = [
            ranks(table[name], self._known[j]) if j in self._known else as_numbers(table[name])
            for j, name in enumerate(self.columns)
        ]
        return np.stack(parts, axis=1, dtype=float)

    def table(self, codes: np.ndarray) -> pd.DataFrame:
        """The table that has these `codes`. Text keeps its type, and numbers are floats."""
        if self.plain:
            return pd.DataFrame(codes, columns=self.columns)
        parts = {
            name: column.iloc[self._examples[j][codes[:, j].astype(int)]].reset_index(drop=True)
            if j in self._known
            else like(column, codes[:, j])
            for j, (name, column) in enumerate(self._source.items())
        }
        return pd.DataFrame(parts, columns=self.columns, copy=False)

    def matrix(self, table: pd.DataFrame, own_means: bool = False) -> np.ndarray:
        """What a model sees: numbers, dates in days, and indicators of the commonest categories.

        Gaps take the means that were learnt or, as an analyst would fill them, the table's own.
        """
        codes = filled(self.codes(table), None if own_means else self.means)
        if self.plain:
            return codes
        values = (codes / np.where(self._is_date, DAY, 1)).take(self.column_of, axis=1)
        return np.where(self.is_text[self.column_of], values == self._level, values)

    def points(self, table: pd.DataFrame) -> np.ndarray:
        """A point for each record. Records that differ in any cell get different points.

        Beyond the matrix, a flag marks each gap, and a rank tells rare categories apart.
        """
        codes = self.codes(table)
        if not (self.is_text | self._gapped).any():
            return filled(codes, self.means)
        points = filled(codes, self.means).take(self.source, axis=1)
        for i, j in enumerate(self.source):
            if self._extra[i]:
                rare = self._pooled[j]
                points[:, i] = codes[:, j] / len(self._known[j]) if rare else np.isnan(codes[:, j])
            elif self.is_text[j]:
                points[:, i] = codes[:, j] == self._place[i]
        return points

    def units(self, points: np.ndarray) -> np.ndarray:
        """Divisors for `points` under which every column of the table weighs the same.

        A missing number lies one standard deviation from a known one of average size.
        """
        flags = self._extra & self._gapped[self.source]
        variances = np.where(flags | (np.ptp(points, axis=0) == 0), 0, points.var(axis=0, ddof=1))
        units = np.sqrt(np.bincount(self.source, variances))[self.source]
        return np.where(flags | (units == 0), 1.0, units)


def kind_of(column: pd.Series) -> str:
    """``number``, ``date`` or ``text``. A categorical column is text, whatever its values."""
    return _KINDS.get(column.dtype.kind, "text")


def kinds_of(table: pd.DataFrame) -> np.ndarray:
    """`kind_of` each column."""
    return np.array([_KINDS.get(dtype.kind, "text") for dtype in table.dtypes.to_numpy()], str)


def text_columns(table: pd.DataFrame) -> list:
    """The names of the columns that hold text."""
    return table.columns[kinds_of(table) == "text"].tolist()


def as_numbers(column: pd.Series) -> np.ndarray:
    """A column of numbers or dates as floats, with NaN where missing. Dates count seconds."""
    if column.dtype == float and not np.isinf(values := column.to_numpy()).any():
        return values
    if kind_of(column) != "date":
        return numbers(column.to_frame(), allow_missing=True)[:, 0]
    naive = column if column.dt.tz is None else column.dt.tz_convert(None)
    return np.where(column.isna(), np.nan, naive.to_numpy("datetime64[s]").astype(np.int64))


def as_target(column: pd.Series, like: pd.Series | None = None) -> np.ndarray:
    """One number a row, for a method or an attack to follow.

    Classes become an indicator of the one that is commonest in ``like``, or in the column itself.
    """
    if kind_of(column) == "text":
        return (ranks(column, categories(column if like is None else like)) == 0).astype(float)
    return filled(as_numbers(column)[:, None])[:, 0]


def like(column: pd.Series, values: np.ndarray) -> pd.Series:
    """Undo `as_numbers`: the values as numbers or dates, whichever ``column`` holds."""
    if kind_of(column) != "date":
        return pd.Series(values)
    dates = pd.Series(np.round(np.clip(values, *_CALENDAR)).astype("datetime64[s]"))
    return (
        dates if column.dt.tz is None else dates.dt.tz_localize("UTC").dt.tz_convert(column.dt.tz)
    )


def column_means(values: np.ndarray) -> np.ndarray:
    """The means of the known cells, or 0 for an empty column. A constant gives that constant."""
    gaps = np.isnan(values)
    means = np.where(gaps, 0, values).sum(axis=0) / np.maximum((~gaps).sum(axis=0), 1)
    return np.fmin(np.fmax(means, np.fmin.reduce(values)), np.fmax.reduce(values))


def filled(values: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
    """The array with ``means``, by default its own, in its missing cells."""
    if not (gaps := np.isnan(values)).any():
        return values
    return np.where(gaps, column_means(values) if means is None else means, values)


def categories(column: pd.Series) -> pd.Index:
    """A text column's values, commonest first. A missing cell is the empty text."""
    counts = _as_text(column).value_counts(sort=False).sort_index()
    return counts.sort_values(ascending=False, kind="stable").index


def ranks(column: pd.Series, known: pd.Index) -> np.ndarray:
    """Each cell's place among the ``known`` categories, or -1."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return known.get_indexer(_as_text(pd.Series(values)))[codes]


def joint_labels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A label from 0 for each pair of labels, in order of appearance. -1 may stand for a gap."""
    return pd.factorize(first * (second.max() + 2) + second + 1)[0]


def _check_sizes(codes: np.ndarray, names: pd.Index) -> None:
    """Variances square the values, which must stay within what a float can hold."""
    low, high = np.fmin.reduce(codes, initial=np.nan), np.fmax.reduce(codes, initial=np.nan)
    sizes = np.fmax(-low, high)
    if (wrong := (sizes > _GREATEST) | ((sizes < 1 / _GREATEST) & (low < high))).any():
        size = sizes[wrong.argmax()]
        raise PrivexError(
            f"Column {names[wrong.argmax()]!r} has numbers too {'large' if size > 1 else 'small'} "
            f"to compute with, about {size:.0e}. Give it in other units, or leave it out. If that "
            "number is a code for missing, name it in --missing."
        )


def _selected(table: pd.DataFrame, names: list) -> np.ndarray:
    """`numbers` of some columns. In a small table, picking them costs more than converting all."""
    places = {name: j for j, name in enumerate(table.columns.tolist())}
    if all(dtype.kind == "f" for dtype in table.dtypes.to_numpy()):
        values = table.to_numpy(dtype=float).take([places[name] for name in names], axis=1)
        if not np.isinf(values).any():
            return values
    return numbers(table[names], allow_missing=True)


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("")


def _unrolled(widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For blocks of these widths side by side, each column's block and its place in the block."""
    source = np.repeat(np.arange(len(widths)), widths)
    return source, np.arange(len(source)) - (np.cumsum(widths) - widths)[source]
