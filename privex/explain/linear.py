"""Exact Shapley values of weighted sums and of curves of them: linear classifiers and networks.

Results are records × players × outputs, or None for a setting or a size that is out of reach.
"""

import numpy as np
from sklearn import linear_model, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neural_network import MLPClassifier, MLPRegressor

from privex.compiling import compiled
from privex.explain.game import player_sums
from privex.explain.links import MOST_LISTED, TERM, Link, listed
from privex.explain.outputs import model_output
from privex.explain.sigmoid import sigmoid_values
from privex.explain.steps import Core, dense
from privex.threads import by_records

NETWORKS = (MLPRegressor, MLPClassifier)
LINEAR_CLASSIFIERS = (
    *(linear_model.LogisticRegression, linear_model.LogisticRegressionCV),
    *(linear_model.RidgeClassifier, linear_model.RidgeClassifierCV, linear_model.SGDClassifier),
    *(linear_model.Perceptron, svm.LinearSVC, LinearDiscriminantAnalysis),
)


def classifier_values(core: Core) -> np.ndarray | None:
    """The values of one of `LINEAR_CLASSIFIERS`, on its scores or on its probabilities."""
    rows, weights = dense(core.table), np.atleast_2d(dense(core.model.coef_))
    if (link := _link(core, len(weights))) is None:
        return None
    parts = np.dstack([player_sums(rows * own, core.player_of, core.players) for own in weights])
    scores = parts.sum(axis=1) + core.model.intercept_
    records, baselines = core.split(np.ascontiguousarray(parts))
    if link is Link.IDENTITY:
        return records - baselines.mean(axis=0)
    if link is Link.SIGMOID:
        return sigmoid_values(records[..., 0], baselines[..., 0], scores[core.records :, 0])
    # Some versions and settings fit each class against the rest, which is another curve.
    if not np.allclose(link.of(scores), model_output(core.model, core.table), rtol=0, atol=1e-6):
        return None
    moving = max((records != row).any(axis=2).sum(axis=1).max() for row in baselines)
    if moving > MOST_LISTED:
        return None
    return by_records(
        lambda rows: _softmax_values(records[rows], baselines, scores[core.records :]),
        core.records,
        len(baselines) * len(weights) * 2 ** int(moving + 3),
    )


def network_values(core: Core) -> np.ndarray | None:
    """The values of one of `NETWORKS`, if it has one hidden layer of tanh or logistic units.

    The output is a weighted sum of the units, and each is a logistic model: tanh x = 2σ(2x) - 1.
    """
    model = core.model
    slope = {"logistic": 1.0, "tanh": 2.0}.get(model.activation)
    straight = model.out_activation_ == "identity" or (core.raw and model.n_outputs_ == 1)
    if slope is None or len(model.coefs_) != 2 or not straight:
        return None
    rows, (inner, outer) = slope * dense(core.table), model.coefs_
    values = np.zeros((core.records, core.players, outer.shape[1]))
    for weights, bias, outputs in zip(inner.T, model.intercepts_[0], outer, strict=True):
        records, baselines = core.split(player_sums(rows * weights, core.player_of, core.players))
        if (unit := sigmoid_values(records, baselines, baselines.sum(1) + slope * bias)) is None:
            return None
        values += slope * unit * outputs
    return values


def _link(core: Core, scores: int) -> Link | None:
    model = core.model
    if core.raw or not hasattr(model, "predict_proba"):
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
