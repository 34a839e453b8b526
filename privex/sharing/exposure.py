"""What one release of a whole table gives away, measured on the values that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from privex.estimates import Estimate, wilson_limits
from privex.measures import linkage, span
from privex.measures.anonymity import class_labels
from privex.measures.attacks import ATTACKS, STRONGEST, assess, usual_attacks
from privex.measures.attributes import people_in_uniform_groups
from privex.measures.threat_model import ThreatModel
from privex.study.words import percent, some, with_limits
from privex.tables.meaning.people import PersonIds, head_count, head_counts

MOST_SECRETS = 10
#: The informed attacks take time with the cube of the columns, so a wider table is spared them.
_MOST_INFORMED = 500
#: The attacks that `Exposure.lines` has words of its own for. It lists any other by its label.
_WORDED = {"information_loss", "linkage_risk", "linkage_risk_with_kept", "span_risk"}
_WORDED |= {"unrounded_linkage_risk", "blanked"}


@dataclass(frozen=True)
class Exposure:
    """The ``figures`` of `assess`, with linkage tried on ``people`` of ``everyone``.

    ``k`` is the smallest class on the masked columns, and ``k_with_kept`` that with the ``kept``
    too, both in people. ``solved`` is the outcome of the span attack, if it ran. ``uniform``
    counts, for each possible secret, the people whose group all share their value. With
    ``repeats``, some people have several rows.
    """

    everyone: int
    people: int
    figures: dict[str, float]
    k: int
    k_with_kept: int
    solved: span.Solved | None
    uniform: dict[str, int]
    kept: list[str]
    repeats: bool = False

    @property
    def fails_span(self) -> bool:
        """Whether the span attack succeeded, so that the release must not be shared."""
        return span.fails_span_attack(self.figures["span_risk"])

    def interval(self, figure: str) -> Estimate:
        """A nearest-record figure with its 95% limits. Twins cap a single row's at 1/k."""
        sizes = {"linkage_risk": self.k, "linkage_risk_with_kept": self.k_with_kept}
        most = 1 if self.repeats else 1 / sizes.get(figure, 1)
        return chance_interval(self.figures.get(figure, np.nan), self.people, most)

    def lines(self) -> list[str]:
        """The k and the risks, a line each."""
        lines = self.linkage_lines() + self._labelled(links=False)
        if self.solved:
            lines.append(f"Span attack, before any rounding: it solved for {self.solved.outcome}")
        return lines + uniform_lines(self.uniform, self.everyone)

    def linkage_lines(self) -> list[str]:
        """The k, and what each attack on linkage achieved."""
        found, lines = self.figures, [f"k-anonymity on the masked columns: k = {self.k:,}"]
        lines[0] += " different people" * self.repeats
        if STRONGEST not in found:
            return (
                lines
                if self.k > 1
                else ["No row is known to be anyone's, so linkage is not measured"]
            )
        sample = (
            f"a random sample of {self.people:,} of the" if self.people < self.everyone else "all"
        )
        lines += [
            f"Linkage risk: {self._shown('linkage_risk')} by the nearest record on the masked "
            f"columns, with a 95% interval, measured on {sample} {self.everyone:,} people",
            f"Highest linkage risk among them: {percent(found['worst_linkage_risk'])}",
        ]
        if "unrounded_linkage_risk" in found:
            lines.append(
                "Linkage risk before rounding, which an intruder may undo for this method: "
                f"{self._shown('unrounded_linkage_risk')}"
            )
        if self.kept:
            lines.append(
                f"If the intruder also knows {some(self.kept)}: k = {self.k_with_kept:,}, and "
                f"linkage risk is {self._shown('linkage_risk_with_kept')}"
            )
        strongest = f"The strongest of these attacks links {percent(found[STRONGEST])} of people"
        return [*lines, *self._labelled(links=True), strongest]

    def record(self) -> dict[str, Any]:
        """The figures for a JSON file. Those of the nearest record have their intervals."""
        nearest = {name: self.interval(name) for name in ("linkage_risk", "linkage_risk_with_kept")}
        counts = {"people": self.people, "k_anonymity": self.k}
        return counts | self.figures | nearest | {"people_in_uniform_groups": self.uniform}

    def _labelled(self, links: bool) -> list[str]:
        return [
            f"{attack.label}: {percent(self.figures[name])}"
            for name, attack in ATTACKS.items()
            if name in self.figures and name not in _WORDED and attack.links == links
        ]

    def _shown(self, figure: str) -> str:
        return with_limits(self.interval(figure), percent)


def exposure(threat: ThreatModel) -> Exposure:
    """Run the usual attacks on a release, and count its classes on the columns that are known."""
    people, release = threat.people, threat.release
    wide = len(release.masked) > _MOST_INFORMED
    found = assess(threat, (a for a in usual_attacks() if not wide or a != "informed_linkage_risk"))
    masked, kept = people.known_of(release.masked), people.known_of(release.kept)
    person_ids, tried = people.ids_at() if release.paired else None, linkage.tried(threat)
    k = smallest_class(release.table, masked, person_ids)
    return Exposure(
        people.sizes[0],
        head_count(len(tried), people.ids_at(tried)),
        found,
        k,
        smallest_class(release.table, masked + kept, person_ids) if kept else k,
        threat.once(span.solved),
        threat.once(people_in_uniform_groups),
        list(kept),
        people.person_ids is not None,
    )


def smallest_class(table: pd.DataFrame, columns: Sequence[Any], person_ids: PersonIds) -> int:
    """The fewest different people whose rows agree on the columns."""
    labels = class_labels(table, columns) if columns else np.zeros(len(table), dtype=int)
    return int(head_counts(labels, person_ids).min())


def uniform_lines(uniform: dict[str, int], people: int) -> list[str]:
    """How many people are in groups with one value of a column, for the columns with the most."""
    ranked = sorted((pair for pair in uniform.items() if pair[1]), key=lambda pair: -pair[1])
    if not ranked:
        return ["No group has a single value of a secret"] * bool(uniform)
    return [
        f"People in groups with one value of {name!r}: {amount:,} ({percent(amount / people)})"
        for name, amount in ranked
    ][:MOST_SECRETS]


def chance_interval(mean: float, people: int, most: float = 1.0) -> Estimate:
    """The mean of people's chances, each between 0 and ``most``, with Wilson's 95% interval.

    Chances vary no more than coin tosses with the same mean, so the interval errs on the wide
    side. Unlike a t interval, it does not collapse when every chance is the same.
    """
    share = min(mean / most, 1.0)
    low, high = np.clip(wilson_limits(share, people), [0, share], [share, 1]).tolist()
    return Estimate(share * most, low * most, high * most)
