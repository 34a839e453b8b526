"""See through a pipeline whose steps keep the players apart.

If each column that a step gives depends on one player alone, then mixing rows before the step is
the same as mixing them after it. So the steps are run once, on the records and the baseline, and
the game is played on the last estimator, with the columns that came from a player as a group.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import feature_selection, preprocessing
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from privex.explain.forms import Linear, Radial, closed_form, is_patched
from privex.explain.game import Games
from privex.explain.outputs import SEARCHES
from privex.explain.standardised import Standardised

_ONE_TO_ONE = (
    *(preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.MaxAbsScaler),
    *(preprocessing.RobustScaler, preprocessing.PowerTransformer, preprocessing.Binarizer),
    *(preprocessing.QuantileTransformer, preprocessing.OrdinalEncoder),
)
_SELECTORS = (
    *(feature_selection.VarianceThreshold, feature_selection.SelectKBest),
    *(feature_selection.SelectPercentile, feature_selection.SelectFromModel),
)


@dataclass(frozen=True, eq=False)
class Core:
    """The last estimator, and what it is handed for the records and then the baseline.

    ``records`` and ``players`` are counts. The whole model's output is ``stretch`` times this
    estimator's, plus a constant.
    """

    model: Any
    table: Any
    records: int
    players: int
    player_of: np.ndarray
    raw: bool
    stretch: float

    def split(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What belongs to the records, and what to the baseline."""
        return rows[: self.records], rows[self.records :]


def innermost(model: Any) -> Any:
    """The estimator that `core_of` would arrive at, found without running any step."""
    while (inner := _inside(model)) is not None:
        model = inner
    return model


def core_of(games: Games) -> Core | None:
    """The games as the last estimator sees them, or None if a step may mix the players."""
    table = games.table(np.concatenate([games.records, games.baselines]))
    model, player_of, raw, stretch = games.model, games.player_of, games.raw, 1.0
    while (inner := _inside(model)) is not None:
        if type(model) is Pipeline:
            for _, step in model.steps[:-1]:
                table = table if _passes(step) else step.transform(table)
                if (after := _players_after(step, player_of, np.shape(table)[-1])) is None:
                    return None
                player_of = after
        elif type(model) is Standardised:
            table = (dense(table) - model.mean_) / model.scale_
            raw, stretch = False, stretch * float(model.target_scale_)
        elif type(model) is TransformedTargetRegressor:
            if len(units := _target_units(model.transformer_)) != 1:
                return None
            raw, stretch = False, stretch * float(units[0])
        model = inner
    return Core(model, table, len(games.records), len(games.players), player_of, raw, stretch)


def with_form(games: Games) -> tuple[Linear | Radial | None, Games]:
    """The model's closed form, if it has one, and the games in the columns of that form."""
    if (form := closed_form(innermost(games.model))) is None or (core := core_of(games)) is None:
        return None, games
    plain = Games(core.model, *core.split(dense(core.table)), games.players, core.player_of)
    return replace(form, weights=form.weights * core.stretch), plain


def dense(table: Any) -> np.ndarray:
    """A table of numbers, in any container, as an array of floats."""
    if isinstance(table, pd.DataFrame):
        return table.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(table.toarray() if issparse(table) else table, dtype=float)


def _inside(model: Any) -> Any:
    kind = type(model)
    if is_patched(model):
        return None
    if kind is Pipeline:
        return model.steps[-1][1]
    if kind is TransformedTargetRegressor or (
        kind is Standardised and np.ndim(model.target_scale_) == 0
    ):
        return model.regressor_
    return model.best_estimator_ if kind in SEARCHES else None


def _target_units(step: Any) -> Any:
    """What each target was divided by, or nothing if the step does more than rescale."""
    kind = type(step)
    if kind is preprocessing.StandardScaler:
        return step.scale_ if step.with_std else np.ones(step.n_features_in_)
    if kind is preprocessing.MinMaxScaler:
        return 1 / step.scale_
    is_idle = kind is preprocessing.FunctionTransformer and step.func is step.inverse_func is None
    return [1.0] if is_idle else []


def _passes(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _players_after(step: Any, players: np.ndarray, width: int | None = None) -> np.ndarray | None:
    """The player of each column that a step gives. ``width`` is their number, if it is known."""
    if width is not None and len(players) and (players == players[0]).all():
        return np.full(width, players[0])
    after = None if is_patched(step) else _traced(step, players)
    return after if after is not None and width in (None, len(after)) else None


def _traced(step: Any, players: np.ndarray) -> np.ndarray | None:
    kind = type(step)
    if _passes(step) or kind in _ONE_TO_ONE:
        return players
    if kind is preprocessing.FunctionTransformer:
        by_cell = isinstance(step.func, np.ufunc) and step.func.nin == 1 and not step.kw_args
        return players if step.func is None or by_cell else None
    if kind is preprocessing.OneHotEncoder:
        return np.repeat(players, step._n_features_outs)
    if kind is preprocessing.KBinsDiscretizer:
        return players if step.encode == "ordinal" else np.repeat(players, step.n_bins_)
    if kind is preprocessing.SplineTransformer:
        return np.repeat(players, step.n_features_out_ // len(players))
    if kind is preprocessing.TargetEncoder:
        return np.repeat(players, len(step.encodings_) // len(players))
    if kind is SimpleImputer:
        kept = players if step.keep_empty_features else players[~pd.isna(step.statistics_)]
        return np.append(kept, players[step.indicator_.features_]) if step.add_indicator else kept
    if kind in _SELECTORS:
        return players[step.get_support()]
    if kind is Pipeline:
        for _, part in step.steps:
            if (after := _players_after(part, players)) is None:
                return None
            players = after
        return players
    return _side_by_side(step, players) if kind is ColumnTransformer else None


def _side_by_side(step: ColumnTransformer, players: np.ndarray) -> np.ndarray | None:
    after = np.empty(max(place.stop for place in step.output_indices_.values()), dtype=int)
    for name, part, _ in step.transformers_:
        place = step.output_indices_[name]
        if width := place.stop - place.start:
            own = _players_after(part, players[step._transformer_to_input_indices[name]], width)
            if own is None:
                return None
            after[place] = own
    return after
