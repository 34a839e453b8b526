# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 2, sizes: [200, 500], draws: 10}
#     stage: 1
# ---

# %% [markdown]
# # Moved, or wrong?
#
# {term}`Drift` compares a release's model with the original's, which is itself only an estimate. Does an
# explanation that has moved get further from the truth? In a simulation the truth is known, so we can
# split the error into a part from sampling and a part from protection.

# %% tags=["parameters"]
model: str = "kernel_ridge"  # The regression model to explain
sizes: list[int] = [200, 600, 2000]  # Training records
group_size: int = 10  # k for MDAV
leaf: int = 20  # k for CART and distilling
minority: float = 0.05  # The share of people in the small group
correlation: float = 0.5  # Between neighbouring features
repeats: int = 8  # Simulated tables of each size
draws: int = 60  # Simulated tables for each point of the linear model's check
seed: int = 0  # Fixes the simulations

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

import privex
from privex.book import page, plots, studies, theme
from privex.book.words import count, label, listing, on_scale, percent, span

if not (abs(correlation) < 1 and 0 < minority < 1):
    raise privex.PrivexError(
        "The correlation must lie between −1 and 1, and minority between 0 and 1."
    )
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A population with known explanations
#
# Each person has five correlated normal features, and may belong to a small group. The target depends on
# them through a line, a curve, a product, and an effect that only the small group has. The true Shapley
# values are those of this function.


# %% tags=["show-input"]
def truth(x):
    a, b, c, d, e, group = x.T
    return a + b**2 / 2 + c * d / 2 + group * (1 + e)


def features(rows):
    covariance = correlation ** np.abs(np.arange(5)[:, None] - np.arange(5))
    normal = rng.multivariate_normal(np.zeros(5), covariance, rows)
    return np.column_stack([normal, rng.random(rows) < minority])


records, baseline = features(1000), np.array([0, 0, 0, 0, 0, minority])
true = privex.shapley_values(truth, records, baseline).values

# %%
settings = {"mdav": group_size, "cart": leaf, "distilled": leaf}
distance = (records[:, :5] ** 2).sum(axis=1)
small, far = records[:, 5] == 1, distance > np.quantile(distance, 0.9)
parts = {"Everyone": np.full(len(records), True), "Typical people": ~small & ~far}
parts |= {"Outliers": far & ~small, "The small group": small}


def explained(table):
    fitted = studies.new_model(model, seed=seed).fit(
        table.iloc[:, :-1].to_numpy(float), table["y"].to_numpy(float)
    )
    return privex.shapley_values(fitted, records, baseline).values


rows = []
for size in sorted(set(sizes)):
    for _ in range(repeats):
        x = features(size)
        table = pd.DataFrame(x, columns=[*"abcde", "group"]).assign(
            y=truth(x) + rng.normal(size=size)
        )
        values = {"identity": explained(table)}
        for method, k in settings.items():
            options = {"columns": list(table), "target": "y", "seed": int(rng.integers(2**31))}
            values[method] = explained(privex.mask(table, method, k, **options))
        for method, found in values.items():
            gaps = {"wrong": found - true, "moved": found - values["identity"]}
            for part, who in parts.items():
                errors = {
                    name: np.linalg.norm(gap[who]) / np.linalg.norm(true[who])
                    for name, gap in gaps.items()
                }
                rows.append({"rows": size, "method": method, "part": part} | errors)
errors = pd.DataFrame(rows)
means = (
    errors.groupby(["part", "rows", "method"], sort=False)
    .mean()
    .sort_index(level="rows", sort_remaining=False)
)

# %%
everyone, largest = errors[errors["part"] == "Everyone"], max(sizes)
figure, ((axes,),) = theme.panels(height=2.6)
for method, own in everyone.groupby("method", sort=False):
    look = theme.style(method) | ({"label": "No protection"} if method == "identity" else {})
    plots.draw_band(axes, sorted(set(sizes)), own.groupby("rows")["wrong"], look)
axes.set(xlabel="Training records", ylabel="Relative error", ylim=0)
theme.log_scale(axes, "x")
theme.legend(figure)
page.figure(
    figure,
    "wrong",
    f"""The gap above the grey line is what protection adds to the error of the {label(model).lower()} model's
    explanations. Lines are medians over {count(repeats, "table")}, and bands hold the middle 80%.""",
    alt="Error against the number of records, without protection and under three methods.",
)

# %%
last = everyone[everyone["rows"] == largest].groupby("method")[["wrong", "moved"]].mean()
sampling, last = last.at["identity", "wrong"], last.loc[list(settings)]
split = pd.DataFrame(
    {
        "Sampling": sampling,
        "Protection": last["moved"],
        "Both, if independent": np.hypot(sampling, last["moved"]),
        "Both, as measured": last["wrong"],
    }
)
page.table(
    split.map(on_scale).rename(index=label).rename_axis("Method"),
    "error-split",
    f"Errors at {largest:,} records, each divided by the size of the true values.",
    errors,
)
excess = split["Both, as measured"] / split["Both, if independent"]
page.say(f"""
    Independent errors add as the sides of a right triangle do. So protection that moves explanations as far
    as sampling does should leave them about √2 times as wrong. The measured errors are
    {span(excess, on_scale)} times what this rule gives. They can fall short of it when a release undoes some
    sampling error, and exceed it when a release adds to the model's own bias.

    ## Who loses their explanation first?

    The outliers are the tenth of people who lie farthest from the centre. The small group is
    {percent(minority)} of the population.
""")

# %%
by_part = errors[errors["rows"] == largest].pivot_table("wrong", "method", "part", sort=False)
by_part = by_part.drop(columns="Everyone")
page.table(
    by_part.map(on_scale)
    .rename(index={"identity": "No protection"})
    .rename(index=label)
    .rename_axis("Method"),
    "who-loses",
    f"Distance from the true values at {largest:,} records, divided by their size in each part of the population.",
)


def name(method):
    return "distilling" if method == "distilled" else label(method)


added = (by_part - by_part.loc["identity"]).drop("identity")
page.say(f"""
    Without protection, the explanations are worst for {by_part.loc["identity"].idxmax().lower()}. The most error
    is added {listing(f"for {part.lower()} by {listing(map(name, own.index))}" for part, own in added.groupby(added.idxmax(axis=1)))}.
    An average drift shows none of this, so check the groups that you care about.
""")

# %% [markdown]
# ## Why least squares drifts
#
# For a linear model, drift has a formula. Let the features have the covariance matrix $S$ with diagonal $D$,
# and let $\beta$ be the fit to the original. Feature $i$'s Shapley values are $\beta_i$ times its deviations,
# so a change $\delta$ in the fit has
#
# $$\text{drift}^2 = \frac{\delta^\top D \delta}{\beta^\top D \beta}.$$
#
# **Noise shrinks.** Independent noise with $k$ times each feature's variance turns $S$ into $S + kD$, and leaves
# the covariances with the target alone. That is ridge regression: $\beta + \delta = (S + kD)^{-1} S \beta$.
# More rows do not cure it.
#
# **Groups starve the fit.** If only the features are microaggregated, least squares sees only the covariance
# $B$ between group means. It stays unbiased, but its variance grows from $\sigma^2 S^{-1}/n$ to
# $\sigma^2 B^{-1}/n$, where $\sigma^2$ is that of the target's noise. The original fit is the best unbiased one,
# so it is uncorrelated with $\delta$, and
#
# $$\operatorname{E}\, \delta^\top D \delta = \frac{\sigma^2}{n} \operatorname{tr} D (B^{-1} - S^{-1}).$$
#
# As the number of groups falls towards the number of features, $B$ becomes singular and this grows without
# bound. We check both formulas on tables of 300 records, with a target that is linear in the five normal features.


# %% tags=["show-input"]
def squared_drifts(method, k):
    """One table's squared drift: as measured, and by the formula."""
    x = features(300)[:, :5]
    y = x @ [1, -1, 0.5, 0, 0.5] + rng.normal(size=300)
    z = privex.mask(x, method, k, seed=int(rng.integers(2**31))).to_numpy()
    beta, moved = (np.linalg.lstsq(t - t.mean(0), y)[0] for t in (x, z))
    s, b = np.cov(x.T, ddof=0), np.cov(z.T, ddof=0)
    d = np.diag(np.diag(s))
    if method == "gaussian":
        delta = np.linalg.solve(s + k * d, s @ beta) - beta
        expected = delta @ d @ delta
    else:
        expected = np.trace(d @ (np.linalg.inv(b) - np.linalg.inv(s))) / 300
    measured = (moved - beta) @ d @ (moved - beta)
    return np.array([measured, expected]) / (beta @ d @ beta)


# %%
grids = {"gaussian": [0.03, 0.1, 0.3, 1, 3, 10], "mdav": [2, 5, 10, 20, 30, 37]}
checks = pd.DataFrame(
    [
        (method, k, *np.sqrt(np.mean([squared_drifts(method, k) for _ in range(draws)], axis=0)))
        for method, ks in grids.items()
        for k in ks
    ],
    columns=["method", "k", "measured", "formula"],
)
figure, (row,) = theme.panels(1, 2, 2.2, sharey=True)
for axes, (method, own) in zip(row, checks.groupby("method", sort=False), strict=True):
    axes.plot(own["k"], own["formula"], color="black", linewidth=1, label="Formula")
    axes.plot(own["k"], own["measured"], linestyle="", markersize=6, **theme.style(method))
    axes.set_xlabel(
        "Noise variance ÷ column variance" if method == "gaussian" else "Least group size"
    )
    theme.log_scale(axes, "x")
    theme.log_scale(axes)
row[0].set_ylabel("Drift")
theme.legend(figure)
page.figure(
    figure,
    "linear-formulas",
    f"""The measured drift is {span(checks["measured"] / checks["formula"], on_scale)} times what the formulas give.
    Marks are root mean squares over {count(draws, "table")}. The formula for noise leaves out the chance
    part of one draw, which matters most where the noise is light.""",
    alt="Measured drift and its formula against k, for Gaussian noise and for MDAV.",
)
page.download(checks, "linear-formulas", "The check as CSV")

# %% [markdown]
# ## Limitations
#
# This is one population, with smooth effects and normal noise, and the model's own bias counts as sampling
# error here. The formula for groups needs groups formed without the target. If the target helps to form them,
# as it does when every column is masked, its noise enters the group means and biases the fit too.
