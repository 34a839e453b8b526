"""The relations that a user declares, in the language of `pandas.DataFrame.eval`."""

import re
from typing import Any

import numpy as np
import pandas as pd

from privex.errors import PrivexError
from privex.masking.synthesis.columns import Column, floats, values_of
from privex.masking.synthesis.formulas import Formula, grid_for, sources
from privex.masking.synthesis.relations import Relation

_ASSIGNMENT = re.compile(r"\s*(?:`([^`]+)`|(\w+))\s*=(?!=)(.*)", re.DOTALL)
_NAMES = re.compile(r"""`([^`]+)`|"[^"]*"|'[^']*'|\.\w+|(\w+)""")
_HOW = (
    "Write a formula such as 'bmi = weight / height ** 2', or a condition such as "
    "'paid <= billed', with backticks around a name that has spaces."
)


def read_declared(
    texts: tuple[str, ...], columns: dict[Any, Column]
) -> tuple[dict[Any, Formula], list[Relation]]:
    """The formulas by their results, and the conditions. Each must hold in the original."""
    formulas: dict[Any, Formula] = {}
    conditions = []
    for text in texts:
        try:
            if assignment := _ASSIGNMENT.fullmatch(text):
                name = assignment[1] or assignment[2]
                formulas[name], wrong = _formula(name, assignment[3], columns, formulas)
            else:
                condition, wrong = _condition(text, columns)
                conditions.append(condition)
        except Exception as error:  # An expression can fail in any way.
            raise PrivexError(f"Cannot use the relation {text!r}: {error}. {_HOW}") from error
        if wrong.any():
            raise PrivexError(
                f"The relation {text!r} is broken in {wrong.sum():,} rows of the original. "
                "Correct it or those rows, or leave it out."
            )
    return formulas, conditions


def _formula(
    name: str, expression: str, columns: dict[Any, Column], earlier: dict[Any, Formula]
) -> tuple[Formula, np.ndarray]:
    parts = _named(expression, columns)
    if name not in columns or columns[name].kind == "text":
        raise ValueError(f"{name!r} is not a column of numbers or dates in the release")
    if name in earlier or any(name in sources(part, earlier) for part in parts):
        raise ValueError(f"{name!r} would be computed twice, or from itself")

    def compute(*values: np.ndarray) -> np.ndarray:
        result = _evaluated(expression, columns, parts, values)
        return floats(result.replace([np.inf, -np.inf], np.nan))

    grid, own = grid_for(columns[name]), columns[name].values
    formula = Formula(parts, compute, grid, f"{name} = {expression.strip()}, as declared")
    errors = np.abs(formula.values(values_of(columns, parts)) - own)
    return formula, errors > grid.size + 1e-6 * np.nanstd(own)


def _condition(text: str, columns: dict[Any, Column]) -> tuple[Relation, np.ndarray]:
    """A gap excuses a row only if some row of the original needs that excuse."""
    names, excused = _named(text, columns), False

    def test(*values: np.ndarray) -> np.ndarray:
        cells = np.broadcast_arrays(*values)
        result = _evaluated(text, columns, names, tuple(part.ravel() for part in cells))
        if result.dtype.kind != "b":
            raise ValueError("it is neither true nor false")
        holds = result.fillna(False).to_numpy(bool).reshape(cells[0].shape)
        return holds | np.isnan(cells).any(axis=0) if excused else holds

    original = values_of(columns, names).values()
    excused = not test(*original).all()
    return Relation(names, test, f"{text.strip()}, as declared"), ~test(*original)


def _named(expression: str, columns: dict[Any, Column]) -> tuple[Any, ...]:
    words = {quoted or bare for quoted, bare in _NAMES.findall(expression)}
    if not (names := tuple(name for name in columns if name in words)):
        raise ValueError("it names no column of the release")
    return names


def _evaluated(
    expression: str, columns: dict[Any, Column], names: tuple[Any, ...], values: tuple[Any, ...]
) -> pd.Series:
    table = pd.DataFrame({n: columns[n].typed(v) for n, v in zip(names, values, strict=True)})
    return pd.Series(table.eval(expression.strip(), engine="python"))
