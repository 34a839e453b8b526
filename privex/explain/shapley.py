"""Shapley values of a model's predictions, by the fastest route that is right."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from privex.explain.agnostic import MOST_ENUMERATED, enumerated, sampled
from privex.explain.cells import Cells
from privex.explain.forms import Linear, Radial, is_patched
from privex.explain.game import Games, Groups, base_output, checked_games, player_sums
from privex.explain.linear import LINEAR_CLASSIFIERS, NETWORKS, classifier_values, network_values
from privex.explain.quadrature import owen_integral
from privex.explain.steps import core_of, innermost, with_form
from privex.explain.trees import tree_reader, tree_values

if TYPE_CHECKING:
    import shap


def shapley_values(
    model: Any,
    records: Any,
    baseline: Any,
    groups: Groups | None = None,
    output: str = "probability",
) -> "shap.Explanation":
    """Each feature's share of M(record) - M(baseline), for every record.

    ``model`` is a fitted scikit-learn, LightGBM or XGBoost model, or a function from a table to
    one number a row. ``records`` may hold text, categories and gaps if the model takes them.
    A feature outside a coalition takes its value from ``baseline``. That is one row, such as the
    training means, or a table, which gives the mean of its rows' values.
    ``groups={"name": [columns]}`` makes one player of columns that are only known together.

    A classifier is explained on its probabilities: the second of two classes, or a last axis
    for more. ``output="raw"`` explains its log-odds instead.

    Linear, two-class logistic, RBF and tree models are exact at any number of features, also
    behind scalers, imputers and encoders. A boosted classifier is so on its raw output. Its
    probability, and that of a logistic model of more classes, is exact up to 24 players. Other
    models are exact up to 15 players. Beyond these limits the values are estimates: the result's
    ``exact`` attribute is False, and a warning says so.
    """
    import shap

    games = checked_games(model, records, baseline, groups, output)
    base = base_output(games)
    values, exact = solve(games)
    if not exact:
        curved = hasattr(model, "predict_proba") and not games.raw
        hint = ' For boosting or a logistic model, output="raw" is exact.' if curved else ""
        warnings.warn(
            f"These Shapley values are estimates: {len(games.players)} players are too many to "
            f"enumerate, and the model has no closed form.{hint}",
            stacklevel=2,
        )
    explanation = shap.Explanation(
        values,
        base_values=np.repeat(base[None], len(values), axis=0),
        data=_player_values(games),
        feature_names=games.players,
    )
    explanation.exact = exact
    return explanation


def solve(games: Games, seed: int = 0) -> tuple[np.ndarray, bool]:
    """The Shapley values of checked games, and whether they are exact."""
    form, plain = with_form(games)
    if isinstance(form, Linear):
        gains = form.weights * (plain.records - plain.baselines.mean(axis=0))
        return player_sums(gains, plain.player_of, len(plain.players)), True
    if isinstance(form, Radial):
        return owen_integral(form, plain), True
    if (values := _from_structure(games)) is not None:
        return values, True
    if len(games.players) <= MOST_ENUMERATED:
        return enumerated(games), True
    return sampled(games, seed), False


def _from_structure(games: Games) -> np.ndarray | None:
    """Exact values from the last estimator's weights or trees, if there is a method for it."""
    model = innermost(games.model)
    if type(model) in LINEAR_CLASSIFIERS:
        method = classifier_values
    elif type(model) in NETWORKS:
        method = network_values
    elif tree_reader(model):
        method = tree_values
    else:
        return None
    if is_patched(model) or (core := core_of(games)) is None or (values := method(core)) is None:
        return None
    return core.stretch * (values[..., 0] if values.shape[2] == 1 else values)


def _player_values(games: Games) -> np.ndarray:
    """The values that plots print beside the players. A group of several columns has none."""
    has_text = isinstance(games.decode, Cells) and games.decode.texts
    cells = np.asarray(games.table(games.records), dtype=object) if has_text else games.records
    if len(games.players) == cells.shape[1]:
        return cells
    _, firsts, sizes = np.unique(games.player_of, return_index=True, return_counts=True)
    return np.where(sizes == 1, cells[:, firsts], np.nan)
