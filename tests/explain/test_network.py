import warnings

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from privex.explain.agnostic import enumerated
from privex.explain.game import checked_games
from privex.explain.network import network_values


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_a_network_agrees_with_brute_force(kind, activation):
    features = np.random.default_rng(0).normal(3, 2, size=(80, 6))
    target = (features[:, 0] * features[:, 1] > 8).astype(int)
    network = kind(
        hidden_layer_sizes=(5,), activation=activation, solver="lbfgs", alpha=1, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        model = make_pipeline(StandardScaler(), network).fit(features, target)
    games = checked_games(model, features[:5], features[5:8], {"pair": [2, 3]}, "raw")
    np.testing.assert_allclose(network_values(games), enumerated(games), atol=1e-9)
