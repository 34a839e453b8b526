"""What an attack is given: the people, a release of some of them, and what the intruder knows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from privex.masking.release import Release
from privex.tables.meaning.encoder import Encoder
from privex.tables.meaning.people import PersonIds, head_count

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class _Remembers:
    _found: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """``work(self, *arguments)``, computed the first time that it is asked for."""
        if (key := (work, *arguments)) not in self._found:
            self._found[key] = work(self, *arguments)
        return self._found[key]


@dataclass(frozen=True, eq=False)
class People(_Remembers):
    """The ``members`` whose rows a release is made from, and any ``outsiders`` who are like them.

    ``target`` names the column that models predict. The intruder knows a person's values in the
    ``known`` columns, or with None in all. If people have several rows, ``person_ids`` labels the
    person behind each of the members' rows, and then each of the outsiders'.
    """

    members: pd.DataFrame
    outsiders: pd.DataFrame | None = None
    target: Any = None
    known: tuple[Any, ...] | None = None
    person_ids: PersonIds = None

    def ids_at(self, rows: np.ndarray | slice | None = None) -> PersonIds:
        """The `person_ids` of some rows, by default the members'."""
        if self.person_ids is None:
            return None
        return self.person_ids[slice(len(self.members)) if rows is None else rows]

    @property
    def sizes(self) -> tuple[int, int]:
        """How many people are members, and how many are outsiders."""
        size, others = len(self.members), 0 if self.outsiders is None else len(self.outsiders)
        return head_count(size, self.ids_at()), head_count(others, self.ids_at(slice(size, None)))

    def known_of(self, columns: Iterable[Any]) -> tuple[Any, ...]:
        """Those of the columns that the intruder knows."""
        return tuple(name for name in columns if self.known is None or name in self.known)

    @property
    def secrets(self) -> list[Any]:
        """The columns that the intruder does not know or, if they know all, any target."""
        unknown = [name for name in self.members if name not in self.known_of(self.members)]
        return unknown or [name for name in self.members if name == self.target]

    def encoder(self, columns: tuple[Any, ...]) -> Encoder:
        """The members' encoder of these columns."""
        return self.once(_encoder, columns)


@dataclass(frozen=True, eq=False)
class ThreatModel(_Remembers):
    """One release under attack. ``seed`` fixes whatever an attack samples."""

    people: People
    release: Release
    seed: int = 0

    def sample(self, most: int) -> np.ndarray:
        """The positions of all members' rows, or of ``most`` at random."""
        amount = len(self.people.members)
        if amount <= most:
            return np.arange(amount)
        return np.random.default_rng(self.seed).choice(amount, most, replace=False)


def _encoder(people: People, columns: tuple[Any, ...]) -> Encoder:
    return Encoder(people.members[list(columns)])
