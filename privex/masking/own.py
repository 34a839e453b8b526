"""A user's function as a masking method. Nothing about its releases is taken on trust."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from privex.checks import as_frame, column_list, is_number
from privex.errors import PrivexError
from privex.masking.method import Context, Method, Parameter
from privex.tables.meaning.encoder import Encoder, categories, ranks, text_columns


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
    return checked_return(function(table.copy(), k, **options), table)


def checked_return(made: Any, table: pd.DataFrame) -> pd.DataFrame:
    """What a function made of the table, if it has the same columns and kinds of value."""
    if not isinstance(made, pd.DataFrame) or made.shape[1] != table.shape[1]:
        shape = f" of shape {made.shape}" if hasattr(made, "shape") else ""
        raise PrivexError(
            f"Your function was given a table of shape {table.shape} and returned a "
            f"{type(made).__name__}{shape}. It must return a DataFrame with the same columns."
        )
    masked = as_frame(made, "The masked table")
    masked = masked[column_list(masked, table.columns)].infer_objects()
    Encoder(table).codes(masked)  # Names any word or infinity where a number should be.
    Encoder(masked)  # And any number that cannot be computed with.
    for name in text_columns(table):
        # No attack could match recoded categories, so even a copy would look safe.
        known = masked[name].dropna()
        if len(known) and ranks(known, categories(table[name])).max() < 0:
            raise PrivexError(
                f"Your function returned none of the values of {name!r}, but others such as "
                f"{known.tolist()[0]!r}. Turn any codes back into the categories."
            )
    return masked
