"""Lossy compression: factorise the table, keep k components, and multiply back."""

import warnings

import numpy as np

from privex.masking.method import Context


def svd(values: np.ndarray, k: int, context: Context) -> np.ndarray:
    """The best approximation of rank k. Columns are not centred, or this would be PCA."""
    scaled = values / context.units
    axes = np.linalg.svd(scaled, full_matrices=False)[2][:k]
    return scaled @ axes.T @ axes * context.units


def pca(values: np.ndarray, k: int, context: Context) -> np.ndarray:
    """Each record's projection on the first k principal components."""
    centre = values.mean(axis=0)
    return centre + svd(values - centre, k, context)


def nmf(values: np.ndarray, k: int, context: Context) -> np.ndarray:
    """A product of two non-negative factors of rank k.

    A column with negative values is shifted up to zero first, and back afterwards.
    """
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    shift = np.minimum(values.min(axis=0), 0)
    model = NMF(
        min(k, values.shape[1]), init="nndsvda", random_state=int(context.rng.integers(2**32))
    )
    with warnings.catch_warnings():
        # Stopping at the iteration limit gives a rougher approximation, which is still a release.
        warnings.simplefilter("ignore", ConvergenceWarning)
        weights = model.fit_transform((values - shift) / context.units)
    return weights @ model.components_ * context.units + shift
