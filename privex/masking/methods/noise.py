"""Additive noise, independent for every cell, with variance k times its column's variance."""

import numpy as np

from privex.masking.method import Context


def gaussian(values: np.ndarray, k: float, context: Context) -> np.ndarray:
    """Add normal noise."""
    scales = np.sqrt(k * np.nanvar(values, axis=0, ddof=1))
    return values + scales * context.rng.normal(size=values.shape)


def laplace(values: np.ndarray, k: float, context: Context) -> np.ndarray:
    """Add Laplace noise."""
    return values + laplace_scales(values, k) * context.rng.laplace(size=values.shape)


def laplace_scales(values: np.ndarray, k: float) -> np.ndarray:
    """Each column's Laplace scale b. The distribution's variance is 2b²."""
    return np.sqrt(k * np.nanvar(values, axis=0, ddof=1) / 2)
