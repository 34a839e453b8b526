"""What each column may hold, declared before the data are seen. A private release needs it."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from privex.errors import PrivexError, quoted
from privex.tables.meaning.encoder import DAY, as_numbers, categories, kind_of, like

_EXAMPLE = "as in 'age: {min: 18, max: 100}' or 'sex: [female, male]'"
_MOST_CATEGORIES = 200


@dataclass(frozen=True)
class Declared:
    """A column's ``categories``, or else its bounds. Dates count seconds.

    A released number is a multiple of ``step``, unless that is 0. With ``gaps``, a cell may be
    missing.
    """

    categories: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 1.0
    step: float = 0.0
    is_date: bool = False
    gaps: bool = False

    def codes(self, column: pd.Series) -> np.ndarray:
        """Numbers clipped to the bounds, or categories' places; NaN for anything else."""
        if not self.categories:
            if kind_of(column) != ("date" if self.is_date else "number"):
                raise PrivexError(
                    f"The schema's bounds do not suit {column.name!r}, which holds "
                    f"{kind_of(column)}. List its categories, or give bounds of its own kind."
                )
            return as_numbers(column).clip(self.low, self.high)
        cells, known = column.astype("string"), pd.Index(self.categories)
        if column.dtype.kind in "iuf":
            cells, known = column.astype(float), pd.to_numeric(known, errors="coerce")
        places = cells.map({category: place for place, category in enumerate(known)})
        return places.where(column.notna()).to_numpy(dtype=float, na_value=np.nan)

    def cells(self, codes: np.ndarray, column: pd.Series) -> pd.Series:
        """Undo `codes`. Of ``column``, only the type is used."""
        if self.categories:
            cells = pd.Series(codes).map(dict(enumerate(self.categories)))
            if column.dtype.kind == "b":
                return cells.map({"True": True, "False": False}).astype("boolean")
            if column.dtype.kind in "iuf":
                return pd.to_numeric(cells, errors="coerce").convert_dtypes()
            return cells
        values = codes if not self.step else (np.round(codes / self.step) * self.step).round(12)
        cells = like(column, values.clip(self.low, self.high) + 0.0)
        return cells.convert_dtypes() if self.step == 1 and not self.is_date else cells


Schema = Mapping[Hashable, Declared]


def read_schema(source: Mapping[Any, Any] | str | os.PathLike[str] | None) -> Schema | None:
    """The schema in a YAML or JSON file, or in a dict of the same shape."""
    if source is None:
        return None
    entries: Any = source
    if not isinstance(source, Mapping):
        try:
            # This loader reads every value as text, so the category "no" does not become False.
            entries = yaml.load(Path(source).expanduser().read_bytes(), yaml.BaseLoader)
        except (OSError, yaml.YAMLError) as error:
            raise PrivexError(f"Cannot read the schema {source}: {error}") from error
    if not isinstance(entries, Mapping):
        raise PrivexError(f"The schema {source} must have a line for each column, {_EXAMPLE}.")
    return {str(name): _declared(name, entry) for name, entry in entries.items()}


def declared_for(table: pd.DataFrame, schema: Schema) -> list[Declared]:
    """Each column's entry."""
    if absent := [name for name in table if str(name) not in schema]:
        raise PrivexError(f"The schema lacks {quoted(absent)}. Declare each column, {_EXAMPLE}.")
    return [schema[str(name)] for name in table]


def observed(column: pd.Series) -> Declared:
    """An entry that is read off the data, which voids any guarantee."""
    if kind_of(column) == "text":
        known = tuple(categories(column.dropna())[:_MOST_CATEGORIES])
        return Declared(known or ("",), gaps=column.hasnans)
    values = as_numbers(column.dropna())
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    step = float(not (values % 1).any())
    if step and high - low == 1 and column.dtype.kind in "iuf":
        return Declared((str(low), str(high)), gaps=column.hasnans)
    return Declared((), low, high, step, kind_of(column) == "date", column.hasnans)


def _declared(name: Any, entry: Any) -> Declared:
    entry = {"categories": entry} if isinstance(entry, list | tuple) else entry
    keys = set(entry) - {"missing", "decimals"} if isinstance(entry, Mapping) else set()
    fault = PrivexError(
        f"The schema's entry for {name!r} must give a min below a max, or list from 1 to "
        f"{_MOST_CATEGORIES} categories, {_EXAMPLE}. It may add 'decimals' and 'missing: true'."
    )
    if keys not in ({"categories"}, {"min", "max"}):
        raise fault
    gaps = str(entry.get("missing")).lower() in ("true", "yes")
    if "categories" in entry:
        listed = entry["categories"]
        if not isinstance(listed, list | tuple) or not 0 < len(listed) <= _MOST_CATEGORIES:
            raise fault
        return Declared(tuple(dict.fromkeys(map(str, listed))), gaps=gaps)
    ends = pd.Series([str(entry["min"]), str(entry["max"])])
    is_date = bool(pd.to_numeric(ends, errors="coerce").hasnans)
    try:
        low, high = as_numbers(
            pd.to_datetime(ends, format="ISO8601") if is_date else ends.map(float)
        )
        written = max(len(end.partition(".")[2]) for end in ends)
        step = DAY if is_date else 10.0 ** -int(entry.get("decimals", written))
    except (ValueError, OverflowError):
        raise fault from None
    if not low < high:
        raise fault
    return Declared((), low, high, step, is_date, gaps)
