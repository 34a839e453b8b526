"""Linkage: can an intruder who holds a person's original values find their released row?"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import spread
from privex.distances import hit_rates
from privex.estimates import Estimate, mean_chance
from privex.masking.release import Release
from privex.measures.anonymity import class_labels, smallest_class
from privex.measures.threat_model import People, ThreatModel
from privex.tables.meaning.pairing import paired
from privex.tables.meaning.people import per_person

#: Linking one person reads the whole release. Beyond this many cells read, people are sampled.
_MOST_STEPS = 10**10
_LEAST_PEOPLE = 500


def linkage_risk(frame: pd.DataFrame, masked: pd.DataFrame) -> float:
    """The mean chance, from 0 to 1, that an intruder finds a person's released record.

    The intruder holds the person's original values and picks the nearest released record, on
    columns standardised by the original, choosing at random among ties. This is one attack, so it
    is a lower bound on the real risk.

    Rows must correspond, by position or by index, or be the original's in any order. That is
    checked against their values, and other releases are refused.
    """
    frame, masked = paired(frame, masked)
    threat = ThreatModel(People(frame), Release(masked, list(frame.columns)))
    return float(_nearest(threat, masked, np.arange(len(frame)))[0].mean())


def nearest_record(threat: ThreatModel) -> dict[str, Estimate | float]:
    """Linkage on the masked columns: its mean, and the most exposed person's."""
    chances, _ = threat.once(_on_masked)
    mean = _mean(threat, chances, threat.release.masked)
    return {"linkage_risk": mean, "worst_linkage_risk": float(chances.max())}


def with_kept(threat: ThreatModel) -> Estimate:
    """Linkage on the masked columns, among the records that match the person's kept values."""
    (chances, units), labels = threat.once(_on_masked), kept_classes(threat)
    if labels.any():
        before, after = masked_points(threat, threat.people.known_of(threat.release.masked))
        people = tried(threat)
        # A coordinate in tiny units puts every other record out of reach.
        known, after = np.column_stack([before[people], labels[people]]), np.c_[after, labels]
        chances = _chances(threat, known, people, after, np.append(units, 1e-9))
    return _mean(threat, chances, threat.release.table)


def before_rounding(threat: ThreatModel) -> Estimate:
    """Rounding knocks a projection off its subspace, where an intruder can put it back."""
    chances, _ = _nearest(threat, threat.release.unrounded, tried(threat))
    return mean_chance(float(chances.mean()), len(chances))


def least_twins(threat: ThreatModel, columns: Iterable[Any]) -> int:
    """The release's k, in people, on those of the columns that the intruder knows."""
    return threat.once(_least_twins, threat.people.known_of(columns))


def tried(threat: ThreatModel) -> np.ndarray:
    """The members whom the nearest record is tried on."""
    before, metrics = threat.people.once(_original, threat.people.known_of(threat.release.masked))
    return threat.sample(max(_LEAST_PEOPLE, _MOST_STEPS // max(before.size * len(metrics), 1)))


def best_units(threat: ThreatModel) -> np.ndarray:
    """The divisors of `masked_points` under which the nearest record links the most people."""
    return threat.once(_on_masked)[1]


def masked_points(threat: ThreatModel, columns: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The members and their release as points, on these columns."""
    return threat.people.once(_original, columns)[0], threat.once(_released, columns)


def kept_classes(threat: ThreatModel) -> np.ndarray:
    """A label for each member, shared by those who agree on the kept columns that are known."""
    return threat.people.once(_classes, threat.people.known_of(threat.release.kept))


def _least_twins(threat: ThreatModel, columns: tuple[Any, ...]) -> int:
    ids = threat.people.ids_at() if threat.release.paired else None
    return smallest_class(threat.release.table, columns, ids)


def _mean(threat: ThreatModel, chances: np.ndarray, columns: Iterable[Any]) -> Estimate:
    """Twins on the columns cap the chance of someone with a single row at 1/k."""
    capped = chances.max() < 1 and threat.people.person_ids is None
    most = 1 / least_twins(threat, columns) if capped else 1
    return mean_chance(float(chances.mean()), len(chances), most)


def _on_masked(threat: ThreatModel) -> tuple[np.ndarray, np.ndarray]:
    return _nearest(threat, threat.release.table, tried(threat))


def _nearest(
    threat: ThreatModel, table: pd.DataFrame, people: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's chance, and the units of the metric that links more people."""
    columns = threat.people.known_of(threat.release.masked)
    before, metrics = threat.people.once(_original, columns)
    written = table is threat.release.table
    after = (
        threat.once(_released, columns) if written else threat.people.encoder(columns).points(table)
    )
    found = [(_chances(threat, before[people], people, after, u), u) for u in metrics]
    return max(found, key=lambda pair: pair[0].mean())


def _chances(
    threat: ThreatModel,
    known: np.ndarray,
    rows: np.ndarray,
    released: np.ndarray,
    units: np.ndarray,
) -> np.ndarray:
    """Each person's chance that the nearest record is theirs, from their most exposed row."""
    person_ids = threat.people.ids_at()
    whose = np.arange(len(released)) if person_ids is None else person_ids
    hits = hit_rates(known, whose[rows], released, whose, units, 0.0)
    return per_person(hits, threat.people.ids_at(rows), "max")


def _original(people: People, columns: tuple[Any, ...]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The members' points, and the ways to weigh them.

    Text and gaps can be weighed in two: each indicator like a column, or each column the same, as
    microaggregation does.
    """
    encoder = people.encoder(columns)
    points = encoder.points(people.members)
    metrics = [spread(points)]
    return points, metrics + [encoder.units(points)] * (points.shape[1] > len(columns))


def _released(threat: ThreatModel, columns: tuple[Any, ...]) -> np.ndarray:
    return threat.people.encoder(columns).points(threat.release.table)


def _classes(people: People, columns: tuple[Any, ...]) -> np.ndarray:
    return class_labels(people.members, columns) if columns else np.zeros(len(people.members), int)
