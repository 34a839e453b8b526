# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {repeats: 3}
# ---

# %% [markdown]
# # The techniques compared
#
# Which technique should you use? First ask whom you need to protect against, because the techniques
# stop different people and one rarely replaces another. This chapter puts them all on the same data,
# splits and model: the linear model of the Diabetes data.

# %% tags=["parameters"]
epsilon: float = 10  # The budget for randomised response and differential privacy
group_size: int = 5  # k for k-anonymity and microaggregation
sites: int = 5  # Sites in the federation
rounds: int = 10000  # Rounds of federated learning
repeats: int = 20  # Random splits
seed: int = 0  # Fixes the splits and the noise

# %% tags=["remove-cell"]

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import privex
from privex.book import page
from privex.book.theme import GREY, legend, log_scale, panels
from privex.book.words import count, label, number
from privex.findings import trainers
from privex.findings.techniques import techniques
from privex.findings.trainers import LOOKS, clipped
from privex.study.summary import bands, control_rows, masked_rows
from privex.study.trainers import run_trainers

# %%
chosen = techniques(epsilon, group_size, sites, rounds)
ways = {(name, 0): technique.train for name, technique in chosen.items()}
results = run_trainers(privex.load_dataset("diabetes"), ways, repeats, seed)
middle = trainers.medians(results).droplevel("k")
ratios = trainers.floor_ratios(results).droplevel("k").drop("No protection")
exact = middle.loc[ratios.index, "drift"] < trainers.LEAST["drift"]
verdicts = {
    "Explanations unchanged": exact,
    "Moved less than by resampling": ~exact & (ratios["high"] < 1),
    "Not distinguishable from resampling": ~exact & (ratios["low"] <= 1) & (ratios["high"] >= 1),
    "Moved more than by resampling": ~exact & (ratios["low"] > 1),
}

# %%
page.say(f"""
    Retraining on resampled records causes a median {{term}}`drift` of
    {number(middle.loc["bootstrap", "drift"])}. Judged against that {{term}}`resampling floor`, by the
    95% interval of the ratio over {count(repeats, "split")}, the techniques fall into these groups.
""")
groups = {verdict: holds.index[holds] for verdict, holds in verdicts.items() if holds.any()}
page.say("\n".join(f"- **{verdict}.** {'; '.join(names)}." for verdict, names in groups.items()))
if "Homomorphic encryption" not in chosen:
    page.say("Homomorphic encryption is left out, because TenSEAL is not installed.")

# %% [markdown]
# ## What each gives and what it costs

# %%
table = pd.DataFrame(
    {
        "Protects against": {name: technique.against for name, technique in chosen.items()},
        "Guarantee": {name: technique.guarantee for name, technique in chosen.items()},
        label("r2"): middle["r2"].map(lambda r2: f"{r2:.2f}".replace("-", "−")),
        label("drift"): middle["drift"].map(trainers.drift_text),
        "Time (ms)": (1000 * middle["seconds"]).map(number),
    },
    index=pd.Index(list(chosen), name="Technique"),
)
page.table(
    table,
    "techniques-compared",
    """Medians over splits. Time is processor time to protect the data, train, and predict and explain
    the test records. It leaves out all travel over a network, and it varies between runs.""",
)


# %%
def side_by_side(results: pd.DataFrame) -> Figure:
    """A line per method, with the median and middle 80% of its R², drift and time."""
    titles = {"r2": label("r2"), "drift": label("drift"), "time": "Processor time (ms)"}
    results = results.assign(time=1000 * results["seconds"])
    figure, (row,) = panels(
        1, 3, 0.6 + 0.27 * masked_rows(results)["method"].nunique(), sharey=True
    )
    for axes, (measure, title) in zip(row, titles.items(), strict=True):
        shown = clipped(results, measure)
        rows = bands(masked_rows(shown), measure, ["method"])
        axes.hlines(rows["method"], rows["low"], rows["high"], color=LOOKS[0]["color"])
        axes.plot(rows["median"], rows["method"], "o", color=LOOKS[0]["color"])
        if measure == "time":
            log_scale(axes, "x")
        else:
            low, median, high = control_rows(shown)[measure].quantile([0.1, 0.5, 0.9])
            axes.axvspan(low, high, color=GREY, alpha=0.15, linewidth=0, label=label("bootstrap"))
            axes.axvline(median, color=GREY, linestyle="--")
        axes.set_xlabel(title)
    row[0].invert_yaxis()
    legend(figure)
    return figure


# %%
page.figure(
    side_by_side(results),
    "techniques-compared",
    """Accuracy, drift and time: the median and the middle 80% of splits. Compare each row with the grey
    band, which shows what resampling the unprotected data does. R² below −0.5 is drawn at that level.""",
    alt="Three dot plots with a row for each technique, showing test R squared, drift and processor time.",
)

# %%
page.say(f"""
    Encryption and federation control who sees the data, and aim at the very model that unprotected
    data would give. So they do nothing against {{ref}}`attacks on that model <attacks>`. Only the
    rows with an ε limit what the model can reveal whatever an intruder knows, and only for the
    columns that they cover. At ε = {epsilon:g}, the odds about a person may change by a factor of up to
    {number(np.exp(epsilon)) if epsilon < 700 else f"$e^{{{epsilon:g}}}$"}{", so the guarantee is weak" if epsilon >= 5 else ""}.
""")
page.download(results, "techniques-compared", "These results as CSV")

# %% [markdown]
# ## How each was set up
#
# - {ref}`Respondent-driven sampling <hidden-populations>` reaches half of the training patients,
#   through a simulated network in which the sickest have about twice as many contacts. The fit is
#   weighted by 1 ÷ degree. Part of its cost is simply the smaller sample.
# - {ref}`Randomised response <randomised-response>` splits the budget evenly over the features. The
#   model is fitted to the reports as if they were true.
# - {ref}`Encryption at rest <encryption>` encrypts the training table and decrypts it again.
# - {ref}`k-anonymity by hand <anonymity>` puts age in bands of 10 and body mass index (BMI) in bands
#   of 5, and redacts cells in classes that are still too small. Those cells then take their column's
#   mean. {ref}`Microaggregation <masking>` masks all the features.
# - {ref}`Federated analytics and learning <federated>` use a star of unequal sites that all answer,
#   weighted by size.
# - {ref}`Homomorphic encryption <homomorphic>` trains as usual, then predicts and explains encrypted
#   test records. Its time includes making the keys, and encrypting the records once for each of the
#   two requests.
# - Noisy entries, noisy summaries and the penalised loss are the three methods of
#   {ref}`differential privacy <differential-privacy>`.
#
# ## Limitations
#
# The rows are not at equal protection, and no one scale could make them so. The table is therefore
# no ranking. Each technique has one setting, on one small table whose correlated blood measurements
# make explanations fragile. A linear model is also the kindest case for federation and for
# homomorphic encryption. In practice the techniques are combined: for example, data encrypted at rest
# at each site, and a federated model trained with differential privacy.
