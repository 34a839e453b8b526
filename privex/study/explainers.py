"""The explainers that a study can put its question to.

Whatever an explainer needs besides the model, such as a grid or samples, comes from the original
training records. So two explanations differ only through their models, and through chance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from privex.checks import spread
from privex.errors import PrivexError, unknown
from privex.explain.agnostic import check_enumerable
from privex.explain.anchors import Anchor, anchor, anchor_distance
from privex.explain.counterfactuals import change_distance, counterfactual
from privex.explain.game import Games, Output, assign_players
from privex.explain.indices import (
    banzhaf_values,
    gains_by_size,
    game_distance,
    game_values,
    interactions,
)
from privex.explain.peers import ice_curves, ice_grid, lime_weights
from privex.explain.shapley import solve
from privex.measures.agreement import MEASURES, agreement
from privex.study.split import Split
from privex.tables.datasets import Dataset
from privex.tables.meaning.encoder import kinds_of


@dataclass(frozen=True)
class Explainer:
    """``explain(games, split, seed)`` gives whatever ``agree(reference, other)`` can compare.

    ``measures`` names what ``agree`` returns. ``whole_game`` says that every coalition is listed,
    and ``moves_values`` that the explainer treats each column as a quantity.
    The reference model and every release get different seeds, so for an explainer that is
    random the ``identity`` control shows its variation from run to run.
    """

    explain: Callable[[Games, Split, int], Any]
    agree: Callable[[Any, Any], dict[str, float]]
    measures: tuple[str, ...]
    whole_game: bool = False
    moves_values: bool = False


class Estimates(np.ndarray):
    """Shapley values that were sampled. Rows that rest on them are marked ``estimated``."""


def check_explainer(name: str, data: Dataset) -> None:
    """Refuse an explainer that is unknown, or that cannot cope with these features."""
    if name not in list(EXPLAINERS):
        raise unknown("explainer", name, EXPLAINERS)
    if EXPLAINERS[name].whole_game:
        check_enumerable(len(assign_players(data.predictors, data.groups)[0]))
    if EXPLAINERS[name].moves_values and (kinds_of(data.features) != "number").any():
        raise PrivexError(
            f"The explainer {name} needs a table of numbers. Leave out the text and dates, or "
            "use shapley."
        )


def decision_threshold(games: Games, split: Split) -> float:
    """What divides high outputs from low: a probability of ½, or the median training target."""
    if is_classifier(games.model):
        return 0.0 if games.raw else 0.5
    return float(np.median(split.train_target))


def record_output(games: Games, split: Split, record: int) -> Output:
    """The output that is explained for a test record, as a function of any rows."""
    truth = _true_classes(games, split)
    return games.output if truth is None else lambda rows: games.output(rows) @ truth[record]


def _true_classes(games: Games, split: Split) -> np.ndarray | None:
    """With several classes, we explain each record's own. One that a release lost has no score."""
    if not is_classifier(games.model) or len(np.unique(split.train_target)) <= 2:
        return None
    return split.test_target[: len(games.records), None] == games.model.classes_


def _one_output(values: np.ndarray, games: Games, split: Split) -> np.ndarray:
    truth = _true_classes(games, split)
    if truth is not None and truth.shape[1] == 2:  # The model has one output for both.
        values = values[..., None] * np.array([-1, 1]) / (1 + games.raw)
    return values if truth is None else np.einsum("r...c,rc->r...", values, truth)


def _shapley(games: Games, split: Split, seed: int) -> np.ndarray:
    values, exact = solve(games, seed)
    values = _one_output(values, games, split)
    return values if exact else values.view(Estimates)


def _index(index: Callable[[Games], np.ndarray], games: Games, split: Split, seed: int) -> Any:
    return _one_output(index(games), games, split)


def _ice(games: Games, split: Split, seed: int) -> np.ndarray:
    curves = ice_curves(games.model, games.table(games.records), ice_grid(split.train))
    return _one_output(curves, games, split)


def _lime(games: Games, split: Split, seed: int) -> np.ndarray:
    return np.array(
        [
            lime_weights(record_output(games, split, place), record, split.train, seed + place)
            for place, record in enumerate(games.records)
        ]
    )


def _counterfactuals(games: Games, split: Split, seed: int) -> list[np.ndarray | None]:
    """Each record's change, in standard deviations."""
    threshold, units = decision_threshold(games, split), spread(split.train)
    changes = []
    for place, record in enumerate(games.records):
        found = counterfactual(record_output(games, split, place), record, split.train, threshold)
        changes.append(None if found is None else (found - record) / units)
    return changes


def _anchors(games: Games, split: Split, seed: int) -> list[Anchor | None]:
    threshold = decision_threshold(games, split)
    return [
        anchor(record_output(games, split, place), record, split.train, threshold, seed + place)
        for place, record in enumerate(games.records)
    ]


def _agree_shapley(reference: np.ndarray, other: np.ndarray) -> dict[str, float]:
    estimated = isinstance(reference, Estimates) or isinstance(other, Estimates)
    measures = agreement(np.asarray(reference), np.asarray(other))
    return measures | {"estimated": 1.0} if estimated else measures


def _drift(reference: np.ndarray, other: np.ndarray) -> dict[str, float]:
    return {"drift": agreement(*(x.reshape(len(x), -1) for x in (reference, other)))["drift"]}


def _agree_games(reference: np.ndarray, other: np.ndarray) -> dict[str, float]:
    distance = float(game_distance(reference, other).mean())
    return _drift(reference, other) | {"game_distance": distance}


def _agree_curves(reference: np.ndarray, other: np.ndarray) -> dict[str, float]:
    """Curves are centred, so that their shapes count and their heights do not."""
    return _drift(*(curves - curves.mean(axis=2, keepdims=True) for curves in (reference, other)))


def _search(explain: Any, measure: str, distance: Callable[[Any, Any], float]) -> Explainer:
    """An explainer that may find nothing.

    A record counts as 1 if only one model has an explanation, and is left out if neither has.
    """

    def agree(reference: list[Any], other: list[Any]) -> dict[str, float]:
        distances = [
            1.0 if first is None or second is None else distance(first, second)
            for first, second in zip(reference, other, strict=True)
            if first is not None or second is not None
        ]
        found = np.mean([one is not None for one in other])
        return {measure: float(np.mean(distances or np.nan)), "found": float(found)}

    return Explainer(explain, agree, (measure, "found"), moves_values=True)


EXPLAINERS = {
    "shapley": Explainer(_shapley, _agree_shapley, MEASURES),
    "banzhaf": Explainer(partial(_index, banzhaf_values), agreement, MEASURES),
    "interactions": Explainer(partial(_index, interactions), _drift, ("drift",)),
    "sizes": Explainer(partial(_index, gains_by_size), _drift, ("drift",), True),
    "game": Explainer(partial(_index, game_values), _agree_games, ("drift", "game_distance"), True),
    "ice": Explainer(_ice, _agree_curves, ("drift",), moves_values=True),
    "lime": Explainer(_lime, agreement, MEASURES, moves_values=True),
    "counterfactual": _search(_counterfactuals, "counterfactual_distance", change_distance),
    "anchors": _search(_anchors, "anchor_distance", anchor_distance),
}
