"""Shapley values of linear classifiers, on their scores or on their probabilities."""

from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from privex.compiling import compiled
from privex.explain.batches import by_records
from privex.explain.forms import is_patched
from privex.explain.game import Games
from privex.explain.links import MOST_LISTED, TERM, Link, listed
from privex.explain.outputs import model_output
from privex.explain.sigmoid import sigmoid_values
from privex.explain.steps import core_of, dense, innermost

_LINEAR = (
    *(linear_model.LogisticRegression, linear_model.LogisticRegressionCV),
    *(linear_model.RidgeClassifier, linear_model.RidgeClassifierCV, linear_model.SGDClassifier),
    *(linear_model.Perceptron, svm.LinearSVC, LinearDiscriminantAnalysis),
)


def classifier_values(games: Games) -> np.ndarray | None:
    """Records × players, then any classes; or None for a model or a size that this cannot do."""
    model = innermost(games.model)
    if type(model) not in _LINEAR or is_patched(model) or (core := core_of(games)) is None:
        return None
    rows, weights = dense(core.table), np.atleast_2d(dense(model.coef_))
    if (link := _link(model, core.raw, len(weights))) is None:
        return None
    parts = np.zeros((len(games.players), len(rows), len(weights)))
    for column, player in enumerate(core.player_of):
        parts[player] += rows[:, column, None] * weights[:, column]
    scores = parts.sum(axis=0) + model.intercept_
    count = len(games.records)
    records, baselines = (p.copy() for p in np.split(parts.transpose(1, 0, 2), [count]))
    if link is Link.IDENTITY:
        values = core.stretch * (records - baselines.mean(axis=0))
        return values[..., 0] if len(weights) == 1 else values
    if link is Link.SIGMOID:
        return sigmoid_values(records[..., 0], baselines[..., 0], scores[count:, 0])
    # Some versions and settings fit each class against the rest, which is another curve.
    if not np.allclose(link.of(scores), model_output(model, core.table), rtol=0, atol=1e-6):
        return None
    moving = max((records != row).any(axis=2).sum(axis=1).max() for row in baselines)
    if moving > MOST_LISTED:
        return None
    return by_records(
        lambda rows: _softmax_values(records[rows], baselines, scores[count:]),
        count,
        len(baselines) * len(weights) * 2 ** int(moving + 3),
    )


def _link(model: Any, raw: bool, scores: int) -> Link | None:
    if raw or not hasattr(model, "predict_proba"):
        return Link.IDENTITY
    if type(model) is linear_model.SGDClassifier:
        return Link.SIGMOID if model.loss == "log_loss" and scores == 1 else None
    if scores > 1:
        return Link.SOFTMAX
    # Before scikit-learn 1.8 this setting doubled the log-odds of two classes.
    return None if getattr(model, "multi_class", "") == "multinomial" else Link.SIGMOID


@compiled
def _softmax_values(records: np.ndarray, baselines: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The first two hold each player's part of each class's score, row by row."""
    _, players, classes = records.shape
    values = np.zeros(records.shape)
    terms, moving = np.zeros(players * classes, TERM), np.empty(players, np.int64)
    for record in range(len(records)):
        for base in range(len(baselines)):
            count = 0
            for player in range(players):
                moves = False
                for score in range(classes):
                    term = terms[count * classes + score]
                    term.inside, term.score = 1 << count, score
                    term.amount = records[record, player, score] - baselines[base, player, score]
                    moves |= term.amount != 0
                moving[count] = player
                count += moves
            found = listed(terms[: count * classes], scores[base], count, Link.SOFTMAX.value)
            for i in range(count):
                for score in range(classes):
                    values[record, moving[i], score] += found[i, score] / len(baselines)
    return values
