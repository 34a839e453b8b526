"""Make a table from another source comparable with the original: the same columns and types."""

from typing import Any

import numpy as np
import pandas as pd

from privex.checks import as_frame
from privex.errors import PrivexError, quoted
from privex.tables.meaning.encoder import as_numbers, categories, kind_of, like


def aligned(other: Any, original: pd.DataFrame, what: str) -> pd.DataFrame:
    """``other`` with the original's order of columns and kinds of value, and numbers as floats."""
    table = as_frame(other, f"The {what}")
    if not isinstance(other, pd.DataFrame) and table.shape[1] == original.shape[1]:
        table = table.set_axis(original.columns, axis=1)
    absent = [name for name in original if name not in table]
    extra = [name for name in table if name not in original]
    if absent or extra:
        faults = [f"lacks {quoted(absent)}"] * bool(absent)
        faults += [f"has {quoted(extra)}, which the original lacks"] * bool(extra)
        raise PrivexError(
            f"The columns do not match: the {what} {' and '.join(faults)}. Rename them, or leave "
            "them out of every table (--drop, or drop= in evaluate)."
        )
    columns = {name: _like(table[name], column, what) for name, column in original.items()}
    return pd.DataFrame(columns, columns=original.columns).set_axis(table.index)


def _like(cells: pd.Series, column: pd.Series, what: str) -> pd.Series:
    cells, kind = cells.reset_index(drop=True).infer_objects(), kind_of(column)
    if kind == "text":
        return _as_categories(cells, column, what)
    if cells.isna().all():
        return like(column, np.full(len(cells), np.nan))
    parsed = cells
    if kind_of(cells) == "text" and kind == "date":
        parsed = pd.to_datetime(cells.astype(object), errors="coerce", format="ISO8601")
    elif kind_of(cells) == "text":
        parsed = pd.to_numeric(
            cells.astype(object).replace({"True": 1, "False": 0}), errors="coerce"
        )
    if len(strays := cells[cells.notna() & (parsed.isna() | (kind_of(parsed) != kind))]):
        raise PrivexError(
            f"Column {column.name!r} holds {kind}s in the original, but the {what} has "
            f"{str(strays.iloc[0])!r}. Write a band as its middle, and a suppressed cell as "
            "missing (--missing names a word for that)."
        )
    return like(column, as_numbers(parsed.rename(column.name)))


def _as_categories(cells: pd.Series, column: pd.Series, what: str) -> pd.Series:
    known = categories(column).drop("", errors="ignore")
    if kind_of(cells) == "number":
        # Codes that lost their type on the way, as 007 does in a spreadsheet.
        spellings = dict(zip(pd.to_numeric(known, errors="coerce"), known, strict=True))
        cells = cells.map(lambda cell: spellings.get(cell, str(cell)), na_action="ignore")
    found = categories(cells).drop("", errors="ignore")
    # An identifier's values are all new in a holdout, and a category's are not.
    if len(found) and 0 < len(known) <= len(column) / 2 and not found.isin(known).any():
        raise PrivexError(
            f"Column {column.name!r} has none of the original's categories in the {what}. Spell "
            "them as the original does, or leave the column out."
        )
    return cells.astype(object) if cells.isna().all() else cells
