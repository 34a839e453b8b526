"""Compile the package's inner loops with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    """The function as machine code that releases the interpreter lock, cached where it can be."""
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's home is writable.
        return njit(nogil=True)(function)
