"""Membership: can an intruder tell who was in the table? It needs no order of rows.

The risk is 2·AUC - 1 for the best attack. The best of several noisy figures is biased upwards, so
each fold of people is scored by the attack that did best on the other folds. Someone with
several rows is scored by their mean rank.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from privex.errors import PrivexError
from privex.estimates import Estimate, Z
from privex.measures.candidates import FOLDS, Candidates
from privex.measures.learning import learnt_scores
from privex.measures.scores import Formulas
from privex.measures.threat_model import People, ThreatModel
from privex.tables.meaning.people import per_person

#: The attacks by name. The last runs only where it is asked for.
SCORES = ("distance", "density", "value", "loss", "moments", "learning", "shadow")
#: Two outsiders a fold are the fewest that the attacks can run on.
LEAST_OUTSIDERS = 2 * FOLDS
FALSE_POSITIVES = 0.01
#: Outliers are this share of the people: those farthest from the reference.
OUTLIERS = 0.1
_SHADOW_RUNS = 2


def has_outsiders(threat: ThreatModel) -> bool:
    """Whether there are enough people on both sides to tell apart."""
    return min(threat.people.sizes) >= LEAST_OUTSIDERS


def membership(threat: ThreatModel, thorough: bool = False) -> dict[str, Any]:
    """The risk, that among outliers, the share of members caught, and each attack's own figure.

    A ``thorough`` intruder grows more trees, and tries the release's recipe if it has one.
    """
    formulas = threat.people.once(Formulas)
    candidates = formulas.candidates
    points, values = threat.once(_encoded)
    scores = dict(threat.once(_scores))
    if thorough:
        scores["shadow"] = _shadow(threat, _ranked(scores)) if threat.release.recipe else []
        scores["loss"] = scores["loss"] + formulas.forest_loss(points)
    scores["learning"] = [learnt_scores(candidates, values, thorough)]
    ranks, person_ids = _ranked(scores), candidates.person_ids
    if person_ids is not None:
        ranks = _ranked({"": [per_person(row, person_ids) for row in ranks]})
    member, fold, isolation = (
        per_person(part, person_ids, "max")
        for part in (candidates.is_member, candidates.fold, formulas.isolation)
    )
    outlier = isolation >= np.quantile(isolation, 1 - OUTLIERS)
    names = np.array([name for name, variants in scores.items() for _ in variants])
    risk, error = _best(ranks, member, fold)
    caught = _caught(_crossed(ranks, member, fold, _caught)[None], member)
    limits = np.clip([risk, risk - Z * error, max(risk, 0) + Z * error], 0, 1)
    figures = {
        "membership_risk": Estimate(*limits.tolist()),
        "true_positive_rate": max(caught.item(), 0),
        "outlier_membership_risk": _best(ranks[:, outlier], member[outlier], fold[outlier])[0],
    }
    for name in dict.fromkeys(names):
        figures[f"membership_by_{name}"] = _best(ranks[names == name], member, fold)[0]
    return figures


def _encoded(threat: ThreatModel) -> tuple[np.ndarray, np.ndarray]:
    return threat.people.once(Candidates).encoded(threat.release.table)


def _scores(threat: ThreatModel) -> dict[str, list[np.ndarray]]:
    return threat.people.once(Formulas).scores(*threat.once(_encoded))


def _ranked(scores: dict[str, list[np.ndarray]]) -> np.ndarray:
    """Every score as a rank from -½ to ½ among all candidates: a row per score."""
    ranks = rankdata([score for variants in scores.values() for score in variants], axis=1)
    return (ranks - 0.5) / ranks.shape[1] - 0.5


def _best(ranks: np.ndarray, member: np.ndarray, fold: np.ndarray) -> tuple[float, float]:
    """`_advantage`, with each fold under the score that did best on the others."""
    return _advantage(_crossed(ranks, member, fold, _lead), member)


def _crossed(
    ranks: np.ndarray, member: np.ndarray, fold: np.ndarray, merit: Callable[..., np.ndarray]
) -> np.ndarray:
    """Each person's rank under the score that has the most merit on the other folds."""
    chosen = ranks[0].copy()
    for own in fold == np.arange(FOLDS if len(ranks) > 1 else 0)[:, None]:
        chosen[own] = ranks[merit(ranks[:, ~own], member[~own]).argmax(), own]
    return chosen


def _lead(ranks: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Rises with each score's AUC. Ranking afresh keeps the fold that is left out from counting."""
    return rankdata(ranks, axis=1) @ (member * len(member) - member.sum())


def _caught(ranks: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The share of members named while `FALSE_POSITIVES` of people outside are.

    A new outsider beats the j-th highest of m with a chance of j/(m + 1), which is more than
    allowed when m is small. The members whom that excess would catch by luck are taken off.
    """
    outsiders = np.sort(ranks[:, ~member], axis=1)
    place = int(np.ceil(FALSE_POSITIVES * (outsiders.shape[1] + 1)))
    missed = (ranks[:, member] <= outsiders[:, [-place]]).mean(axis=1)
    return 1 - missed * (1 - FALSE_POSITIVES) / (1 - place / (outsiders.shape[1] + 1))


def _advantage(scores: np.ndarray, member: np.ndarray) -> tuple[float, float]:
    """2·AUC - 1, and its standard error by DeLong's method.

    The folds choose one another's attack, which can double the variance, so it is doubled.
    """
    inside, outside = np.sort(scores[member]), np.sort(scores[~member])
    if not (len(inside) and len(outside)):
        return np.nan, np.nan
    ahead, behind = (
        (others.searchsorted(own) + others.searchsorted(own, "right")) / len(others) - 1
        for own, others in ((inside, outside), (outside, inside))
    )
    error = np.sqrt(2 * (ahead.var() / len(ahead) + behind.var() / len(behind)))
    # A score that is the same for all has no variance, yet another attack might have been chosen.
    least = (1 - abs(ahead.mean())) * np.sqrt((1 / len(ahead) + 1 / len(behind)) / 3)
    return float(ahead.mean()), float(max(error, least))


def _shadow(threat: ThreatModel, ranks: np.ndarray) -> list[np.ndarray]:
    """A classifier's score, learnt by releasing half of each reference; none if that is too few."""
    from sklearn.linear_model import LogisticRegression

    recipe, rng = threat.release.recipe, np.random.default_rng([threat.seed, 1])
    assert recipe is not None
    scores = np.empty(ranks.shape[1])
    for own, practices in threat.people.once(_practices):
        if not practices:
            return []
        examples, labels = [], []
        for people in practices:
            try:
                table = recipe.apply(people.members, rng, people.ids_at()).table
            except PrivexError:  # The method needs more rows than the intruder has.
                return []
            formulas = people.once(Formulas)
            examples.append(_ranked(formulas.scores(*formulas.candidates.encoded(table))).T)
            labels.append(formulas.candidates.is_member)
        classifier = LogisticRegression().fit(np.vstack(examples), np.concatenate(labels))
        scores[own] = classifier.decision_function(ranks.T[own])
    return [scores]


def _practices(people: People) -> list[tuple[np.ndarray, list[People]]]:
    """Each half's candidates, with some splits of the other half into members and outsiders."""
    candidates, rng, found = people.once(Candidates), np.random.default_rng(0), []
    everyone = pd.concat([people.members, people.outsiders], ignore_index=True)
    for own, _ in candidates.halves():
        rows, practices = np.delete(candidates.rows, own), []
        whose = rows if people.person_ids is None else people.person_ids[rows]
        for _ in range(_SHADOW_RUNS * (len(pd.unique(whose)) >= 2 * LEAST_OUTSIDERS)):
            sides = np.array_split(rng.permutation(pd.unique(whose)), 2)
            if people.person_ids is not None:
                sides = [np.sort(rows[np.isin(whose, side)]) for side in sides]
            inside, outside = (everyone.iloc[side] for side in sides)
            person_ids = people.ids_at(np.concatenate(sides))
            practices.append(People(inside, outside, people.target, people.known, person_ids))
        found.append((own, practices))
    return found
