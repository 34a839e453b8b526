"""An audit's report: its figures and tables."""

from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from privex.measures.attacks import STRONGEST
from privex.sharing.advice import SCOPES, intruder, recommendation, secrets_of
from privex.sharing.limits import mean_over_splits
from privex.sharing.page import bars, changes_table, image, render_page, secrets_table, shown
from privex.sharing.problem import RECORDS
from privex.sharing.records import Origin
from privex.sharing.search import SCREENING, Findings
from privex.study.settings import Setting
from privex.study.summary import control_rows
from privex.study.theme import GREY, WIDTH, legend, log_scale, panels, style
from privex.study.words import label, number, on_scale, percent, setting_name, with_limits
from privex.tables.meaning.encoder import kind_of

#: The figure draws lesser values at these.
_LEAST_DRIFT, _LEAST_LINKAGE = 0.01, 0.001
_LINES = {"all": "-", "features": ":", "known": "--"}
_RISKS: dict[str, tuple[Callable[[float], str], str]] = {
    STRONGEST: (percent, "The best of the linkage attacks below, in each split."),
    "linkage_risk": (percent, "The intruder takes the nearest record, on the masked columns."),
    "linkage_risk_with_kept": (percent, "The same, among records with the right kept values."),
    "unrounded_linkage_risk": (percent, "They first undo the rounding of a projection."),
    "assignment_linkage_risk": (percent, "They hold everybody's values, and give each one record."),
    "informed_linkage_risk": (percent, "They know how the release was made."),
    "worst_linkage_risk": (percent, "The nearest record's chance for the most exposed person."),
    "membership_risk": (on_scale, "0 if members cannot be told from outsiders, and 1 if all can."),
    "outlier_membership_risk": (on_scale, "The same, among the most unusual tenth of people."),
    "true_positive_rate": (percent, "With 1 outsider in 100 wrongly named, chance gives 1%."),
    "copied": (percent, "Beyond the same rate for outsiders."),
}


def render(
    findings: Findings, origin: Origin, table: pd.DataFrame, day: date, whole_page: bool
) -> str:
    """The report as HTML, or without ``whole_page`` as a fragment for a notebook."""
    choice, values = findings.choice, {}
    if choice:
        values = {
            "method": choice.candidate.method,
            "setting": setting_name(choice.candidate.setting),
            "risks": risk_table(findings),
            "secrets": secrets_table(secrets_of(findings)),
            "changes": changes_table(choice.whole.changes),
        }
    return render_page(
        "audit.html",
        day,
        whole_page=whole_page,
        title=f"Masking audit of {origin.path.name if origin.path else 'a table'}",
        findings=findings,
        problem=findings.problem,
        origin=origin,
        advice=recommendation(findings, origin),
        intruder=intruder(findings.problem.known),
        panels=_panels(findings),
        importances=bars(importances(findings), findings.problem.data.predictors)
        if findings.models
        else None,
        accuracy=accuracy_table(findings),
        settings=settings_table(findings),
        columns=columns_table(findings, table),
        records=RECORDS,
        screening=SCREENING,
        **values,
    )


def draw_settings(axes: Axes, findings: Findings, risk: str) -> None:
    """Every setting's drift against one risk. Filled marks are within all the limits."""
    options, settings = findings.options, findings.settings
    least, limit = (
        (_LEAST_LINKAGE, options.max_risk) if risk == STRONGEST else (0, options.max_membership)
    )
    points = settings.assign(
        x=settings[risk].clip(lower=least), y=settings["drift"].clip(lower=_LEAST_DRIFT)
    )
    for (scope, method), rows in points.dropna(subset=["x", "y"]).groupby(
        ["scope", "method"], sort=False
    ):
        look, within = style(str(method)), rows[rows["fault"] == ""]
        axes.plot(rows["x"], rows["y"], _LINES[scope], color=look["color"], linewidth=0.9)
        axes.plot(
            rows["x"],
            rows["y"],
            linestyle="",
            markerfacecolor="white",
            markeredgewidth=0.8,
            markeredgecolor=look["color"],
            marker=look["marker"],
        )
        axes.plot(within["x"], within["y"], linestyle="", markersize=5, markeredgewidth=0, **look)
    for scope in points.index.unique("scope"):
        axes.plot(
            [], [], _LINES[scope], color="black", linewidth=0.9, label=SCOPES[scope].capitalize()
        )
    if findings.choice:
        scope, setting = findings.choice.candidate
        place = points.loc[(scope, setting.method, setting.k), ["x", "y"]]
        axes.plot(
            *place, "o", markeredgecolor="black", markeredgewidth=1, fillstyle="none", markersize=12
        )
    floors = control_rows(findings.results[findings.results["stage"] == "choose"])
    floor = floors.loc[floors["model"].isin(findings.models or floors["model"]), "drift"].mean()
    axes.axhline(
        np.fmax(floor, _LEAST_DRIFT), color=GREY, linewidth=3, alpha=0.3, label=label("bootstrap")
    )
    axes.axvline(limit, color="black", linewidth=1)
    axes.set(xlabel=label(risk), ylabel=label("drift"))
    log_scale(axes)
    if risk == STRONGEST:
        log_scale(axes, "x")
        axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")


def importances(findings: Findings) -> dict[str, np.ndarray]:
    """Each feature's mean absolute Shapley value over splits and the models that predict."""
    rows = _final_rows(findings)
    rows = rows[rows["model"].isin(findings.models) & (rows["method"] != "bootstrap")]
    return {
        label(str(method)): np.stack(group["importances"].dropna()).mean(axis=0)
        for method, group in rows.groupby("method", sort=False)
    }


def accuracy_table(findings: Findings) -> pd.DataFrame:
    """Each model's scores and drift, by the data that it was trained on."""
    rows = _final_rows(findings)
    forms: dict[str, Callable[[float], str]] = {
        "r2": number,
        "auc": on_scale,
        "accuracy": percent,
        "drift": number,
    }
    table = [
        {"Model": label(model), "Training data": _data_name(str(method))}
        | {
            label(measure): with_limits(mean_over_splits(group, measure), form)
            for measure, form in forms.items()
            if measure in rows
        }
        for model in rows["model"].unique()
        for method, group in rows[rows["model"] == model].groupby("method", sort=False)
    ]
    return pd.DataFrame(table).replace("0 (0 to 0)", "0")


def risk_table(findings: Findings) -> pd.DataFrame:
    """The recommendation's risks on the fresh splits, each with its meaning."""
    table = [
        (label(measure), with_limits(found, form), meaning)
        for measure, (form, meaning) in _RISKS.items()
        if not np.isnan((found := findings.figure_of(measure)).value)
    ]
    return pd.DataFrame(table, columns=["Measure", "Mean (95% interval)", "Meaning"])


def settings_table(findings: Findings) -> pd.DataFrame:
    """Every setting tried, with its standing."""
    chosen = findings.choice and findings.choice.candidate
    table = [
        (
            f"{setting_name(Setting(method, k))}, {SCOPES[scope]}",
            shown(row[STRONGEST]),
            shown(row["membership_risk"], on_scale),
            shown(row["drift"], number),
            "Recommended"
            if (scope, Setting(method, k)) == chosen
            else row["fault"] or "Within the limits",
        )
        for (scope, method, k), row in findings.settings.iterrows()
    ]
    return pd.DataFrame(table, columns=["Setting", "Linkage", "Membership", "Drift", "Standing"])


def columns_table(findings: Findings, table: pd.DataFrame) -> pd.DataFrame:
    """What each column was taken for, without any of its values."""
    rows = [
        (
            name,
            kind_of(column),
            findings.roles.of(name) + ", the target" * (name == findings.problem.target),
            f"{column.nunique():,}",
            f"{column.isna().sum():,}",
        )
        for name, column in table.items()
    ]
    return pd.DataFrame(rows, columns=["Column", "Read as", "Role", "Distinct", "Missing"])


def _panels(findings: Findings) -> dict[str, Any]:
    """Narrow figures, by their alternative text, which a phone can show one above the other."""
    figures = {}
    if findings.settings["drift"].notna().any():
        for risk in (STRONGEST, "membership_risk"):
            figure, ((axes,),) = panels()
            draw_settings(axes, findings, risk)
            entries = len(set(axes.get_legend_handles_labels()[1]))
            figure.set_size_inches(WIDTH / 2, 2.9 + 0.19 * ((entries + 1) // 2))
            legend(figure, 2)
            figures[f"Drift against {label(risk).lower()}, for every setting."] = image(figure)
    return figures


def _final_rows(findings: Findings) -> pd.DataFrame:
    """The recommendation and its controls on the fresh splits, or else the controls alone."""
    if findings.choice:
        return findings.choice.results
    results = findings.results[findings.results["stage"] == "choose"]
    return results[results["method"].isin(["identity", "bootstrap"])]


def _data_name(method: str) -> str:
    return "Resampled, unmasked" if method == "bootstrap" else label(method)
