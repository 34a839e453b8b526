# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 2, datasets: [diabetes, iris]}
#     stage: 2
# ---

# %% [markdown]
# # Other models
#
# The talk's four models are smooth regressions. Do its findings carry over to tree ensembles and to
# classifiers?

# %% tags=["parameters"]
# The data sets; null takes the book's own. Those whose target is a class get classifiers
datasets: list[str] | None = None
methods: list[str] = ["mdav", "gaussian"]  # Masking methods; the first is compared with the others
risk: float = 0.1  # The linkage risk at which methods are compared
repeats: int = 10  # Random splits
seed: int = 0  # Fixes the splits, the noise and the trees

# %% tags=["remove-cell"]
from dataclasses import replace

import numpy as np
import pandas as pd
import shap
from sklearn.tree import DecisionTreeRegressor

import privex
from privex.book import page, studies
from privex.book.equal_risk import AtRisk, Comparisons, first_games
from privex.book.words import count, label, number, percent
from privex.explain.agnostic import MOST_ENUMERATED, enumerated
from privex.study.data import MOST_CLASSES

# %%
present = {name: privex.load_dataset(name) for name in page.covered(datasets)}


# %%
def models_for(data):
    if data.target.nunique() > MOST_CLASSES:
        return ["forest", "boosting"]
    if data.features.shape[1] > MOST_ENUMERATED:
        return ["logistic", "forest_classifier"]
    return ["logistic", "forest_classifier", "boosting_classifier"]


def case(name, model):
    return f"{label(model)} on {label(name)}"


def run(pairs):
    return Comparisons({case(d, m): study.measure(present[d], m) for d, m in pairs})


study = AtRisk(methods, risk, repeats, seed)
pairs = [(name, model) for name, data in present.items() for model in models_for(data)]
new, old = run(pairs), run((name, model) for name in present for model in studies.TALK_MODELS)

# %%
page.say(f"""
    We try {len(pairs)} cases, each a model and a data set, at a {{term}}`linkage risk` of
    {percent(risk)}. {new.answer()}
    {" ".join(new.verdict(methods[0], other) for other in new.methods[1:])}
""")

# %% [markdown]
# ## Trees play the same game
#
# A *random forest* averages many decision trees, each grown on a resample of the data. *Gradient
# boosting* adds up small trees, each fitted to the errors of those before it. The follow-up to the
# talk's paper used a forest {cite:p}`bozorgpanah2024`.
#
# The {term}`game` is unchanged: a feature that we have not been told takes its value from the
# {term}`baseline`. The Shapley values of a sum of trees are the sums of the trees' values, and
# those follow from the path to each leaf, without listing coalitions. Here is a tree that predicts 8 if both
# of two features are 1, and 2 if only the first is.

# %% tags=["show-input"]
corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
tree = DecisionTreeRegressor().fit(corners, [0, 0, 2, 8])
privex.shapley_values(tree, [1, 1], [0, 0]).values.tolist()

# %% [markdown]
# The first feature adds 2 if it arrives first and 8 if it arrives second, so its mean is 5. The other
# adds 0 or 6, so its mean is 3.
#
# ## Classifiers
#
# The targets of Iris and the two cancer data sets are classes, which the earlier chapters treat as
# numbers. A classifier gives each class a probability, and we explain that: the probability of the
# second class if there are two, and of the record's true class if there are more.
#
# A forest's probability is a mean over its trees, so the same short cut applies. Logistic regression and
# boosting pass a sum through a curve, which ties the features together. For two classes the logistic curve
# has [a short cut of its own](../../docs/explaining.md). Boosting's coalitions must be listed, so a wide table
# such as Cervical cancer goes without it.
#
# ## A check against brute force


# %%
def errors(name, model):
    games = first_games(privex.load_dataset(name), model, seed)
    games = replace(games, records=games.records[:30])
    truth = enumerated(games)
    ours = privex.shapley_values(games.model, games.records, games.baseline).values
    plain = shap.TreeExplainer(games.model, games.baseline[None])
    theirs = plain.shap_values(games.records, check_additivity=False)
    return [np.abs(values - truth).max() / np.abs(truth).max() for values in (ours, theirs)]


checks = [("diabetes", "forest"), ("diabetes", "boosting"), ("iris", "forest_classifier")]
names = pd.Index([case(*check) for check in checks], name="Case")
gaps = pd.DataFrame([errors(*check) for check in checks], names, ["privex", "shap's TreeExplainer"])
caption = """The largest error on 30 test records, against a listing of all coalitions, as a share of
    the largest Shapley value."""
page.table(gaps, "tree-errors", caption)

# %%
ours, theirs = gaps.max()
page.say(f"""
    Our largest error is {number(ours)}, and that of shap's TreeExplainer is {number(theirs)}. It rounds each
    threshold to single precision, and so can send a record that lies on one down the wrong branch. Rounded
    measurements often do lie there.
""")

# %% [markdown]
# ## How far do they move?

# %%
trees = studies.new_model("forest")
page.say(f"""
    Our ensembles have {trees.n_estimators} trees, with at least {trees.min_samples_leaf} records in a
    leaf. {study.procedure()}
""")
page.figure(
    new.figure("Drift"),
    "model-drift",
    f"""{{term}}`Drift` at a linkage risk of {percent(risk)}. Marks are medians over splits and lines hold the
    middle 80%. A method near the resampling floor costs about as much as drawing another sample, and
    one near the shuffled target has lost the explanation.""",
    alt="Drift of each new model on each data set, under each masking method and two controls.",
)

# %%
unmasked = (
    studies.control_rows(study.results, "identity").groupby(["dataset", "model"])["r2"].median()
)
table = new.table("Case")
table.insert(0, "Test R²", [f"{unmasked[pair]:.2f}".replace("-", "−") for pair in pairs])
page.table(
    table,
    "model-drift",
    """Each unmasked model's median test R², its median drift from resampling, and masking's ratio to
    that floor. For a classifier, R² is that of its probabilities. A model with an R² near 0 predicts
    little, so its explanations say little about the target.""",
)

# %% [markdown]
# ## Do the findings carry over?
#
# We put the same questions to the talk's four models, on the same splits and releases. The talk holds
# that protection does not prevent explanation, so masking should move explanations less than a
# shuffled target does. It also holds that microaggregation does better than noise.


# %%
def tally(cases, first, second):
    return ", ".join(f"{len(names)} {side}" for side, names in cases.sides(first, second).items())


questions = [(method, control) for control in ("permuted", "bootstrap") for method in methods]
questions += [(methods[0], other) for other in methods[1:]]
tallies = pd.DataFrame(
    {
        "The talk's models": [tally(old, *question) for question in questions],
        "The new models": [tally(new, *question) for question in questions],
    },
    pd.Index([f"{label(a)} against {label(b)}" for a, b in questions], name="Drift under"),
)
caption = "The number of cases in which the first drift is clearly less than the second, or more."
page.table(tallies, "carry-over", caption)

# %%
lost = new.medians.index[(new.medians[methods] >= 1).any(axis=1)]
page.say(f"""
    Beating a shuffled target is a low bar, since a drift of 1 is already as far off as no explanation.
    Some method's median drift reaches 1 in {len(lost)} of the {len(pairs)} new cases. In detail:
""")
page.say(new.findings())

# %%
drifts = pd.concat([old.medians, new.medians])[methods[0]]
worst = [drifts.filter(like=f" on {label(name)}").idxmax() for name in present]
linear = sum(case(name, "linear") in worst for name in present)
page.say(f"""
    The talk also finds that the linear model fares worst. With the new models in the field, it has the
    greatest median drift under {label(methods[0])} on {linear} of {count(len(present), "data set")}.
    {studies.troubles(study.results)}
""")
page.download(study.results, "models", "This chapter's results as CSV")

# %% [markdown]
# ## Limitations
#
# The ensembles are small and untuned. A forest is itself random, and that randomness is part of its
# {term}`resampling floor`, which more trees would lower. A classifier's drift is on probabilities and a
# regression's is on the target, so the two answer slightly different questions. The comparison holds at
# one level of one risk: the chapter on {ref}`equal risk <equal-risk>` shows the whole range for the
# talk's models.
