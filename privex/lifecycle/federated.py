"""Federated analytics, learning and validation: sites share summaries, gradients and scores.

A site is a table with the target last. In an empirical graph, sites are the nodes 0, 1, 2, …,
an edge lets its two ends talk, and any other node, such as a server, holds no data.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from privex.checks import Seed, as_frame, is_number, numbers, randomness, whole_number
from privex.errors import PrivexError, unknown
from privex.lifecycle.checks import positive, probability
from privex.lifecycle.regression import linear_model, training_table, with_intercept

SERVER = "server"
WEIGHTINGS = ("equal", "size", "response")


def deal(table: Any, sites: int, skew: float = 0.0, shrink: float = 1.0) -> list[np.ndarray]:
    """Cut a shuffled table into sites, each ``shrink`` times the size of the one before.

    With a ``skew`` of 0 the sites are alike. At 1 they are sorted by the target, lowest first.
    """
    values, skew = training_table(table), probability(skew, "skew")
    ranks = values[:, -1].argsort(kind="stable").argsort()
    order = np.argsort(skew * ranks + (1 - skew) * np.arange(len(values)), kind="stable")
    ends = np.cumsum(positive(shrink, "shrink") ** np.arange(whole_number(sites, "sites", 1)))
    parts = np.split(values[order], np.rint(len(values) * ends[:-1] / ends[-1]).astype(int))
    if not all(map(len, parts)):
        raise PrivexError("A site would have no records. Use fewer sites, or a shrink nearer 1.")
    return parts


def star(sites: int) -> nx.Graph:
    """The graph in which every site talks to a server and to nobody else."""
    return nx.star_graph([SERVER, *range(sites)])


@dataclass(frozen=True, eq=False)
class Summary:
    """A count, the column means, and the sums of products of deviations from those means."""

    count: int
    means: np.ndarray
    scatter: np.ndarray

    @property
    def variances(self) -> np.ndarray:
        """Each column's sample variance."""
        return np.diag(self.scatter) / max(self.count - 1, 1)

    @property
    def units(self) -> np.ndarray:
        """Each column's standard deviation, with 1 for one that varies only by rounding."""
        deviations = np.sqrt(self.variances)
        return np.where(deviations > 1e-12 * np.abs(self.means), deviations, 1.0)

    def fit(self) -> Any:
        """The least-squares model of the last column on the others."""
        scaled = self.scatter / np.outer(self.units, self.units)
        slopes = np.linalg.lstsq(scaled[:-1, :-1], scaled[:-1, -1])[0]
        return linear_model(np.r_[0.0, slopes], self.means, self.units)


def summarise(table: Any) -> Summary:
    """All that a site shares in federated analytics."""
    values = numbers(as_frame(table))
    means = values.mean(axis=0)
    return Summary(len(values), means, (values - means).T @ (values - means))


def pool(summaries: Iterable[Summary]) -> Summary:
    """The summary of all the sites' records together: the scatter within sites plus between."""
    parts = list(summaries)
    if len({len(part.means) for part in parts}) != 1:
        raise PrivexError("Give at least one site, and give all sites the same columns.")
    counts, means = np.array([p.count for p in parts]), np.array([p.means for p in parts])
    overall = counts @ means / counts.sum()
    between = (counts * (means - overall).T) @ (means - overall)
    return Summary(int(counts.sum()), overall, between + sum(part.scatter for part in parts))


def relay(summaries: Sequence[Summary], graph: nx.Graph, rounds: int) -> dict[Hashable, Summary]:
    """What each node can pool after ``rounds`` of passing every summary on to its neighbours."""
    _check_graph(graph, len(summaries))
    rounds, sites = whole_number(rounds, "rounds", 1), set(range(len(summaries)))
    heard = {node: sites & set(nx.ego_graph(graph, node, rounds)) for node in graph}
    return {node: pool(summaries[s] for s in sorted(got)) for node, got in heard.items() if got}


def gradient(table: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """All that a site shares in a round of learning: the gradient of half its mean squared error.

    ``coefficients`` are the intercept, then the slopes.
    """
    design = with_intercept(table[:, :-1])
    return design.T @ (design @ coefficients - table[:, -1]) / len(table)


def leaked_record(shared: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The one record, target last, behind a `gradient`: that is its error times (1, features)."""
    error = shared[0]
    if error == 0:
        raise PrivexError("The model fits this record exactly, so try other coefficients.")
    design = shared / error
    return np.r_[design[1:], design @ coefficients - error]


class Federation:
    """Sites that have agreed on one standardisation, from their pooled means and variances."""

    def __init__(self, sites: Iterable[Any]) -> None:
        raw = [training_table(site) for site in sites]
        pooled = pool(map(summarise, raw))
        self.centres, self.units = pooled.means, pooled.units
        self.sites = [(site - self.centres) / self.units for site in raw]
        self.shares = np.array([len(site) for site in raw]) / pooled.count
        # With these a round costs the same however many records a site has.
        products = np.array([z.T @ z / len(z) for z in map(with_intercept, self.sites)])
        self._hessians, self._moments = products[:, :-1, :-1], products[:, :-1, -1]
        #: The one further number that a site reports. It sets a step size that cannot overshoot.
        self.curvatures = np.linalg.eigvalsh(self._hessians)[:, -1]

    def model(self, coefficients: np.ndarray) -> Any:
        """The model, in raw units, that has these coefficients on the standardised scale."""
        return linear_model(coefficients, self.centres, self.units)

    def train(
        self,
        rounds: int,
        weighting: str = "size",
        response: Sequence[float] | None = None,
        seed: Seed = None,
    ) -> Any:
        """Gradient descent on a star: each round the server averages the gradients that arrive.

        ``response`` is each site's chance of answering in a round. The steps are then random,
        so the model is the average over the second half of the rounds. ``weighting`` gives the
        sites that answer ``"equal"`` votes, or votes by ``"size"``, or by size divided by the
        chance of a ``"response"``, which is unbiased for the pooled gradient.
        """
        if weighting not in WEIGHTINGS:
            raise unknown("weighting", weighting, WEIGHTINGS)
        chances = self._chances(response)
        draws = randomness(seed).random((whole_number(rounds, "rounds", 1), len(chances)))
        answered = draws < chances
        if weighting == "response":
            votes = answered * self.shares / chances
            step = 1 / (self.shares / chances @ self.curvatures)
        else:
            votes = answered * (self.shares if weighting == "size" else 1.0)
            votes /= np.where(answered.any(axis=1), votes.sum(axis=1), 1.0)[:, None]
            step = 1 / (votes @ self.curvatures).max(initial=self.curvatures.min())
        path = np.zeros((len(votes) + 1, len(self.centres)))
        for turn, weights in enumerate(step * votes):
            path[turn + 1] = path[turn] - weights @ (self._hessians @ path[turn] - self._moments)
        return self.model(path[-1] if response is None else path[len(path) // 2 :].mean(axis=0))

    def train_peers(self, graph: nx.Graph, rounds: int, correct: bool = True) -> list[Any]:
        """Every site's own model after gradient descent with no server.

        Each round a site steps along its own gradient, then averages with its neighbours. Alone,
        that leaves each model leaning towards its own site. With ``correct``, a site first adds
        the amount by which the last averaging moved it, and all reach the pooled fit.
        """
        mixing = _mixing(graph, len(self.sites))
        steps = (self.shares / (self.shares * self.curvatures).max())[:, None]
        models = moved = np.zeros_like(self._moments)
        for _ in range(whole_number(rounds, "rounds", 1)):
            slopes = (self._hessians @ models[:, :, None])[:, :, 0] - self._moments
            stepped = models - steps * slopes
            models = mixing @ (stepped + moved if correct else stepped)
            moved = models - stepped
        return [self.model(coefficients) for coefficients in models]

    def _chances(self, response: Sequence[float] | None) -> np.ndarray:
        chances = [1.0] * len(self.sites) if response is None else list(response)
        if len(chances) != len(self.sites) or not all(is_number(c) and 0 < c <= 1 for c in chances):
            raise PrivexError(
                f"Give each of the {len(self.sites)} sites a chance of answering above 0 and at "
                "most 1. No weight can stand in for a site that never answers: leave it out."
            )
        return np.array(chances, dtype=float)


def score(model: Any, site: Any) -> Summary:
    """All that a site shares in federated validation: a summary of (error, target)."""
    values = training_table(site)
    return summarise(np.c_[model.predict(values[:, :-1]) - values[:, -1], values[:, -1]])


def r_squared(scores: Summary) -> float:
    """R² from one site's `score`, or from several pooled. Undefined for a constant target."""
    errors, variation = np.diag(scores.scatter)
    squared_errors = errors + scores.count * scores.means[0] ** 2
    return float(1 - squared_errors / variation) if variation else np.nan


def _mixing(graph: nx.Graph, sites: int) -> np.ndarray:
    """Averaging weights that need only the neighbours' degrees. A site keeps at least half."""
    _check_graph(graph, sites)
    if len(graph) > sites:
        raise PrivexError("Peers have no server. Remove the nodes that are not sites.")
    linked = nx.to_numpy_array(graph, nodelist=range(sites), weight=None) > 0
    np.fill_diagonal(linked, False)
    degrees = linked.sum(axis=1)
    weights = linked / (2 * (1 + np.maximum.outer(degrees, degrees)))
    return weights + np.diag(1 - weights.sum(axis=1))


def _check_graph(graph: nx.Graph, sites: int) -> None:
    if not set(range(sites)) <= set(graph) or graph.is_directed() or not nx.is_connected(graph):
        raise PrivexError(
            f"The graph must be undirected and connected, with a node for each site from 0 to "
            f"{sites - 1}. Add the missing nodes or edges."
        )
