"""An evaluation in words, and as a report."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from privex.measures.attacks import STRONGEST
from privex.sharing.advice import in_a_pair, intruder
from privex.sharing.comparison import FLOOR_DRAWS, Comparison
from privex.sharing.disclosure import Disclosure
from privex.sharing.exposure import uniform_lines
from privex.sharing.page import bars, changes_table, render_page, secrets_table, shown
from privex.study.summary import WEAK_R2
from privex.study.words import count, label, number, on_scale, percent, with_limits

if TYPE_CHECKING:
    from privex.sharing.evaluation import Evaluation

_CLUES = {
    "distance": "A released record lies unusually near the person's.",
    "value": "The person's exact values turn up in the release.",
    "loss": "A model trained on the release fits the person unusually well.",
    "moments": "The release's means and covariances lean towards the person.",
}


def summary(found: "Evaluation") -> dict[str, list[str]]:
    """The three answers and any warnings, each a heading and its points."""
    (before, _), (after, _) = (found.origins[name].shape for name in ("original", "release"))
    size = f"The release has {count(after, 'row')}, and the original {before:,}"
    return {
        "How far explanations moved": _moved(found.comparison),
        f"What it discloses to {intruder(found.disclosure.known)}": _disclosed(found.disclosure),
        "What changed in the table": [f"{line}." for line in [size, *found.changes.lines()]],
    } | ({"Warnings": found.warnings} if found.warnings else {})


def render(found: "Evaluation", whole_page: bool) -> str:
    """The report as HTML, or without ``whole_page`` as a fragment for a notebook."""
    path, attacked = found.origins["release"].path, found.disclosure.membership
    rows = found.comparison.results.dropna(subset="importances")
    rows = rows[rows["method"] != "bootstrap"].replace({"method": {"identity": "original"}})
    importances = {
        model: bars(
            dict(zip(part["method"].str.title(), part["importances"], strict=True)),
            found.comparison.players,
        )
        for model, part in rows.groupby("model", sort=False)
    }
    attacks = attacked and pd.DataFrame(
        [(name.title(), on_scale(value), _CLUES[name]) for name, value in attacked.attacks.items()],
        columns=["Attack", "Risk", "Its clue"],
    )
    return render_page(
        "evaluation.html",
        found.day,
        whole_page=whole_page,
        title=f"Evaluation of {path.name if path else 'a release'}",
        found=found,
        summary=summary(found),
        models=_models_table(found.comparison),
        importances=importances,
        attacks=attacks,
        secrets=secrets_table(found.disclosure.secrets),
        changes=changes_table(found.changes),
        draws=FLOOR_DRAWS,
    )


def _moved(comparison: Comparison) -> list[str]:
    floors, scores, lines = comparison.of("bootstrap"), comparison.of("identity", "r2"), []
    rows = comparison.results[comparison.results["method"] == "release"]
    for model, drift, note in rows[["model", "drift", "note"]].itertuples(index=False):
        if np.isnan(drift):
            lines.append(f"{label(model)}: no drift could be measured. {note}")
            continue
        times = f"{number(drift / floors[model])} times" if floors[model] > 1e-9 else "against"
        lines.append(
            f"{label(model)}: a drift of {on_scale(drift)}, {times} the {on_scale(floors[model])} "
            "that resampling the original causes."
            + " That is as far off as no explanation." * (drift >= 1)
            + " It predicts weakly even on the original." * (scores[model] < WEAK_R2)
        )
    return lines


def _disclosed(found: Disclosure) -> list[str]:
    lines, figures, (members, outsiders) = [], found.exposure.figures, found.copies
    if found.membership and found.risk:
        lines.append(
            f"Membership risk is {with_limits(found.risk, on_scale)}, from 0 to 1, with a "
            f"95% interval. {in_a_pair(found.risk.value)}."
        )
    else:
        lines.append(
            "Membership risk cannot be measured without a holdout: people like those in the "
            "original who had no part in the release. Only they show what an intruder could say of "
            "anyone. Set some rows aside before the release is made, and give them as --holdout."
        )
    chance = f"chance gives {percent(outsiders)}" if found.membership else "some may be by chance"
    lines.append(
        f"Of the {found.unique:,} people with a unique record, {percent(members)} have it copied "
        f"unchanged{f'; {chance}' if members else ''}."
        if found.unique
        else "Nobody has a unique record, so no copy singles anyone out."
    )
    lines.append(
        f"The strongest linkage attack finds the record of {percent(figures[STRONGEST])} of people."
        if STRONGEST in figures
        else "Linkage is not measured, since the released rows could not be paired with people. "
        "That is no sign of safety: a shuffled release can still be linked."
    )
    if (solved := found.exposure.solved) and found.exposure.fails_span:
        lines.append(f"The span attack solves for {solved.outcome}. Do not share this release.")
    uniform = uniform_lines(found.exposure.uniform, found.exposure.everyone)
    return lines + [f"{line}." for line in uniform[:3]]


def _models_table(comparison: Comparison) -> pd.DataFrame:
    floors = comparison.results[comparison.results["method"] == "bootstrap"].groupby("model")[
        "drift"
    ]
    table = (
        pd.DataFrame(
            {
                "Drift": comparison.of("release"),
                "Resampling floor": comparison.of("bootstrap"),
                "Test R², original": comparison.of("identity", "r2"),
                "Test R², release": comparison.of("release", "r2"),
                "Test AUC, original": comparison.of("identity", "auc"),
                "Test AUC, release": comparison.of("release", "auc"),
            }
        )
        .dropna(axis=1, how="all")
        .map(shown, form=on_scale)
    )
    table["Range of the floor"] = floors.min().map(on_scale) + " to " + floors.max().map(on_scale)
    kept = pd.Series(comparison.of("release", "top_agreement"))
    table["Three main reasons kept"] = kept.map(shown)
    return table.rename(index=label).reset_index(names="Model")
