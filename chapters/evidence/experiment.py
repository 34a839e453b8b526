# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     matrix:
#       dataset: studied
#       family: [microaggregation, noise, transform]
#     quick: {repeats: 1, both_protocols: false, models: [svr]}
#     stage: 0
# ---

# %% tags=["parameters"]
dataset: str = "diabetes"  # A data set's name, or the path of your own file
target: str | None = None  # The column to predict in your own file
family: str = "microaggregation"  # microaggregation, noise, transform, preserving or synthetic
ks: list[float] | None = None  # Values of k; null takes the family's grid
models: list[str] = ["linear", "sgd", "kernel_ridge", "svr"]  # The models to train
repeats: int = 20  # Random splits under the controlled protocol
both_protocols: bool = True  # Whether the talk's families also run under the talk's protocol
talk_repeats: int = 10  # Splits under that; at most repeats
mask_target: bool = False  # Whether the target is masked with the features
seed: int = 0  # Fixes the splits and the noise


# %% tags=["remove-cell"]
import re
from collections.abc import Sequence
from contextlib import suppress
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import privex
from privex.book import page, plots, studies, theme
from privex.book.words import (
    count,
    label,
    listing,
    number,
    on_scale,
    percent,
    plain,
    setting_name,
    span,
    with_limits,
)
from privex.masking.registry import METHODS, TALK_FAMILIES


# %% tags=["remove-cell"]
def file_name(*parts: str) -> str:
    """The parts joined into a name that is safe for a file and a label."""
    return re.sub(r"[^a-z0-9]+", "-", "-".join(parts).lower()).strip("-")


data = studies.open_dataset(dataset, target)
methods = dict.fromkeys(studies.methods_of(family), ks)
name = file_name(data.name, family)
# The site's theme copies a heading into its menus unescaped.
title = plain(re.sub(r'[<>&"]', "", label(data.name)))
of_the_talk = family in TALK_FAMILIES
masks_target = mask_target or family in ("synthetic", "private")
distances = ["distance_of_means", "mean_distance"]
talk_measures = [*distances, "rank_correlation_of_means", "mean_rank_correlation"]

# %%
page.say(f"# {title}: {family}")


# %%
class Digest:
    """Medians over the repeats of one data set's study, and sentences about them."""

    def __init__(self, results: pd.DataFrame) -> None:
        self.results = results
        masked, models = (
            studies.masked_rows(results).dropna(subset="drift"),
            results["model"].unique(),
        )
        by_setting = masked.groupby(["method", "k", "model"], sort=False)["drift"]
        means = studies.setting_means(masked, ["method", "k"])
        self.risks = means.reindex(columns=["membership_risk", "linkage_risk"])
        drift = by_setting.median().round(9)  # What is less than that is rounding error.
        self.drift = drift.unstack().reindex(index=self.risks.index, columns=models)
        # A table of a few rows has too few outsiders to measure membership.
        self.measure = (
            "membership_risk" if self.risks["membership_risk"].notna().any() else "linkage_risk"
        )
        # The safest comes first. Between risks that read the same, linkage decides.
        order = self.risks.round({"membership_risk": 2}).sort_values([self.measure, "linkage_risk"])
        self.risk = self.risks.loc[order.index, self.measure].dropna()
        self.floor = studies.control_rows(results).groupby("model")["drift"].median()[models]
        self.reference_r2 = (
            studies.control_rows(results, "identity").groupby("model")["r2"].median()[models]
        )
        by_method = masked.groupby("method", sort=False)["k"]
        self.middles = [
            studies.Setting(m, ks.drop_duplicates().quantile(0.5, "lower")) for m, ks in by_method
        ]

    def answer(self) -> str:
        """The chapter's result in two sentences."""
        if self.risk.empty:
            return "No setting gave a release whose risk could be measured."
        method, k = self.risk.index[0]
        own = self.results[(self.results["method"] == method) & (self.results["k"] == k)]
        risk = with_limits(studies.mean_over_splits(own, self.measure), on_scale)
        return (
            f"The safest setting tried, {setting_name(studies.Setting(method, k))}, leaves a "
            f"{{term}}`{label(self.measure).lower()}` of {risk} and causes a {{term}}`drift` of "
            f"{span(self.drift.loc[method, k])}. Merely resampling the training data, the "
            f"{{term}}`resampling floor`, causes {span(self.floor)}."
        )

    def table(self) -> pd.DataFrame:
        """A row per setting, after one for the floor."""
        table = self.drift.copy()
        table.insert(
            0, "membership_risk", self.risks["membership_risk"].map(on_scale, na_action="ignore")
        )
        if self.risks["linkage_risk"].notna().any():
            table.insert(
                1, "linkage_risk", self.risks["linkage_risk"].map(percent, na_action="ignore")
            )
        table.index = pd.Index([setting_name(studies.Setting(*key)) for key in table.index])
        floor = self.floor.to_frame(label("bootstrap")).T
        both = pd.concat([floor, table])[table.columns]
        return both.rename(columns=label).rename_axis(index="Training data")

    def findings(self) -> list[str]:
        """Sentences on protection at the floor, on the models, and on any fit that went wrong."""
        sentences = [
            self._within_floor(),
            self._models(),
            self._weak(),
            studies.troubles(self.results),
        ]
        if undefined := int(self.results["undefined_correlations"].sum()):
            sentences.append(
                f"In {count(undefined, 'comparison')} of single records an explanation gave all "
                "features the same value, so the rank correlation is undefined and left out."
            )
        return [sentence for sentence in sentences if sentence]

    def _within_floor(self) -> str:
        risks = self.risk[self.drift.le(self.floor).all(axis=1)[self.risk.index]]
        if risks.empty:
            return "No setting keeps the drift of every model within its resampling floor."
        return (
            "The safest setting that keeps the drift of every model within its resampling floor "
            f"is {setting_name(studies.Setting(*risks.index[0]))}. "
            f"Its {label(self.measure).lower()} is {on_scale(risks.iloc[0])}."
        )

    def _models(self) -> str:
        typical = self.drift.median().dropna().sort_values()
        if len(typical) < 2:
            return ""
        return (
            f"Over all these settings, the median drift is least for the {label(typical.index[0])} "
            f"model ({number(typical.iloc[0])}) and greatest for the {label(typical.index[-1])} "
            f"model ({number(typical.iloc[-1])})."
        )

    def _weak(self) -> str:
        weak = self.reference_r2.index[self.reference_r2 < studies.WEAK_R2]
        sentence = f"Without masking, the median test R² is {span(self.reference_r2)}."
        if len(weak):
            sentence += (
                f" It is below {studies.WEAK_R2} for {listing(map(label, weak))}: such a model's "
                "explanations say little about the target, masked or not."
            )
        return sentence


# %%
options = {"mask_target": mask_target, "seed": seed}
results = privex.run_study(data, methods, models, repeats=repeats, **options)
talk = results[:0]
if of_the_talk and both_protocols:
    splits = min(repeats, talk_repeats)
    talk = privex.run_study(
        data, methods, models, "talk", repeats=splits, **options, **studies.LINKAGE
    )
digest = Digest(results)


# %%
def missing_cells() -> str:
    """A sentence on the missing cells, if there are any."""
    quantities = data.features.select_dtypes(["number", "bool", "datetime", "datetimetz"])
    missing = int(quantities.isna().sum().sum())
    return f"We fill {count(missing, 'missing cell')} with training means." if missing else ""


def kept_target() -> str:
    """Two sentences, if the target is released as it is and many of its values are unique."""
    unique = 1 - data.target.duplicated(keep=False).mean()
    if masks_target or unique < 0.1:
        return ""
    return (
        f"The target is released as it is, and can act as a name: {percent(unique)} of the records "
        "have a value that no other has. No masking of the features hides that they are members."
    )


def method_notes(results: pd.DataFrame) -> str:
    """What the first release that has anything to say of itself says, and likewise the first refusal."""
    notes = (
        studies.masked_rows(results)
        .query("note != '' and status != 'failed'")
        .drop_duplicates("status")
    )
    openings = {"refused": "Some releases were refused, the first like this:"}
    return " ".join(
        f"{openings.get(row.status, f'A release by {label(row.method)} notes:')} {plain(row.note)}"
        for row in notes.itertuples()
    )


# %%
page.say(f"""
    How far do {listing(map(label, methods))} move the explanations of models trained on the
    {title} data? {digest.answer()} {kept_target()}

    ## The data

    {plain(data.description)} There are {count(len(data.target), "record")} with
    {count(data.features.shape[1], "feature")}, and models predict *{plain(data.target.name)}*.
    {missing_cells()} {"Source: " + plain(data.citation) if data.citation else ""}

    We make {count(repeats, "random split")}, and mask the features of each training part
    {"together with the target" if masks_target else "but not the target"}.
    The chapter on {{ref}}`the talk's claims <claims>` gives the protocol and defines the measures.
    {method_notes(results)}
""")


# %%
def k_label(results: pd.DataFrame) -> str:
    """What k means for the methods in these results."""
    methods = [METHODS[name] for name in results["method"].unique() if name in METHODS]
    meanings = {method.parameter.label for method in methods}
    return meanings.pop() if len(meanings) == 1 else "k"


def against_k(results: pd.DataFrame, measures: Sequence[str], shared: bool = True) -> Figure:
    """A row of panels per measure and a column per model, for methods whose k means the same."""
    models = results["model"].unique()
    figure, grid = theme.panels(
        len(measures), len(models), 1.75, sharex=True, sharey="row" if shared else False
    )
    for row, measure in zip(grid, measures, strict=True):
        for axes, model in zip(row, models, strict=True):
            plots.draw_against_k(axes, results[results["model"] == model], measure)
        units = " (target's units)" if measure in distances else ""
        row[0].set_ylabel(fill(label(measure) + units, 18))
        for axes in row if measure in plots.LOGARITHMIC else ():
            if axes.dataLim.y1 > 0:
                theme.log_scale(axes)
        if not shared and measure not in distances:
            for axes in row[1:]:
                axes.sharey(row[0])
                axes.tick_params(labelleft=False)
                axes.autoscale(axis="y")
    diverged = (results["status"] == "diverged").groupby(results["model"]).all()
    for axes, model in zip(grid[0], models, strict=True):
        axes.set_title(label(model) + " (diverged)" * bool(diverged[model]))
    figure.supxlabel(k_label(results), fontsize=9)
    theme.legend(figure)
    return figure


# %%
released = len(digest.risk) > 0
if released and of_the_talk:
    page.say("## The talk's four comparisons")
    page.figure(
        against_k(results, talk_measures),
        f"{name}-comparisons",
        f"""A curve inside the grey band has moved no more than resampling the unmasked data does. Lower
        distances and higher correlations mean closer agreement. Lines are medians over splits and bands hold
        the middle 80%. Distances below 1/{plots.DEPTH} of the floor are drawn at that level.""",
        alt="Two distances and two rank correlations against k, with a column for each model.",
    )


# %%
def risks_against_k(results: pd.DataFrame) -> Figure:
    """Two risks and information loss, which depend on the release and not on the model."""
    releases = studies.masked_rows(results).drop_duplicates(["method", "k", "repeat"])
    measures = releases[["membership_risk", "linkage_risk", "information_loss"]].dropna(
        axis=1, how="all"
    )
    figure, (row,) = theme.panels(1, measures.shape[1], 2.1)
    for axes, measure in zip(row, measures, strict=True):
        plots.draw_against_k(axes, releases, measure)
        axes.set(ylabel=label(measure), ylim=(0, None if measure == "information_loss" else 1.03))
    figure.supxlabel(k_label(results), fontsize=9)
    theme.legend(figure)
    return figure


# %%
if released:
    page.say("""
        ## Accuracy and risk

        Agreement alone would favour a method that changes nothing. So we also ask whether the model still
        predicts, and whether anyone is protected.
    """)
    if digest.measure == "membership_risk" and not of_the_talk:
        page.figure(
            privex.plot_tradeoff(results),
            f"{name}-tradeoff",
            """The lower left is best. A large mark is one setting's mean, and a dot is one split. Drift is drawn
            between 0.03 and 10 times the floor.""",
            alt="Drift against membership risk, with a panel for each model.",
        )
    page.figure(
        against_k(results, ["drift", "r2"]),
        f"{name}-accuracy",
        """Drift of the explanations, above the accuracy of the same models. A drift of 1 is as wrong as
        no explanation, and an R² of 0 is no better than guessing the mean. R² below −1 is drawn at −1.""",
        alt="Drift and test R squared against k, with a column for each model.",
    )
if released and of_the_talk:
    page.figure(
        risks_against_k(results),
        f"{name}-risk",
        """What the release discloses, and how much the table changed. The intruder on membership knows every
        column, while the one on linkage takes the nearest record on the masked columns alone.""",
        alt="Membership risk, linkage risk and information loss against k, with a line for each method.",
    )


# %%
first, values = studies.trial(data, models[-1], records=1, **options), {}
for setting in [studies.Setting("identity"), *digest.middles]:
    with suppress(privex.PrivexError):  # A method may refuse this split.
        fit = studies.refit(first, setting)
        values |= {} if fit.failure else {setting.method: fit.explanation[0]}

# %%
if len(values) > 1:
    largest = np.argsort(-np.abs(next(iter(values.values()))), kind="stable")[:8]
    figure, ((axes,),) = theme.panels(height=0.6 + len(largest) * (0.1 + 0.08 * len(values)))
    plots.draw_bars(axes, values, first.split.players, largest)
    axes.set_xlabel(theme.literal(f"Shapley value (units of {data.target.name})"))
    theme.legend(figure)
    page.say("## One record, before and after")
    page.figure(
        figure,
        f"{name}-record",
        f"""The first test record of the first split, explained by the {label(models[-1])} model before masking
        and after {listing(setting_name(s) for s in digest.middles if s.method in values)}. Only the training
        data differ. Bars show the features that mattered most before masking.""",
        alt="Bars of one record's Shapley values, without masking and under each method.",
    )

# %%
if len(talk):
    page.say(f"""
        ## Under the talk's protocol

        The closest reading of the talk uses raw units and scikit-learn's default settings. Over
        {count(splits, "split")}, the unmasked models reach a median test R² of
        {listing(f"{number(r2)} ({label(m)})" for m, r2 in Digest(talk).reference_r2.items())}.
        {studies.troubles(talk)}
    """)
    with page.folded("The four comparisons under the talk's protocol"):
        page.figure(
            against_k(talk, talk_measures, shared=False),
            f"{name}-talk",
            "The four comparisons on raw units with default models. Each panel of distances has its own scale.",
            alt="Two distances and two rank correlations against k under the talk's protocol.",
        )

# %% [markdown]
# ## Findings

# %%
page.table(
    digest.table(),
    f"{name}-findings",
    "Mean risks and each model's median drift, under the controlled protocol.",
)
page.say("\n".join(f"- {finding}" for finding in digest.findings()))
page.download(pd.concat([results, talk]), name, "This chapter's results as CSV")

# %% [markdown]
# These findings hold for one small table and untuned models, and each risk is that of particular attacks.
# Values of k cannot be compared between families: for that, see the {ref}`explorer <explorer>`.
