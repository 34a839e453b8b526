"""Checks of the settings that the techniques share."""

from typing import Any

import numpy as np

from privex.checks import is_number
from privex.errors import PrivexError


def probability(value: Any, name: str) -> float:
    """``value`` as a float, if it lies between 0 and 1."""
    if not is_number(value) or not 0 <= value <= 1:
        raise PrivexError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def positive(value: Any, name: str) -> float:
    """``value`` as a float, if it is finite and above 0."""
    if not is_number(value) or value <= 0:
        raise PrivexError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def declared_range(bounds: Any) -> tuple[float, float]:
    """``bounds`` as (low, high), if they are two finite numbers in that order."""
    ends = list(bounds) if np.iterable(bounds) else []
    if len(ends) != 2 or not all(map(is_number, ends)) or ends[0] >= ends[1]:
        raise PrivexError(f"Bounds must be two numbers, the lower one first, not {bounds!r}.")
    return float(ends[0]), float(ends[1])
