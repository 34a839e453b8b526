"""Recognise fitted models whose games have a closed form.

Types are matched exactly, because a subclass may predict differently from its parent. Whatever
is not recognised here is explained from its predictions alone.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, SGDRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR

from privex.explain.game import Games
from privex.explain.standardised import Standardised

Numbers = np.ndarray | float

#: Sparse centres, as one-hot steps give, are made dense up to this size.
_MOST_CELLS = 2**25


@dataclass(frozen=True, eq=False)
class Linear:
    """M(x) = weights · x + constant."""

    weights: np.ndarray
    constant: float

    def at(self, row: np.ndarray) -> float:
        """M(row)."""
        return self.weights @ row + self.constant


@dataclass(frozen=True, eq=False)
class Radial:
    """M(x) = Σⱼ weightsⱼ exp(-‖(x - origin) · stretch - centresⱼ‖²) + constant."""

    weights: np.ndarray
    constant: float
    centres: np.ndarray
    stretch: Numbers
    origin: Numbers = 0.0

    def at(self, row: np.ndarray) -> float:
        """M(row)."""
        squares = ((self.place(row) - self.centres) ** 2).sum(axis=1)
        return self.weights @ np.exp(-squares) + self.constant

    def place(self, rows: np.ndarray) -> np.ndarray:
        """Rows in the coordinates of the centres."""
        return (rows - self.origin) * self.stretch

    def factors(self, row: np.ndarray, games: Games) -> np.ndarray:
        """Each player's factor of the kernel between a row and each centre: players × centres."""
        membership = games.player_of == np.arange(len(games.players))[:, None]
        return np.exp(-(membership @ ((self.place(row) - self.centres) ** 2).T))


def closed_form(model: Any) -> Linear | Radial | None:
    """The fitted model's form, in the units of its raw input and output, if it has one."""
    kind = type(model)
    if kind in (Linear, Radial):
        return model
    if is_patched(model):
        return None
    if kind is Standardised:
        if (form := closed_form(model.regressor_)) is None:
            return None
        form = _unscaled_output(form, model.target_mean_, 1 / model.target_scale_)
        return _after_scaling(form, model.mean_, 1 / model.scale_)
    if kind is TransformedTargetRegressor:
        form, scaling = closed_form(model.regressor_), scaling_of(model.transformer_)
        if form is None or scaling is None:
            return None
        return _unscaled_output(form, *scaling)
    if kind is Pipeline:
        form = closed_form(model.steps[-1][1])
        for _, step in reversed(model.steps[:-1]):
            if form is None or (scaling := scaling_of(step)) is None:
                return None
            form = _after_scaling(form, *scaling)
        return form
    if kind in (LinearRegression, SGDRegressor, Ridge, Lasso, ElasticNet):
        weights = _vector(model.coef_, model.n_features_in_)
        return None if weights is None else Linear(weights, _scalar(model.intercept_))
    decides = kind is SVC and len(model.classes_) == 2 and not hasattr(model, "predict_proba")
    if kind is SVR or decides:
        return _kernel_form(model, model.support_vectors_, model._gamma, _scalar(model.intercept_))
    if kind is KernelRidge:
        gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
        return _kernel_form(model, model.X_fit_, gamma, 0.0)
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


def _scalar(value: Any) -> float:
    return float(np.ravel(value)[0])


def _kernel_form(model: Any, vectors: Any, gamma: float, constant: float) -> Linear | Radial | None:
    duals = model.dual_coef_
    if issparse(vectors) and np.prod(vectors.shape) <= _MOST_CELLS:
        vectors, duals = vectors.toarray(), duals.toarray() if issparse(duals) else duals
    weights = _vector(duals, vectors.shape[0])
    if weights is None or not isinstance(vectors, np.ndarray):
        return None
    if model.kernel == "linear":
        return Linear(weights @ vectors, constant)
    if model.kernel == "rbf":
        return Radial(
            weights, constant, vectors.astype(float) * np.sqrt(gamma), float(np.sqrt(gamma))
        )
    return None


def scaling_of(step: Any) -> tuple[Numbers, Numbers] | None:
    """(origin, stretch) if the step maps x to (x - origin) · stretch, column by column."""
    kind = type(step)
    if step is None or (kind is str and step == "passthrough"):
        return 0.0, 1.0
    if kind is FunctionTransformer and step.func is None and step.inverse_func is None:
        return 0.0, 1.0
    if kind is StandardScaler:
        return step.mean_ if step.with_mean else 0.0, 1 / step.scale_ if step.with_std else 1.0
    if kind is MinMaxScaler and not step.clip:
        return -step.min_ / step.scale_, step.scale_
    return None


def _unscaled_output(form: Linear | Radial, origin: Numbers, stretch: Numbers) -> Linear | Radial:
    constant = _scalar(form.constant / stretch + origin)
    return replace(form, weights=form.weights / stretch, constant=constant)


def _after_scaling(form: Linear | Radial, origin: Numbers, stretch: Numbers) -> Linear | Radial:
    if isinstance(form, Linear):
        return Linear(
            form.weights * stretch, form.constant - np.sum(form.weights * stretch * origin)
        )
    return replace(form, origin=origin + form.origin / stretch, stretch=form.stretch * stretch)
