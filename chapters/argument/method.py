# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 2}
#     stage: 2
# ---

# %% [markdown]
# # Method
#
# How do we tell whether protection has changed an explanation? We train a model twice, once on the
# original records and once on the release, and have both explain the same new records. Then we attack
# the release.

# %% tags=["parameters"]
dataset: str = "diabetes"  # The data set on which the steps and the controls are shown
method: str = "mdav"  # The method in the worked steps
k: float = 10  # Its setting
repeats: int = 20  # Random splits
seed: int = 0  # Fixes the splits

# %% tags=["remove-cell"]
import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import privex
from privex.book import page, studies, theme
from privex.book.words import count, label, number, on_scale, percent, span

# %% [markdown]
# ## The protocol
#
# A model predicts one column of a table, the {term}`target`, from the others, the
# {term}`features <feature>`. Each repeat makes a new random {term}`split` into training and test
# records, and makes a {term}`release` of the training records.

# %%
BOXES = {
    "train": (0, 2, "Training\nrecords (80%)"),
    "reference": (1.3, 2, "Reference\nmodel"),
    "before": (2.6, 2, "Shapley\nvalues"),
    "release": (0, 0, "Protected\nrelease"),
    "masked": (1.3, 0, "Release's\nmodel"),
    "after": (2.6, 0, "Shapley\nvalues"),
    "test": (2.6, 1, "Test records (20%),\nnever changed"),
    "compare": (3.8, 1, "Compare"),
}


ARROWS = (
    ("train", "reference", "fit"),
    ("release", "masked", "fit"),
    ("reference", "before", "explain"),
    ("masked", "after", "explain"),
    ("train", "release", "protect, and\nmeasure the risk"),
    ("test", "before", ""),
    ("test", "after", ""),
    ("before", "compare", ""),
    ("after", "compare", ""),
)


def protocol_diagram() -> Figure:
    """One repeat: two routes from the training records to explanations of the same test records."""
    figure, ((axes,),) = theme.panels(height=2.3)
    axes.set(xlim=(-0.45, 4.15), ylim=(-0.4, 2.4))
    axes.axis("off")
    boxes = {}
    for name, (x, y, text) in BOXES.items():
        frame = {
            "boxstyle": "round,pad=0.5",
            "fc": "white",
            "ec": (theme.COLOURS[2], theme.GREY, theme.COLOURS[0])[y],
        }
        boxes[name] = axes.text(x, y, text, ha="center", va="center", fontsize=9, bbox=frame)
    for start, end, text in ARROWS:
        (x0, y0), (x1, y1) = boxes[start].get_position(), boxes[end].get_position()
        ends = {"patchA": boxes[start].get_bbox_patch(), "patchB": boxes[end].get_bbox_patch()}
        axes.annotate(
            "", (x1, y1), (x0, y0), arrowprops={"arrowstyle": "-|>", "color": theme.GREY} | ends
        )
        if x0 == x1:
            axes.text(x0 + 0.06, (y0 + y1) / 2, text, va="center", fontsize=8.5)
        else:
            axes.text((x0 + x1) / 2, y0 + 0.08, text, ha="center", fontsize=8.5)
    return figure


# %%
page.figure(
    protocol_diagram(),
    "protocol",
    """Two models explain the same records. The upper route uses the original records and the lower one the release. All
    methods and models of a repeat share its split, so every comparison is paired.""",
    alt="A flow chart: a reference model and the release's model explain the same test records.",
)

# %% [markdown]
# ## Explanations, and how far they move
#
# A record's {term}`Shapley values <Shapley value>` share out the difference between the model's
# prediction for it and that for a {term}`baseline`, here the mean of the original training records.
# Reveal the record's features one at a time, in a random order. A feature's value is the average change
# in the prediction when its turn comes. We compute these values exactly for every model in this report,
# since an estimate would blur the differences that we want to measure. A text column counts as one feature.
#
# If $\phi_{ri}$ is the reference model's value for test record $r$ and feature $i$, and $\phi'_{ri}$ is
# that of the release's model, then
#
# $$
# \text{drift} = \sqrt{\frac{\sum_{r,i} (\phi'_{ri} - \phi_{ri})^2}{\sum_{r,i} \phi_{ri}^2}}.
# $$
#
# So a {term}`drift` of 0 means identical, and 1 is as far off as giving every feature a value of zero.
# Drift is lopsided: values that shrink to nothing score 1, while inflated ones can score anything.
#
# ## The experiment in five steps
#
# Here is one repeat, written out for a linear model. Its Shapley values are its weights times the
# record's distance from the baseline.

# %% tags=["show-input"]
data = studies.open_dataset(dataset)
table = data.frame.select_dtypes("number")
table = table.fillna(table.mean())
features, target = table.columns[:-1], table.columns[-1]

# 1. Split
train, test = train_test_split(table, test_size=0.2, random_state=seed)
# 2. Mask every column
release = privex.mask(train, method, k, columns=list(train), target=target, seed=seed)
# 3. Fit
models = [LinearRegression().fit(rows[features], rows[target]) for rows in (train, release)]
# 4. Explain
baseline = train[features].mean()
before, after = (model.coef_ * (test[features] - baseline) for model in models)
# 5. Compare
drift = np.linalg.norm(after - before) / np.linalg.norm(before)

# %% tags=["show-input"]
explained = [privex.shapley_values(model, test[features], baseline) for model in models]
by_package = privex.compare(*explained)["drift"]
risk = privex.membership_risk(train, release, test, target=target)

# %%
page.say(f"""
    On {label(dataset)}, {label(method)} with k = {k:g} gives a drift of {number(drift, 4)}, and the
    package's general functions give {number(by_package, 4)}. The release's membership risk is
    {on_scale(risk)}. `privex.run_study` repeats these steps over splits, settings and models.
""")

# %% [markdown]
# ## The floor, and chance
#
# Is a drift of 0.3 large? Two controls give the scale. Training on a bootstrap sample of the unprotected
# records shows how much explanations depend on who happened to be in the data. We call that drift the
# {term}`resampling floor`. Shuffling the target destroys what there is to learn, and shows chance.

# %%
controls = privex.run_study(data, {}, repeats=repeats, seed=seed).query("method != 'identity'")
means = controls.groupby(["method", "model"], sort=False)[["drift", "top_agreement"]].mean()
shown = means["drift"].map(on_scale) + " (" + means["top_agreement"].map(percent) + ")"
page.table(
    shown.unstack(sort=False).rename(index=label, columns=label).rename_axis("Control"),
    "controls",
    f"""Mean drift of the controls on {label(dataset)}, over {count(repeats, "split")}. Brackets hold the
    share of a record's three main reasons that are kept.""",
    means,
)

# %%
page.say(f"""
    The floor differs between models, so we never pool them. Other measures need their chance level too:
    a shuffled target keeps {span(means.loc["permuted", "top_agreement"], percent)} of the main reasons
    here. The floor is a scale and no pass mark, since the error from protection
    {{ref}}`comes on top of sampling error <moved-or-wrong>`. Where a table is long enough,
    {{ref}}`the benchmark <benchmark>` uses a real {{term}}`second sample` in its place.
""")

# %% [markdown]
# ## Risk
#
# The people in a release are its *members*, and the test records serve as {term}`outsiders <Outsider>`.
# An intruder has the release, a person's values in every column, and a reference: half of the other
# people, with no word of which are members. They give each person a score. {term}`Membership risk` is 2·AUC − 1, where AUC is the chance
# that a member outscores an outsider. It is 0 for guessing, about 0.63 for a bootstrap sample and 1 for a copy.
#
# Beside it we give the share of members who are caught while 1 outsider in 100 is wrongly named.
#
# We try {ref}`seven attacks <protection>`. Five are formulas. They look for a released record that lies
# unusually near, for released records that the person makes more likely {cite:p}`ward2025`, for the person's
# values in some columns or all, for a model that fits the person too well, and for covariances that lean
# their way. Two find the leak for themselves. The *learning* attack trains a classifier to tell released
# records from the reference, and asks which a person resembles. The *shadow* attack runs the method on the
# reference to learn what gives members away. Each split is scored by the attack that did best on the others.
# The attacks see the table as it would be written, after rounding.
#
# ## Uncertainty
#
# A claim about tables in general rests on counting tables. Within one table, an interval is a 95% $t$
# interval for a mean over $n$ splits. Splits share most of their records, so the usual variance
# $s^2/n$ would be too small. We use $s^2 (1/n + 20/80)$, where 20/80 is the ratio of test to training
# records. This correction of {cite:t}`nadeau2003` was derived for test errors, and is an approximation for
# our measures. A band in a figure holds the middle 80% of single splits, and is no confidence interval.
