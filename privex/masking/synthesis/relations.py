"""What holds between columns in every row. A relation is no more than a test of a row's values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from privex.masking.synthesis.columns import Column, Values
from privex.masking.synthesis.evidence import FEW, LEAST_HOLDERS, is_missed, is_surprising
from privex.masking.synthesis.margins import inner_bounds
from privex.tables.meaning.constraints import Pair
from privex.tables.meaning.people import PersonIds, head_counts

#: A group's range, or its partners, are a relation if they shut out this share of the others.
_SHUT_OUT = 0.5
#: A group may have this share of exceptions.
_EXCEPTIONS = 0.02


@dataclass(frozen=True, eq=False)
class Relation:
    """``test`` takes the values of the ``columns``, and flags the rows that could be true."""

    columns: tuple[Any, ...]
    test: Callable[..., np.ndarray]
    words: str

    def holds(self, values: Values) -> np.ndarray:
        """The test, on a table or on arrays that broadcast."""
        return self.test(*(values[name] for name in self.columns))


def between_groups(columns: dict[Any, Column], person_ids: PersonIds) -> Iterator[Relation]:
    """The groups of one column that rule out groups, or stretches, of another.

    A group is a category, a code, the gaps, or an island of numbers. So this finds hierarchies,
    bands, clusters, ranges within a category, and gaps that depend on another column.
    """
    groups = {name: _groups(column, column.values) for name, column in columns.items()}
    several = [name for name, column in columns.items() if column.margin.islands[-1] > 0]
    for first, second in combinations(several, 2):
        allowed = _allowed(groups[first], groups[second], person_ids)
        if not allowed.all():
            yield _pairs(columns, (first, second), allowed)
    for name, column in columns.items():
        if (column.margin.high > column.margin.low).any():
            order = np.argsort(column.values)[: np.isfinite(column.values).sum()]
            whose = None if person_ids is None else person_ids[order]
            for other in (other for other in several if other != name):
                bounds = _ranges(groups[other][order], column.values[order], whose)
                if bounds:
                    yield _within(columns, (other, name), bounds)


def in_order(columns: dict[Any, Column], pair: Pair) -> Relation:
    """The first is never beyond the second, nor equal to it if that is so in the original."""
    first, second = (columns[name] for name in pair)
    breaks = np.greater if (first.values == second.values).any() else np.greater_equal
    words = f"{pair[0]!r} is never {'after' if first.kind == 'date' else 'above'} {pair[1]!r}"
    return Relation(pair, lambda early, late: ~breaks(early, late), words)


def _groups(column: Column, values: np.ndarray) -> np.ndarray:
    """Each value's group, or -1 if it has no cell."""
    return np.append(column.margin.islands, -1)[column.margin.cells(values)]


def _allowed(first: np.ndarray, second: np.ndarray, person_ids: PersonIds) -> np.ndarray:
    """Which groups of two columns may meet, with a last row and column for values of no group.

    A pair is ruled out if chance would have given it many people. So are all but a group's usual
    partners, if those shut out most people. A pair that one or two people have is ruled out as if
    nobody had it, or the release would show that it exists.
    """
    shape, known = (first.max() + 1, second.max() + 1), (first >= 0) & (second >= 0)
    allowed = np.ones(np.add(shape, 1), dtype=bool)
    if not known.any():
        return allowed
    whose = None if person_ids is None else person_ids[known]
    heads = head_counts(first[known] * shape[1] + second[known], whose)
    heads = np.pad(heads, (0, shape[0] * shape[1] - len(heads))).reshape(shape)
    expected = np.outer(heads.sum(axis=1), heads.sum(axis=0)) / heads.sum()
    allowed[:-1, :-1] = (heads >= LEAST_HOLDERS) | ~is_missed(expected, heads)
    for counts, flags in ((heads, allowed[:-1, :-1]), (heads.T, allowed[:-1, :-1].T)):
        usual, people = counts >= LEAST_HOLDERS, counts.sum(axis=1)
        inside, reach = (counts * usual).sum(axis=1), usual @ counts.sum(axis=0)
        is_held = is_surprising(inside, people - inside, reach / people.sum())
        is_held &= people - inside < np.maximum(LEAST_HOLDERS, _EXCEPTIONS * people)
        is_held &= people.sum() - reach >= _SHUT_OUT * (people.sum() - people)
        flags &= usual | ~is_held[:, None]
    return allowed


def _ranges(groups: np.ndarray, values: np.ndarray, whose: PersonIds) -> dict[int, np.ndarray]:
    """Bounds for the groups that keep to a stretch of these sorted values, if any does clearly."""
    if not (known := groups >= 0).any():
        return {}
    groups, values, whose = groups[known], values[known], None if whose is None else whose[known]
    people, rows = head_counts(groups, whose), np.bincount(groups)
    first, last = np.zeros((2, len(rows)), dtype=int)
    first[groups[::-1]], last[groups] = np.arange(len(groups))[::-1], np.arange(len(groups))
    inside = values.searchsorted(values[last], "right") - values.searchsorted(values[first])
    narrow = (people >= FEW) & is_surprising(people - 2, 0, inside / len(values))
    if not (narrow & (len(values) - inside >= _SHUT_OUT * (len(values) - rows))).any():
        return {}
    bounds = {}
    for group in np.flatnonzero(narrow).tolist():
        own = pd.Series(values[groups == group])
        each = own.groupby(own.index if whose is None else whose[groups == group])
        low, high = inner_bounds(np.sort(each.min()))[0], inner_bounds(np.sort(each.max()))[1]
        bounds[group] = np.array([low, high])
    return bounds


def _pairs(columns: dict[Any, Column], names: Pair, allowed: np.ndarray) -> Relation:
    def test(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return allowed[_groups(columns[names[0]], first), _groups(columns[names[1]], second)]

    return Relation(names, test, f"only some values of {names[0]!r} and {names[1]!r} go together")


def _within(columns: dict[Any, Column], names: Pair, bounds: dict[int, np.ndarray]) -> Relation:
    grouped, grid = columns[names[0]], columns[names[1]].margin.grid
    ends = np.tile([-np.inf, np.inf], (grouped.margin.islands[-1] + 2, 1))
    for group, pair in bounds.items():
        ends[group] = grid.values(grid.places(pair))

    def test(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        groups = _groups(grouped, first)
        return ~((second < ends[groups, 0]) | (second > ends[groups, 1]))

    return Relation(names, test, f"the range of {names[1]!r} depends on {names[0]!r}")
