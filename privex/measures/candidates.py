"""The people whom the attacks on membership score, and the reference that each is compared with.

Members and outsiders alike are dealt into two halves, and each half is the other's reference. No
score depends on who is a member, so a release of other people scores nothing, however few the
outsiders. The members in a half cancel as much of the release's sampling error as the half adds, so
for a mean or a count the intruder does as well as one who knows the population.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from privex.checks import spread
from privex.measures.threat_model import People
from privex.tables.meaning.encoder import Encoder

#: Each half is dealt into two, for choosing among the attacks.
FOLDS = 4
#: Distances, in standard deviations, below which two records or values are the same.
SAME = 1e-7
#: The most members, outsiders or released rows that anything is learnt from.
MOST_ROWS = 20_000
#: This many members and as many outsiders are scored, and fewer in a very long table.
_MOST_SCORED, _LEAST_SCORED, _MOST_STEPS = 4000, 1000, 10**10


class Candidates:
    """The rows to be told apart. The intruder is told each column's categories and spread.

    ``rows`` are their places among the members and then the outsiders. They come first in
    ``points`` and ``values``, before any rows that only serve as a reference. The rows of one
    person, who has one label in ``person_ids``, are all in one ``fold``.
    """

    def __init__(self, people: People) -> None:
        assert people.outsiders is not None
        self.columns = list(people.known_of(people.members))
        everyone = pd.concat([people.members[self.columns], people.outsiders[self.columns]])
        self.encoder = Encoder(everyone)
        points, codes = self.encoder.points(everyone), self.encoder.codes(everyone)
        self._centre, self._units = points.mean(axis=0), spread(points)
        self._steps = SAME * spread(np.nan_to_num(codes))
        points, values = (points - self._centre) / self._units, np.round(codes / self._steps)
        self._held = [np.unique(column[~np.isnan(column)]) for column in values.T]
        most = min(_MOST_SCORED, max(_LEAST_SCORED, _MOST_STEPS // (4 * points.size)))

        # Sorting makes the deal the same in whatever order the rows come. The cells seed it, since
        # one fixed deal of sorted rows would tilt every split of a table the same way.
        rng = np.random.default_rng(pd.util.hash_array(np.nan_to_num(values).ravel() + 0.0).sum())
        order, size = np.lexsort(values.T), len(people.members)
        sides = [rng.permutation(order[(order < size) == side]) for side in (True, False)]
        fold = np.empty(len(order), dtype=int)
        for side in sides:
            whose = side if people.person_ids is None else people.person_ids[side]
            fold[side] = pd.factorize(whose)[0] % FOLDS
        self.rows = np.concatenate([side[:most] for side in sides])
        used = np.concatenate([self.rows, *(side[most:MOST_ROWS] for side in sides)])
        self.is_member, self.fold = self.rows < size, fold[self.rows]
        self.person_ids, self._half = people.ids_at(self.rows), fold[used] % 2
        self.points, self.values = points[used], values[used]

    def __len__(self) -> int:
        return len(self.rows)

    def encoded(self, release: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """A release's standardised points, and a value for each cell, NaN in a gap."""
        values = np.round(self.encoder.codes(release) / self._steps)
        for column in np.flatnonzero(~self.encoder.is_text):
            values[:, column] = _restored(values[:, column], self._held[column])
        return (self.encoder.points(release) - self._centre) / self._units, values

    def halves(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places of each half's candidates, and of its reference."""
        for half in (0, 1):
            own = self._half == half
            yield np.flatnonzero(own[: len(self)]), np.flatnonzero(~own)


def sorted_sample(rows: np.ndarray) -> np.ndarray:
    """At most `MOST_ROWS` of the rows, the same in whatever order they come."""
    return rows[np.lexsort(rows.T)[:: -(-len(rows) // MOST_ROWS)]]


def _restored(values: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Undo single precision, or any noise that is finer than the sorted values that people hold.

    By chance, half of all numbers lie within a quarter of a gap from a held one. If three in four
    of a column's other numbers do, they are taken for those.
    """
    if len(held) < 2:
        return values
    places = np.interp(values, held, np.arange(len(held)))
    other = (held[0] < values) & (values < held[-1]) & (places != places.round())
    near = other & (np.abs(places - places.round()) < 0.25)
    if near.sum() <= 0.75 * other.sum():
        return values
    return np.where(near, held[np.nan_to_num(places).round().astype(int)], values)
