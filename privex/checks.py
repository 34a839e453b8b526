"""Input checks that the public functions share."""

import math
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from privex.errors import PrivexError, unknown

Seed = int | np.random.Generator | None


def as_frame(table: Any, what: str = "The table") -> pd.DataFrame:
    """A DataFrame with at least one cell and no repeated column name."""
    try:
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise PrivexError(f"{what} must be a DataFrame or a two-dimensional array.") from error
    if frame.empty:
        raise PrivexError(f"{what} is empty: it needs at least one row and one column.")
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise PrivexError(f"{what} has two columns named {repeated!r}. Rename one.")
    return frame


def as_table(table: Any) -> pd.DataFrame:
    """`as_frame`, with numbers that are held as objects made floats, or their stray word named."""
    frame = as_frame(table).infer_objects()
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        cells = frame[name].dropna()
        if 2 * sum(isinstance(cell, Real) for cell in cells) > len(cells):
            frame[name] = numbers(frame[[name]], allow_missing=True)[:, 0]
    return frame


def with_columns(table: pd.DataFrame, columns: Any) -> pd.DataFrame:
    """`DataFrame.assign`, for a table or dict of columns with any names, ``self`` included."""
    table = table.copy(deep=False)
    for name, column in columns.items():
        table[name] = column
    return table


def as_list(items: Any) -> list[Any]:
    """An argument's items. A lone name, number or function is one item, and None is none."""
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def column_list(frame: pd.DataFrame, columns: Iterable[Hashable] | str | None) -> list[Hashable]:
    """The named columns, each once, or all of them for ``None``."""
    if columns is None:
        return list(frame.columns)
    names: list[Hashable] = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    if not names:
        raise PrivexError("No column is named. Name at least one, or pass None for all.")
    for name in names:
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
    return names


def numbers(frame: pd.DataFrame, *, allow_missing: bool = False) -> np.ndarray:
    """The cells as floats. Names the first cell that is text, infinite or missing."""
    kinds = [dtype.kind for dtype in frame.dtypes.to_numpy()]
    for name in (name for name, kind in zip(frame, kinds, strict=True) if kind not in "biuf"):
        for row, cell in frame[name].dropna().items():
            if not isinstance(cell, Real | np.bool_):
                raise PrivexError(
                    f"Column {name!r} is not numeric: row {row} holds {cell!r}. "
                    "Correct the cell, encode the column as numbers, or leave the column out."
                )
    values = frame.to_numpy(dtype=float, na_value=np.nan)
    bad = np.isinf(values) if allow_missing else ~np.isfinite(values)
    if bad.any():
        i, j = np.argwhere(bad)[0]
        fault = "a missing" if np.isnan(values[i, j]) else "an infinite"
        raise PrivexError(
            f"Column {frame.columns[j]!r} has {fault} value in row {frame.index[i]}. "
            "Replace it or drop the row."
        )
    return np.ascontiguousarray(values)


def whole_number(value: Any, name: str, least: int) -> int:
    """``value`` as an int, if it is a whole number of at least ``least``."""
    if not is_number(value) or value != int(value) or value < least:
        raise PrivexError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def is_number(value: Any) -> bool:
    """Whether ``value`` is a finite real number, and not True or False."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def spread(values: np.ndarray) -> np.ndarray:
    """Each column's sample standard deviation, with 1 for a constant column."""
    varies = np.ptp(values, axis=0) > 0
    return np.where(varies, values.std(axis=0, ddof=int(len(values) > 1)), 1.0)


def randomness(seed: Seed) -> np.random.Generator:
    """A generator that continues a given one, starts from a seed, or is fresh for ``None``."""
    plain = not (seed is None or isinstance(seed, np.random.Generator))
    return np.random.default_rng(whole_number(seed, "The seed", 0) if plain else seed)
