"""All that the attacks find in one given release, with intervals where a holdout allows them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from privex.estimates import Estimate, Z
from privex.measures.attacks import STRONGEST
from privex.measures.attributes import secret_rates
from privex.measures.copies import copy_rates, unique_members
from privex.measures.membership import Membership, membership
from privex.measures.threat_model import ThreatModel
from privex.sharing.exposure import Exposure, exposure


@dataclass(frozen=True, eq=False)
class Disclosure:
    """``membership`` is None without outsiders, and so is their rate in ``secrets`` and ``copies``.

    ``copies`` has the share of the ``unique`` members whose row is released, and the outsiders'.
    """

    known: tuple[str, ...] | None
    exposure: Exposure
    membership: Membership | None
    unique: int
    copies: tuple[float, float]
    secrets: dict[str, dict[str, float]]

    @property
    def risk(self) -> Estimate | None:
        """Membership risk with its 95% limits, all from 0 to 1."""
        if (found := self.membership) is None:
            return None
        estimate = max(found.risk, 0.0)
        limits = [estimate, found.risk - Z * found.error, estimate + Z * found.error]
        return Estimate(*np.clip(limits, 0, 1).tolist())

    def record(self) -> dict[str, Any]:
        """The figures for a JSON file."""
        found, figures = self.membership, self.exposure.figures
        return {
            "membership_risk": self.risk,
            "membership_by_attack": found and found.attacks,
            "true_positive_rate": found and found.caught,
            "outlier_membership_risk": found and found.outliers,
            "copied": max(figures["copied"], 0.0),
            "unique_people": self.unique,
            STRONGEST: figures.get(STRONGEST),
            "span_risk": figures["span_risk"],
            "secrets": self.secrets,
        }


def disclosure(threat: ThreatModel) -> Disclosure:
    """Run every attack that applies, those on membership thoroughly."""
    people, found = threat.people, exposure(threat)
    secrets = secret_rates(threat)
    attacked = None if people.outsiders is None else membership(threat, thorough=True)
    return Disclosure(
        people.known, found, attacked, unique_members(people), copy_rates(threat), secrets
    )
