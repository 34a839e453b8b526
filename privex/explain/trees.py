"""Exact Shapley values of trees, forests and boosting, from the trees themselves."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from privex.explain import walks
from privex.explain.batches import by_records
from privex.explain.boosters import reader_for
from privex.explain.ensembles import TREE_MODELS, Ensemble, read_sklearn
from privex.explain.forms import is_patched
from privex.explain.game import Games
from privex.explain.links import MOST_LISTED, Link
from privex.explain.outputs import model_output
from privex.explain.sigmoid import sigmoid_values
from privex.explain.steps import Core, core_of, innermost

_Part = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def tree_values(games: Games) -> np.ndarray | None:
    """Records × players, then any classes; or None for a model or a size that this cannot do."""
    model = innermost(games.model)
    read = read_sklearn if type(model) in TREE_MODELS else reader_for(model)
    if read is None or is_patched(model) or (core := core_of(games)) is None:
        return None
    if (found := read(model, core.table)) is None:
        return None
    link, slope = (Link.IDENTITY, 1.0) if core.raw else (found.link, found.slope)
    trees = _Trees.of(found, slope, core.player_of, len(games.players))
    if link is None or (scores := _checked_scores(found, trees, core, link, slope)) is None:
        return None
    records, baselines = np.split(trees.rows, [len(games.records)])
    values = (
        trees.summed(records, baselines)
        if link is Link.IDENTITY
        else trees.bent(records, baselines, link, *scores)
    )
    if values is None:
        return None
    return core.stretch * (values[..., 0] if values.shape[2] == 1 else values)


@dataclass(frozen=True, eq=False)
class _Trees:
    """An `Ensemble` as the walks take it. ``depths`` has each tree's most players on a path."""

    nodes: np.ndarray
    bits: np.ndarray
    owners: np.ndarray
    values: np.ndarray
    roots: np.ndarray
    feeds: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray
    depths: np.ndarray
    players: int
    scores: int

    @classmethod
    def of(cls, found: Ensemble, slope: float, player_of: np.ndarray, players: int) -> "_Trees":
        roots, nodes = found.sizes.cumsum() - found.sizes, found.nodes.copy()
        splits = nodes["left"] >= 0
        for child in ("left", "right"):
            nodes[child] += np.repeat(roots, found.sizes) * splits
        owners = player_of[found.sources][nodes["column"] * splits].astype(np.int64)
        values, rows = (np.array(x, order="C") for x in (slope * found.values, found.rows))
        depths = walks.path_players(nodes, owners, roots, players)
        scores = int(found.feeds.max()) + values.shape[1]
        shape = found.sizes, depths, players, scores
        return cls(nodes, found.bits, owners, values, roots, found.feeds, rows, *shape)

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """What the trees add up to: rows × scores."""
        trees = self.nodes, self.bits, self.values, self.roots, self.feeds
        return by_records(
            lambda some: walks.sums(*trees, rows[some], self.scores),
            len(rows),
            30 * len(self.roots),
        )

    def summed(self, records: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        """The values of the trees' sums: records × players × scores."""
        # A pair reaches roughly the square root of a tree's leaves, at a higher price for each.
        whole = (self.depths <= walks.MOST_IN_A_PATTERN) & (
            self.sizes * (len(records) + 20 * len(baselines))
            < 4 * np.sqrt(self.sizes) * len(records) * len(baselines)
        )
        shares = _shares(int(self.depths.max()))

        def work(some: slice) -> np.ndarray:
            out = np.zeros((self.scores, self.players, len(records[some])))
            for walk, chosen in ((walks.by_patterns, whole), (walks.by_pairs, ~whole)):
                if chosen.any():
                    walk(*self._part(chosen), records[some], baselines, shares, out)
            return out.T / len(baselines)

        return by_records(work, len(records), 100 * len(self.roots) * len(baselines))

    def bent(
        self,
        records: np.ndarray,
        baselines: np.ndarray,
        link: Link,
        constant: np.ndarray,
        scores: np.ndarray,
    ) -> np.ndarray | None:
        """The values of link(constant + the trees' sums), or None if that is out of reach."""
        if link is Link.SIGMOID and self.scores == 1 and self.depths.max() <= 1:
            # No tree joins two players, so this is a logistic model in each player's part.
            parts = np.split(self.summed(self.rows, baselines[:1])[..., 0], [len(records)])
            values = sigmoid_values(parts[0], parts[1], scores[len(records) :, 0])
            return None if values is None else values[..., None]

        def work(some: slice, dry: bool = False) -> np.ndarray:
            out = np.zeros((self.scores, self.players, len(records[some])))
            rest = records[some], baselines, constant, int(link), out, dry
            done = walks.through_link(*self._part(slice(None)), *rest)
            return np.array([done]) if dry else out.T / len(baselines)

        cost = len(records), 1000 * len(self.roots) * len(baselines)
        if self.players > MOST_LISTED and not by_records(lambda s: work(s, True), *cost).all():
            return None
        return by_records(work, *cost, most=16)

    def _part(self, chosen: np.ndarray | slice) -> _Part:
        shared = self.nodes, self.bits, self.owners, self.values
        return *shared, self.roots[chosen], self.feeds[chosen]


def _checked_scores(
    found: Ensemble, trees: _Trees, core: Core, link: Link, slope: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The constant that the trees' sums lack, and every row's scores with it.

    None means that the trees as we read them do not give the model's own outputs. This guards
    against settings and later versions of a library that change how a model predicts.
    """

    def ask(raw: bool) -> np.ndarray:
        return model_output(core.model, core.table, raw).reshape(len(trees.rows), -1)

    sums = trees.sums(trees.rows)
    theirs = ask(core.raw) if link is Link.IDENTITY else slope * ask(True)
    if theirs.shape != sums.shape:
        return None
    constant = np.median(theirs - sums, axis=0)
    largest = np.abs(trees.values).max(axis=1) * (trees.nodes["left"] < 0)
    size = np.maximum.reduceat(largest, trees.roots).sum() + np.abs(constant).max()
    if np.abs(sums + constant - theirs).max() > found.precision * size:
        return None
    if link is not Link.IDENTITY:
        ours, outputs = link.of(theirs), ask(False)
        if ours.shape != outputs.shape or not np.allclose(ours, outputs, rtol=1e-5, atol=1e-6):
            return None
    return constant, sums + constant


@cache
def _shares(most: int) -> np.ndarray:
    """(a - 1)! b! / (a + b)! for a and b up to ``most``, and 0 where a is 0."""
    a, b = np.arange(1, most + 1)[:, None], np.arange(1, most + 1)
    steps = np.column_stack([1 / a, b / (a + b)])
    return np.vstack([np.zeros(most + 1), steps.cumprod(axis=1)])
