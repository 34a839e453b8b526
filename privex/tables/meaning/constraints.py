"""What holds between a table's columns in every row, so that a release can be held to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from privex.tables.meaning.encoder import as_numbers, kind_of
from privex.tables.meaning.identifiers import names_a_code
from privex.tables.meaning.people import PersonIds, head_counts

Pair = tuple[Any, Any]

#: A column is compared with this many of its kind that follow it, so time is linear in the columns.
NEIGHBOURS = 50
#: A pattern is no coincidence if independent columns would show it less often than this.
_RARELY = 1e-3
#: The rows on which most pairs of columns are ruled out.
_GLANCE = 2000
#: An order between numbers is a constraint if chance would break it in this many rows and this
#: share, or else in ten times the share.
_BY_CHANCE = 8, 0.01
_ANSWERS = dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0)
_ANSWERS |= dict.fromkeys(("0", "false", "f", "no", "n"), 0.0)


@dataclass(frozen=True)
class Constraints:
    """The columns that belong together.

    Of each set of ``indicators``, exactly one is 1. In each of the ``pairs`` only some combinations
    occur, as of a country and a city or of a code and its label: the second column is the finer.
    In each of the ``bands``, a text follows from a number, as a band of ages does from an age.
    In each of the ``orders``, the first column is never greater or later than the second.
    """

    indicators: list[tuple[Any, ...]] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    bands: list[Pair] = field(default_factory=list)
    orders: list[Pair] = field(default_factory=list)

    def within(self, columns: Any) -> "Constraints":
        """The constraints that concern these columns alone."""
        names = set(columns)
        return Constraints(*([c for c in kind if names >= set(c)] for kind in vars(self).values()))


def find_constraints(table: pd.DataFrame, person_ids: PersonIds = None) -> Constraints:
    """The constraints that every row obeys. A gap breaks none."""
    kinds = {name: kind_of(column) for name, column in table.items()}
    values = {name: as_numbers(table[name]) for name in table if kinds[name] != "text"}
    flags = {name: ones for name in table if (ones := _as_flags(table[name])) is not None}
    indicators = list(_indicators(flags))
    taken = {name for names in indicators for name in names}
    categories = [n for n in table if (kinds[n] == "text" or n in flags) and n not in taken]
    amounts = {n: v for n, v in values.items() if kinds[n] == "number" and n not in flags}
    found = {name: labels(table[name]) for name in categories}
    texts = [name for name in categories if kinds[name] == "text"]
    orders = find_orders(table)
    constraints = Constraints(indicators, list(_pairs(found, texts, person_ids)), [], orders)
    nearby = {name: found[name] for name in texts[:NEIGHBOURS]}
    for name, cells in amounts.items():
        if texts and not (cells % 1 > 0).any():
            _with_texts(table[name], nearby, person_ids, constraints)
    return constraints


def find_orders(table: pd.DataFrame) -> list[Pair]:
    """The pairs of dates, or of amounts, of which the first is never beyond the second."""
    dates, amounts = (
        {n: as_numbers(c) for n, c in table.items() if kind_of(c) == kind and _as_flags(c) is None}
        for kind in ("date", "number")
    )
    return [*_orders(dates, 0, 0), *_orders(amounts, *_BY_CHANCE)]


def breaches(
    constraints: Constraints, original: pd.DataFrame, release: pd.DataFrame
) -> dict[str, int]:
    """What the release has that no original row has, in words, and in how many rows."""
    found = {}
    for names in constraints.indicators:
        found[f"other than a single 1 in {names[0]!r} to {names[-1]!r}"] = not_one(release, names)
    for pair in constraints.pairs + constraints.bands:
        words = f"a pair of {pair[0]!r} and {pair[1]!r} that nobody has"
        found[words] = unseen(original, release, pair, pair in constraints.bands)
    for first, second in constraints.orders:
        word = "after" if kind_of(original[first]) == "date" else "above"
        excess = as_numbers(release[first]) - as_numbers(release[second])
        found[f"{first!r} {word} {second!r}"] = excess > 1e-9 * np.abs(as_numbers(release[first]))
    return {words: int(rows.sum()) for words, rows in found.items() if rows.any()}


def not_one(release: pd.DataFrame, names: tuple[Any, ...]) -> np.ndarray:
    """The rows whose indicators are all filled, and do not add up to 1."""
    return np.abs(sum(_answers(release[name]) for name in names) - 1) > 1e-6


def unseen(
    original: pd.DataFrame, release: pd.DataFrame, pair: Pair, band: bool = False
) -> np.ndarray:
    """The released rows whose two cells are filled, and never together in the original.

    Nothing is known of the ``band`` of a number that nobody has.
    """
    first, second = (labels(pd.concat([original[name], release[name]])) for name in pair)
    keys, size = np.where((first < 0) | (second < 0), -1, _joint(first, second)), len(original)
    novel = band & (second[size:] > second[:size].max())
    return ~np.isin(keys[size:], np.append(keys[:size], -1)) & ~novel


def labels(column: pd.Series) -> np.ndarray:
    """A label from 0 for each value, and -1 for a gap."""
    return pd.factorize(column if kind_of(column) == "text" else as_numbers(column))[0]


def fixes(
    first: np.ndarray, second: np.ndarray, rarely: float = _RARELY, person_ids: PersonIds = None
) -> bool:
    """Whether rows with one label in the first agree in the second, as chance ``rarely`` has it."""
    for rows in (slice(_GLANCE), slice(None)):
        some, others = _both_filled(first[rows], second[rows])
        last = np.zeros(some.max(initial=0) + 1, dtype=others.dtype)
        last[some] = others
        if not np.array_equal(last[some], others):
            return False
    if not len(some):
        return False
    whose = None if person_ids is None else person_ids[(first >= 0) & (second >= 0)]
    people = head_counts(some, whose)
    agreeing = ((np.bincount(others) / len(others)) ** 2).sum()
    return bool(agreeing ** (people.sum() - np.count_nonzero(people)) < rarely)


def _as_flags(column: pd.Series) -> np.ndarray | None:
    """A column of 0 and 1, or of yes and no, as numbers; None for any other."""
    for part in (column[:_GLANCE], column):
        if np.isin(found := _answers(part), (0, 1)).sum() < part.count():
            return None
    return found


def _answers(column: pd.Series) -> np.ndarray:
    if kind_of(column) != "text":
        return as_numbers(column)
    codes, values = pd.factorize(column)
    return np.array([*(_ANSWERS.get(str(v).casefold(), np.nan) for v in values), np.nan])[codes]


def _indicators(flags: dict[Any, np.ndarray]) -> Iterator[tuple[Any, ...]]:
    """From each 0-or-1 column, take those after it that share no 1, until every row has one."""
    # Each column's ones and filled cells as the bits of an integer.
    ones, known = (
        {name: int.from_bytes(np.packbits(test(found))) for name, found in flags.items()}
        for test in (lambda found: found == 1, np.isfinite)
    )
    left = [name for name in flags if 0 < ones[name] != known[name]]
    while left:
        first, misses = left.pop(0), 0
        names, covered = [first], ones[first]
        for name in left:
            if covered == known[first] or misses == NEIGHBOURS:
                break
            if covered & ones[name] or known[name] != known[first]:
                misses += 1
            else:
                names, covered = [*names, name], covered | ones[name]
        if covered == known[first]:
            left = [name for name in left if name not in names]
            yield tuple(names)


def _pairs(found: dict[Any, np.ndarray], texts: list[Any], person_ids: PersonIds) -> Iterator[Pair]:
    """The categories of which one lies inside the other, or that exclude each other's values."""
    names, sizes = list(found), {name: cells.max() for name, cells in found.items()}
    for place, first in enumerate(names):
        for second in names[place + 1 : place + 1 + NEIGHBOURS]:
            coarse, fine = sorted((first, second), key=sizes.__getitem__)
            if (cells := (sizes[coarse] + 1) * (sizes[fine] + 1)) <= _GLANCE:
                glance = _both_filled(found[fine][:_GLANCE], found[coarse][:_GLANCE])
                if np.count_nonzero(np.bincount(_joint(*glance))) == cells:
                    continue
            # Of two texts, one that merely happens to fix the other loses little by being tied.
            rarely = 1 if first in texts and second in texts else _RARELY
            inner, outer = found[fine], found[coarse]
            if fixes(inner, outer, rarely, person_ids) or _exclude(inner, outer):
                yield coarse, fine


def _with_texts(
    column: pd.Series, texts: dict[Any, np.ndarray], person_ids: PersonIds, constraints: Constraints
) -> None:
    """Add the pairs in which a text fixes these whole numbers, and the bands that they fix."""
    own = labels(column)
    for name, text in texts.items():
        # A code and its label match one to one, which few rows can show.
        rarely = _RARELY if own.max() != text.max() else 1 if names_a_code(column.name) else 0.02
        if fixes(text, own, rarely, person_ids):
            constraints.pairs.append((column.name, name))
        elif fixes(own, text, _RARELY, person_ids):
            constraints.bands.append((name, column.name))


def _exclude(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether independent columns would put far more rows than chance in pairs that never occur.

    By Good and Turing's estimate, chance misses about as many rows as there are pairs seen once.
    """
    first, second = _both_filled(first, second)
    if not len(first):
        return False
    places, pairs = pd.factorize(_joint(first, second))
    rows, columns = np.divmod(pairs, second.max() + 1)
    expected = np.bincount(first)[rows] @ np.bincount(second)[columns] / len(first)
    return bool(len(first) - expected >= 3 * (np.bincount(places) == 1).sum() + 15)


def _orders(columns: dict[Any, np.ndarray], least: int, share: float) -> Iterator[Pair]:
    """Pairs that are in order, where shuffling would upset over ``least`` rows and a ``share``."""
    names = list(columns)
    glance = np.array([found[:_GLANCE] for found in columns.values()])
    for place, name in enumerate(names):
        steps = glance[place + 1 : place + 1 + NEIGHBOURS] - glance[place]
        for other in np.flatnonzero(~((steps < 0).any(axis=1) & (steps > 0).any(axis=1))):
            pair = name, names[place + 1 + other]
            for first, second in (pair, pair[::-1]):
                gaps = columns[second] - columns[first]
                if (rows := (gaps >= 0).sum()) < 2 or (gaps < 0).any():
                    continue
                early, late = (np.sort(v[~np.isnan(v)]) for v in (columns[first], columns[second]))
                upset = late.searchsorted(early).mean() / len(late)
                if upset > max(share, min(least / rows, 10 * share)):
                    yield first, second


def _both_filled(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    filled = (first >= 0) & (second >= 0)
    return first[filled], second[filled]


def _joint(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first * (second.max(initial=0) + 1) + second
