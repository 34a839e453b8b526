"""Linkage by intruders who know how a release was made.

A method can send the nearest record astray and protect nobody. These intruders are given more
than a release shows, so that no method gains by such a trick. Each attack gives every released
row a log-likelihood for every person. The last column is an unmasked target, or else 0.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from privex.checks import spread
from privex.masking.methods.microaggregation import group_centres
from privex.measures.linkage import kept_classes, masked_points
from privex.measures.threat_model import ThreatModel
from privex.tables.meaning.encoder import as_target

#: The variance, in standardised columns, that is allowed along a direction with none.
_SLACK = 1e-8
#: An attack holds a score for each person tried and each released row.
_MOST_PEOPLE, _MOST_SCORES = 500, 10**7
#: Time grows with the cube of the columns.
_MOST_ROWS, _MOST_COLUMNS = 100_000, 500


def is_affordable(threat: ThreatModel) -> bool:
    """Whether the attack applies to the release, and can be run."""
    release = threat.release
    small = len(release.table) <= _MOST_ROWS and len(release.masked) <= _MOST_COLUMNS
    return release.paired and small


def informed_linkage(threat: ThreatModel) -> float:
    """The linkage risk of the best of these attacks, for an intruder who uses the kept columns too.

    Only one who knows every masked column could work out a person's group, and so is told it.
    """
    people, release = threat.people, threat.release
    known = people.known_of(release.masked)
    is_open = people.target in release.kept
    target = as_target(people.members[people.target]) if is_open else np.zeros(len(release.table))
    members, released = (np.column_stack([part, target]) for part in masked_points(threat, known))
    centre, units = members.mean(axis=0), spread(members)
    members, released = (members - centre) / units, (released - centre) / units
    tried = threat.sample(min(_MOST_PEOPLE, _MOST_SCORES // len(members)))
    labels = kept_classes(threat)
    possible = labels[tried, None] == labels
    risks = [_linked(_decoded(members, tried, released), possible, tried)]
    if (groups := release.groups) is not None:
        own = possible & (groups[tried, None] == groups)
        choices = [possible, own] if len(known) == len(release.masked) else [possible]
        for scores in _by_groups(members, tried, released, groups):
            risks += [_linked(scores, rows, tried) for rows in choices]
    return max(risks)


def _decoded(members: np.ndarray, tried: np.ndarray, released: np.ndarray) -> np.ndarray:
    """Undo any affine map: predict each original from its row, by a regression on the others."""
    design = np.column_stack([np.ones(len(released)), released])
    inverse = np.linalg.pinv(design, rcond=_SLACK)
    leverage = np.einsum("ij,ji->i", design, inverse)[:, None]
    errors = (members - design @ (inverse @ members)) / np.maximum(1 - leverage, _SLACK)
    return _normal(members[tried], members - errors, errors)


def _by_groups(
    members: np.ndarray, tried: np.ndarray, released: np.ndarray, groups: np.ndarray
) -> Iterator[np.ndarray]:
    """Weigh each row by a normal law with the covariances of the whole release, then its group."""
    means = group_centres(members, groups)
    offsets = released - group_centres(released, groups)[groups]

    def weigh(rows: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        # A row's own target says where in its group the features should lie.
        target = deviations[:, -1]
        slopes = target @ deviations / (target @ target + _SLACK)
        centres = means[groups[rows]] + np.outer(offsets[rows, -1], slopes)
        return _normal(members[tried], centres, deviations - np.outer(target, slopes))

    yield weigh(np.arange(len(released)), released - released.mean(axis=0))
    # Where a group's members are twins, its own law links no better than the nearest record.
    if not np.allclose(offsets[:, :-1], 0):
        local = np.empty((len(tried), len(released)))
        for group in range(len(means)):
            rows = np.flatnonzero(groups == group)
            local[:, rows] = weigh(rows, offsets[rows])
        yield local


def _normal(people: np.ndarray, centres: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Log-densities of people's features about each centre."""
    variances, axes = np.linalg.eigh((deviations.T @ deviations / len(deviations))[:-1, :-1])
    variances = np.abs(variances) + _SLACK
    people, centres = (x[:, :-1] @ (axes / np.sqrt(variances)) for x in (people, centres))
    return -(cdist(people, centres, "sqeuclidean") + np.log(variances).sum()) / 2


def _linked(scores: np.ndarray, possible: np.ndarray, own: np.ndarray) -> float:
    """The mean chance that a member's likeliest ``possible`` row is their own, with ties shared."""
    scores = np.where(possible, scores, -np.inf)
    top = scores.max(axis=1, keepdims=True)
    best = scores >= top - 1e-9 * (1 + np.abs(top))
    return float((best[np.arange(len(own)), own] / best.sum(axis=1)).mean())
