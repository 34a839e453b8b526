# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 1, sizes: [1000, 10000], trials: 400}
#     stage: 1
# ---

# %% [markdown]
# # Synthetic and private releases
#
# Masking changes each person's record. A {term}`synthetic table` replaces them all by invented ones,
# drawn from a model of the original. This chapter describes two usual ways to do so, one that is built
# to keep explanations, and one that carries a guarantee.

# %% tags=["parameters"]
leaf: int = 20  # k for CART and distilling: the least people behind a pattern
epsilons: list[float] = [1, 3, 10]  # Privacy budgets
sizes: list[int] = [1000, 10000, 100000, 1000000]  # Rows in the table that is released privately
usable: float = 0.25  # The drift below which we call explanations usable
trials: int = 4000  # Runs on each neighbouring table in the audit of ε
repeats: int = 3  # Random splits or draws
seed: int = 0  # Fixes everything but OpenDP's noise in the audit

# %% tags=["remove-cell"]
from itertools import product

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import privex
from privex.book import page, theme
from privex.book.defences import DIABETES_BOUNDS
from privex.book.words import count, label, number, on_scale
from privex.lifecycle.distinguish import audited_epsilon
from privex.masking.method import Context
from privex.masking.methods.private import noisy_products, private_moments, products_sensitivity
from privex.tables.meaning.schema import read_schema

if min(epsilons) <= 0:
    raise privex.PrivexError("Every privacy budget must be above 0.")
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

# %% [markdown]
# ## A release with a guarantee
#
# Under ε-{term}`differential privacy`, replacing any one record changes the chance of any release by a
# factor of at most $e^\varepsilon$. The method *private moments* adds Laplace noise to the sums of the columns and
# of their products, and draws a table from the result. Each column's bounds or categories must be declared
# in advance. The package takes a real release's noise from OpenDP, and also offers OpenDP's MST
# {cite:p}`mckenna2021`, which is too slow for this book.
#
# The noise does not grow with the table, so its cost falls as rows are added. We draw tables of several
# sizes from the Diabetes patients, and compare the linear model of each with that of its release. Four of
# the ten features are blood fats that nearly determine each other, so we also try the table without them.

# %%
diabetes = privex.load_dataset("diabetes").frame
entries = {name: {"min": a, "max": b, "decimals": 3} for name, (a, b) in DIABETES_BOUNDS.items()}
schema = read_schema(entries | {"sex": [1, 2]})


def explained(table):
    values, records = table.to_numpy(dtype=float), diabetes[table.columns[:-1]].to_numpy()
    model = LinearRegression().fit(values[:, :-1], values[:, -1])
    return privex.shapley_values(model, records, records.mean(axis=0))


# %%
rows = []
for people, size in product([diabetes, diabetes.drop(columns=["s1", "s2", "s3", "s4"])], sizes):
    table = people.sample(size, replace=True, random_state=rng, ignore_index=True)
    reference = explained(table)
    for epsilon, _ in product(epsilons, range(repeats)):
        release = private_moments(
            table, epsilon, Context(rng, np.ones(table.shape[1]), schema=schema)
        )
        drift = privex.compare(reference, explained(release))["drift"]
        rows.append({"Features": table.shape[1] - 1, "ε": epsilon, "Rows": size, "drift": drift})
drifts = pd.DataFrame(rows).pivot_table("drift", ["Features", "ε"], "Rows")

# %%
page.table(
    drifts.map(on_scale).rename(index="{:g}".format, columns="{:,} rows".format).reset_index(),
    "private-rows",
    f"The linear model's drift under private moments, as a mean over {count(repeats, 'release')}.",
    pd.DataFrame(rows),
)


def needed(features):
    row = drifts.loc[features, min(epsilons)]
    return f"{row.index[row < usable].min():,}" if row.min() < usable else f"over {max(sizes):,}"


page.say(f"""
    Among these sizes, a drift below {usable:g} at ε = {min(epsilons):g} takes {needed(10)} rows with all ten
    features, and {needed(6)} with six. The noise grows with the square of the number of features, and
    least squares magnifies it where they are strongly correlated.
""")

# %% [markdown]
# ## Auditing the ε
#
# A proof covers the mathematics and not the code, and audits have found faults in published generators
# {cite:p}`annamalai2024`. So we run our noisy sums, with OpenDP's noise, on two tables that differ in one
# record, and look for {ref}`an event that tells them apart <differential-privacy>`. A copy with a fifth
# of the noise tests whether the audit is strong enough to fail a mechanism.


# %% tags=["show-input"]
def sums(share):
    def mechanism(column, _):
        terms = np.column_stack([np.ones(len(column)), column])
        sensitivity = share * products_sensitivity(1)
        return noisy_products(terms, sensitivity, 1.0, None)[1].sum()

    return mechanism


neighbours = np.array([0.0, 0, 0]), np.array([0.0, 0, 1])
ours = audited_epsilon(sums(1), *neighbours, trials)
faulty = audited_epsilon(sums(0.2), *neighbours, trials)

# %%
verdict = {e: "refutes" if e > 1 else "does not refute" for e in (ours, faulty)}
page.say(f"""
    Both claim ε = 1. With 99% confidence, ours has an ε of at least {on_scale(ours)}, which
    {verdict[ours]} the claim. The faulty copy's is at least {on_scale(faulty)}, which {verdict[faulty]} it.
    OpenDP's noise cannot be seeded, so these two figures vary between builds.
""")
