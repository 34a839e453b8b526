"""The standardising wrapper of the controlled protocol, which `forms` can see through."""

from copy import copy, deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Standardised(RegressorMixin, BaseEstimator):
    """A regressor with its features and target standardised on whatever data it is given.

    It predicts as a scikit-learn pipeline with a scaler and a scaled target would. On a small
    table that pipeline spends most of its time checking arguments, and the book makes some
    50,000 fits.
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, features: Any, target: Any) -> Self:
        """Fit a copy of the regressor to the standardised table."""
        features, target = np.asarray(features, dtype=float), np.asarray(target, dtype=float)
        self.n_features_in_ = features.shape[1]
        self.mean_, self.scale_ = _mean_and_scale(features)
        self.target_mean_, self.target_scale_ = _mean_and_scale(target)
        self.regressor_ = deepcopy(self.regressor).fit(
            (features - self.mean_) / self.scale_, (target - self.target_mean_) / self.target_scale_
        )
        return self

    def predict(self, features: Any) -> np.ndarray:
        """Predictions in the target's own units."""
        scaled = (np.asarray(features, dtype=float) - self.mean_) / self.scale_
        return self.regressor_.predict(scaled) * self.target_scale_ + self.target_mean_

    def output(self, place: int) -> Self:
        """One output of a least-squares or kernel ridge fit to several, as a model of its own."""
        one, regressor = copy(self), copy(self.regressor_)
        one.target_mean_, one.target_scale_ = self.target_mean_[place], self.target_scale_[place]
        if hasattr(regressor, "dual_coef_"):
            regressor.dual_coef_ = regressor.dual_coef_[:, place]
        else:
            regressor.coef_, regressor.intercept_ = (
                regressor.coef_[place],
                regressor.intercept_[place],
            )
        one.regressor_ = regressor
        return one


def _mean_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column that varies only by rounding error has the scale 1, so that it stays flat."""
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    flat = deviation <= len(values) * np.finfo(float).eps * np.abs(mean)
    return mean, np.where(flat, 1.0, deviation)
