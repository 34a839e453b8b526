"""What an audit recommends, and what that protects, in plain text for a terminal or a page."""

import csv
import io
import os
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from privex.masking.release import for_people
from privex.measures.attacks import STRONGEST
from privex.sharing.limits import mean_over_splits
from privex.sharing.records import Origin
from privex.sharing.search import LEAST_R2, Findings
from privex.study.settings import Setting
from privex.study.summary import WEAK_R2, control_rows, masked_rows
from privex.study.words import (
    count,
    listing,
    number,
    on_scale,
    percent,
    setting_name,
    some,
    span,
    with_limits,
)

NO_GUARANTEE = (
    "These risks come from particular attacks, and another may do better. They do not show that "
    "the release is anonymous in law."
)
SCOPES = {
    "all": "the target masked too",
    "features": "the target unmasked",
    "known": "only the known columns masked",
}


@dataclass(frozen=True)
class Advice:
    """An audit's answer, what that protects and exposes, and the command to run."""

    headline: str
    reasons: str
    command: str = ""
    protected: list[str] = field(default_factory=list)
    exposed: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def lists(self) -> dict[str, list[str]]:
        """The points under their headings, where there are any."""
        lists = {"What is protected": self.protected, "What is not protected": self.exposed}
        return {heading: points for heading, points in lists.items() if points}

    def paragraphs(self) -> list[str]:
        """The parts that are not empty, in order."""
        lists = ["\n- ".join([heading, *points]) for heading, points in self.lists.items()]
        warned = (f"Warning: {doubt}" for doubt in self.warnings)
        parts = (self.headline, *lists, self.reasons, *self.cautions, *warned, self.command)
        return [part for part in parts if part]


def intruder(known: tuple[str, ...] | None) -> str:
    """Whom the figures are for."""
    knows = "every released column" if known is None else f"only {some(list(known), 8)}"
    return f"an intruder who knows {knows}"


def in_a_pair(risk: float) -> str:
    """A membership risk as the chance of picking the member from a member and an outsider."""
    return (
        "Shown one person who is in the table and one who is not, the intruder picks the right one "
        f"{(1 + risk) / 2:.0%} of the time, where guessing gives 50%"
    )


def recommendation(findings: Findings, origin: Origin) -> Advice:
    """The opening of the report. Its figures all come from the fresh splits."""
    warnings = findings.choice.whole.warnings if findings.choice else findings.problem.warnings
    return replace(_answer(findings, origin), warnings=origin.warnings + warnings)


def _answer(findings: Findings, origin: Origin) -> Advice:
    against = intruder(findings.problem.known)
    if not findings.models:
        r2 = control_rows(findings.results, "identity").groupby("model")["r2"].mean()
        return Advice(
            "No model predicts this target, so its explanations mean little.",
            f"Without masking, the test R² for {findings.problem.target!r} is {span(r2)}, where 0 "
            f"is no better than ignoring the features and the audit asks for {LEAST_R2}. Choose "
            "another target, or choose a masking by its risk alone.",
        )
    if findings.choice is None:
        return Advice(f"Nothing qualifies against {against}.", _why_not(findings))
    scope, setting = findings.choice.candidate
    drift, floor = (findings.figure_of("drift", method) for method in (None, "bootstrap"))
    return Advice(
        f"Use {setting_name(setting)} and {SCOPES[scope]}, against {against}.",
        f"Of the settings within the limits, it moved explanations least. Its drift is "
        f"{with_limits(drift)}, where 0 is no change and 1 is as bad as no explanation. Merely "
        f"resampling the unmasked rows causes {with_limits(floor)}. All these figures come from "
        f"{findings.options.repeats} splits of {findings.rows_per_split:,} rows that had no part "
        "in the choice, and brackets hold 95% intervals.",
        mask_command(findings, origin),
        _protected(findings),
        _exposed(findings),
        _cautions(findings, origin),
    )


def secrets_of(findings: Findings) -> dict[str, dict[str, float]]:
    """For each secret, how often it is guessed for ``members`` and ``outsiders``, on fresh splits.

    ``uniform`` is the share of members whose group all have the same value of it.
    """
    assert findings.choice is not None
    secrets: dict[str, dict[str, float]] = {}
    for name, mean in masked_rows(findings.choice.results).filter(like=": ").mean().items():
        figure, _, secret = str(name).partition(": ")
        secrets.setdefault(secret, {})[figure] = float(mean)
    return secrets


def mask_command(findings: Findings, origin: Origin) -> str:
    """The command that writes the recommended release, quoted for this system's shell."""
    assert findings.choice is not None
    problem, setting = findings.problem, findings.choice.candidate.setting
    if setting.own:
        return ""
    source = origin.path or Path("table.csv")
    file, output = (
        os.curdir + os.sep + name if name.startswith("-") else name
        for name in (str(source), f"{source.stem}-masked.csv")
    )
    words = ["privex", "mask", file, "--method", setting.method, "-k", f"{setting.k:g}"]
    options = {
        "columns": findings.roles.masked if problem.by_name else [],
        "keep": findings.roles.kept,
        "drop": [name for name in findings.roles.dropped if name != problem.person],
        "person": problem.person,
        "target": problem.target if findings.choice.candidate.method.uses_target else None,
        "schema": problem.schema_file if findings.choice.candidate.method.private else None,
    }
    for name, value in (options | origin.options).items():
        if name in ("text", "missing") and isinstance(value, str):
            value = [value]
        if value is not None and value != []:
            listed = isinstance(value, Iterable) and not isinstance(value, str)
            words += [f"--{name.replace('_', '-')}", _comma_list(value) if listed else str(value)]
    words += ["--raw"] * problem.raw + ["-o", output]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _protected(findings: Findings) -> list[str]:
    options = findings.options
    linkage, membership = map(findings.figure_of, (STRONGEST, "membership_risk"))
    found = (
        "Finding a person's record. By the strongest of our attacks, the intruder finds the right "
        f"one for {with_limits(linkage, percent)} of people. The limit is "
        f"{100 * options.max_risk:g}%."
    )
    if not linkage.value >= 0:
        found = (
            "Finding a person's record. Every row is invented, so linkage does not apply. Invented "
            "rows can still betray who was in the table."
        )
    present = (
        f"Telling who is in the table. {in_a_pair(membership.value)}. That is a membership risk "
        f"of {with_limits(membership, on_scale)}, and the limit is {options.max_membership:g}."
    )
    copies = "Exact copies. People with a unique record are left unchanged no more than by chance."
    return [found] * (not _unpaired(findings)) + [present] * (membership.value >= 0) + [copies]


def _unpaired(findings: Findings) -> bool:
    """Whether the release may have people's rows, though we cannot tell whose is which."""
    assert findings.choice is not None
    invented = findings.choice.candidate.method.keeps_rows is False
    return not invented and not findings.figure_of(STRONGEST).value >= 0


def _exposed(findings: Findings) -> list[str]:
    assert findings.choice is not None
    points, secrets = [], secrets_of(findings)
    if kept := findings.roles.kept:
        points.append(f"The values of {some(kept)} are released exactly as they are.")
    if _unpaired(findings):
        points.append(
            "Finding a person's record. The method's rows could not be paired with the original's, "
            "so linkage was not measured. If each is somebody's, have it keep their index."
        )
    if (rows := findings.choice.if_all_known) is not None:
        linkage, membership = (mean_over_splits(rows, m) for m in (STRONGEST, "membership_risk"))
        finds = f"finds {percent(linkage.value)} of people, and " * (linkage.value >= 0)
        points.append(
            f"Anyone who knows more than is assumed. An intruder who knows every column {finds}"
            f"has a membership risk of {on_scale(membership.value)}."
        )
    guessed = {name: found for name, found in secrets.items() if found.get("members", -1) >= 0}
    if guessed:
        name = max(guessed, key=lambda n: guessed[n]["members"] - guessed[n]["outsiders"])
        points.append(
            f"What the table lets anyone guess. The intruder guesses {name!r} for "
            f"{percent(guessed[name]['members'])} of the people in it, and for "
            f"{percent(guessed[name]['outsiders'])} of people who are not."
        )
    uniform = {name: found.get("uniform", 0) for name, found in secrets.items()}
    if shared := [name for name in sorted(uniform, key=lambda n: -uniform[n]) if uniform[name]]:
        shares = listing(f"{name!r} for {percent(uniform[name])}" for name in shared[:3])
        points.append(
            "What a whole group has in common. Where all its members have the same value, finding "
            f"the group is enough to learn it. That gives away {shares} of people."
        )
    outliers, caught = map(findings.figure_of, ("outlier_membership_risk", "true_positive_rate"))
    if outliers.value >= -1:
        points.append(
            "Unusual people. The limits are on averages. For the most unusual tenth, membership "
            f"risk is {on_scale(max(outliers.value, 0))}. An intruder who wrongly names 1 "
            f"outsider in 100 finds {percent(caught.value)} of the members."
        )
    return points


def _why_not(findings: Findings) -> str:
    settings, options = findings.settings, findings.options
    tried = (
        f"None of the {count(len(settings), 'setting')} tried is safely within the limits of "
        f"{100 * options.max_risk:g}% on linkage and {options.max_membership:g} on membership."
    )
    limits = {STRONGEST: options.max_risk, "membership_risk": options.max_membership}
    if (excess := settings[list(limits)].div(limits).max(axis=1).dropna()).empty:
        return f"{tried} {settings['fault'].iloc[0]}"
    scope, *key = closest = excess.idxmin()
    row = settings.loc[closest]
    linkage = f"{percent(row[STRONGEST])} and" if row[STRONGEST] >= 0 else "a membership risk of"
    return (
        f"{tried} The closest was {setting_name(Setting(*key))} and {SCOPES[scope]}, at "
        f"{linkage} {on_scale(row['membership_risk'])}. "
        f"{row['fault'].rstrip('.')}. More rows, fewer columns released or kept, or a higher "
        "--max-risk or --max-membership may help. If an intruder could know only some columns, "
        "name them in --known."
    )


def _cautions(findings: Findings, origin: Origin) -> list[str]:
    assert findings.choice is not None
    cautions = [*filter(None, [findings.choice.candidate.method.caution])]
    if findings.figure_of("drift").value >= 1:
        cautions.append("With a drift this high, do not rely on explanations from this release.")
    if (r2 := findings.figure_of("r2", "identity").value) < WEAK_R2:
        cautions.append(
            f"Even unmasked, the models predict weakly (test R² {number(r2)}), so their "
            "explanations say little about the target."
        )
    if findings.rows_per_split < (rows := len(findings.problem.data.target)):
        cautions.append(
            f"Each split used a sample of {findings.rows_per_split:,} of the {rows:,} rows, and "
            "more rows usually mean less drift."
        )
    if findings.problem.person_ids is not None:
        cautions.append(
            "Some people have several rows, so only methods that allow for it could be tried: "
            f"{for_people()}."
        )
    if origin.path is None:
        cautions.append(
            "This audit's .release() returns the table to share. Any command below needs the "
            "original saved as table.csv, without its index."
        )
    return cautions


def _comma_list(items: Iterable[object]) -> str:
    """Items as the command line reads them: a line of CSV."""
    line = io.StringIO()
    csv.writer(line).writerow(items)
    return line.getvalue().removesuffix("\r\n")
