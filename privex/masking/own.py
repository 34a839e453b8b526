"""A user's function as a masking method. Nothing about its releases is taken on trust."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from privex.checks import as_frame, column_list, is_number
from privex.errors import PrivexError
from privex.masking.method import Context, Method, Parameter


def own_method(name: str, function: Callable[..., Any]) -> Method:
    """The method for ``function(frame, k)``, which is also given a ``seed`` if it takes one."""
    parameter = Parameter("k", _checked_k, partial(_no_grid, name))
    return Method(
        name, name, "own", parameter, partial(_applied, function), takes="table", takes_people=True
    )


def _checked_k(k: float, rows: int, columns: int) -> float:
    if not is_number(k):
        raise PrivexError(f"Give numbers for k with your function, not {k!r}.")
    return int(k) if k == int(k) else k


def _no_grid(name: str, rows: int, columns: int) -> list[float]:
    raise PrivexError(f"Give numbers for k with your function: methods={{{name}: [1, 2]}}.")


def _applied(
    function: Callable[..., Any], table: pd.DataFrame, k: float, context: Context
) -> pd.DataFrame:
    takes_seed = "seed" in inspect.signature(function).parameters
    options = {"seed": int(context.rng.integers(2**32))} if takes_seed else {}
    made = function(table.copy(), k, **options)
    if not isinstance(made, pd.DataFrame) or made.shape[1] != table.shape[1]:
        shape = f" of shape {made.shape}" if hasattr(made, "shape") else ""
        raise PrivexError(
            f"Your function was given a table of shape {table.shape} and returned a "
            f"{type(made).__name__}{shape}. It must return a DataFrame with the same columns."
        )
    masked = as_frame(made, "The masked table")
    return masked[column_list(masked, table.columns)].infer_objects()
