"""A figure with its 95% interval."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

#: Half the width of a 95% normal interval, in standard errors.
Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    """A value and its 95% confidence limits, which are infinite if they cannot be estimated.

    Each is a number, or an array with an entry for each of several surveys.
    """

    value: Any
    low: Any = -np.inf
    high: Any = np.inf

    def covers(self, truth: float) -> Any:
        """Whether the interval holds ``truth``."""
        return (self.low <= truth) & (truth <= self.high)

    def record(self) -> dict[str, Any]:
        """The three under the names that files give them."""
        return {"estimate": self.value, "low": self.low, "high": self.high}


def wilson_limits(share: Any, trials: int) -> tuple[Any, Any]:
    """Wilson's 95% limits for a share of ``trials``, or for an array of such shares."""
    pull = Z**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return centre - half, centre + half


def mean_chance(mean: float, people: int, most: float = 1.0) -> Estimate:
    """The mean of people's chances, each between 0 and ``most``, with Wilson's interval.

    Chances vary no more than coin tosses with the same mean, so the interval errs on the wide
    side. Unlike a t interval, it does not collapse when every chance is the same.
    """
    low, high = wilson_limits(min(mean / most, 1.0), people)
    return Estimate(mean, min(max(low, 0) * most, mean), max(min(high, 1) * most, mean))
