# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 3}
# ---

# %% [markdown]
# # Federated analytics, learning and validation
#
# Can hospitals fit one model, and explain it, without sending their records anywhere? They can.
# In {term}`federated learning` each site keeps its records and shares only summaries, gradients
# and scores, and for a linear model nothing need be lost. But the explanations can go wrong if
# training stops early or the sites are weighted badly, and what is shared can give a record away.

# %% tags=["parameters"]
dataset: str = "diabetes"  # A numeric data set
sites: int = 5  # How many sites hold the training records
skew: float = 0.7  # 0 makes the sites alike, and 1 sorts the records into them by the target
shrink: float = 0.7  # Each site's size as a multiple of the one before
last_response: float = 0.1  # The last site's chance of answering in a round; the first's is 1
rounds: int = 10000  # Rounds of training
flower: bool = False  # Whether to train on Flower too, which needs the federated extra
repeats: int = 20  # Random splits
seed: int = 0  # Fixes the splits and who answers

# %% tags=["remove-cell"]
import networkx as nx
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import privex
from privex.book import page, plots, studies, theme
from privex.book.words import count, label, listing, number, percent, with_limits
from privex.lifecycle import federated
from privex.lifecycle.federated import Federation, pool, summarise
from privex.lifecycle.flower import train_on_flower
from privex.study.trainers import run_trainers

if sites < 2 or rounds < 1 or last_response <= 0:
    raise privex.PrivexError("Give at least 2 sites and 1 round, and a last_response above 0.")
data, response = studies.open_dataset(dataset), np.geomspace(1, last_response, sites)

# %% [markdown]
# ## Analytics: summaries are enough
#
# One site holds the values 1, 2 and 3, and another holds 7 and 9. Each reports its count, its mean
# and its sum of squared deviations: (3, 2, 2) and (2, 8, 2). The pooled mean is
# $(3 \cdot 2 + 2 \cdot 8)/5 = 4.4$. The pooled sum of squares is the part within sites plus the
# part between them, $2 + 2 + 3 \cdot 2.4^2 + 2 \cdot 3.6^2 = 47.2$, so the variance is $47.2/4 = 11.8$.

# %% tags=["show-input"]
both = pool([summarise([1, 2, 3]), summarise([7, 9])])
both.means.round(6).item(), both.variances.round(6).item()

# %% [markdown]
# Sums of products pool in the same way, and they determine a least-squares fit. Who may send a
# summary to whom is set by the {term}`empirical graph` {cite:p}`varty2024`. In a *star*, every site
# talks to one server. *Peer to peer*, there is no server and each site passes on what it has heard.

# %%
split = studies.split_dataset(data, seed)
table = np.column_stack([split.train, split.train_target])
parts = federated.deal(table, sites, skew, shrink)
star, ring = federated.star(sites), nx.cycle_graph(sites)
summaries = [summarise(part) for part in parts]
at_server = federated.relay(summaries, star, 1)[federated.SERVER]
at_peer = federated.relay(summaries, ring, nx.diameter(ring))[0]

# %%
figure, (row,) = theme.panels(1, 2, 2.3)
places = nx.circular_layout(ring) | {federated.SERVER: (0, 0)}
names = {site: len(part) for site, part in enumerate(parts)} | {federated.SERVER: "Server"}
for axes, graph, title in zip(row, (star, ring), ("Star", "Peer to peer"), strict=True):
    look = {"node_color": "white", "edgecolors": theme.GREY, "node_size": 1000, "font_size": 8}
    nx.draw_networkx(graph, places, ax=axes, labels={n: names[n] for n in graph}, **look)
    axes.set(title=title, xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal")
    axes.set_axis_off()
page.figure(
    figure,
    "federated-graphs",
    "Two empirical graphs over the same sites. Each site is marked with its number of records.",
    alt="Sites joined to a central server, and the same sites joined in a ring.",
)

# %%
least_squares = LinearRegression().fit(split.train, split.train_target).coef_
pooled = [table.mean(axis=0), table.var(axis=0, ddof=1), least_squares]
gap = max(
    np.linalg.norm(found - true) / np.linalg.norm(true)
    for s in (at_server, at_peer)
    for found, true in zip([s.means, s.variances, s.fit().coef_], pooled, strict=True)
)
page.say(f"""
    We dealt {len(table):,} training records of the {label(dataset)} data to {sites} sites. The mean
    target is {number(summaries[0].means[-1], 3)} at the first and {number(summaries[-1].means[-1], 3)}
    at the last. The server has every summary after one round, and the peers after
    {count(nx.diameter(ring), "round")}. Their means, variances and slopes differ from those of the
    pooled records by a relative error of at most {number(gap, 1)}.
""")

# %% [markdown]
# ## Learning: share gradients
#
# Most models have no such summary. Instead the server sends out the current model, each site
# returns the gradient of its own loss, and the server steps along their average, weighted by size.
# This is federated averaging {cite:p}`mcmahan2017` with one step a round. We keep to the linear
# model, because there the right answer is known.
#
# Peers have no common model. Each takes a step on its own records and then averages with its
# neighbours, which leaves its model leaning towards its own patients. One correction removes the
# lean: before averaging, a site adds the amount by which the previous averaging moved it.


# %%
def federation(table):
    return Federation(federated.deal(table, sites, skew, shrink))


def ways(k):
    return {
        ("Star", k): lambda t, _: federation(t).train(k),
        ("Peers", k): lambda t, _: federation(t).train_peers(ring, k, correct=False)[-1],
        ("Peers, corrected", k): lambda t, _: federation(t).train_peers(ring, k)[-1],
    }


stops = np.unique(np.geomspace(1, rounds, 7).round().astype(int))
learning = run_trainers(data, {key: f for k in stops for key, f in ways(k).items()}, repeats, seed)

# %%
page.figure(
    plots.sweep(learning, ["r2", "drift"], "Rounds of training"),
    "federated-rounds",
    """Accuracy, and the {term}`drift` of the explanations from those of the pooled fit. Compare how
    many rounds each needs. Lines are medians over splits and bands hold the middle 80%.
    The peers' model is the last site's. Drift below 0.001 is drawn at that level.""",
    alt="Test R squared and drift against rounds, for a star and for peers with and without the correction.",
)

# %%
middle = studies.medians(learning)
on_star, floor = middle.loc["Star"], middle.loc["bootstrap", "drift"].item()
early = on_star[on_star["r2"] >= on_star["r2"].iloc[-1] - 0.02].iloc[0]
final = middle.xs(rounds, level="k")["drift"].map(studies.drift_text)
page.say(f"""
    On the star, test R² is no more than 0.02 short of its final value after
    {count(int(early.name), "round")}. The drift is then {studies.drift_text(early["drift"])},
    against a {{term}}`resampling floor` of {number(floor)}.
    {"So a rule that stops when accuracy stops improving leaves the explanations unfinished. Gradient descent is slowest to share out credit between correlated features, and predictions hardly depend on how it is shared." if early["drift"] > floor else ""}
    After {count(rounds, "round")} the drift is {final["Star"]} on the star, {final["Peers"]} among
    peers, and {final["Peers, corrected"]} among peers with the correction.
""")

# %% [markdown]
# ## Unequal sites, and sites that do not answer
#
# A server that gives every site one vote fits a population in which the small sites' patients are
# far more common than they are. Non-response does the same thing less visibly: a site that seldom
# answers is seldom counted. Survey statistics has the cure. Weight each gradient that arrives by
# the site's share of the records *divided by its chance of answering*, and the expected step is the
# pooled one.


# %%
def scorecard(results: pd.DataFrame) -> pd.DataFrame:
    """A row for the floor and for each method, which must have one k, ready for a page."""
    middle, ratios = (
        studies.medians(results).droplevel("k"),
        studies.floor_ratios(results).droplevel("k"),
    )
    moved = middle.loc[ratios.index, "drift"] >= plots.LEAST["drift"]
    table = {
        label("r2"): middle["r2"],
        label("drift"): middle["drift"].map(studies.drift_text),
        "Drift ÷ floor": pd.Series({m: with_limits(r) for m, r in ratios[moved].iterrows()}),
        label("mean_rank_correlation"): middle["mean_rank_correlation"],
    }
    return pd.DataFrame(table, middle.index).rename(index=label)


# %%
schemes = {
    "All answer, votes by size": ("size", None),
    "All answer, equal votes": ("equal", None),
    "Some miss rounds, votes by size": ("size", response),
    "Some miss rounds, size ÷ chance": ("response", response),
}
weighted = {
    (name, 0): lambda t, rng, scheme=scheme: federation(t).train(rounds, *scheme, seed=rng)
    for name, scheme in schemes.items()
}
weighting = run_trainers(data, weighted, repeats, seed)
page.table(
    scorecard(weighting).rename_axis("Training"),
    "federated-weighting",
    """Medians over splits, against the pooled fit. The ratio to the floor is a geometric mean over
    splits, with its 95% interval.""",
)

# %%
right, equal, missed, corrected = studies.medians(weighting).loc[list(schemes), "drift"]
lesson = "Bad weights aim at the wrong population, and neither more rounds nor more records would cure that."
if not (equal > 2 * right and missed > corrected):
    lesson = """In this run the right weights do not clearly win. Their gain shows only if the sites differ in size,
    in their patients and in how often they answer, and if training has had enough rounds to settle."""
page.say(f"""
    The sites answer with chances of {listing(map(percent, response))}. Ignoring that gives a drift
    of {studies.drift_text(missed)}, and dividing by the chances gives
    {studies.drift_text(corrected)}. When all answer, equal votes give {studies.drift_text(equal)}
    and votes by size {studies.drift_text(right)}. {lesson}
""")
page.download(pd.concat([learning, weighting]), "federated", "These results as CSV")

# %% [markdown]
# ## Validation: share scores
#
# Each site scores the model on its own test records and reports a count and a few sums. Those pool
# into the R² of all the records. The sites' own R² values do not, because each is relative to the
# variation within one site.

# %%
model, held_out = at_server.fit(), np.column_stack([split.test, split.test_target])
scores = [federated.score(model, part) for part in federated.deal(held_out, sites, skew)]
page.say(f"""
    With the test records dealt to sites of equal size, the pooled sums give an R² of
    {number(federated.r_squared(pool(scores)), 4)}, and scoring all the records in one place gives
    {number(model.score(split.test, split.test_target), 4)}. The mean of the sites' own values is
    {number(np.mean([federated.r_squared(score) for score in scores]))}.
""")

# %% [markdown]
# ## A gradient gives a record away
#
# One record's gradient is its prediction error times $(1, x_1, x_2, \dots)$. Dividing by the first
# entry gives the features, and the error then gives the target. A large site is no safer if the
# server can take a difference. Here the first site admits one patient between two rounds, and the
# server sends the same model in both.

# %% tags=["show-input"]
before, after = parts[0][:-1], parts[0]
sent = np.full(table.shape[1], 0.1)
change = len(after) * federated.gradient(after, sent)
change -= len(before) * federated.gradient(before, sent)
recovered = federated.leaked_record(change, sent)

# %%
leak = pd.DataFrame({"True": after[-1], "Recovered": recovered}, data.frame.columns)
page.table(
    leak.iloc[[0, 1, 2, 3, -1]].round(6).T.rename_axis("Record"),
    "federated-leak",
    f"""The new patient's first four features and target. The largest error in any column is
    {number(np.abs(recovered - after[-1]).max(), 1)}.""",
)

# %% [markdown]
# ## The same training on Flower
#
# Everything above runs in one process. With the `federated` extra installed, `train_on_flower` runs
# the star on the Flower framework, with a server process and a process for each site, talking over
# this computer's loopback address. The package's tests check that the two give the same model.

# %%
if flower:
    here, there = federation(table).train(50), train_on_flower(federation(table), 50)
    gap = np.abs(there.coef_ - here.coef_).max()
    page.say(f"After 50 rounds, Flower's slopes differ from ours by at most {number(gap, 1)}.")
else:
    page.say("To see it, run `privex chapter federated -p flower true`.")

# %% [markdown]
# ## Limitations
#
# Federation keeps records out of one central store. It promises nothing about what the messages or
# the finished model reveal: for that, see {ref}`differential privacy <differential-privacy>`. Our
# sites are cut from one table, so they share their definitions and instruments, as real hospitals do
# not. The chances of answering are known here and would have to be estimated. No weighting can stand
# in for a site that never answers. Plain gradient descent is also slow, and a better
# optimiser would need fewer rounds.
#
# ## Exercises
#
# **1.** A site reports a mean age of 50 for 9 patients. A week later it reports 52 for 10. What has
# the server learnt?

# %%
with page.folded("Solution"):
    page.say(f"""
        If nobody left, the new patient is 10 × 52 − 9 × 50 = {10 * 52 - 9 * 50} years old. A rule that
        summaries must cover some least number of patients does not prevent this.
    """)

# %% [markdown]
# **2.** Why not let each site fit its own model, and average the models once, by size?

# %%
with page.folded("Solution"):

    def averaged(table, _):
        own = [summarise(part) for part in federated.deal(table, sites, skew, shrink)]
        model = pool(own).fit()
        model.coef_ = np.average(
            [s.fit().coef_ for s in own], axis=0, weights=[s.count for s in own]
        )
        return model

    once = studies.medians(run_trainers(data, {("once", 0): averaged}, repeats, seed))
    page.say(f"""
        A site's own slopes use only the variation within it. Whatever separates the sites is lost,
        and a small site's slopes are noisy. Here the averaged slopes give a median drift of
        {number(once.loc["once", "drift"].item())}, against a floor of {number(floor)}.
    """)

# %% [markdown]
# **3.** Two sites are the same size. One always answers, and the other answers one round in ten. The
# server averages whatever arrives. What share of the vote does the second site get?

# %%
with page.folded("Solution"):
    page.say(f"""
        It gets half the vote in a tenth of the rounds, so {percent(0.5 * 0.1)} in place of 50%. With
        the weight ½ ÷ 0.1 = 5 in the rounds when it answers, its average weight is ½ again. The
        price is steps that vary more, which is why we average the model over the later rounds.
    """)
