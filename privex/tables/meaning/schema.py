"""What each column may hold, declared before the data are seen. A private release needs it."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from privex.errors import PrivexError, quoted
from privex.tables.meaning.encoder import DAY

_EXAMPLE = "as in 'age: {min: 18, max: 100}' or 'sex: [female, male]'"
_KEYS = ("min", "max", "decimals", "categories", "missing")
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}
_MOST_CATEGORIES = 200
#: A float holds whole numbers of this many digits exactly.
_DIGITS = 15
_GREATEST = Decimal("1e100")


@dataclass(frozen=True)
class Declared:
    """A column's possible values, each of which has a *place* from 0.

    They are its ``categories``, or else the whole numbers from ``low`` to ``high``, which count
    days or units of the last of the ``decimals``. With ``gaps``, a cell may be missing.
    """

    categories: tuple[str, ...] = ()
    low: int = 0
    high: int = 0
    decimals: int = 0
    is_date: bool = False
    gaps: bool = False

    @property
    def size(self) -> int:
        """The number of places."""
        return len(self.categories) or self.high - self.low + 1

    def places(self, values: np.ndarray) -> np.ndarray:
        """The nearest places to numbers, or to dates in seconds. NaN stays NaN."""
        with np.errstate(over="ignore"):
            steps = values // DAY if self.is_date else np.round(values * 10.0**self.decimals)
        return steps.clip(self.low, self.high) - self.low

    def cells(self, places: np.ndarray) -> pd.Series:
        """The values at these places, missing for NaN, in a type that only the schema decides."""
        if self.categories:
            known = _typed(self.categories).array
            return pd.Series(known.take(np.nan_to_num(places, nan=-1).astype(int), allow_fill=True))
        steps = pd.Series(places + self.low, dtype=float)
        if self.is_date:
            return pd.Series(steps.to_numpy().astype("datetime64[D]").astype("datetime64[s]"))
        if self.decimals > 0:
            return steps / 10.0**self.decimals
        values = steps * 10.0**-self.decimals
        is_exact = max(-self.low, self.high) * 10**-self.decimals <= 10**_DIGITS
        return values.astype("Int64") if is_exact else values


Schema = Mapping[str, Declared]


def read_schema(source: Any) -> Schema | None:
    """The schema in a YAML or JSON file, or in a dict of the same shape."""
    if source is None:
        return None
    if isinstance(source, Mapping):
        entries = [(str(name), entry, "") for name, entry in source.items()]
    elif isinstance(source, str | os.PathLike):
        entries = _entries(Path(source).expanduser())
    else:
        raise PrivexError(f"Give the schema as a dict or a file, not a {type(source).__name__}.")
    schema = {}
    for name, entry, where in entries:
        try:
            if name in schema:
                raise PrivexError("The column is declared twice. Delete one of the entries")
            schema[name] = entry if isinstance(entry, Declared) else _declared(entry)
        except PrivexError as error:
            raise PrivexError(
                f"The schema's entry for {name!r}{where} is wrong. {error}."
            ) from None
    return schema


def declared_for(names: Iterable[Hashable], schema: Schema | None) -> list[Declared]:
    """Each column's entry."""
    if schema is None:
        raise PrivexError(
            "A private method needs each column's bounds or categories, declared without looking "
            f"at the data. Give --schema FILE (schema= in Python), with lines {_EXAMPLE}."
        )
    if absent := [name for name in names if str(name) not in schema]:
        raise PrivexError(
            f"The schema lacks {quoted(absent)}. Declare each column, {_EXAMPLE}, or --drop it."
        )
    return [schema[str(name)] for name in names]


def _entries(path: Path) -> list[tuple[str, Any, str]]:
    """Each column's name and entry, and where it stands in the file."""
    try:
        # This loader reads every value as text, so the category "no" does not become False.
        loader = yaml.BaseLoader(path.read_bytes())
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise PrivexError(f"The schema {path} must have a line for each column, {_EXAMPLE}.")
        return [
            (
                loader.construct_scalar(key),
                loader.construct_object(entry, deep=True),
                f" in line {key.start_mark.line + 1} of {path}",
            )
            for key, entry in root.value
        ]
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        line = mark.line if mark else 0
        typed = path.read_text("utf-8-sig", "replace").splitlines()[line : line + 1]
        raise PrivexError(
            f"Cannot read line {line + 1} of the schema {path}, {quoted(typed)}: {error.problem}. "
            f"Write it {_EXAMPLE}, with quotes round a name that holds a comma or a colon."
        ) from error
    except (OSError, yaml.YAMLError) as error:
        raise PrivexError(f"Cannot read the schema {path}: {error}") from error


def _declared(entry: Any) -> Declared:
    entry = {"categories": entry} if isinstance(entry, list | tuple) else entry
    if not isinstance(entry, Mapping):
        raise PrivexError(f"Give bounds or categories, {_EXAMPLE}")
    if strange := [key for key in entry if key not in _KEYS]:
        raise PrivexError(f"It has {quoted(strange)}, and may have only {quoted(_KEYS)}")
    if set(entry) - {"missing", "decimals"} not in ({"categories"}, {"min", "max"}):
        raise PrivexError(f"Give either a min and a max, or categories, {_EXAMPLE}")
    if (gaps := _ANSWERS.get(str(entry.get("missing") or "no").lower())) is None:
        raise PrivexError(f"'missing' must be true or false, not {entry['missing']!r}")
    if "categories" in entry:
        return Declared(_categories(entry["categories"]), gaps=gaps)
    ends = str(entry["min"]), str(entry["max"])
    try:
        found = _numbers(Decimal(ends[0]), Decimal(ends[1]), entry.get("decimals"), gaps)
    except InvalidOperation:
        found = _dates(ends, gaps)
    if found.size < 2:
        raise PrivexError("Its min must be below its max, with room for two values at its decimals")
    return found


def _categories(listed: Any) -> tuple[str, ...]:
    if not isinstance(listed, list | tuple) or not 0 < len(listed) <= _MOST_CATEGORIES:
        raise PrivexError(f"List from 1 to {_MOST_CATEGORIES} categories, in square brackets")
    if any(isinstance(item, Mapping | list) for item in listed):
        raise PrivexError("Put quotes round a category that holds a colon or a bracket")
    return tuple(dict.fromkeys(map(str, listed)))


def _numbers(low: Decimal, high: Decimal, decimals: Any, gaps: bool) -> Declared:
    if not all(end.is_finite() and end.copy_abs() <= _GREATEST for end in (low, high)):
        raise PrivexError(f"Its bounds must be numbers within ±{_GREATEST}")
    written = max(0, *(-int(end.as_tuple().exponent) for end in (low, high)))
    if decimals is not None and not str(decimals).removeprefix("-").isdecimal():
        raise PrivexError(f"'decimals' must be a whole number, not {decimals!r}")
    most = _DIGITS - 1 - max(abs(low), abs(high), 1 / _GREATEST).adjusted()
    kept = max(min(written if decimals is None else int(decimals), most), -_GREATEST.adjusted())
    return Declared((), math.ceil(low.scaleb(kept)), math.floor(high.scaleb(kept)), kept, gaps=gaps)


def _dates(ends: tuple[str, str], gaps: bool) -> Declared:
    moments = [pd.to_datetime(end, format="ISO8601", errors="coerce") for end in ends]
    if any(pd.isna(moment) or "-" not in end for moment, end in zip(moments, ends, strict=True)):
        raise PrivexError("Its bounds must both be numbers, or both dates such as 2020-01-31")
    low, high = (int(moment.timestamp() // DAY) for moment in moments)
    return Declared((), low, high, is_date=True, gaps=gaps)


def _typed(categories: tuple[str, ...]) -> pd.Series:
    """Categories as numbers or as true and false, if that loses nothing. 02134 stays text."""
    words = pd.Series(categories)
    if sorted(words.str.casefold()) == ["false", "true"]:
        return (words.str.casefold() == "true").astype("boolean")
    if not words.str.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?").all():
        return words
    numbers = words.astype(float)
    if not numbers.is_unique:
        return words
    return numbers if words.str.contains(".", regex=False).any() else numbers.astype("Int64")
