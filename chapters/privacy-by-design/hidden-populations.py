# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 20}
# ---

# %% [markdown]
# # Reaching hidden populations
#
# How can we survey people who are on no list, and who have reason to stay off one? We can let
# them recruit each other. The sample then favours the well connected, and weighting each
# respondent by their number of contacts corrects for that, though not for who refuses.
#
# :::{admonition} This part of the book
# So far a finished table has been masked just before its release. But data can leak at any point
# in its life. This part follows the workshop of {cite:t}`varty2024` through four stages, and asks
# of each technique whom it protects against and what it does to a model's explanations.
#
# The workshop gives five reasons to care. Training data is often sensitive, and laws such as the GDPR
# demand its protection. A model can leak what it was trained on. People share more with those whom they
# trust. And keeping sensitive attributes out of reach can guard against discrimination.
#
# | Stage | The worry | Techniques |
# |:--|:--|:--|
# | Collecting | People will not come forward, or will not answer truthfully | This chapter, and {ref}`randomised response <randomised-response>` |
# | Storing | A file reaches the wrong hands | {ref}`Encryption <encryption>` and {ref}`k-anonymity <anonymity>` |
# | Analysing | The analyst sees more than the task needs | {ref}`Federated learning <federated>`, {ref}`homomorphic encryption <homomorphic>` and {ref}`differential privacy <differential-privacy>` |
# | Deploying | The model gives away its training data | {ref}`Attacks <attacks>`, and how far the defences blunt them |
#
# Real projects are messier than these four stages. For further reading, the workshop points to
# {cite:t}`gelman2013` on what that mess does to an analysis, and to the survey of attacks by {cite:t}`rigaki2020`.
# :::

# %% tags=["parameters"]
people: int = 10000  # Size of the hidden population
prevalence: float = 0.2  # Share of it that has the trait
activity: float = 2.0  # How many times as sociable people with the trait are
homophily: float = 0.3  # Share of ties confined to a person's own group
size: int = 400  # Respondents in a survey
coupons: int = 3  # Invitations that each respondent may pass on
refusal: float = 0.2  # Chance that an invitation is declined
trait_refusal: float = 0.5  # That chance for people with the trait, in the last design
repeats: int = 150  # Simulated surveys of each design
seed: int = 0  # Fixes the network and the surveys

# %% tags=["remove-cell"]
import networkx as nx
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import PercentFormatter
from sklearn.linear_model import LinearRegression

import privex
from privex.book import page, theme
from privex.book.words import count, label, number, percent, with_limits
from privex.lifecycle.hidden_populations import (
    contact_network,
    independent_share,
    recruit,
    weighted_share,
)

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Surveys that spread
#
# Suppose that we want the share of a city's drug users who carry an infection. Call that the
# *trait*. In *snowball sampling* we interview a few volunteers, ask them to name everyone they
# know, and approach those people next. That hands us the names of people who never agreed to
# anything.
#
# In {term}`respondent-driven sampling` each respondent gets a few coupons to pass to contacts,
# who may bring one in or throw it away. We never learn who declined. Because coupons are few, the
# chains also grow longer and travel farther from the first volunteers.

# %%
village = contact_network(90, 0.3, mean_degree=5, seed=seed)
places = nx.kamada_kawai_layout(village)
figure, (row,) = theme.panels(1, 2, 2.9)
for axes, (title, limit) in zip(row, {"Snowball": None, "Two coupons": 2}.items(), strict=True):
    found = recruit(village, 30, limit, starters=2, refusal=0.2, seed=seed)
    chains = list(found["recruiter"].dropna().astype(int).items())
    sizes = [45 if person in found.index else 7 for person in village]
    colours = [theme.COLOURS[2 * has] for _, has in village.nodes(data="trait")]
    nx.draw(village, places, axes, node_size=sizes, node_color=colours, edge_color="#dddddd")
    nx.draw_networkx_edges(village, places, chains, width=1.4, ax=axes)
    axes.set_title(f"{title}: {count(found['wave'].max(), 'wave')} of recruitment")
page.figure(
    figure,
    "hidden-chains",
    """Two surveys of 30 people (large dots) in a network of 90. Dark lines join recruiter and
    recruit, and orange marks the trait. People with few ties, at the edge, are hard to reach.""",
    alt="Two drawings of one network, each with the chains of a survey picked out.",
)

# %% [markdown]
# ## Weighting by degree
#
# A person's *degree* is their number of contacts in the population. Someone with ten contacts has
# about five times the chance of receiving a coupon that someone with two has. So we ask each
# respondent for their degree $d_i$, and weight their trait $y_i$ by its inverse {cite:p}`volz2008`:
#
# $$\hat\theta = \frac{\sum_i y_i / d_i}{\sum_i 1 / d_i}.$$
#
# Half of these four respondents have the trait, but their weights make up only
# $(0.1 + 0.1) / (0.1 + 0.1 + 0.2 + 0.5) = 2/9$ of the total:

# %% tags=["show-input"]
four = pd.DataFrame({"degree": [10, 10, 5, 2], "trait": [1, 1, 0, 0]})
round(independent_share(four, weighted=True).value, 4)

# %% [markdown]
# Respondents are not independent, because people tend to know others like themselves. The *tree
# bootstrap* {cite:p}`baraff2016` allows for this. It resamples the first volunteers, then the
# recruits of each person drawn, and so on down the chains.
#
# ## Many surveys of one population

# %%
network = contact_network(people, prevalence, activity, homophily, seed=rng)
trait = np.array([has for _, has in network.nodes(data="trait")])
degree = np.array([ties for _, ties in network.degree])
truth = trait.mean()
last_design = f"Coupons, {percent(trait_refusal)} with the trait decline"
designs = {
    "Snowball": {"coupons": None, "refusal": refusal},
    "Coupons": {"coupons": coupons, "refusal": refusal},
    last_design: {"coupons": coupons, "refusal": (refusal, trait_refusal)},
}
surveys = {
    design: [recruit(network, size, seed=rng, **options) for _ in range(repeats)]
    for design, options in designs.items()
}

# %%
NAIVE, USUAL, TREE = "Unweighted", "Weighted, as if independent", "Weighted, tree bootstrap"
estimators = {
    NAIVE: independent_share,
    USUAL: lambda sample: independent_share(sample, weighted=True),
    TREE: lambda sample: weighted_share(sample, resamples=200, seed=rng),
}
estimates = pd.DataFrame(
    (design, name, *estimator(sample))
    for design, samples in surveys.items()
    for name, estimator in estimators.items()
    for sample in samples
).set_axis(["Design", "Estimator", "value", "low", "high"], axis=1)
estimates["covered"] = estimates["low"].le(truth) & estimates["high"].ge(truth)
estimates["width"] = estimates["high"] - estimates["low"]
means = estimates.groupby(["Design", "Estimator"], sort=False).mean()

# %%
page.say(f"""
    We simulate {people:,} people, of whom {percent(truth)} have the trait. They have
    {number(degree[trait == 1].mean())} contacts on average, and the others have
    {number(degree[trait == 0].mean())}. Each survey interviews {size:,} people, and
    {percent(refusal)} of invitations are declined. In the last design, people with the trait
    decline {percent(trait_refusal)} of theirs.

    The first survey with {count(coupons, "coupon")} gives
    {with_limits(independent_share(surveys["Coupons"][0]), percent)} without weights, and
    {with_limits(weighted_share(surveys["Coupons"][0], seed=seed), percent)} with weights and the
    tree bootstrap. One survey proves little, so we run each design {count(repeats, "time")}.
""")

# %%
figure, ((axes,),) = theme.panels(height=2.6)
drawn = estimates[estimates["Estimator"] != USUAL].replace({TREE: "Weighted by 1 ÷ degree"})
sns.boxplot(drawn, x="value", y="Design", hue="Estimator", gap=0.2, fliersize=2, ax=axes)
axes.axvline(truth, color=theme.GREY, linestyle="--", label="Truth")
axes.set(xlabel="Estimated share with the trait", ylabel="")
axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
axes.get_legend().remove()
theme.legend(figure)
page.figure(
    figure,
    "hidden-estimates",
    """Estimates from repeated surveys, unweighted in the upper box of each pair. A box that sits
    to one side of the dashed line shows bias.""",
    alt="Box plots of unweighted and weighted estimates under three designs, beside the truth.",
)
headings = {"value": "Mean estimate", "width": "Interval width", "covered": "Coverage"}
page.download(estimates, "hidden-populations", "Every survey's estimates as CSV")
page.table(
    means[list(headings)].map(percent).rename(columns=headings),
    "hidden-coverage",
    f"""Coverage is the share of 95% intervals that hold the truth. Each figure for it has a
    simulation error of up to {number(50 / repeats**0.5, 1)} percentage points.""",
)

# %%
even, uneven = means.loc["Coupons"], means.loc[last_design]
waves = {name: np.median([s["wave"].max() for s in samples]) for name, samples in surveys.items()}
errors = uneven["value"] - truth
lucky = trait_refusal != refusal and activity != 1 and abs(errors[NAIVE]) < abs(errors[TREE])
luck = "The unweighted one comes closer, but only because two biases pull against each other."

# %%
page.say(f"""
    With coupons, the unweighted estimate averages {percent(even.at[NAIVE, "value"])} and the
    weighted one {percent(even.at[TREE, "value"])}, against a truth of {percent(truth)}. Intervals
    that treat respondents as independent cover it in {percent(even.at[USUAL, "covered"])} of the
    surveys. The tree bootstrap's are {number(even.at[TREE, "width"] / even.at[USUAL, "width"])}
    times as wide, and cover it in {percent(even.at[TREE, "covered"])}.
    {"They err on the side of caution." if even.at[TREE, "covered"] > 0.975 else ""}

    For the snowball the weighted estimate averages {percent(means.at[("Snowball", TREE), "value"])}.
    The weights assume that the chains have forgotten where they began, which takes several waves.
    A typical snowball here ends at wave {waves["Snowball"]:g}, and a survey with coupons at wave
    {waves["Coupons"]:g}.

    When people with the trait decline {"as often as" if trait_refusal == refusal else "more often than" if trait_refusal > refusal else "less often than"} the rest, the weighted estimate averages
    {percent(uneven.at[TREE, "value"])}. The weights know only about degree.
    {luck if lucky else ""} Here privacy has its price: a design that keeps no record of those who
    decline cannot tell how they differ.
""")

# %% [markdown]
# ## What a model learns from such a sample
#
# Give each person three measurements, each of them normal with a standard deviation of 1, and
# higher with the trait by 1, 0.5 and 0.25. A linear model predicts the trait from them. We
# compare its {term}`Shapley values <Shapley value>` when it is fitted to a survey with those
# when it is fitted to everyone, by their {term}`drift`. The yardstick is a simple random sample
# of the same size, which a hidden population does not allow.

# %%
features = rng.normal(size=(people, 3)) + np.outer(trait, [1, 0.5, 0.25])


def explained(rows, weights=None):
    model = LinearRegression().fit(features[rows], trait[rows], weights)
    return privex.shapley_values(model, features[:200], features.mean(axis=0))


reference = explained(np.arange(people))
fits = {
    "Simple random sample": [explained(rng.permutation(people)[:size]) for _ in range(repeats)],
    "Coupons, unweighted": [explained(s.index) for s in surveys["Coupons"]],
    "Coupons, weighted": [explained(s.index, 1 / s["degree"]) for s in surveys["Coupons"]],
}

# %%
scores = {}
for name, explanations in fits.items():
    drift = pd.Series([privex.compare(reference, other)["drift"] for other in explanations])
    average = np.mean([other.values for other in explanations], axis=0)
    scores[name] = {
        label("drift"): with_limits(drift.quantile([0.5, 0.1, 0.9])),
        "Drift of the average explanation": number(privex.compare(reference, average)["drift"]),
        "Its relative size": number(np.linalg.norm(average) / np.linalg.norm(reference.values), 3),
    }
scores = pd.DataFrame(scores).T.rename_axis("Training data")
page.table(
    scores,
    "hidden-drift",
    """The median drift over surveys, with its middle 80%. Averaging the explanations of all the
    surveys removes most of the chance error and leaves the bias.""",
)

# %%
sizes = scores["Its relative size"]
page.say(f"""
    Without weights the attributions are, on average, {sizes["Coupons, unweighted"]} times their
    size in the population, and with weights {sizes["Coupons, weighted"]} times. A model explains
    the sample that it saw, so a sampling bias can reach the explanations although no value in the
    data has been changed.
""")

# %% [markdown]
# ## Limitations
#
# The network is simulated, and is kind to the method. It has no separate communities in which a
# chain could be trapped, its ties run both ways, respondents choose among contacts at random, and
# they know their degree exactly. The weights also assume that the sample is a small part of the
# population. The design protects those who stay out. It does nothing for those who take part, and
# the coupons add a sensitive record of who knows whom.
#
# The tests check the estimates and the independent interval against the rdstools package, and the
# estimates against a reference sample from the R package RDS.
#
# ## Exercises
#
# **1.** Suppose that the chance of being sampled is exactly proportional to degree. To what does
# the unweighted estimate converge? When is it right?

# %%
with page.folded("Solution"):
    page.say(rf"""
        To $\theta \bar d_1 / (\theta \bar d_1 + (1 - \theta) \bar d_0)$, where $\bar d_1$ and
        $\bar d_0$ are the mean degrees with and without the trait. It is right when they are
        equal. In our network the formula gives {percent(np.average(trait, weights=degree))}, and
        the surveys averaged {percent(even.at[NAIVE, "value"])}.
    """)

# %% [markdown]
# **2.** People misjudge their degree. Does it matter if everyone reports twice the true number?
# And if only those with the trait do?

# %%
samples = surveys["Coupons"]
everyone = [s.assign(degree=2 * s["degree"]) for s in samples]
only_some = [s.assign(degree=(1 + s["trait"]) * s["degree"]) for s in samples]
first, second = (
    np.mean([independent_share(s, weighted=True).value for s in reported])
    for reported in (everyone, only_some)
)
with page.folded("Solution"):
    page.say(f"""
        A common factor cancels from the ratio, and the mean estimate stays at {percent(first)}.
        A factor of two for one group halves that group's estimated odds, which gives
        {percent(second)}. Nothing in the sample shows that this has happened.
    """)
