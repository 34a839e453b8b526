"""Recognise fitted estimators whose games have a closed form. `steps` sees through pipelines.

Types are matched exactly, because a subclass may predict differently from its parent. Whatever
is not recognised here is explained from its predictions alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, SGDRegressor
from sklearn.svm import SVC, SVR

from privex.explain.game import Games

#: Sparse centres, as one-hot steps give, are made dense up to this size.
_MOST_CELLS = 2**25


@dataclass(frozen=True, eq=False)
class Linear:
    """M(x) = weights · x, plus a constant that no game sees."""

    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Radial:
    """M(x) = Σⱼ weightsⱼ exp(-‖x · stretch - centresⱼ‖²), plus a constant."""

    weights: np.ndarray
    centres: np.ndarray
    stretch: float

    def factors(self, row: np.ndarray, games: Games) -> np.ndarray:
        """Each player's factor of the kernel between a row and each centre: players × centres."""
        membership = games.player_of == np.arange(len(games.players))[:, None]
        return np.exp(-(membership @ ((row * self.stretch - self.centres) ** 2).T))


def closed_form(model: Any) -> Linear | Radial | None:
    """The fitted estimator's form, if it has one."""
    kind = type(model)
    if kind in (Linear, Radial):
        return model
    if is_patched(model):
        return None
    if kind in (LinearRegression, SGDRegressor, Ridge, Lasso, ElasticNet):
        weights = _vector(model.coef_, model.n_features_in_)
        return None if weights is None else Linear(weights)
    decides = kind is SVC and len(model.classes_) == 2 and not hasattr(model, "predict_proba")
    if kind is SVR or decides:
        return _kernel_form(model, model.support_vectors_, model._gamma)
    if kind is KernelRidge:
        gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
        return _kernel_form(model, model.X_fit_, gamma)
    return None


def is_patched(model: Any) -> bool:
    """Whether a method has been replaced on this one object, so that its type is no guide."""
    methods = {"predict", "predict_proba", "decision_function", "transform"}
    return not methods.isdisjoint(getattr(model, "__dict__", ()))


def _vector(values: Any, length: int) -> np.ndarray | None:
    """Coefficients for one output. Sparse ones, and those for several outputs, give None."""
    if isinstance(values, np.ndarray) and values.size == length:
        return values.astype(float).ravel()
    return None


def _kernel_form(model: Any, vectors: Any, gamma: float) -> Linear | Radial | None:
    duals = model.dual_coef_
    if issparse(vectors) and np.prod(vectors.shape) <= _MOST_CELLS:
        vectors, duals = vectors.toarray(), duals.toarray() if issparse(duals) else duals
    weights = _vector(duals, vectors.shape[0])
    if weights is None or not isinstance(vectors, np.ndarray):
        return None
    if model.kernel == "linear":
        return Linear(weights @ vectors)
    if model.kernel == "rbf":
        return Radial(weights, vectors.astype(float) * np.sqrt(gamma), float(np.sqrt(gamma)))
    return None
