"""The models that a study trains, as each protocol sets them up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from privex.explain.standardised import Standardised

PROTOCOLS = ("controlled", "talk")
#: One layer of tanh units has exact Shapley values. The penalty keeps it from memorising rows.
_NETWORK = {
    "hidden_layer_sizes": (8,),
    "activation": "tanh",
    "solver": "lbfgs",
    "alpha": 10.0,
    "max_iter": 100,
}


@dataclass(frozen=True)
class Model:
    """A named model, with an unfitted estimator for each protocol."""

    label: str
    talk: Callable[[], Any]
    controlled: Callable[[], Any]


def _ensemble(label: str, kind: Any, **options: Any) -> Model:
    """Trees need no scaling. The controlled protocol grows fewer, with at least 5 rows a leaf."""
    return Model(label, kind, lambda: kind(n_estimators=40, min_samples_leaf=5, **options))


def _histogram(label: str, kind: Any) -> Model:
    """Fewer and smaller trees than scikit-learn's, which overfit a table of a thousand rows."""
    return Model(label, kind, lambda: kind(max_iter=60, max_leaf_nodes=12, early_stopping=False))


MODELS = {
    "linear": Model("Linear", LinearRegression, lambda: Standardised(LinearRegression())),
    "sgd": Model("SGD", SGDRegressor, lambda: Standardised(SGDRegressor())),
    "kernel_ridge": Model(
        "Kernel ridge", KernelRidge, lambda: Standardised(KernelRidge(kernel="rbf"))
    ),
    "svr": Model("SVR", SVR, lambda: Standardised(SVR())),
    "forest": _ensemble("Random forest", RandomForestRegressor, max_features=1 / 3),
    "boosting": _ensemble("Gradient boosting", GradientBoostingRegressor),
    "logistic": Model(
        "Logistic",
        LogisticRegression,
        lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    ),
    "forest_classifier": _ensemble("Forest classifier", RandomForestClassifier),
    "boosting_classifier": _ensemble("Boosting classifier", GradientBoostingClassifier),
    "hist_boosting": _histogram("Boosting", HistGradientBoostingRegressor),
    "hist_boosting_classifier": _histogram("Boosting", HistGradientBoostingClassifier),
    "network": Model(
        "Neural network", MLPRegressor, lambda: Standardised(MLPRegressor(**_NETWORK))
    ),
    "network_classifier": Model(
        "Neural network",
        MLPClassifier,
        lambda: make_pipeline(StandardScaler(), MLPClassifier(**_NETWORK)),
    ),
}

#: The models of Torra's talk.
TALK_MODELS = ("linear", "sgd", "kernel_ridge", "svr")

#: The regression model whose place a classifier takes.
_KINDS = {
    "logistic": "linear",
    "hist_boosting_classifier": "hist_boosting",
    "network_classifier": "network",
}


def by_kind(results: pd.DataFrame) -> pd.DataFrame:
    """The results with each classifier under its regression model's name, if no table has both."""
    merged = results.replace({"model": _KINDS})
    before, after = (table.groupby("dataset")["model"].nunique() for table in (results, merged))
    fewer = merged["model"].nunique() < results["model"].nunique()
    return merged if fewer and before.equals(after) else results


def judges(of_classes: bool) -> tuple[str, ...]:
    """The models that people most often train on a release."""
    return ("logistic", "hist_boosting_classifier") if of_classes else ("linear", "hist_boosting")


def new_model(model: Any, protocol: str = "controlled", seed: int = 0) -> Any:
    """An unfitted estimator for a name in `MODELS`, or a copy of a user's own.

    Any ``random_state`` that is unset becomes ``seed``.
    """
    estimator = getattr(MODELS[model], protocol)() if isinstance(model, str) else clone(model)
    unset = {
        name: seed
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return estimator.set_params(**unset)
