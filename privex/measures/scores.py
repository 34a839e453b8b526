"""The attacks that score a person for membership by a formula."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp
from scipy.stats import rankdata

from privex.checks import spread
from privex.distances import distinct_rows, nearest
from privex.measures.candidates import SAME, Candidates, sorted_sample
from privex.measures.lookup import crowding, telling_columns
from privex.measures.threat_model import People

_NEIGHBOURS, _IN_DENSITY = 5, 10
#: Added to each variance before whitening, so that an exact relation is not stretched for ever.
_RIDGE = 1e-3
#: A release has flattened a direction in which it keeps less than this share of the variance.
_FLAT = 0.02
#: Where some columns tell most, each of the others weighs this much in a distance.
_LIGHT = 0.002
#: The moments attack inverts a matrix with a row for each reference record.
_MOST_IN_MOMENTS = 1500
#: Without a target, the loss attack tries each of the last columns as one.
_MOST_TARGETS = 12


@dataclass(frozen=True, eq=False)
class _Moments:
    """A half's reference, its first two moments, and the part of a score that it accounts for."""

    reference: np.ndarray
    mean: np.ndarray
    products: np.ndarray
    smoother: np.ndarray


class Formulas:
    """All that the reference says of the candidates before any release, and their scores under one.

    ``isolation`` is each candidate's distance from the reference.
    """

    def __init__(self, people: People) -> None:
        self.candidates = candidates = people.once(Candidates)
        columns, points = candidates.columns, candidates.points
        variances, axes = np.linalg.eigh(points.T @ points / len(points))
        self._whitening = axes / np.sqrt(np.abs(variances) + _RIDGE)
        self._white, self._ranks = points @ self._whitening, self._ranked(points)
        guessed = [people.target] if people.target in columns else columns[-_MOST_TARGETS:]
        self._targets = [candidates.encoder.source == columns.index(name) for name in guessed]
        self._targets *= len(columns) > 1

        self.isolation, self._white_isolation, self._rank_isolation = map(
            self._isolation, (points, self._white, self._ranks)
        )
        self._errors = [self._usual(_errors, target) for target in self._targets]
        self._moments = [
            _moments(self._white[own], self._white[reference])
            for own, reference in candidates.halves()
        ]

    def scores(self, points: np.ndarray, values: np.ndarray) -> dict[str, list[np.ndarray]]:
        """Each attack's scores of every candidate under an encoded release. Higher says member."""
        candidates, people = self.candidates, self.candidates.points[: len(self.candidates)]
        columns, looked_up = telling_columns(candidates, values)
        return {
            "distance": self._distances(points, columns),
            "density": [self._likelihood_ratio(sorted_sample(points))],
            "value": [looked_up, *crowding(candidates, values)],
            "loss": [
                _gain(expected, _errors(people, points, target))
                for expected, target in zip(self._errors, self._targets, strict=True)
            ],
            "moments": [self._pull(points @ self._whitening)],
        }

    def forest_loss(self, points: np.ndarray) -> list[np.ndarray]:
        """The loss attack on the last target with extra trees, which are slower and find more."""
        people, examples = self.candidates.points[: len(self.candidates)], sorted_sample(points)
        found = (_forest_errors(people, examples, target) for target in self._targets[-1:])
        return [_gain(self._usual_forest_errors, errors) for errors in found]

    def _distances(self, points: np.ndarray, telling: list[int]) -> list[np.ndarray]:
        """Closeness when standardised, whitened, ranked, projected, and by the telling columns."""
        people, rows = self.candidates.points, distinct_rows(points)[0]
        distinct, ranks = points[rows], self._ranked(points)[rows]
        plain = _closeness(self.isolation, people, distinct)
        whitened = _closeness(self._white_isolation, self._white, distinct @ self._whitening)
        ranked = _closeness(self._rank_isolation, self._ranks, ranks)
        # A projection keeps some directions exactly. The intruder ignores those that it flattens.
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T, ddof=0)))
        axes = axes[:, variances > _FLAT * (people @ axes).var(axis=0)]
        along, projected = people @ axes, plain
        if 0 < axes.shape[1] < len(variances):
            projected = _closeness(self._isolation(along), along, distinct @ axes)
        weights = np.where(np.isin(self.candidates.encoder.source, telling), 1, _LIGHT)
        weighed = _closeness(
            self._isolation(people * weights), people * weights, distinct * weights
        )
        return [plain, whitened, ranked, projected, weighed]

    def _likelihood_ratio(self, released: np.ndarray) -> np.ndarray:
        """Gen-LRA: how much likelier nearby released rows are if a person joins the reference.

        The density is a sum of normal kernels of Silverman's width, over the nearest rows
        (Ward, Wang and Cheng, arXiv:2508.21146).
        """
        scores, points = np.empty(len(self.candidates)), self.candidates.points
        for own, reference in self.candidates.halves():
            columns = points.shape[1]
            width = 2 * (len(reference) * (columns + 2) / 4) ** (-2 / (columns + 4))
            usual = logsumexp(-nearest(released, points[reference], _IN_DENSITY)[0] / width, axis=1)
            distances, rows = nearest(points[own], released, _IN_DENSITY)
            scores[own] = np.logaddexp(0, -distances / width - usual[rows]).sum(axis=1)
        return scores

    def _ranked(self, points: np.ndarray) -> np.ndarray:
        """Numbers as standardised ranks in their own table, which no change of units alters."""
        ranks, encoder = rankdata(points, axis=0), self.candidates.encoder
        standard = (ranks - ranks.mean(axis=0)) / spread(ranks)
        return np.where(encoder.is_text[encoder.source], points, standard)

    @cached_property
    def _usual_forest_errors(self) -> np.ndarray:
        return self._usual(_forest_errors, self._targets[-1])

    def _usual(self, errors: Callable[..., np.ndarray], target: np.ndarray) -> np.ndarray:
        found, points = np.empty(len(self.candidates)), self.candidates.points
        for own, reference in self.candidates.halves():
            found[own] = errors(points[own], points[reference], target)
        return found

    def _isolation(self, space: np.ndarray) -> np.ndarray:
        distances = np.empty(len(self.candidates))
        for own, reference in self.candidates.halves():
            distances[own] = np.sqrt(nearest(space[own], space[reference], _NEIGHBOURS)[0]).mean(1)
        return distances

    def _pull(self, released: np.ndarray) -> np.ndarray:
        """(f(person) - m)ᵀ (C + I)⁻¹ (mean f(release) - m), where f lists columns and products.

        The products are too many to list, so this takes inner products with the reference.
        """
        mean, products = released.mean(axis=0), released.T @ released / len(released)
        scores = np.empty(len(self.candidates))
        for (own, _), held in zip(self.candidates.halves(), self._moments, strict=True):
            shift, stretch = mean - held.mean, products - held.products
            theirs, usual = (
                x @ shift + (x @ stretch * x).sum(axis=1) / 2
                for x in (self._white[own], held.reference)
            )
            scores[own] = theirs - usual.mean() - held.smoother @ (usual - usual.mean())
        return scores


def _closeness(isolation: np.ndarray, people: np.ndarray, released: np.ndarray) -> np.ndarray:
    distances = np.sqrt(nearest(people[: len(isolation)], released, 1)[0][:, 0])
    return np.log(np.maximum(isolation, SAME) / np.maximum(distances, SAME))


def _gain(expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A tenth of a standard deviation is added, so that a lucky fit does not count for much."""
    return np.log((expected + 0.1) / (errors + 0.1))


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
    weights = 1 / (distances + SAME)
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
    mean, products = reference.mean(axis=0), reference.T @ reference / len(reference)
    reference = reference[:: -(-len(reference) // _MOST_IN_MOMENTS)]
    inner: Any = np.vstack([reference, people]) @ reference.T
    inner += inner**2 / 2
    size = len(reference)
    inner -= inner[:size].mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    smoother = np.linalg.solve(inner[:size] + size * np.eye(size), inner[size:].T).T
    return _Moments(reference, mean, products, smoother)
