"""Audit a mechanism's ε by trying to tell two neighbouring data sets apart from its output."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import beta

from privex.checks import Seed, is_number, randomness, whole_number
from privex.errors import PrivexError

_THRESHOLDS = np.linspace(0, 1, 201)


def audited_epsilon(
    mechanism: Callable[[Any, np.random.Generator], float],
    first: Any,
    second: Any,
    trials: int = 5000,
    confidence: float = 0.99,
    seed: Seed = None,
) -> float:
    """A lower confidence limit for the ε of ``mechanism(data, rng)``, which returns one number.

    Under ε-differential privacy no event is more than exp(ε) times as likely on one neighbour as
    on the other. Half of the ``trials`` on each choose the most telling event of the form "above
    t" or "below t". The other half bound its two chances by Clopper and Pearson's limits. A result
    above the claimed ε refutes the claim. A result below it proves nothing.
    """
    trials = whole_number(trials, "trials", 2)
    if not is_number(confidence) or not 0 < confidence < 1:
        raise PrivexError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    rng = randomness(seed)
    outputs = np.array([[mechanism(data, rng) for _ in range(trials)] for data in (first, second)])
    if outputs.ndim != 2 or not np.isfinite(outputs).all():
        raise PrivexError("The mechanism must return one finite number. Audit one at a time.")
    choosing, testing = np.array_split(outputs, 2, axis=1)
    thresholds = np.quantile(choosing, _THRESHOLDS)
    best = _limits(choosing, thresholds, confidence).argmax()
    return float(np.log(max(1.0, _limits(testing, thresholds, confidence).flat[best])))


def _limits(outputs: np.ndarray, thresholds: np.ndarray, confidence: float) -> np.ndarray:
    """The least ratio of chances, for each side of each threshold and each order of the two."""
    trials, tail = outputs.shape[1], (1 - confidence) / 2
    above = (outputs[:, :, None] > thresholds).sum(axis=1)
    hits = np.hstack([above, trials - above])
    lowest = np.where(hits > 0, beta.ppf(tail, hits, trials - hits + 1), 0.0)
    highest = np.where(hits < trials, beta.isf(tail, hits + 1, trials - hits), 1.0)
    return lowest / highest[::-1]
