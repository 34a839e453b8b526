"""Synthetic tables, in which no row is anyone's: sequential trees, and a Gaussian copula."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from privex.checks import spread
from privex.errors import quoted
from privex.masking.method import Context
from privex.masking.methods.margins import FEW, Margin
from privex.tables.meaning.encoder import MOST_INDICATORS, filled

#: A tree is grown on a sample of at most this many rows, from this many predictors.
_MOST_GROWN, _MOST_PREDICTORS = 20_000, 40


def cart(table: pd.DataFrame, k: int, context: Context) -> pd.DataFrame:
    """Draw each column from the people in the same leaf of a tree on the columns before it.

    This is Reiter's (2005) method, with leaves of at least k. A tree may also split on the
    column's linear fit, which keeps strong correlations that splits on single columns would blur.
    """
    rng, margins = context.rng, _margins(table, context)
    scores = [_scores(margin) for margin in margins]
    ends = np.cumsum([score.shape[1] for score in scores])
    real = np.asfortranarray(np.hstack(scores), dtype=np.float32)
    made, columns = np.empty_like(real), {}
    for name, margin, score, end in zip(table, margins, scores, ends, strict=True):
        start = end - score.shape[1]
        if start and len(table) >= 2 * k:
            leaves = _leaves(real[:, :start], made[:, :start], score, k, rng)
        else:
            leaves = np.zeros((2, len(table)), dtype=int)
        donors = _donors(leaves[0], leaves[1], rng)
        made[:, start:end], columns[name] = score[donors], margin.at(margin.places[donors], rng)
    return pd.DataFrame(columns, columns=table.columns)


def copula(table: pd.DataFrame, k: int, context: Context) -> pd.DataFrame:
    """Draw from a normal law with the correlations of the columns' normal scores.

    Each quantile is a mean of at least k values. Categories stand in order of frequency, and
    whether a number is missing has a score of its own.
    """
    rng, margins, rows = context.rng, _margins(table, context, k), len(table)
    latents = []
    for margin in margins:
        span = rows if margin.is_text else margin.known
        within = np.where(margin.places < span, (margin.places + 0.5) / max(span, 1), 0.5)
        gaps = np.where(margin.places < span, rng.uniform(0, span, rows), margin.places + 0.5)
        latents += [ndtri(within), ndtri(gaps / rows)][: 1 + (span < rows)]
    scores = np.column_stack(latents)
    variances, axes = np.linalg.eigh(scores.T @ scores)
    drawn = rng.normal(size=scores.shape) @ (axes * np.sqrt(variances.clip(0))).T
    shares = iter(ndtr(drawn / np.sqrt((scores**2).sum(axis=0)).clip(1e-12)).T * (1 - 1e-12))
    columns = {}
    for name, margin in zip(table, margins, strict=True):
        span = rows if margin.is_text else margin.known
        places = (next(shares) * span).astype(int)
        if span < rows:
            places[next(shares) * rows >= span] = rows - 1
        columns[name] = margin.at(places, rng)
    return pd.DataFrame(columns, columns=table.columns)


def _margins(table: pd.DataFrame, context: Context, block: int = FEW) -> list[Margin]:
    margins = [Margin(column, context.rng, block) for _, column in table.items()]
    if rare := [name for name, margin in zip(table, margins, strict=True) if margin.hidden]:
        context.notes.append(
            f"Values that fewer than {FEW} people have are released as missing, in {quoted(rare)}."
        )
    return margins


def _scores(margin: Margin) -> np.ndarray:
    """The column as trees see it: indicators, or its rank, its value and any gaps."""
    values = margin.values
    gaps = np.isnan(values)[:, None]
    if margin.is_text:
        parts = [values[:, None] == np.unique(values[~gaps[:, 0]])[:MOST_INDICATORS]]
    else:
        plain = filled(np.column_stack([pd.Series(values).rank(), values]))
        parts = [(plain - plain.mean(axis=0)) / spread(plain)]
    scores = np.hstack(parts + [gaps] * bool(gaps.any()), dtype=float)
    return scores - scores.mean(axis=0)


def _leaves(
    real: np.ndarray, made: np.ndarray, response: np.ndarray, k: int, rng: np.random.Generator
) -> np.ndarray:
    """The leaf of each real row, and of each synthetic one."""
    from sklearn.tree import DecisionTreeRegressor

    rows = rng.permutation(len(real))[: max(_MOST_GROWN, 2 * k)]
    if real.shape[1] > _MOST_PREDICTORS:
        strengths = np.abs(real.T @ response.astype(np.float32)).max(axis=1)
        best = np.argsort(-strengths, kind="stable")[:_MOST_PREDICTORS]
        real, made = real[:, best], made[:, best]
    sample = real[rows].astype(float)
    ridge = sample.T @ sample + k * np.eye(sample.shape[1])
    slopes = np.linalg.solve(ridge, sample.T @ response[rows, :2])
    real, made = (np.hstack([x, x @ slopes], dtype=np.float32) for x in (real, made))
    tree = DecisionTreeRegressor(min_samples_leaf=k, random_state=int(rng.integers(2**31)))
    tree.fit(real[rows], response[rows])
    return np.stack([tree.apply(real), tree.apply(made)])


def _donors(real: np.ndarray, made: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each synthetic row, a real one at random from its leaf."""
    order, sizes = real.argsort(kind="stable"), np.bincount(real)
    return order[(sizes.cumsum() - sizes)[made] + rng.integers(sizes[made])]
