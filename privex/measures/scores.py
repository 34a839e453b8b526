"""The four attacks that score a person for membership from the release and a reference sample.

The outsiders play two parts. Everyone is dealt into folds, and a person's reference is the
outsiders of the other folds, so that it holds neither them nor anyone they are compared with.
The intruder is told each column's categories and spread.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import spread
from privex.distances import distinct_rows, nearest
from privex.measures.threat_model import People
from privex.tables.meaning.encoder import Encoder

FOLDS = 4
#: Members and outsiders are each sampled down to this many, and fewer in a very long table.
_MOST_PEOPLE, _LEAST_PEOPLE, _MOST_STEPS = 4000, 1000, 10**10
_NEIGHBOURS = 5
#: Added to each variance before whitening, so that an exact relation is not stretched for ever.
_RIDGE = 1e-3
#: A release has flattened a direction in which it keeps less than this share of the variance.
_FLAT = 0.02
#: Distances, in standard deviations, below which two records or values are the same.
_SAME = 1e-7
#: The moments attack inverts a matrix with a row for each reference record.
_MOST_IN_MOMENTS = 1500
#: Without a target, the loss attack tries each of the last columns as one.
_MOST_TARGETS = 12
#: The most released rows that trees are grown on.
_MOST_GROWN = 20_000


@dataclass(frozen=True, eq=False)
class _Moments:
    """A fold's reference, its first two moments, and the part of a score that it accounts for."""

    reference: np.ndarray
    mean: np.ndarray
    products: np.ndarray
    smoother: np.ndarray


class Candidates:
    """The people to be told apart, and all that the reference says of them before any release.

    A candidate is a row, and ``isolation`` its distance from the reference. The rows of one person,
    who has one label in ``person_ids``, are all in one fold.
    """

    def __init__(self, people: People) -> None:
        assert people.outsiders is not None
        columns, rng = list(people.known_of(people.members)), np.random.default_rng(0)
        everyone = pd.concat([people.members[columns], people.outsiders[columns]])
        self.encoder = Encoder(everyone)
        points, codes = self.encoder.points(everyone), self.encoder.codes(everyone)
        most = min(_MOST_PEOPLE, max(_LEAST_PEOPLE, _MOST_STEPS // (4 * points.size)))
        # Sorting first makes the deal the same in whatever order the rows come.
        order, size = np.lexsort(points.T), len(people.members)
        parts = [rng.permutation(order[(order < size) == side])[:most] for side in (True, False)]
        self.rows = np.concatenate(parts)
        self.is_member = self.rows < size
        self.person_ids = people.ids_at(self.rows)
        whose = parts if people.person_ids is None else [people.person_ids[part] for part in parts]
        self.fold = np.concatenate([pd.factorize(part)[0] % FOLDS for part in whose])

        self._centre, self._units = points.mean(axis=0), spread(points[:size])
        self._steps = _SAME * spread(np.nan_to_num(codes))
        self._points, self._values = self._placed(points[self.rows]), self._keys(codes[self.rows])
        variances, axes = np.linalg.eigh(self._points.T @ self._points / len(self._points))
        self._whitening = axes / np.sqrt(np.abs(variances) + _RIDGE)
        self._white = self._points @ self._whitening
        guessed = [people.target] if people.target in columns else columns[-_MOST_TARGETS:]
        self._targets = [self.encoder.source == columns.index(name) for name in guessed]
        self._targets *= len(columns) > 1

        self.isolation, self._white_isolation = map(self._isolation, (self._points, self._white))
        self._novel = np.empty(self._values.shape, dtype=bool)
        self._errors, self._moments = np.empty((len(self._targets), len(self.rows))), []
        for own, reference in self.folds():
            self._novel[own] = ~_among(self._values[own], self._values[reference])
            for out, target in zip(self._errors, self._targets, strict=True):
                out[own] = _errors(self._points[own], self._points[reference], target)
            self._moments.append(_moments(self._white[own], self._white[reference]))

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each fold's people and its reference, as flags."""
        for fold in range(FOLDS):
            yield self.fold == fold, (self.fold != fold) & ~self.is_member

    def scores(self, release: pd.DataFrame) -> dict[str, list[np.ndarray]]:
        """For each attack, one or more scores of every candidate. Higher says member."""
        points = self._placed(self.encoder.points(release))
        distinct = points[distinct_rows(points)[0]]
        plain = _closeness(self.isolation, self._points, distinct)
        whitened = _closeness(self._white_isolation, self._white, distinct @ self._whitening)
        # A projection keeps some directions exactly. The intruder ignores those that it flattens.
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T, ddof=0)))
        axes = axes[:, variances > _FLAT * (self._points @ axes).var(axis=0)]
        along, projected = self._points @ axes, plain
        if 0 < axes.shape[1] < len(variances):
            projected = _closeness(self._isolation(along), along, distinct @ axes)
        return {
            "distance": [plain, whitened, projected],
            "value": [
                (self._novel & _among(self._values, self._keys(self.encoder.codes(release)))).sum(1)
            ],
            "loss": [
                _gain(expected, _errors(self._points, points, target))
                for expected, target in zip(self._errors, self._targets, strict=True)
            ],
            "moments": [self._pull(points @ self._whitening)],
        }

    def forest_loss(self, release: pd.DataFrame) -> list[np.ndarray]:
        """The loss attack on the last target with extra trees, which are slower and find more."""
        points = self._placed(self.encoder.points(release))
        points = points[np.lexsort(points.T)[:: 1 + len(points) // _MOST_GROWN]]
        found = (_forest_errors(self._points, points, target) for target in self._targets[-1:])
        return [_gain(self._usual_forest_errors, errors) for errors in found]

    @cached_property
    def _usual_forest_errors(self) -> np.ndarray:
        errors, points = np.empty(len(self.rows)), self._points
        for own, reference in self.folds():
            errors[own] = _forest_errors(points[own], points[reference], self._targets[-1])
        return errors

    def _isolation(self, space: np.ndarray) -> np.ndarray:
        distances = np.empty(len(space))
        for own, reference in self.folds():
            distances[own] = np.sqrt(nearest(space[own], space[reference], _NEIGHBOURS)[0]).mean(1)
        return distances

    def _pull(self, released: np.ndarray) -> np.ndarray:
        """(f(person) - m)ᵀ (C + I)⁻¹ (mean f(release) - m), where f lists columns and products.

        The products are too many to list, so this takes inner products with the reference.
        """
        mean, products = released.mean(axis=0), released.T @ released / len(released)
        scores = np.empty(len(self.rows))
        for (own, _), held in zip(self.folds(), self._moments, strict=True):
            shift, stretch = mean - held.mean, products - held.products
            theirs, usual = (
                x @ shift + (x @ stretch * x).sum(axis=1) / 2
                for x in (self._white[own], held.reference)
            )
            scores[own] = theirs - usual.mean() - held.smoother @ (usual - usual.mean())
        return scores

    def _placed(self, points: np.ndarray) -> np.ndarray:
        return (points - self._centre) / self._units

    def _keys(self, codes: np.ndarray) -> np.ndarray:
        """Values that are equal after a trip through a file get equal keys."""
        return np.round(codes / self._steps)


def _closeness(isolation: np.ndarray, people: np.ndarray, released: np.ndarray) -> np.ndarray:
    distances = np.sqrt(nearest(people, released, 1)[0][:, 0])
    return np.log(np.maximum(isolation, _SAME) / np.maximum(distances, _SAME))


def _gain(expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A tenth of a standard deviation is added, so that a lucky fit does not count for much."""
    return np.log((expected + 0.1) / (errors + 0.1))


def _among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each cell, whether its column of ``others`` holds its value."""
    pairs = zip(values.T, np.sort(others.T, axis=1), strict=True)
    return np.column_stack([pool.take(pool.searchsorted(v), mode="clip") == v for v, pool in pairs])


def _errors(people: np.ndarray, examples: np.ndarray, target: np.ndarray) -> np.ndarray:
    """How far each person's target is from what the examples predict for them.

    The model is least squares plus the nearest examples' residuals, since it must be able to
    memorise what a release has memorised.
    """
    features, known = examples[:, ~target], people[:, ~target]
    centre, level = features.mean(axis=0), examples[:, target].mean(axis=0)
    features, known, wanted = features - centre, known - centre, examples[:, target] - level
    slopes = np.linalg.solve(features.T @ features + np.eye(len(centre)), features.T @ wanted)
    distances, rows = nearest(known, features, _NEIGHBOURS)
    weights = 1 / (distances + _SAME)
    local = np.einsum(
        "pn,pnt->pt", weights / weights.sum(1)[:, None], (wanted - features @ slopes)[rows]
    )
    return np.linalg.norm(people[:, target] - level - known @ slopes - local, axis=1)


def _forest_errors(people: np.ndarray, examples: np.ndarray, target: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor

    wanted = examples[:, target] if target.sum() > 1 else examples[:, target].ravel()
    forest = ExtraTreesRegressor(30, random_state=0).fit(examples[:, ~target], wanted)
    predicted = forest.predict(people[:, ~target]).reshape(len(people), -1)
    return np.linalg.norm(people[:, target] - predicted, axis=1)


def _moments(people: np.ndarray, reference: np.ndarray) -> _Moments:
    reference = reference[:_MOST_IN_MOMENTS]
    inner: Any = np.vstack([reference, people]) @ reference.T
    inner += inner**2 / 2
    size = len(reference)
    inner -= inner[:size].mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    smoother = np.linalg.solve(inner[:size] + size * np.eye(size), inner[size:].T).T
    return _Moments(reference, reference.mean(axis=0), reference.T @ reference / size, smoother)
