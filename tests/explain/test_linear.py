from functools import partial
from math import comb

import numpy as np
import pandas as pd
import pytest
import shap
from scipy.special import expit, logit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import privex


def problem(columns=6, classes=2):
    rng = np.random.default_rng(columns)
    table = pd.DataFrame(rng.normal(size=(150, columns))).add_prefix("x")
    score = table @ rng.normal(size=columns) + rng.normal(size=150)
    return table, pd.qcut(score, classes, labels=False)


def logistic(weights, intercept):
    model = LogisticRegression().fit(np.eye(2, len(weights)), [0, 1])
    model.coef_, model.intercept_ = np.array([weights], dtype=float), np.array([intercept])
    return model


@pytest.mark.parametrize("groups", [None, {"ends": ["x0", "x5"]}])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        SGDClassifier(loss="log_loss", random_state=0),
        LinearDiscriminantAnalysis(),
        GradientBoostingClassifier(max_depth=1, n_estimators=20, random_state=0),
    ],
)
def test_two_classes_on_both_outputs(model, groups, assert_right):
    table, target = problem()
    model.fit(table, target)
    check = partial(assert_right, records=table[:8], baseline=table[7:10], groups=groups)
    check(model, lambda rows: model.predict_proba(rows)[:, 1])
    check(model, model.decision_function, output="raw")


@pytest.mark.parametrize("columns", [1, 5, 13])
def test_more_classes_on_both_outputs(columns, assert_right):
    table, target = problem(columns, classes=3)
    model = LogisticRegression().fit(table, target)
    assert_right(model, model.predict_proba, table[:2], table[1:3])
    assert_right(model, model.decision_function, table[:2], table[1:3], output="raw")


@pytest.mark.parametrize("scale", [1e-3, 1, 30, 1000])
@pytest.mark.parametrize("sizes", [(1, 1), (17, 18), (50, 90)])
def test_a_probability_is_within_1e_9_at_any_width(sizes, scale):
    """With only two distinct gains, a coalition's worth depends on two counts."""
    gains, intercept = scale * np.array([0.7, -0.45]), 0.3
    total, expected = sum(sizes), []
    for own in (0, 1):
        first, second = (size - (kind == own) for kind, size in enumerate(sizes))
        a, b = np.indices((first + 1, second + 1)).reshape(2, -1)
        pairs = zip(a.tolist(), b.tolist(), strict=True)
        chances = [comb(first, i) * comb(second, j) / comb(total - 1, i + j) for i, j in pairs]
        before = intercept + a * gains[0] + b * gains[1]
        expected.append((expit(before + gains[own]) - expit(before)) @ chances / total)
    model = logistic(np.repeat(gains, sizes), intercept)
    phi = privex.shapley_values(model, np.ones(total), np.zeros(total))
    assert phi.exact
    np.testing.assert_allclose(phi.values[0], np.repeat(expected, sizes), atol=1e-9, rtol=0)


@pytest.mark.parametrize("weights", [[1e12, 1, -2], [1e12, -1e12, 1], [0, 0, 1]])
def test_gains_of_any_size(weights, assert_right):
    model, rows = logistic(weights, 0.5), pd.DataFrame([[1.0] * 3, [0.0] * 3]).add_prefix("x")

    def predict(table):
        return model.predict_proba(table.to_numpy())[:, 1]

    assert_right(model, predict, rows[:1], rows[1:], fast=weights[1] > -1e12, atol=1e-9)


def test_shap_agrees_on_the_log_odds_at_35_features():
    table, target = problem(35)
    model = LogisticRegression().fit(table, target)
    phi = privex.shapley_values(model, table[:9], table[-50:], output="raw")
    peer = shap.LinearExplainer(model, table[-50:])(table[:9])
    np.testing.assert_allclose(phi.values, peer.values, atol=1e-12)
    np.testing.assert_allclose(phi.base_values, peer.base_values, atol=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), LinearSVC(), RidgeClassifier()])
def test_without_probabilities_the_decision_function_is_explained(model, classes, assert_right):
    table, target = problem(4, classes)
    model.fit(table, np.array([3, 50, 700])[target])
    fast = classes == 2 or not isinstance(model, SVC)
    assert_right(model, model.decision_function, table[:5], table[-2:], fast=fast)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_a_network_of_one_hidden_layer(kind, activation, assert_right):
    table, target = problem()
    network = kind(
        hidden_layer_sizes=(5,), activation=activation, solver="lbfgs", alpha=1, random_state=0
    )
    model = make_pipeline(StandardScaler(), network).fit(table, target)

    def score(rows):
        if kind is MLPRegressor:
            return model.predict(rows)
        return logit(model.predict_proba(rows)[:, 1])

    groups = {"pair": ["x2", "x3"]}
    assert_right(model, score, table[:5], table[5:8], groups, atol=1e-9, output="raw")


def test_log_odds_are_taken_from_probabilities_if_need_be(assert_right):
    table, target = problem(4)
    model = GaussianNB().fit(table, target)

    def log_odds(rows):
        return logit(model.predict_proba(rows)[:, 1])

    assert_right(model, log_odds, table[:5], table[-2:], fast=False, output="raw")
    with pytest.raises(privex.PrivexError, match="log-odds are infinite"):
        sure = KNeighborsClassifier(1).fit(table, target)
        privex.shapley_values(sure, table[:5], table[-2:], output="raw")
    with pytest.raises(privex.PrivexError, match="Unknown output 'logit'"):
        privex.shapley_values(model, table[:5], table[-2:], output="logit")
