"""One column cut into cells, with a smooth share for each. No bound of a cell is one person's."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from privex.masking.synthesis.evidence import FEW, LEAST_HOLDERS, chosen
from privex.masking.synthesis.grid import Continuum, grid_of
from privex.tables.meaning.people import PersonIds, head_count, head_counts

#: A column with no more values than this may hold codes, so nothing between them is released.
_MOST_CODES = 12
MOST_CATEGORIES = 1000
#: The middle of a number's range has this many times n^¼ cells, up to a limit. Tails are finer.
_CELLS, _MOST_CELLS = 7.5, 80
#: A value that would fill this many of those cells has one to itself.
_COMMON = 1.5
#: A stretch that nobody is in is a hole if it is wider than this many people on both its sides.
_BESIDE_HOLE = 10
#: With more holes than this, only the widest count.
_MOST_HOLES = 500
#: The shares of so few cells are kept as they are.
_UNSMOOTHED = 5
_RIDGE = 1e-6


@dataclass(frozen=True)
class Smoothing:
    """A bump in a margin is kept if its χ² passes the ``bar``. A range holds so many ``people``."""

    bar: float = 10
    people: int = 8


@dataclass(frozen=True, eq=False)
class Margin:
    """Cell b holds the ``grid``'s places from ``low[b]`` to ``high[b]``, and a ``shares[b]``.

    A category is a place of its own, and a cell for gaps comes last, with NaN for its bounds.
    Cells with no hole between them are on the same one of the ``islands``.
    """

    low: np.ndarray
    high: np.ndarray
    islands: np.ndarray
    shares: np.ndarray
    grid: Continuum
    is_text: bool

    @property
    def filled(self) -> int:
        """How many cells are not for gaps."""
        return int(np.isfinite(self.low).sum())

    @property
    def middles(self) -> np.ndarray:
        """The mean place of each filled cell."""
        return ((self.low + self.high) / 2)[: self.filled]

    def cells(self, values: np.ndarray) -> np.ndarray:
        """The nearest cell to each value. One that no cell can stand for gets -1."""
        places, filled = self.grid.places(values), self.filled
        edges = (self.high[: max(filled - 1, 0)] + self.low[1:filled]) / 2
        known = ~np.isnan(places) & (filled > 0) & ~(self.is_text & (places >= filled))
        return np.where(known, edges.searchsorted(places), filled if filled < len(self.low) else -1)

    def has(self, values: np.ndarray) -> np.ndarray:
        """Whether each value lies in a cell."""
        cells, places = self.cells(values), self.grid.places(values)
        return (cells >= 0) & ~((places < self.low[cells]) | (places > self.high[cells]))

    def candidates(self, positions: np.ndarray) -> np.ndarray:
        """A value in every cell for each of a column of ``positions``, which run from 0 to 1."""
        reach = positions * (self.high - self.low + self.grid.step)
        return self.grid.values(self.low + (np.floor(reach) if self.grid.step else reach))


def margin_of(values: np.ndarray, kind: str, person_ids: PersonIds, smoothing: Smoothing) -> Margin:
    """The margin of numbers, of dates in seconds, or of categories numbered commonest first.

    The rows must be in random order.
    """
    known = ~np.isnan(values)
    whose = None if person_ids is None else person_ids[known]
    distinct, labels = np.unique(values[known], return_inverse=True)
    heads, grid = head_counts(labels, whose) if len(labels) else np.zeros(0), Continuum()
    is_held = heads >= LEAST_HOLDERS
    if kind == "text":
        low = high = distinct[heads >= FEW][:MOST_CATEGORIES]
        islands, known = np.arange(len(low)), values < len(low)
    elif len(distinct) <= _MOST_CODES and is_held[labels].sum() > len(labels) * 0.8:
        low = high = distinct[is_held]
        islands = np.arange(len(low))
    else:
        grid = grid_of(distinct, kind == "date")
        each = values[known] if whose is None else values[known][~pd.Series(whose).duplicated()]
        low, high, islands = _cut(np.sort(grid.places(each)), grid.step, smoothing.people)
    gapped = head_count((~known).sum(), None if person_ids is None else person_ids[~known])
    if gapped >= FEW or not len(low):
        low, high = np.append(low, np.nan), np.append(high, np.nan)
        islands = np.append(islands, islands.max(initial=-1) + 1)
    margin = Margin(low, high, islands, np.ones(len(low)), grid, kind == "text")
    counts = np.bincount(margin.cells(values) + 1, minlength=len(low) + 1)[1:] + 1e-3
    if margin.filled > _UNSMOOTHED and smoothing.bar:
        counts[: margin.filled] = _smoothed(counts[: margin.filled], margin, smoothing.bar)
    return replace(margin, shares=counts / counts.sum())


def inner_bounds(ordered: np.ndarray) -> np.ndarray:
    """Bounds for several people's sorted values.

    A bound is the mean of the third to fifth from an end, or the end itself if three share it.
    """
    bounds = []
    for inwards in (ordered, ordered[::-1]):
        near = inwards[LEAST_HOLDERS - 1 : FEW]
        mean = near.mean().clip(near.min(), near.max())
        bounds.append(near[0] if near[0] == inwards[0] else mean)
    return np.sort(bounds)


def normal_scores(shares: np.ndarray) -> np.ndarray:
    """The standard normal quantile at the middle of each cell."""
    return ndtri((shares.cumsum() - shares / 2) / shares.sum())


def _cut(places: np.ndarray, step: float, least: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bounds and islands of cells for sorted places, one for each person.

    A cell reaches to its neighbour, unless a hole lies between them or both are single values.
    """
    holes = _holes(places, step)
    cuts = np.union1d(_even_cuts(places, max(least, Smoothing.people)), holes)
    is_point = places[cuts[:-1]] == places[cuts[1:] - 1]
    enough = np.diff(cuts) >= np.where(is_point, LEAST_HOLDERS, FEW)
    groups = [places[first:end] for first, end in np.c_[cuts[:-1], cuts[1:]][enough]]
    is_point, islands = is_point[enough], holes.searchsorted(cuts[:-1][enough], "right")
    low, high = np.reshape([inner_bounds(group) for group in groups], (-1, 2)).T
    for left in np.flatnonzero(np.diff(islands) == 0):
        right = left + 1
        if is_point[left] or is_point[right]:
            half = step / 2 or 1e-9 * (low[right] - high[left])
            edge = high[left] + half if is_point[left] else low[right] - half
        else:
            edge = np.r_[groups[left][-2:], groups[right][:2]].mean()
            edge = np.clip(edge, high[left], low[right] - step)
            edge = np.floor(edge) + 0.5 if step else edge
        high[left] = high[left] if is_point[left] else edge - step / 2
        low[right] = low[right] if is_point[right] else edge + step / 2
    low, high = (np.round(low), np.round(high)) if step else (low, high)
    return low, np.maximum(low, high), np.unique(islands, return_inverse=True)[1]


def _even_cuts(places: np.ndarray, least: int) -> np.ndarray:
    """Where cells start, and the last ends. They are even, but for the tails and common values."""
    size = len(places)
    usual = max(least + 1, size / _MOST_CELLS, size**0.75 / _CELLS)
    growing = least * 1.4 ** np.arange(60)
    tail = growing[(growing < usual) & (growing.cumsum() < size / 2)].cumsum()
    start = tail.max(initial=0)
    middle = np.linspace(start, size - start, int((size - 2 * start) / usual) + 2)
    ranks = np.r_[tail, middle, size - tail].astype(int)
    _, firsts, counts = np.unique(places, return_index=True, return_counts=True)
    common = np.c_[firsts, firsts + counts][counts >= usual * _COMMON]
    return np.unique(np.r_[0, places.searchsorted(places[ranks[ranks < size]]), *common, size])


def _holes(places: np.ndarray, step: float) -> np.ndarray:
    """The rank of the first person after each hole."""
    after = np.arange(FEW, len(places) - FEW + 1)
    gaps = places[after] - places[after - 1]
    ends = places.take([after - 1 - _BESIDE_HOLE, after + _BESIDE_HOLE], mode="clip")
    holes = np.flatnonzero(gaps > np.maximum(ends[1] - ends[0] - gaps, step))
    if len(holes) > _MOST_HOLES:
        holes = np.sort(holes[np.argsort(-gaps[holes], kind="stable")[:_MOST_CELLS]])
    return after[holes]


def _smoothed(counts: np.ndarray, margin: Margin, bar: float) -> np.ndarray:
    """The counts that a Poisson regression expects, with only the bumps that are beyond chance.

    The log density starts as a parabola in the normal score, as a normal or log-normal law's is.
    The mean is kept too.
    """
    widths = (margin.high - margin.low)[: margin.filled] + margin.grid.step
    is_point, cells = widths <= margin.grid.step, np.arange(len(counts))
    offsets, z = np.log(np.where(widths > 0, widths, 1)), normal_scores(counts)
    middles = (margin.middles - margin.middles.mean()) / margin.middles.std()
    start = [np.ones(len(z))] + [z, z**2, middles] * (not margin.is_text)
    terms = np.column_stack(start + [is_point] * (not margin.grid.step))
    knots = cells[:: 1 + len(cells) // 100]
    options = np.c_[is_point, np.eye(len(cells)), cells[:, None] > knots]
    options = np.c_[options, (z[:, None] - z[knots]).clip(0), middles**2]
    expected = counts
    while True:
        expected = _poisson(counts, terms, offsets, expected)
        both = np.c_[terms, options]
        information = both.T * expected @ both + _RIDGE * np.eye(both.shape[1])
        gradient, bars = both.T @ (counts - expected), np.full(options.shape[1], bar)
        if not (best := chosen(gradient, information, terms.shape[1], bars, 1 + len(terms.T) // 8)):
            return expected
        terms, options = np.c_[terms, options[:, best]], np.delete(options, best, axis=1)


def _poisson(
    counts: np.ndarray, terms: np.ndarray, offsets: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """The fitted counts, by reweighted least squares from a guess at them."""
    for _ in range(20):
        logs, weighted = np.log(expected), terms.T * expected
        working = logs - offsets + counts / expected - 1
        products = weighted @ terms + _RIDGE * np.eye(len(weighted))
        fitted = offsets + terms @ np.linalg.solve(products, weighted @ working)
        before, expected = expected, np.exp(fitted.clip(logs - 3, logs + 3).clip(-9))
        if np.abs(expected - before).max() < 0.05:
            break
    return expected
