"""Additive noise, independent for every cell, with variance k times its column's variance."""

from collections.abc import Callable

import numpy as np

from privex.masking.method import Context


def gaussian(values: np.ndarray, k: float, context: Context) -> np.ndarray:
    """Add normal noise."""
    scales = np.sqrt(k * np.nanvar(values, axis=0, ddof=1))
    return values + scales * _drawn(values, context.rng.normal, context)


def laplace(values: np.ndarray, k: float, context: Context) -> np.ndarray:
    """Add Laplace noise."""
    return values + laplace_scales(values, k) * _drawn(values, context.rng.laplace, context)


def laplace_scales(values: np.ndarray, k: float) -> np.ndarray:
    """Each column's Laplace scale b. The distribution's variance is 2b²."""
    return np.sqrt(k * np.nanvar(values, axis=0, ddof=1) / 2)


def _drawn(values: np.ndarray, draw: Callable[..., np.ndarray], context: Context) -> np.ndarray:
    """A draw for each cell that is not missing."""
    known = ~np.isnan(values).ravel(context.order)
    noise = np.zeros(values.size)
    noise[known] = draw(size=known.sum())
    return noise.reshape(values.shape, order=context.order)
