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
    given = table
    try:
        made = function(given.copy(), k, **options)
    except KeyError as error:
        if not context.target_is_masked or "target" not in str(error):
            raise
        # A function written for version 0.1 finds a masked target last, under this name.
        given = table.set_axis([*table.columns[:-1], "target"], axis=1)
        made = function(given.copy(), k, **options)
    masked = as_frame(made, "The masked table")
    if masked.shape[1] != table.shape[1]:
        raise PrivexError(
            f"Your function was given a table of shape {table.shape} and returned one of shape "
            f"{masked.shape}. It must return the same columns."
        )
    if isinstance(made, pd.DataFrame):
        masked = masked[column_list(masked, given.columns)]
    return masked.set_axis(table.columns, axis=1).infer_objects()
