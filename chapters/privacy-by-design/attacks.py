# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 2, shadows: 8, models: [linear]}
# ---

# %% [markdown]
# # Attacks on a deployed model
#
# The records are locked away, and only the model answers questions. What can an intruder still
# learn? We try three attacks on the book's own models: finding out who was in the training data,
# guessing a secret about them, and copying the model. Masking and differential privacy act on the
# training data, so they can blunt the first two. They do nothing to hide the model itself, and an
# explanation gives a linear model away faster than predictions do. We call the model under attack the
# *victim*, and the people in its training data *members*.

# %% tags=["parameters"]
models: list[str] = ["linear", "sgd", "kernel_ridge", "svr"]  # Models to attack without a defence
model: str = "kernel_ridge"  # The model to defend, besides the linear one
group_size: int = 5  # k for MDAV
noise: float = 0.5  # k for Gaussian noise
epsilons: list[float] = [1, 10]  # Budgets for differential privacy
false_positives: float = 0.01  # The share of non-members that the intruder may accuse
shadows: int = 32  # Shadow models for each model and defence; an even number
queries: int = 300  # Predictions that the intruder may ask for, to copy a model
repeats: int = 10  # Random cuts of the data in two; a victim is trained on each half
seed: int = 0  # Fixes the halves, the noise and the queries

# %% tags=["remove-cell"]
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import privex
from privex.book import page, plots, studies, theme
from privex.book.defences import masked_trainer, private_trainers
from privex.book.words import label, listing, number, percent, span, with_limits
from privex.lifecycle import attacks
from privex.study.trainers import plain_trainer

data = privex.load_dataset("diabetes")
table = np.ascontiguousarray(data.frame, dtype=float)
defended = list(dict.fromkeys(["linear", model]))
models = list(dict.fromkeys(["linear", *models, model]))

# %% [markdown]
# ## Who was in the training data?
#
# To be in a diabetes study is to have diabetes, so {term}`membership inference` alone can do harm.
# The *loss threshold* attack accuses the records that the model fits best {cite:p}`yeom2018`. Say
# that four members have errors of 1, 2, 4 and 7, and four others have 3, 5, 6 and 8. A threshold
# just below 3 catches half of the members and accuses nobody else. One just below 5 catches three
# quarters, and wrongly accuses one of the four others.

# %% tags=["show-input"]
errors, member = np.array([1, 2, 4, 7, 3, 5, 6, 8]), np.arange(8) < 4
attacks.true_positive_rates(-errors, member, [0, 0.25]).tolist()

# %% [markdown]
# Some records are easy to predict whether or not they were used. The *shadow model* attack allows
# for that {cite:p}`carlini2021`. The intruder trains many models of their own, each on half of the
# candidates, and learns each person's typical error when in and when out. A person is accused if
# the victim's error on them is much likelier in the first case than in the second.
#
# We judge an attack by the share of members that it catches while accusing few others, because an
# intruder who is sure about a few people does more harm than one who is slightly better than chance
# about everyone.

# %%
defences = {(name, "No defence"): plain_trainer(name) for name in models}
for name in defended:
    defences[name, f"MDAV, k = {group_size}"] = masked_trainer(name, "mdav", group_size)
    defences[name, f"Gaussian noise, k = {noise:g}"] = masked_trainer(name, "gaussian", noise)
    for epsilon in epsilons:
        for way, train in private_trainers(epsilon, name).items():
            defences[name, f"{way}, ε = {epsilon:g}"] = train

# %%
# A victim is trained on each half of a cut. Everyone is then once a member and once not, so people
# who are easy to guess cannot pass for a leak.
halves = [
    attacks.random_half(len(table), studies.generator(seed, r, "members")) for r in range(repeats)
]
secret = data.features.columns.get_loc("sex")
prior = data.features["sex"].value_counts(normalize=True)


def attacked(victim, members, imitations):
    """For each person: both scores of membership, and whether their secret is guessed."""
    loss = attacks.loss_scores(victim, table)
    guesses = attacks.infer_attribute(victim, table, secret, prior.to_dict(), np.sqrt(-loss.mean()))
    scores = pd.DataFrame({"member": members, "loss": loss, "shadow": imitations.scores(victim)})
    return scores.assign(guessed=guesses == table[:, secret])


# %%
people, victims = {}, {}
for (name, defence), train in defences.items():
    # The intruder knows how models are trained, but not which half was used or what noise was drawn.
    rng = studies.generator(seed, 0, f"attack {name} {defence}")
    imitations = attacks.train_shadows(train, table, shadows, rng)
    for repeat, half in enumerate(halves):
        rng, key = studies.generator(seed, repeat, "victim"), (name, defence, repeat)
        victims[key], twin = train(table[half], rng), train(table[~half], rng)
        pair = attacked(victims[key], half, imitations), attacked(twin, ~half, imitations)
        people[key] = pd.concat(pair)
keys = ["model", "defence", "repeat"]
people = pd.concat(people, names=keys).reset_index(keys)


# %%
def successes(people):
    """For each repeat, the shares of members caught and of secrets guessed. Victims share a threshold."""
    people = people.set_index("repeat")
    members, others = people[people["member"]], people[~people["member"]]
    hits = {
        score: members[score] > attacks.thresholds(others[score], false_positives)
        for score in ("loss", "shadow")
    }
    hits |= {"members": members["guessed"], "others": others["guessed"]}
    shares = pd.DataFrame({name: hit.groupby("repeat").mean() for name, hit in hits.items()})
    return shares.assign(extra=shares["members"] - shares["others"])


by_repeat = people.groupby(keys[:2], sort=False).apply(successes, include_groups=False)
by_defence = by_repeat.groupby(keys[:2], sort=False)
undefended = by_defence.mean().xs("No defence", level="defence")

# %%
rates = np.geomspace(0.003, 1, 40)
figure, (row,) = theme.panels(1, 2, 2.8, sharey=True)
for axes, score, title in zip(
    row, ("loss", "shadow"), ("Loss threshold", "Shadow models"), strict=True
):
    axes.plot(rates, rates, "--", color=theme.GREY, label="Chance")
    for look, name in zip(plots.LOOKS, models, strict=False):
        seen = people[(people["model"] == name) & (people["defence"] == "No defence")]
        caught = attacks.true_positive_rates(seen[score], seen["member"], rates)
        axes.plot(rates, caught, markevery=5, label=label(name), **look)
    axes.set(title=title, xlabel="Non-members accused", xscale="log", yscale="log", ylim=(0.002, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
row[0].set_ylabel("Members caught")
theme.legend(figure, 5)

# %%
page.figure(
    figure,
    "attacks-membership",
    f"""Membership inference on undefended models, pooled over {2 * repeats} victims, each trained on half
    of the Diabetes data. Height above the diagonal is leakage, and the left side is what matters.""",
    alt="True-positive against false-positive rates on log scales, for two attacks and each model.",
)
page.say(f"""
    While accusing {percent(false_positives)} of non-members, the loss threshold catches
    {span(undefended["loss"], percent)} of members. Shadow models catch
    {listing(f"{percent(share)} ({label(name)})" for name, share in undefended["shadow"].items())}.
    A model leaks membership to the extent that one record can move its own prediction.
""")

# %% [markdown]
# ## What is their secret?
#
# In {term}`attribute inference` the intruder knows a patient's outcome and every feature but one,
# here the sex. They try each value, and keep the one that is likeliest given how common it is and
# how well the model then fits. Some success is only statistics, and works as well on people who were
# never in the data. The leak is the *extra* success on members.

# %%
# Given the table, the repeats are independent.
limits = by_defence.agg(list).map(studies.interval, overlap=0.0)
extra = limits["extra"].xs("No defence", level="defence")
guesses = undefended[["members", "others"]].map(percent).set_axis(["Members", "Others"], axis=1)
guesses["Difference (95% interval)"] = [with_limits(found, percent) for found in extra]
page.table(
    guesses.rename(index=label).rename_axis("Model"),
    "attacks-attribute",
    f"""How often the secret is guessed. Always naming the commoner value succeeds
    {percent(prior.max())} of the time.""",
)
leaking = [label(name) for name, found in extra.items() if found.low > 0]
page.say(f"The interval lies above 0 for {listing(leaking, 'no model')}.")

# %% [markdown]
# ## Copying the model
#
# {term}`Model extraction` needs no real records. The intruder invents some, asks for predictions,
# and fits a model to the answers. They know only whether the victim is linear, and each feature's
# rough mean and spread. We compare the copy's explanations with the victim's, on real records.


# %%
def slopes_of(victim):
    """A linear model's weights, or None if its predictions of the table follow no straight line."""
    origin, *steps = victim.predict(np.eye(table.shape[1])[:, 1:])
    slopes, x = np.array(steps) - origin, table[:, :-1]
    return slopes if np.allclose(victim.predict(x), origin + x @ slopes) else None


def copied(victim, repeat, budget):
    """How well a copy made from ``budget`` predictions matches its victim, on the non-members."""
    x, half, rng = table[:, :-1], halves[repeat], studies.generator(seed, repeat, "queries")
    curved = studies.new_model("kernel_ridge").set_params(regressor__alpha=1e-3)
    learner = curved if slopes_of(victim) is None else LinearRegression()
    copy = attacks.extract(victim, learner, x.mean(axis=0), x.std(axis=0), budget, rng)
    explained = [privex.shapley_values(m, x[~half], x[half].mean(axis=0)) for m in (victim, copy)]
    return {
        "fidelity": r2_score(victim.predict(x[~half]), copy.predict(x[~half])),
        "copy_drift": privex.compare(*explained)["drift"],
    }


# %%
# The study's own comparison, on the halves: each victim's accuracy and drift, and the floor.
costs = {}
for name, (repeat, half) in product(models, enumerate(halves)):
    trial = studies.trial(data, name, repeat, half, seed=seed)
    (resampled,) = trial.run({studies.Setting("bootstrap"): [name]})
    for defence in by_repeat.loc[name].index.unique("defence"):
        victim = victims[name, defence, repeat]
        (row,) = trial.run({studies.Setting(defence, train=lambda *_, v=victim: v): [name]})
        cost = {"r2": row["r2"], "drift": row["drift"], "floor": resampled["drift"]}
        costs[name, defence, repeat] = cost | copied(victim, repeat, queries)
costs = pd.DataFrame(costs).T.rename_axis(keys)
summary = by_defence.mean().join(costs.groupby(keys[:2]).median())

# %%
features, budgets = data.features.shape[1], [5, data.features.shape[1] + 1, 30, 100, 300, 1000]
figure, ((axes,),) = theme.panels(1, 1, 2.4)
for look, name in zip(plots.LOOKS, models, strict=False):
    drifts = {
        (budget, r): copied(victims[name, "No defence", r], r, budget)["copy_drift"]
        for budget, r in product(budgets, range(min(repeats, 3)))
    }
    plots.draw_band(
        axes, budgets, pd.Series(drifts).groupby(level=0), look | {"label": label(name)}
    )
lowest = summary["floor"].min()
axes.axhline(lowest, color=theme.GREY, linestyle="--", label="Lowest resampling floor")
axes.set(xlabel="Predictions asked for", ylabel="Drift of the copy")
theme.log_scale(axes, "x")
theme.legend(figure, 5)
page.figure(
    figure,
    "attacks-extraction",
    f"""How far a copy's explanations are from the victim's: the median and middle 80% over up to three
    victims. A linear model has {features + 1} unknowns, so {features + 1} predictions fix it exactly.""",
    alt="Drift of the copy's explanations against the number of queries, for each model.",
)

# %% [markdown]
# ## Explanations leak too
#
# A linear model's {term}`Shapley values <Shapley value>` are $\phi_i = w_i (x_i - b_i)$, for a
# record $x$ and the {term}`baseline` $b$. Someone who knows the baseline needs only one explanation,
# of a record that differs from it in every feature, and one division.

# %%
secret_model = plain_trainer("linear")(data.frame.to_numpy(), np.random.default_rng(seed))
record, baseline = data.features.to_numpy()[0], data.features.to_numpy().mean(axis=0)

# %% tags=["show-input"]
shown = privex.shapley_values(secret_model, record, baseline).values[0]
stolen = attacks.weights_from_explanation(shown, record, baseline)

# %%
true = secret_model.predict(baseline + np.eye(features)) - secret_model.predict([baseline])
weights = pd.DataFrame(
    {"The model's weight": true, "From one explanation": stolen}, data.features.columns
)
page.table(
    weights.T.rename_axis("Feature"),
    "attacks-weights",
    f"The weights and their theft. The largest error is {number(np.abs(stolen - true).max(), 1)}.",
)

# %% [markdown]
# The same equation works the other way. Whoever has the weights and the baseline can turn a patient's
# explanation back into the patient's record, so an explanation is as confidential as the record.
# {cite:t}`luo2022` and {cite:t}`shokri2021` study what explanations reveal more generally.
#
# ## How far do the defences help?
#
# We train each victim again, after {ref}`masking <masking>` its features or under
# {ref}`differential privacy <differential-privacy>`. The intruder knows the defence, and trains the
# shadow models with it. Of the three private methods, only noisy entries can train a model that is
# not linear. Differences that are small beside the intervals below mean nothing.

# %%
cases = limits.loc[defended]
figure, (row,) = theme.panels(1, 2, 0.5 + 0.24 * len(cases), sharey=True)
titles = {"shadow": "Members caught by shadow models", "extra": "Extra secrets guessed"}
chances = {"shadow": false_positives, "extra": 0}
for axes, (column, title) in zip(row, titles.items(), strict=True):
    axes.axvline(chances[column], linestyle="--", color=theme.GREY, label="Chance")
    for place, ((name, _), found) in enumerate(cases[column].items()):
        look = plots.LOOKS[models.index(name)]
        axes.plot([found.low, found.high], [place, place], color=look["color"])
        axes.plot(found.value, place, linestyle="", label=label(name), **look)
    axes.set_xlabel(title)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
row[0].set_yticks(range(len(cases)), cases.index.get_level_values("defence"))
row[0].invert_yaxis()
theme.legend(figure)

# %%
page.figure(
    figure,
    "attacks-defences",
    f"""Membership inference at {percent(false_positives)} false positives, and attribute inference,
    under each defence, with 95% intervals. On the dashed line an attack does no better than chance.""",
    alt="Two dot plots of attack success, with a row for each model and defence.",
)
for name in defended:
    rows = summary.loc[name]
    bare, masked, private = rows.iloc[0], rows.iloc[1:3], rows.iloc[3:]
    page.say(f"""
        **{label(name)}.** With no defence, shadow models catch {percent(bare["shadow"])} of members, and
        the extra share of secrets guessed is {percent(bare["extra"])}. After masking, those figures are
        {span(masked["shadow"], percent)} and {span(masked["extra"], percent)}, at a drift of
        {span(masked["drift"])}. Under differential privacy they are {span(private["shadow"], percent)}
        and {span(private["extra"], percent)}, at a drift of {span(private["drift"])}. The resampling
        floor is {number(bare["floor"])}.
    """)

# %%
columns = {"loss": "Caught by loss", "shadow": "Caught by shadows", "extra": "Extra secrets"}
shown = summary[list(columns)].map(percent).rename(columns=columns)
shown[["Copy's R²", label("r2")]] = summary[["fidelity", "r2"]]
shown[label("drift")] = summary["drift"].map(studies.drift_text)
for name in defended:
    page.table(
        shown.loc[name].rename_axis("Defence"),
        f"attacks-defences-{name}",
        f"""Every attack on the {label(name)} model, then the defence's cost in accuracy and drift. The
        copy is made from {queries:,} queries, and scored against the victim's predictions.""",
    )


# %%
def weight_error(victim, half):
    """The largest relative error in a linear victim's weights, as read from one explanation."""
    baseline = table[half, :-1].mean(axis=0)
    probe = baseline + table[:, :-1].std(axis=0)
    shown = privex.shapley_values(victim, probe, baseline).values[0]
    stolen = attacks.weights_from_explanation(shown, probe, baseline)
    return np.abs(stolen / slopes_of(victim) - 1).max()


linear = {key: v for key, v in victims.items() if slopes_of(v) is not None}
misses = pd.Series({key: weight_error(v, halves[key[2]]) for key, v in linear.items()}).rename_axis(
    keys
)
summary["weight_error"] = misses.groupby(keys[:2]).median()

# %%
page.say(f"""
    Across all these rows, the copy's R² is {span(summary.loc[defended, "fidelity"])}. One explanation
    gives the linear model's weights under every defence, with a relative error of at
    most {number(misses.max(), 1)}. What differential privacy limits is how much those
    weights say about any one patient.
""")
page.download(summary.reset_index(), "attacks", "These results as CSV")

# %% [markdown]
# ## Limitations
#
# An attack that fails shows only that this attack failed. Ours is strong in knowing every
# candidate's record, and weak in using only the prediction at that record. The intervals allow for
# the choice of halves, but all victims share one small table and one set of shadow models, and some
# of so many intervals will miss by chance. The table is too small to measure much lower
# false-positive rates. Masking leaves the target as it is here, as in the talk. The models
# are small and untuned, and one that fits its training data more closely would leak more.
#
# ## Exercises
#
# **1.** A model is trained with ε = 1. An intruder accuses 1% of non-members. At most what share of
# members can any attack catch? What if ε = 10?

# %%
with page.folded("Solution"):
    page.say(f"""
        Swapping a person for someone else gives a neighbouring table, and "this person is accused" is
        an event. So the share is at most $e^\\varepsilon$ times 1%, which is {percent(np.e * 0.01)} at
        ε = 1. At ε = 10 the bound exceeds 100% and says nothing, although a given attack may still fail.
    """)

# %% [markdown]
# **2.** The owner of a linear model keeps the baseline secret. How many explanations does an
# intruder need now, and what else do they learn?

# %%
with page.folded("Solution"):
    first, second = privex.shapley_values(secret_model, [record, record + 1], baseline).values
    means = record - first / (second - first)
    page.say(f"""
        Two. Adding 1 to every feature adds $w_i$ to $\\phi_i$, and then
        $b_i = x_i - \\phi_i / w_i$. That recovers the baseline, here to within
        {number(np.abs(means - baseline).max(), 1)}. It is the exact mean of the training data, so a
        private model explained against it is no longer private.
    """)

# %% [markdown]
# **3.** Why is a loss threshold a weak attack on least squares?

# %%
with page.folded("Solution"):
    page.say("""
        In least squares, joining the training data multiplies a record's error by $1 - h$, where $h$
        is its leverage. The change is largest for records with *large* errors. The threshold accuses
        the smallest errors, which belong to members and non-members almost equally. Shadow models
        compare each record with itself, so they can use the large ones.
    """)
