"""Looking a person up in the release: column by column, and in the columns that it changed least.

A well-masked column only hides what the others give away, so the intruder leaves it out.
"""

import numpy as np
import pandas as pd

from privex.measures.candidates import Candidates
from privex.tables.meaning.encoder import joint_labels

#: The rows on either side of a value that count as near it.
_NEAR = 3
#: A column is tried exactly, and cut into these numbers of equally common ranges.
_RANGES = (32, 6)


def crowding(candidates: Candidates, values: np.ndarray) -> list[np.ndarray]:
    """How much commoner a person's values are in the release than in the reference, as a log ratio.

    The first score counts equal values, and the second near ones too. Both add up the columns.
    """
    scores = np.zeros((2, len(candidates)))
    for people, released in zip(candidates.values.T, np.sort(values.T, axis=1), strict=True):
        for own, reference in candidates.halves():
            own = own[people[own].argsort()]  # Values that are in order are quicker to look up.
            value, usual = people[own], np.sort(people[reference])
            both = np.sort(np.concatenate([released, usual]))
            first, last = both.searchsorted(value), both.searchsorted(value, "right")
            reach = _NEAR - (last - first) // 2
            near = [
                np.where(reach > 0, both.take(place, mode="clip"), value)
                for place in (first - reach, last + reach - 1)
            ]
            for score, (low, high) in zip(scores, ([value, value], near), strict=True):
                found, expected = (
                    (rows.searchsorted(high, "right") - rows.searchsorted(low)) / len(rows)
                    for rows in (released, usual)
                )
                score[own] += np.log((found + 1 / len(released)) / (expected + 1 / len(released)))
    return list(scores)


def telling_columns(candidates: Candidates, values: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The columns in which the release follows the candidates most closely, and a score by them.

    Columns are added one by one, for as long as `_agreement` grows. The score is the number of
    released rows that match a person in all of them, over the number that the reference expects.
    """
    size, both = len(candidates.values), np.vstack([candidates.values, values])
    options = [
        (column, labels)
        for column, cells in enumerate(both.T)
        for labels in _labellings(cells, size)
    ]
    columns: list[int] = []
    groups, best = np.zeros(len(both), dtype=int), -np.inf
    while options:
        refined = (joint_labels(groups, labels) for _, labels in options)
        merits = [_agreement(finer, size) for finer in refined]
        if max(merits) <= best:
            break
        (column, labels), best = options[int(np.argmax(merits))], max(merits)
        groups = joint_labels(groups, labels)
        columns.append(column)
        options = [option for option in options if option[0] != column]

    found, scores = np.bincount(groups[size:], minlength=len(both)), np.empty(len(candidates))
    for own, reference in candidates.halves():
        expected = (
            np.bincount(groups[reference], minlength=len(both)) * len(values) / len(reference)
        )
        scores[own] = (found / (expected + 0.5))[groups[own]]
    return columns, scores


def _labellings(cells: np.ndarray, size: int) -> list[np.ndarray]:
    """A label for each cell's value and, if there are enough, for its range among the people's."""
    exact, people = pd.factorize(cells, use_na_sentinel=False)[0], np.sort(cells[:size])
    places = people.searchsorted(cells)
    return [exact, *(places * ranges // (size + 1) for ranges in _RANGES if exact.max() > ranges)]


def _agreement(groups: np.ndarray, size: int) -> float:
    """By how many standard errors two tables' counts in these groups agree better than by chance.

    The first ``size`` rows are one table's. Pearson's χ² has a mean of its degrees of freedom for
    independent samples, and is less if one was copied from the other. A row alone in its group
    adds nothing to the variance.
    """
    totals, share = np.bincount(groups), size / len(groups)
    excess = np.bincount(groups[:size], minlength=len(totals)) - share * totals
    chi_squared = (excess**2 / totals).sum() / (share * (1 - share))
    return float((len(totals) - 1 - chi_squared) / np.sqrt(2 * (totals > 1).sum() + 1))
