"""Columns that follow from others: sums, products, ratios, and the time between two dates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import spread
from privex.errors import quoted
from privex.masking.synthesis.columns import Column, Values
from privex.masking.synthesis.evidence import chosen
from privex.masking.synthesis.grid import Continuum, grid_of
from privex.tables.meaning.encoder import DAY

#: A formula is looked for in this many rows, and then checked in all.
_GLANCE = 1000
_LEAST_ROWS, _MOST_PARTS, _MOST_CANDIDATES = 20, 40, 200
#: A column whose steps are a greater share of its spread must follow its formula unrounded.
_COARSE = 0.3
#: The days in the units that the time between two dates may be counted in.
_UNITS = (365.25, 365, 365.25 / 12, 30, 7)
#: A formula may miss by this many steps: rounding, and a little for a constant that is not known.
_MISS = 0.55


@dataclass(frozen=True, eq=False)
class Formula:
    """``compute`` takes the values of the ``parts``, and gives a value for the ``grid``."""

    parts: tuple[Any, ...]
    compute: Callable[..., np.ndarray]
    grid: Continuum
    words: str = ""

    def values(self, values: Values) -> np.ndarray:
        """The result, as its column is written."""
        with np.errstate(all="ignore"):
            found = self.compute(*(values[name] for name in self.parts))
            return self.grid.values(self.grid.places(found))


def find_formulas(columns: dict[Any, Column], declared: dict[Any, Formula]) -> dict[Any, Formula]:
    """These formulas, and any other that gives a column exactly, to its last decimal.

    An equation can be solved for any of its columns. The one that is written most finely is taken
    as the result, so that rounding does least harm.
    """
    usable = {n: c for n, c in columns.items() if c.kind != "text" or c.margin.filled == 2}
    usable = {name: column for name, column in usable.items() if column.margin.filled > 1}
    grids = {name: grid_for(column) for name, column in usable.items()}
    spreads = {name: np.nanstd(column.values) for name, column in usable.items()}
    found = dict(declared)
    for name in sorted(usable, key=lambda n: (grids[n].size / spreads[n], -spreads[n])):
        own = usable[name].values
        rows = np.flatnonzero(~np.isnan(own))
        if name in found or len(rows) < _LEAST_ROWS:
            continue
        free = [other for other in usable if name not in sources(other, found)]
        others = {other: usable[other] for other in free[: min(_MOST_CANDIDATES, len(rows) // 2)]}
        step = grids[name].size * (grids[name].size < _COARSE * spreads[name])
        for parts, compute in _guesses(usable[name], others, rows, step):
            with np.errstate(all="ignore"):
                made = compute(*(columns[part].values[rows] for part in parts))
            if (np.abs(made - own[rows]) <= _MISS * step + 1e-6 * spreads[name]).all():
                words = f"{name!r} follows from {quoted(parts)}"
                found[name] = Formula(parts, compute, grids[name], words)
                break
    return found


def grid_for(column: Column) -> Continuum:
    """The grid that a computed column is rounded to."""
    known = column.values[~np.isnan(column.values)]
    return grid_of(known, column.kind == "date")


def sources(name: Any, formulas: dict[Any, Formula]) -> set[Any]:
    """The column, and all that it is computed from."""
    parts = formulas[name].parts if name in formulas else ()
    return {name}.union(*(sources(part, formulas) for part in parts))


def _whole_years(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """An age, which rises on each birthday."""
    first, last = (pd.DatetimeIndex(dates.astype("datetime64[s]")) for dates in (start, end))
    early = last.month * 32 + last.day < first.month * 32 + first.day
    return np.asarray(last.year - first.year - early, dtype=float)


def _whole_units(days: float, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.floor((end - start) / DAY / days)


def _guesses(
    column: Column, others: dict[Any, Column], rows: np.ndarray, step: float
) -> Iterator[tuple[tuple[Any, ...], Callable[..., np.ndarray]]]:
    """An age, a weighted sum, and a product of powers, if they fit at a glance."""
    if not others:
        return
    rows, names = rows[:_GLANCE], list(others)
    y, x = column.values[rows], np.column_stack([c.values[rows] for c in others.values()])
    is_date = np.array([c.kind == "date" for c in others.values()])
    ages: list[Callable[..., np.ndarray]] = [partial(_whole_units, days) for days in _UNITS]
    for start, end in permutations(np.flatnonzero(is_date) if step == 1 else [], 2):
        for age in (_whole_years, *ages):
            if np.array_equal(age(x[:, start], x[:, end]), y):
                yield (names[start], names[end]), age

    units = np.where(is_date, DAY, 1) / (DAY if column.kind == "date" else 1)
    if weights := _weights(np.nan_to_num(x) / units, y, np.full(len(y), step / 2)):
        used = list(weights)
        slopes, skips = np.array([*weights.values()]) / units[used], np.isnan(x[:, used]).any(0)

        def total(*parts: np.ndarray) -> np.ndarray:
            """A part that is missing beside a known total counts as 0."""
            cells = np.column_stack(parts)
            return np.where(np.isnan(cells) & skips, 0, cells) @ slopes

        rest = y - total(*x[:, used].T)
        constant = _plainest(rest.max() - step / 2, rest.min() + step / 2)
        yield tuple(names[j] for j in used), lambda *parts: total(*parts) + constant

    rows = y > step
    positive = np.flatnonzero((x[rows] > 0).all(axis=0) & ~is_date)
    y, x = y[rows], x[rows][:, positive]
    if len(y) >= _LEAST_ROWS and (powers := _weights(np.log(x), np.log(y), step / 2 / y)):

        def product(*parts: np.ndarray) -> np.ndarray:
            return np.prod(np.column_stack(parts) ** [*powers.values()], axis=1)

        bare = product(*x[:, list(powers)].T)
        factor = _plainest(((y - step / 2) / bare).max(), ((y + step / 2) / bare).min())
        yield tuple(names[positive[j]] for j in powers), lambda *parts: factor * product(*parts)


def _weights(x: np.ndarray, y: np.ndarray, rounding: np.ndarray) -> dict[int, float]:
    """The few columns of ``x`` whose weighted sum is y but for rounding, with plain weights."""
    noise = np.mean(rounding**2) + 1e-13 * y.var()
    if not (x.size and noise):
        return {}
    units = spread(x)
    x, y = (x - x.mean(axis=0)) / units, y - y.mean()
    products = x.T @ x + 1e-9 * np.eye(x.shape[1])
    used = chosen(x.T @ y / noise**0.5, products, 0, np.full(x.shape[1], 10.0), _MOST_PARTS)
    while used:
        inverse = np.linalg.inv(products[np.ix_(used, used)])
        slopes = inverse @ x[:, used].T @ y
        residual = np.mean((y - x[:, used] @ slopes) ** 2)
        errors = np.sqrt(inverse.diagonal() * (residual + 1e-13 * y.var()))
        if residual > noise:
            break
        if (strengths := np.abs(slopes) / errors).min() > 5:
            limits = np.column_stack([slopes - 4 * errors, slopes + 4 * errors]) / units[used, None]
            return {j: _plainest(*limits[used.index(j)]) for j in sorted(used)}
        del used[strengths.argmin()]
    return {}


def _plainest(low: float, high: float) -> float:
    """The number between these that is shortest to write."""
    middle, reach = (low + high) / 2, abs(high - low) / 2 + 1e-12 * (abs(low) + abs(high))
    digits = [float(f"{middle:.{places}g}") for places in range(1, 16)]
    return next((one for one in (0.0, *digits) if abs(one - middle) <= reach), middle)
