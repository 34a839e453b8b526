# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 2}
#     stage: 2
# ---

# %% [markdown]
# # The game behind the Shapley values
#
# {term}`Shapley values <Shapley value>` sum up a {term}`game` in one number per feature.
# {cite:t}`torra2024` ends by asking what else the game holds. Does the rest of it survive masking
# as well as its summary does?

# %% tags=["parameters"]
model: str = "svr"  # The regression model to explain
methods: list[str] = ["mdav", "gaussian"]  # Masking methods; the pictures use the first
risk: float = 0.1  # The linkage risk at which methods are compared
together: list[str] = ["s1", "s2", "s3", "s4", "s5", "s6"]  # Diabetes columns known only together
repeats: int = 10  # Random splits
seed: int = 0  # Fixes the splits and the noise

# %% tags=["remove-cell"]
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import privex
from privex.book import page, theme
from privex.book.equal_risk import AtRisk, Comparisons
from privex.book.words import label, listing, number, percent, span
from privex.explain.agnostic import all_coalitions
from privex.explain.game import checked_games
from privex.explain.indices import banzhaf_values, gains_by_size, game_distance, game_values

# %%
diabetes, iris = privex.load_dataset("diabetes"), privex.load_dataset("iris")
grouped = replace(diabetes, groups={"together": together})
study = AtRisk(methods, risk, repeats, seed)
cases = {"Grouped Shapley values": study.measure(grouped, model)}
views = {
    "Shapley values": "shapley",
    "Banzhaf values": "banzhaf",
    "Gains by size": "sizes",
    "Interactions": "interactions",
    "The whole game": "game",
}
cases = {name: study.measure(diabetes, model, view) for name, view in views.items()} | cases
found = Comparisons(cases)


# %%
def medians(column):
    return found.medians.loc[["Shapley values", "The whole game", "Interactions"], column].map(
        number
    )


values, whole, pairwise = medians(methods[0])
page.say(f"""
    On Diabetes, with the {label(model)} model and {label(methods[0])} at a {{term}}`linkage risk` of
    {percent(risk)}, the median {{term}}`drift` is {values} for the Shapley values, {whole} for the
    whole game and {pairwise} for the interactions between features. Resampling the unmasked data
    causes {listing(medians("bootstrap"))}, in the same order.
""")

# %% [markdown]
# ## Equal values, different games
#
# Recall from {ref}`the chapter on Shapley values <shapley-values>` that the value $\mu(S)$ of a
# coalition $S$ is how far the prediction moves from the {term}`baseline` when we learn the features
# in $S$. Here are three models of two yes-or-no symptoms, A and B. The patient has both, and the
# baseline has neither.
#
# To compare two games $\mu$ and $\nu$ on $d$ features, we take the root mean square of
# $\mu(S) - \nu(S)$ over all $2^d$ coalitions. This *distance between games* is zero only if they
# agree on every coalition.

# %%
rules = {"Both": lambda x: x.min(1), "Average": lambda x: x.mean(1), "Either": lambda x: x.max(1)}
toys = {name: game_values(checked_games(rule, [1, 1], [0, 0])) for name, rule in rules.items()}
rows = {
    name: [
        *toys[name][0, 1:],
        listing(map(number, privex.shapley_values(rule, [1, 1], [0, 0]).values[0])),
        game_distance(toys[name], toys["Both"])[0],
        privex.interaction_indices(rule, [1, 1], [0, 0])[0, 0, 1],
    ]
    for name, rule in rules.items()
}
columns = ["μ(A)", "μ(B)", "μ(A, B)", "Shapley values", "Distance from Both", "Interaction"]
table = pd.DataFrame(rows.values(), pd.Index(rows, name="Model"), columns)
page.table(table, "equal-values", "Three different games with the same Shapley values.")

# %% [markdown]
# In the first model a symptom means nothing alone, and in the last it settles the matter. The
# Shapley values cannot tell them apart. So masking could, in principle, keep a model's Shapley
# values and still change how it reasons.
#
# ## A whole game
#
# Iris has four features and so 16 coalitions, few enough to draw. We train one model on the original
# flowers and one on masked flowers, and ask both about the same test flower.


# %%
def coalition_bars(values: Mapping[str, np.ndarray], players: Sequence[str], unit: str) -> Figure:
    """A small game under each method: a bar per coalition, above dots that mark its members."""
    coalitions = all_coalitions(len(players))
    order = np.argsort(coalitions.sum(axis=1), kind="stable")
    figure, ((bars,), (dots,)) = theme.panels(2, 1, 1.7, sharex=True, height_ratios=[5, 2])
    places, step = np.arange(len(order)), 0.8 / len(values)
    for place, (method, game) in enumerate(values.items()):
        look, shift = theme.style(method), (place + 0.5) * step - 0.4
        bars.bar(places + shift, game[order], step, color=look["color"], label=look["label"])
    bars.axhline(0, color="black", linewidth=0.8)
    bars.set_ylabel(theme.literal(f"Value of the coalition ({unit})"))
    for row, members in enumerate(coalitions[order].T):
        dots.scatter(places, np.full(len(places), row), 40, np.where(members, "black", "#dddddd"))
    dots.set_yticks(range(len(players)), map(theme.literal, players))
    dots.set(xticks=[], ylim=(len(players) - 0.5, -0.5), xlabel="Features that are known")
    dots.grid(visible=False)
    theme.legend(figure)
    return figure


# %%
flowers, k = study.before_and_after(iris, model)
tables = {name: game_values(games) for name, games in flowers.items()}
first = {name: values[0] for name, values in tables.items()}
page.figure(
    coalition_bars(first, flowers["identity"].players, "species code"),
    "iris-game",
    f"""The game of one Iris flower, before and after {label(methods[0])} at k = {k:g}. Black dots
    mark the members of each coalition. The last bars are the whole distance from the baseline's
    prediction to the flower's, which the Shapley values share out.""",
    alt="Bars for the value of each of sixteen coalitions, before and after masking.",
)

# %%
petals = flowers["identity"].value(["petal length (cm)", "petal width (cm)"])[0]
distances = game_distance(*tables.values())
page.say(f"""
    Before masking, the two petal measurements alone move the prediction by {number(petals)}, and all
    four by {number(first["identity"][-1])}. The distance between this flower's two games is
    {number(distances[0])}, and over the {len(distances)} test flowers it runs from {span(distances)}.
""")

# %% [markdown]
# ## Interactions
#
# Two features *interact* if learning one changes what the other adds. Given a coalition $S$, the
# change is
#
# $$
# \mu(S \cup \{i, j\}) - \mu(S \cup \{i\}) - \mu(S \cup \{j\}) + \mu(S).
# $$
#
# The {term}`interaction index` $I(i, j)$ of {cite:t}`grabisch1999` averages this over the coalitions
# that precede the pair when it arrives, as one player, in a random order. It is the last column of
# {numref}`tab-equal-values`: positive when the features need each other to raise the prediction, and
# negative when one can stand in for the other. A linear model has no interactions. For a Gaussian
# kernel the index is an integral like the one for Shapley values, so it too is exact at any size.


# %%
def interaction_maps(
    indices: Mapping[str, np.ndarray], players: Sequence[str], unit: str
) -> Figure:
    """For each method, a heat map of the pairs' mean absolute interaction indices."""
    means = {method: np.abs(array).mean(axis=0) for method, array in indices.items()}
    top = max(mean.max() for mean in means.values()) or 1.0
    figure, (row,) = theme.panels(1, len(means), 2.7)
    for axes, (method, mean) in zip(row, means.items(), strict=True):
        lower = np.ma.masked_where(~np.tri(len(mean), k=-1, dtype=bool), mean)[1:, :-1]
        cells = axes.pcolormesh(lower, cmap="rocket_r", vmin=0, vmax=top)
        middles = np.arange(len(lower)) + 0.5
        axes.set_xticks(middles, map(theme.literal, players[:-1]))
        axes.set_yticks(middles, map(theme.literal, players[1:]))
        axes.set(title=theme.style(method)["label"], ylim=(len(lower), 0))
        axes.grid(visible=False)
    figure.colorbar(cells, ax=row, label=theme.literal(f"Mean absolute index ({unit})"))
    return figure


# %%
patients, k = study.before_and_after(diabetes, model)
indices = {
    name: privex.interaction_indices(games.model, games.records, games.baseline)
    for name, games in patients.items()
}
games = patients["identity"]
page.figure(
    interaction_maps(indices, games.players, "progression"),
    "interaction-maps",
    f"""How strongly each pair of Diabetes features interacts under the {label(model)} model, over
    the test patients, before and after {label(methods[0])} at k = {k:g}. Darker is stronger, on one
    scale. The talk's example, age and sex, is the top cell.""",
    alt="Two triangular heat maps of mean absolute interaction indices.",
)

# %%
age, sex = games.players.index("age"), games.players.index("sex")
before, after = (array[:, age, sex] for array in indices.values())
pairs = np.abs(indices["identity"]).mean(axis=0)[np.triu_indices(len(games.players), 1)]
phi = privex.shapley_values(games.model, games.records, games.baseline).values
if pairs.max() <= 1e-9 * np.abs(phi).max():
    page.say(f"The {label(model)} model adds up its features, so all its interactions are 0.")
else:
    page.say(f"""
        For the first test patient $I(\\text{{age}}, \\text{{sex}})$ is {number(before[0])} before masking
        and {number(after[0])} after it. Masking reverses its sign for {np.sum(before * after < 0) or "none"} of the
        {len(before)} patients. Its mean absolute size is {number(np.abs(before).mean())}, which
        is in place {1 + np.sum(pairs > np.abs(before).mean() + 1e-9)} among the {len(pairs)} pairs. For scale, the mean
        absolute Shapley value is {number(np.abs(phi).mean())}.
    """)

# %% [markdown]
# ## Features that come together
#
# Not every coalition can occur. One blood sample gives all six serum measurements, for example, so a
# doctor knows all of them or none. We can make such a group a single player.

# %% tags=["show-input"]
test = pd.DataFrame(games.records, columns=games.players)
groups = {"group": together}
joint = privex.shapley_values(games.model, test, games.baseline, groups=groups)

# %%
as_one = joint.values[:, joint.feature_names.index("group")]
summed = phi[:, test.columns.isin(together)].sum(axis=1)
most = np.abs(as_one - summed).argmax()
outcome = f"""The two differ by {number(np.abs(as_one - summed).mean())} on average. For the patient with the
    widest gap, the group gets {number(as_one[most], 3)} and its members {number(summed[most], 3)}."""
page.say(f"""
    Is the value of the group ({", ".join(together)}) just the sum of its members' values?
    {"Here it is." if np.allclose(as_one, summed) else outcome} They can differ only through effects that need
    three or more features at once, some inside the group and some outside it.
""")

# %% [markdown]
# ## Other indices
#
# The Shapley value gives each *size* of coalition the same weight. The {term}`Banzhaf value` gives
# each *coalition* the same weight, and so listens mostly to those of middling size
# {cite:p}`banzhaf1965`. Its values need not add up to the value of the whole. We can also average
# over the features and keep the sizes apart: the *gain by size* is the mean gain from learning a
# $j$-th feature, whichever it is. The gains do add up to the value of the whole.

# %%
vote = checked_games(lambda present: present @ [50, 40, 10] >= 51, [1, 1, 1], [0, 0, 0])
page.say(f"""
    Take again the parties with 50, 40 and 10 seats. The largest turns three of the four coalitions of
    the others into a majority, and each of the others turns one, so the Banzhaf values are
    {listing(map(number, banzhaf_values(vote)[0]))}. No party wins alone and two of the three pairs
    do, so the gains by size are {listing(map(number, gains_by_size(vote)[0]))}.
""")

# %%
figure, ((left, right),) = theme.panels(1, 2, 2.6)
banzhaf = banzhaf_values(games)
left.axline((0, 0), slope=1, color="black", linewidth=0.6)
left.scatter(phi, banzhaf, 5, theme.GREY, linewidths=0)
left.set(xlabel="Shapley value (progression)", ylabel="Banzhaf value (progression)")
for name, played in patients.items():
    gains = np.abs(gains_by_size(played)).mean(axis=0)
    right.plot(np.arange(1, len(gains) + 1), gains, **theme.style(name))
right.set(xlabel="Features known after the step, j", ylabel="Mean absolute gain (progression)")
right.set_ylim(0, 1.1 * right.dataLim.y1)
theme.legend(figure)
gap = privex.compare(phi, banzhaf)["drift"]
caption = f"""Left: Banzhaf against Shapley values, with a point for each test patient and feature.
    They differ by {percent(gap)} of the Shapley values' size. Right: the gain from a j-th feature,
    averaged in size over the patients. A model without interactions gives a level line."""
page.figure(figure, "other-indices", caption, alt="A scatter of two indices, and gains by size.")

# %% [markdown]
# The talk also points to Torra's Υ-values (*IEEE Transactions on Fuzzy Systems*, 2024). We have not read that
# paper. A secondary description says that they are additive, add up to the value of the whole, and do not
# change when the players are permuted. It defines them over chains of coalitions, and gives ½ and ½ for two
# players of whom one decides. The gains by size fit all of that, so the two appear to coincide.
#
# ## How far does each one move?
#
# Drift applies to every one of these views. It is the size of the change divided by the size of the
# original, taken over all test patients and all coalitions, pairs, sizes or features.

# %%
page.say(study.procedure())
page.figure(
    found.figure("Drift"),
    "game-drift",
    f"""Six views of the Diabetes games at a linkage risk of {percent(risk)}. Marks are medians over
    splits and lines hold the middle 80%. Read each method against the resampling floor and the
    shuffled target in its own row.""",
    alt="Drift of six views of the game under each masking method and two controls.",
)
page.table(
    found.table("View"), "game-drift", "Median drift from resampling, and masking's ratio to it."
)

# %%
page.say(f"{found.answer()}\n\n{found.findings()}")
page.download(study.results, "game", "This chapter's results as CSV")

# %% [markdown]
# ## Limitations
#
# The comparison uses one table and one model. Each view has its own {term}`resampling floor`, so a
# larger drift may only mean that the view is harder to estimate, masked or not. The whole game and
# the gains by size list every coalition, and are refused beyond 15 players. Groups cover only one
# kind of restriction, all or none: they cannot say that one test is run only after another.
