"""How much evidence it takes to keep a value, a relation or a model's term."""

from typing import Any

import numpy as np

#: A category, a gap or a range of numbers is released only if this many people have it.
FEW = 5
#: A single number, or a pair of values, is not kept for fewer people than this.
LEAST_HOLDERS = 3
#: A pattern is no coincidence if its log-chance is below minus this, and more for each exception.
_SURPRISE, _PER_EXCEPTION = 12, 3


def is_surprising(inside: Any, outside: Any, chance: Any) -> Any:
    """Whether too many are ``inside`` a set of this ``chance``, and too few outside, for luck."""
    return is_missed(-inside * np.log(np.maximum(chance, 1e-9)), outside)


def is_missed(expected: Any, found: Any) -> Any:
    """Whether far fewer people were ``found`` somewhere than chance would put there."""
    return expected >= _SURPRISE + _PER_EXCEPTION * found


def chosen(
    gradient: np.ndarray, information: np.ndarray, fitted: int, bars: np.ndarray, most: int
) -> list[int]:
    """Forward selection by score tests: the places of up to ``most`` candidates, best first.

    ``gradient`` and ``information`` are over the terms that are ``fitted``, then the candidates.
    A candidate's χ², given those and any chosen before it, must pass its bar.
    """
    own, links = information[:fitted, :fitted], information[:fitted, fitted:]
    slopes = np.linalg.solve(own, links)
    least = 1e-4 * information.diagonal()[fitted:] + 1e-9
    gradient = gradient[fitted:] - slopes.T @ gradient[:fitted]
    information = information[fitted:, fitted:] - links.T @ slopes
    found: list[int] = []
    while len(found) < min(most, len(bars)):
        variances = information.diagonal()
        merits = np.where(variances > least, gradient**2 / variances.clip(least) - bars, -1)
        if merits[best := int(merits.argmax())] <= 0:
            break
        found.append(best)
        slope = information[best] / variances[best]
        gradient = gradient - slope * gradient[best]
        information = information - np.outer(slope, information[best])
    return found
