"""The game that a model M and a record define.

μ(S) = M(the record on S, the baseline elsewhere) - M(the baseline).

With a table of baselines, μ is the mean of the games of its rows.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import as_frame, as_list, numbers
from privex.errors import PrivexError, unknown
from privex.explain.cells import baseline_table, coded, typings
from privex.explain.outputs import as_fitted, fitted_columns, is_raw, library, model_output

Groups = Mapping[str, Iterable[Hashable]]
#: A model as a function from rows to one number a row.
Output = Callable[[np.ndarray], np.ndarray]

ROWS_PER_CALL = 2**16
#: Single precision may change an output by this share of its size.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Games:
    """One game per record, all with the same model, baseline and players.

    ``baseline`` is one row or a table. ``player_of`` gives each column's player, as a position
    in ``players``. ``columns`` holds the names to hand to the model, or None if it takes plain
    arrays. If the rows are codes, ``decode`` makes the model's table from them, and must do so
    column by column. ``raw`` is as in `model_output`.
    """

    model: Any
    records: np.ndarray
    baseline: np.ndarray
    players: list[str]
    player_of: np.ndarray
    columns: list[Hashable] | None = None
    decode: Callable[[np.ndarray], Any] | None = None
    raw: bool = False

    @property
    def baselines(self) -> np.ndarray:
        """The baseline as a table, even if it is one row."""
        return np.atleast_2d(self.baseline)

    def mean_over_baselines(self, find: Callable[["Games"], np.ndarray]) -> np.ndarray:
        """The mean of what ``find`` gives for the games of each row of the baseline."""
        rows = self.baselines
        return np.divide(sum(find(replace(self, baseline=row)) for row in rows), len(rows))

    def output(self, rows: np.ndarray) -> np.ndarray:
        """The model's output for each row; see `model_output`."""
        return model_output(self.model, self.table(rows), self.raw)

    def table(self, rows: np.ndarray) -> Any:
        """The rows in the form that the model takes."""
        if self.decode is not None:
            return self.decode(rows)
        return rows if self.columns is None else pd.DataFrame(rows, columns=self.columns)

    def outputs(self, records: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        """The output for each record and coalition. A coalition is a row of flags, one a player."""
        shape, known = (len(records), len(coalitions)), coalitions[:, self.player_of]
        baselines, step = self.baselines, max(1, ROWS_PER_CALL // (shape[0] * shape[1]))
        total = 0.0
        for start in range(0, len(baselines), step):
            rows = np.where(known, records[:, None], baselines[start : start + step, None, None])
            flat = self.output(rows.reshape(-1, rows.shape[-1]))
            total += flat.reshape(len(rows), *shape, *flat.shape[1:]).sum(axis=0)
        return np.divide(total, len(baselines))

    def value(self, coalition: Iterable[Hashable] | str) -> np.ndarray:
        """μ of the coalition of the named players, for each record."""
        flags = np.zeros((2, len(self.players)), dtype=bool)
        for name in as_list(coalition):
            if str(name) not in self.players:
                raise unknown("player", name, self.players)
            flags[1, self.players.index(str(name))] = True
        outputs = self.outputs(self.records, flags)
        return outputs[:, 1] - outputs[:, 0]


def checked_games(
    model: Any,
    records: Any,
    baseline: Any,
    groups: Groups | None = None,
    output: str = "probability",
) -> Games:
    """The games for a user's arguments, once they are known to fit together."""
    if not (callable(model) or hasattr(model, "predict")):
        raise PrivexError("The model must be a fitted estimator, or a function of a table.")
    raw = is_raw(output)
    frame, named, wants_names = _records(model, records)
    background = baseline_table(baseline, frame.columns, named)
    rows, cells = coded(frame, background)
    games = Games(
        model,
        rows[: len(frame)],
        rows[-1] if len(background) == 1 else rows[len(frame) :],
        *assign_players(frame.columns.tolist(), groups or {}),
        frame.columns.tolist() if wants_names else None,
        raw=raw,
    )
    cells = cells if wants_names or (named and library(model)) else replace(cells, columns=None)
    tries = [
        replace(cells, categories=categories, types=types)
        for categories in [cells.categories, {}][: 1 + bool(cells.categories)]
        for types in typings(frame, rows, cells)
    ]
    choices = [
        replace(games, decode=c) if c.texts or c.categories or c.types else games for c in tries
    ]
    if choices == [games] and not np.isnan(rows).any():
        return games

    # Only the model can say whether it takes text, categories or gaps, and whether types matter.
    own, refusals = (
        _own_outputs(games, frame if cells.columns is not None else frame.to_numpy()),
        [],
    )
    for choice in choices:
        try:
            found = _asked(choice, rows)[: len(frame)]
        except PrivexError as error:
            refusals.append(error)
            continue
        if own is None or np.allclose(found, own, rtol=0, atol=_ROUNDING * np.abs(own).max()):
            return choice
    if len(refusals) < len(choices):
        raise PrivexError(
            "The model answers differently when the records' columns take types that also hold "
            "the baseline's values, so its Shapley values would be wrong. Give a baseline in the "
            "records' own types, such as a table of records."
        )
    try:
        numbers(frame), numbers(background)
    except PrivexError as odd:
        message = f"{refusals[0]}\nIf it takes only numbers without gaps, this is why. {odd}"
        raise PrivexError(message) from refusals[0]
    raise refusals[0]


def player_sums(cells: np.ndarray, player_of: np.ndarray, players: int) -> np.ndarray:
    """Rows × columns as rows × players, by adding up each player's columns."""
    sums = np.zeros((players, len(cells)))
    np.add.at(sums, player_of, cells.T)
    return sums.T


def base_output(games: Games) -> np.ndarray:
    """The mean output at the baseline. It doubles as a check that the model accepts these rows."""
    return _asked(games, games.baselines).mean(axis=0)


def _own_outputs(games: Games, table: Any) -> np.ndarray | None:
    """The outputs for the user's table as it was given, unless the model cannot take that."""
    try:
        return model_output(games.model, table, games.raw)
    except Exception:  # Each library refuses a type in a way of its own.
        return None


def _asked(games: Games, rows: np.ndarray) -> np.ndarray:
    try:
        return games.output(rows)
    except PrivexError:
        raise
    except Exception as error:  # LightGBM's errors share no narrower class with the others.
        reason = str(error).partition("\nStack trace:")[0]
        raise PrivexError(f"The model cannot predict from these records: {reason}") from error


def _records(model: Any, records: Any) -> tuple[pd.DataFrame, bool, bool]:
    """The records as a table, whether its columns have names, and whether the model takes them."""
    if isinstance(records, pd.Series):
        records = records.to_frame().T
    named = isinstance(records, pd.DataFrame)
    if not named and np.ndim(records) == 1:
        records = [records]
    frame = as_frame(records, "The table of records")
    if library(model) == "lightgbm" and not named and np.asarray(records).dtype.kind in "iu":
        frame = frame.astype(np.float32)  # As LightGBM does to an array, even of long integers.

    width, fitted_names = fitted_columns(model)
    if width not in (None, frame.shape[1]):
        raise PrivexError(
            f"The model takes {width} features and the records have {frame.shape[1]}. "
            "Pass the columns that it was fitted on."
        )
    if fitted_names is None:
        return frame, named, named and width is None
    if not named:
        return frame.set_axis(fitted_names, axis=1), True, True
    if as_fitted(model, frame.columns.tolist()) != as_fitted(model, fitted_names):
        raise PrivexError(
            f"The records have the columns {frame.columns.tolist()}, but the model was fitted "
            f"on {fitted_names}. Pass those, in that order."
        )
    return frame, True, True


def assign_players(columns: list[Hashable], groups: Groups) -> tuple[list[str], np.ndarray]:
    """The players' names and each column's player. A group stands where its first column does."""
    if not isinstance(groups, Mapping):
        raise PrivexError('groups must map names to columns, as in {"name": ["a", "b"]}.')
    group_of: dict[Hashable, str] = {}
    for name, members in groups.items():
        if not (listed := as_list(members)):
            raise PrivexError(f"The group {name!r} is empty. Give it a column or remove it.")
        for column in listed:
            if column not in columns:
                raise unknown("column", column, columns)
            if group_of.setdefault(column, name) != name:
                raise PrivexError(
                    f"The groups {group_of[column]!r} and {name!r} overlap in the column "
                    f"{column!r}. Put each column in one group at most."
                )
    for name in groups:
        if name in columns and name not in group_of:
            raise PrivexError(f"The group {name!r} has the name of a column outside it. Rename it.")
    names = [group_of.get(column, column) for column in columns]
    position = {name: index for index, name in enumerate(dict.fromkeys(names))}
    return [str(name) for name in position], np.array([position[name] for name in names])
