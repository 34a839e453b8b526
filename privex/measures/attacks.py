"""Every attack. The study, the audit and ``privex mask`` all run them through `assess`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from privex.measures import (
    assignment,
    attributes,
    copies,
    informed,
    linkage,
    loss,
    membership,
    span,
)
from privex.measures.threat_model import ThreatModel


def always(threat: ThreatModel) -> bool:
    """For an attack that needs nothing but the release."""
    return True


def paired(threat: ThreatModel) -> bool:
    """Whether each member has one released row, and it is known which."""
    return threat.release.paired


def has_target_and_outsiders(threat: ThreatModel) -> bool:
    """Whether there is a target, and people outside the release to compare its members with."""
    return threat.people.outsiders is not None and threat.people.target is not None


@dataclass(frozen=True)
class Attack:
    """``run(threat)`` gives the figure ``name``, or a dict of figures, if ``applies(threat)``.

    ``label`` is the reader's name for the figure, and ``others`` has those of any further ones.
    A ``costly`` attack runs only where it is asked for by name. The figure of one that ``links``
    counts towards the strongest linkage risk.
    """

    name: str
    label: str
    run: Callable[[ThreatModel], float | Mapping[str, float]]
    applies: Callable[[ThreatModel], bool] = always
    others: Mapping[str, str] | None = None
    costly: bool = False
    links: bool = False


def _is_rounded_projection(threat: ThreatModel) -> bool:
    release = threat.release
    return release.unrounded is not None and release.method is not None and release.method.projects


STRONGEST = "strongest_linkage_risk"
#: The risks that every release has, and so can headline a comparison.
RISKS = ("membership_risk", "outlier_membership_risk", "true_positive_rate")
_BY_SCORE = {f"membership_by_{name}": f"Membership, by {name}" for name in membership.SCORES}

ATTACKS = {
    attack.name: attack
    for attack in (
        Attack("information_loss", "Information loss (%)", loss.loss, paired),
        Attack("blanked", "Cells blanked", loss.blanked),
        Attack(
            "linkage_risk",
            "Linkage risk",
            linkage.nearest_record,
            paired,
            {"worst_linkage_risk": "Worst record's linkage risk"},
            links=True,
        ),
        Attack(
            "attribute_risk",
            "Attribute risk",
            attributes.attribute_risk,
            has_target_and_outsiders,
            {"attribute_rate": "Members whose target is guessed"},
        ),
        Attack("span_risk", "Span attack risk", span.span_risk),
        Attack(
            "linkage_risk_with_kept",
            "Linkage with kept columns",
            linkage.with_kept,
            paired,
            links=True,
        ),
        Attack(
            "unrounded_linkage_risk",
            "Linkage before rounding",
            linkage.before_rounding,
            _is_rounded_projection,
            links=True,
        ),
        Attack(
            "assignment_linkage_risk",
            "Linkage by one-to-one assignment",
            assignment.assignment_linkage,
            assignment.is_affordable,
            links=True,
        ),
        Attack(
            "informed_linkage_risk",
            "Linkage by an informed intruder",
            informed.informed_linkage,
            lambda threat: paired(threat) and len(threat.release.table) <= informed.MOST_ROWS,
            links=True,
        ),
        Attack(
            "membership_risk",
            "Membership risk",
            lambda threat: threat.once(membership.membership).figures(),
            membership.has_outsiders,
            {
                "true_positive_rate": "Members caught at 1% false positives",
                "outlier_membership_risk": "Membership risk of outliers",
            }
            | {name: label for name, label in _BY_SCORE.items() if "shadow" not in name},
        ),
        Attack("copied", "Unique people whose rows are unchanged", copies.copied),
        # It comes after the other attacks on membership, and replaces their figures.
        Attack(
            "membership_by_shadow",
            _BY_SCORE["membership_by_shadow"],
            lambda threat: threat.once(membership.membership, True).figures(),
            membership.has_outsiders,
            costly=True,
        ),
        Attack("every_secret", "Each secret", attributes.every_secret, costly=True),
    )
}


def usual_attacks() -> tuple[str, ...]:
    """The names of the attacks that are not costly."""
    return tuple(name for name, attack in ATTACKS.items() if not attack.costly)


def figures(names: Iterable[str]) -> dict[str, str]:
    """The figures that these attacks give, with their labels."""
    attacks = [ATTACKS[name] for name in names]
    found = {k: v for a in attacks for k, v in {a.name: a.label, **(a.others or {})}.items()}
    return found | {STRONGEST: "Strongest linkage risk"} if any(a.links for a in attacks) else found


def assess(threat: ThreatModel, names: Iterable[str] | None = None) -> dict[str, float]:
    """The figures of the named attacks, by default the usual ones, that apply to the release."""
    found: dict[str, float] = {}
    for name in usual_attacks() if names is None else names:
        if (attack := ATTACKS[name]).applies(threat):
            result = attack.run(threat)
            found |= result if isinstance(result, Mapping) else {name: result}
    linked = [value for name, value in found.items() if name in ATTACKS and ATTACKS[name].links]
    return found | {STRONGEST: max(linked)} if linked else found
