"""Deal labels to rows so that their noise cancels in whatever a model might look at.

With r = label - the teacher's prediction, a model is misled as far as r correlates with the
functions that it can fit. Summed over a family of functions with kernel K, that is rᵀKr. Swapping
two rows' labels changes it by a simple formula, and leaves the labels' distribution as it is.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from privex.compiling import compiled
from privex.masking.methods.teacher import basis

_SWEEPS = 12
#: The weight of each straight line, beside kernels whose diagonal is 1.
_STRAIGHT = 50.0


def balanced(features: np.ndarray, expected: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The order of ``labels`` that suits these standardised rows and the teacher's predictions."""
    kernel, order = _kernel(features, expected), np.arange(len(labels))
    _swap(kernel, np.ascontiguousarray(labels.T), (labels - expected).T @ kernel, order)
    return order


def _kernel(features: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Smooth bumps, boxes such as trees cut, and with great weight, straight lines."""
    rows, width = features.shape
    ranks = rankdata(features, axis=0) / rows
    apart = cdist(ranks, ranks, "cityblock")
    kernel = np.exp(-apart / (apart.mean() or 1))
    kernel += np.exp(-cdist(features, features, "sqeuclidean") / width)
    lines = basis(np.c_[np.ones(rows), features, expected])
    return kernel + _STRAIGHT * lines @ lines.T


@compiled
def _swap(kernel: np.ndarray, labels: np.ndarray, pull: np.ndarray, order: np.ndarray) -> None:
    """Give each row in turn its best swap. ``labels`` and ``pull``, Kr, are outputs × rows."""
    rows, own, labels = len(kernel), np.diag(kernel).copy(), labels.copy()
    changes = np.empty(rows)
    for _ in range(_SWEEPS):
        for i in range(rows):
            changes[:] = 0.0
            for label, force in zip(labels, pull):  # noqa: B905
                for j in range(rows):
                    step, apart = label[j] - label[i], own[i] + own[j] - 2 * kernel[i, j]
                    changes[j] += step * (2 * (force[i] - force[j]) + step * apart)
            j = int(changes.argmin())
            if changes[j] < -1e-12:
                for label, force in zip(labels, pull):  # noqa: B905
                    step = label[j] - label[i]
                    for other in range(rows):
                        force[other] += step * (kernel[i, other] - kernel[j, other])
                    label[i], label[j] = label[j], label[i]
                order[i], order[j] = order[j], order[i]
