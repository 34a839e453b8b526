"""One repeat's training and test records, and the seeds of everything done to them."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from privex.explain.game import assign_players
from privex.tables.datasets import Dataset
from privex.tables.meaning.encoder import Encoder, as_numbers, filled, ranks, text_columns
from privex.tables.meaning.people import PersonIds, resampled

TEST_SHARE = 0.2
#: A sample of people is no smaller than this, however many rows each has.
LEAST_PEOPLE = 40


@dataclass(frozen=True, eq=False)
class Split:
    """Two tables of a data set's columns, and the complete arrays that a model sees of them.

    ``person_ids`` labels the person behind each training row, and then each test row. If the
    training records are only the first of a shuffled ``whole`` table, it labels that one's rows.
    """

    data: Dataset
    training: pd.DataFrame
    testing: pd.DataFrame
    person_ids: PersonIds = None
    whole: pd.DataFrame | None = None

    @cached_property
    def encoder(self) -> Encoder:
        """The features' encoder, learnt from the training records."""
        return Encoder(self.training[self.data.predictors])

    @cached_property
    def train(self) -> np.ndarray:
        """The training records' features."""
        return self.encoder.matrix(self.training)

    @cached_property
    def test(self) -> np.ndarray:
        """The test records' features, with training means in the gaps."""
        return self.encoder.matrix(self.testing)

    @cached_property
    def train_target(self) -> np.ndarray:
        """The training records' `target_of`."""
        return self.target_of(self.training)

    @cached_property
    def test_target(self) -> np.ndarray:
        """The test records' `target_of`."""
        return self.target_of(self.testing)

    @cached_property
    def baseline(self) -> np.ndarray:
        """The means of the original training records."""
        return self.train.mean(axis=0)

    @cached_property
    def feature_groups(self) -> tuple[list[str], np.ndarray]:
        """The players' names, and the player of each feature."""
        return assign_players(self.columns, self.data.groups)

    @property
    def columns(self) -> list[Any]:
        """The features' names."""
        return self.data.predictors

    @property
    def players(self) -> list[str]:
        """What an explanation shares a prediction among. A text column is one player."""
        return self.feature_groups[0]

    @property
    def player_of(self) -> np.ndarray:
        """The player of each column of `train`."""
        return self.feature_groups[1][self.encoder.column_of]

    def bootstrap(self, rng: np.random.Generator) -> pd.DataFrame:
        """The training people, resampled. Drawn from a `whole`, it has the error of sampling."""
        table = self.training if self.whole is None else self.whole
        ids = None if self.person_ids is None else self.person_ids[: len(table)]
        rows = resampled(len(table), ids, rng)
        return table.iloc[rows if self.whole is None else rows[: len(self.training)]]

    def target_of(self, table: pd.DataFrame) -> np.ndarray:
        """The number itself, or the class's code. A masked number may fall between two codes."""
        column, classes = table[self.data.target_name], self.data.classes
        if classes is not None and classes.dtype.kind != "f":
            return ranks(column, classes).astype(float)
        values = filled(as_numbers(column)[:, None])[:, 0]
        return values if classes is None else (values - classes[0]) / (classes[1] - classes[0])


def generator(seed: int, repeat: int, purpose: str) -> np.random.Generator:
    """Randomness that depends on these three alone, and so on nothing else in the study."""
    return np.random.default_rng([seed, repeat, zlib.crc32(purpose.encode())])


def training_rows(rows: int) -> int:
    """How many of a table's rows a split trains on."""
    return rows - ceil(TEST_SHARE * rows)


def split_dataset(
    data: Dataset,
    seed: int = 0,
    repeat: int = 0,
    most: int | None = None,
    fill: bool = True,
    person_ids: PersonIds = None,
) -> Split:
    """A random 80/20 split of the rows, or of a fresh sample of ``most`` of them.

    With ``fill``, numbers are floats, and missing numbers and dates take the training means.
    Rows with the same label in ``person_ids`` stay together.
    """
    table, rng = data.frame, generator(seed, repeat, "split")
    if person_ids is None:
        if most is not None and len(table) > most:
            table = table.sample(most, random_state=generator(seed, repeat, "sample"))
        rows = np.split(rng.permutation(len(table)), [training_rows(len(table))])
    else:
        rows = _by_person(person_ids, most or len(table), rng)
        person_ids = person_ids[np.concatenate(rows)]
    parts = [table.iloc[part].reset_index(drop=True) for part in rows]
    if fill:
        encoder = Encoder(parts[0].drop(columns=text_columns(table)))
        for part in parts:
            part[encoder.columns] = encoder.table(filled(encoder.codes(part), encoder.means))
    # A copy holds the columns of one type together, which makes every later step quicker.
    return Split(data, parts[0].copy(), parts[1].copy(), person_ids)


def _by_person(person_ids: np.ndarray, most: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of the training and test people: as many as ``most`` rows allow, or a few more."""
    labels, people = pd.factorize(person_ids)
    places = rng.permutation(len(people))[labels]
    fitting = int(np.bincount(places).cumsum().searchsorted(most, "right"))
    taken = min(max(fitting, LEAST_PEOPLE), len(people))
    trains = places < training_rows(taken)
    return [np.flatnonzero(trains), np.flatnonzero(~trains & (places < taken))]
