# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     stage: 1
# ---

# %% [markdown]
# # Synthetic releases
#
# Masking changes each person's record. A {term}`synthetic table` replaces them all by invented ones,
# drawn from a model of the original. This chapter describes two usual ways to do so, and one that is built
# to keep explanations.

# %% tags=["parameters"]
leaf: int = 20  # k for CART and distilling: the least people behind a pattern
seed: int = 0  # Fixes the people and the draws

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

import privex
from privex.book import page, theme
from privex.book.words import label, number, on_scale

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Trees and copulas
#
# {term}`CART` invents a record one column at a time {cite:p}`reiter2005`. For each column it grows a
# tree on the columns before it, with at least $k$ people in every leaf. The record so far falls in one
# leaf, and takes the value of someone there. A *Gaussian copula* keeps less: each column's
# distribution, and one correlation for each pair.
#
# Both would hand out real people's values, and one exact income can betray a member. So ours first cut
# each column into *cells*: categories, common values, and ranges that hold at least five people. A bound is a
# mean of several people's values, and the cells' shares are smoothed. A generator draws a cell, and then a value
# in it. Values that would break a relation of the original, such as a town in the wrong country, are never drawn.
#
# ## CART in a few lines
#
# Take 400 invented people, whose blood pressure rises with age and then levels off.


# %% tags=["show-input"]
def usual_pressure(age):
    return 110 + 30 * np.minimum(age - 20, 35) / 35


age = rng.uniform(20, 80, 400)
pressure = usual_pressure(age) + rng.normal(0, 10, 400)
people = pd.DataFrame({"age": age, "pressure": pressure})

new_age = rng.choice(age, 400)
tree = DecisionTreeRegressor(min_samples_leaf=leaf).fit(age[:, None], pressure)
old_leaf, new_leaf = tree.apply(age[:, None]), tree.apply(new_age[:, None])
new_pressure = [rng.choice(pressure[old_leaf == place]) for place in new_leaf]
by_hand = pd.DataFrame({"age": new_age, "pressure": new_pressure})

by_package = privex.mask(people, "cart", leaf, seed=seed)

# %%
correlations = [on_scale(t.corr().iloc[0, 1]) for t in (people, by_hand, by_package)]
reused = [t["pressure"].isin(pressure).sum() for t in (by_hand, by_package)]
page.say(f"""
    Age and pressure have a correlation of {correlations[0]} in the original, {correlations[1]} in this
    release and {correlations[2]} in the package's. But {reused[0]} of these pressures are a real
    person's, against {reused[1]} of the package's.
""")

# %% [markdown]
# ## Distilling
#
# A model trained on such a table inherits the accidents of the original sample, which betray its members, and
# then fits fresh noise. {term}`Distilling` attacks both. It takes the columns in turn, those with most cells first
# and any target last.
#
# 1. **Fit a teacher.** The log-odds that a record $x$ has cell $b$ are $a_b + \sum_t \theta_t \, f_t(x) \, s_t(b)$.
#    A *score* $s$ is the cell's value, a bend in it, or an indicator. A *feature* $f$ is a score of an earlier column, or
#    a product of two. Linear and logistic regression are special cases.
# 2. **Keep only what stands out.** Terms enter by forward selection, and each must rest on $k$ people. At $k = 20$ a
#    straight line needs a $\chi^2$ of 5, or 2 for a target. A bend needs 7 and a product 10. The bars rise with the
#    table's width and fall with its length, and weights that only just pass are shrunk. Every term that is dropped
#    is one statistic fewer for {ref}`an intruder to use <price>`.
# 3. **Draw, in balance.** Records are drawn in batches. Each batch's chances lean against the errors so far, summed
#    along the features and the teacher's terms. The noise stays as large as ever, but little of it lies where
#    a model looks ({numref}`fig-distilling`).
#
# {ref}`A further chapter <distilling>` measures what each part adds.

# %%
releases = {
    "identity": people,
    "cart": by_package,
    "distilled": privex.mask(people, "distilled", leaf, target="pressure", seed=seed),
}
ages = pd.DataFrame({"age": np.linspace(20, 80, 200)})
student = HistGradientBoostingRegressor(max_iter=60, max_leaf_nodes=12)
fits = {m: student.fit(t[["age"]], t["pressure"]).predict(ages) for m, t in releases.items()}
truth = usual_pressure(ages["age"])
gaps = {method: number(np.sqrt(np.mean((fit - truth) ** 2))) for method, fit in fits.items()}

figure, (row,) = theme.panels(1, 3, 1.8, sharex=True, sharey=True)
for axes, (method, table) in zip(row, releases.items(), strict=True):
    axes.scatter(table["age"], table["pressure"], 3, theme.GREY, alpha=0.35, linewidths=0)
    axes.plot(ages, truth, color="black", linewidth=1)
    colour = "dimgrey" if method == "identity" else theme.style(method)["color"]
    axes.plot(ages, fits[method], color=colour, linewidth=1.5)
    axes.set(title="Original" if method == "identity" else label(method), xlabel="Age (years)")
row[0].set_ylabel("Blood pressure")
page.figure(
    figure,
    "distilling",
    f"""A boosted model (jagged line) is trained on each table. In root mean square, the original's lies
    {gaps["identity"]} units from the true curve (black), CART's {gaps["cart"]} and the distilled table's {gaps["distilled"]}.
    Each table has 400 rows.""",
    alt="Three scatter plots of pressure against age, each with a fitted curve.",
)
