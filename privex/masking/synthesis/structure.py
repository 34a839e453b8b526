"""A table's columns with all that holds between them, and so which rows could be true."""

from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from privex.masking.synthesis.columns import Column, Values, column_of
from privex.masking.synthesis.declared import read_declared
from privex.masking.synthesis.formulas import Formula, find_formulas, grid_for, sources
from privex.masking.synthesis.margins import Smoothing
from privex.masking.synthesis.relations import Relation, between_groups, in_order
from privex.tables.meaning.constraints import find_orders
from privex.tables.meaning.people import PersonIds

#: Of two columns in order, the second is drawn as its distance from the first if that distance has
#: less than this share of its spread, or is 0 in this share of the rows.
_CLOSE = 0.2


@dataclass(frozen=True)
class Structure:
    """The ``formulas`` compute some of the ``columns``, and the others are drawn."""

    columns: dict[Any, Column]
    formulas: dict[Any, Formula]
    relations: list[Relation]

    def words(self) -> list[str]:
        """What is kept, for a report."""
        grids = {name: column.margin.grid.words for name, column in self.columns.items()}
        found = [f"{n!r} {w}" for n, w in grids.items() if w and not isinstance(n, _Distance)]
        kept: list[Formula | Relation] = [*self.formulas.values(), *self.relations]
        return found + [one.words for one in kept if one.words]

    def order(self, last: tuple[Any, ...]) -> list[Any]:
        """Columns with many cells come first, but a formula's parts come before it."""
        cells = {name: len(column.margin.shares) for name, column in self.columns.items()}
        wanted = sorted(cells, key=lambda name: (name in last, -cells[name]))
        order: list[Any] = []
        ready = TopologicalSorter({name: one.parts for name, one in self.formulas.items()})
        computed = [name for name in ready.static_order() if name in self.formulas]
        for name in (name for name in wanted if name not in self.formulas):
            order.append(name)
            for result in computed:
                if result not in order and set(self.formulas[result].parts) <= set(order):
                    order.append(result)
        return order

    def allowed(self, name: Any, candidates: np.ndarray, before: Values) -> np.ndarray:
        """Which of each row's candidates for a column suit its values so far."""
        values = {other: cells[:, None] for other, cells in before.items()} | {name: candidates}
        found = np.ones(candidates.shape, dtype=bool)
        for relation in self.relations:
            if name in relation.columns and values.keys() >= set(relation.columns):
                found = found & relation.holds(values)
        return found

    def could_be_true(self, values: Values) -> np.ndarray:
        """The whole rows that obey every relation, and whose computed values are in range."""
        holds = np.ones(len(next(iter(values.values()))), dtype=bool)
        for relation in self.relations:
            holds &= relation.holds(values)
        for name in self.formulas:
            holds &= self.columns[name].margin.has(values[name])
        return holds


@dataclass(frozen=True)
class _Distance:
    """The name of a column that is drawn, and never released."""

    to: Any


def structure_of(
    table: pd.DataFrame, declared: tuple[str, ...], person_ids: PersonIds, smoothing: Smoothing
) -> Structure:
    """What is ``declared``, and what is found. The table's rows must be in random order."""
    columns = {name: column_of(cells, person_ids, smoothing) for name, cells in table.items()}
    formulas, relations = read_declared(declared, columns)
    formulas = find_formulas(columns, formulas)
    relations += between_groups(columns, person_ids)
    for first, second in find_orders(table):
        relations.append(in_order(columns, (first, second)))
        early, late = columns[first].values, columns[second].values
        distance = late - early
        is_free = second not in formulas and second not in sources(first, formulas)
        is_close = np.nanstd(distance) < _CLOSE * np.nanstd(late) or (distance == 0).mean() > _CLOSE
        if is_free and is_close and (np.isnan(distance) == np.isnan(late)).all():
            grid = grid_for(columns[second])
            distance = distance.round(9) if grid.size else distance
            columns[_Distance(second)] = column_of(pd.Series(distance), person_ids, smoothing)
            formulas[second] = Formula((first, _Distance(second)), np.add, grid)
    return Structure(columns, formulas, relations)
