# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     stage: -1
# ---

# %% [markdown]
# # Distilling, part by part
#
# {ref}`Distilling <synthetic>` has several parts. Does each earn its place, and does the whole meet its aim? This
# chapter takes the parts out in turn, and then judges the method on tables that it
# had never seen. It reads results that `make benchmark` and `make confirmation` stored.

# %% tags=["parameters"]
tables: list[str] | None = None  # Development tables to count for the parts; null takes the thirty

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

import privex
from privex.book import aim, page
from privex.book.confirmation import Confirmation
from privex.book.leaderboard import stored
from privex.book.words import count, listing, on_scale, percent, span, with_limits
from privex.study.benchmark.result import Benchmark
from privex.study.summary import interval

ablations, confirmed = stored("distilling/ablations"), Confirmation()
if unknown := set(tables or ()) - set(ablations["table"]):
    raise privex.PrivexError(f"tables must name development tables, and not {listing(unknown)}.")
if tables:
    ablations = ablations[ablations["table"].isin(tables)]

# %% [markdown]
# ## What each part adds
#
# Each variant sits {ref}`the benchmark <benchmark>`, on the same deals as the whole method. The intruder does not
# practise with it, which saves time and lowers every risk a little. Some parts are there to keep explanations, and
# the others to hide people.

# %% tags=["show-input"]
summary = Benchmark(ablations).summary.query("method.str.startswith('without')")
summary = summary.assign(log=np.log(summary["drift_ratio"]))
each = summary.groupby(["table", "size", "method"], sort=False)[["log", "membership_risk"]].mean()

changes = (each - each.xs("without nothing", level="method")).drop("without nothing", level=2)

# A table's sizes share their people, so each table gives one difference.
by_table = changes.groupby(["method", "table"], sort=False).mean()
by_table["large"] = changes.query("size > 1600")["log"].groupby(["method", "table"]).mean()
effects = by_table.groupby("method", sort=False).agg(lambda values: interval(values, overlap=0))

# %%
parts = effects.index.str.removeprefix("without ")
worse = effects.map(lambda found: found[1] > 0).set_axis(parts)
drifts, risks = worse["log"] | worse["large"], worse["membership_risk"]
sentences = {
    "Explanations drift further without {}.": drifts,
    "Risk rises without {}.": risks,
    "Any gain from {} is within the sampling error of these runs.": ~drifts & ~risks,
}
page.say(" ".join(text.format(listing(parts[own])) for text, own in sentences.items() if own.any()))
shown = pd.DataFrame(index=pd.Index(parts.str.capitalize(), name="Without"))
for title, name in (("Drift", "log"), ("Drift in large releases", "large")):
    shown[title] = [with_limits(np.exp(found), on_scale) for found in effects[name]]
shown["Risk"] = [
    with_limits(found, lambda risk: f"{risk:z.3f}".replace("-", "−"))
    for found in effects["membership_risk"]
]
page.table(
    shown,
    "ablations",
    f"""Distilling without one part: its drift as a multiple of the whole method's, and its risk less that one's. Figures are means over
    {count(summary["table"].nunique(), "table")}, {count(ablations["repeat"].nunique(), "deal")} and four models, with 95% intervals over the tables.
    *Crowding* is the rule that raises the bars on a wide table and lowers them on a long one.""",
    changes,
)

# %%
page.say(f"""
    ## The aim, and the rule

    A method that was tuned on some tables must be judged on others. We held twelve back, and fixed the method, its
    settings and this rule before it met them. Each was dealt {aim.REPEATS} times. Distilling, at its default k, meets its aim if at least {aim.LEAST_TABLES} of them pass
    all five tests below, both at 1,600 rows and in a large release.

    1. **Drift.** For each model, the geometric mean over targets and deals is no more than the yardstick's, and its
       95% interval over deals stays under {aim.DRIFT_LIMIT:g} times that.
    2. **Risk.** Mean membership risk is at most {percent(aim.RISK_SHARE)} of MDAV's at k = 10.
    3. **Score.** Each model's cross-validated score is within {aim.SCORE_GAP:g} of the original's, on average.
    4. **Coverage.** Widened 95% intervals hold the population's coefficient {percent(aim.COVERAGE)} of the time or more.
    5. **Rivals.** No setting of a rival has both less drift and less risk, over the first {aim.RIVAL_REPEATS} deals.

    We departed from this in one way. Adversarial forests are so slow that they sat only the first deal, at 1,600 rows.
""")

# %%
verdicts, passed = confirmed.verdicts, confirmed.passed
hardest = passed[aim.PARTS].sort_values(kind="stable")
by_test = listing(f"{name.lower()} on {amount}" for name, amount in hardest.items())
worst = verdicts.loc[verdicts["drift_ratio"].idxmax()]
page.say(f"""
    ## The confirmation

    **{confirmed.headline()}** {confirmed.tally()} Taken one at a time, it passed
    the test of {by_test}.

    {{numref}}`tab-confirmation` shows by how much each was missed. The worst model of the worst table drifted
    {on_scale(worst["drift_ratio"])} times as far as under a second sample. Distilling's risk was from
    {span(verdicts["membership_risk"] / verdicts["mdav_risk"], percent)} of MDAV's.
""")
shown = pd.DataFrame(
    {
        "Drift": verdicts["drift_ratio"].map("{:.2f}".format),
        "Upper limit": verdicts["ratio_high"].map("{:.2f}".format),
        "Risk ÷ MDAV's": (verdicts["membership_risk"] / verdicts["mdav_risk"]).map("{:.2f}".format),
        "Score gap": verdicts["score_gap"].map("{:.3f}".format),
        "Coverage": verdicts["coverage"].map(percent),
        "Fails": [
            ", ".join(row.index[~row]).lower() or "–" for _, row in verdicts[aim.PARTS].iterrows()
        ],
    }
)
page.table(
    shown.rename_axis(["Table", "Rows"]),
    "confirmation",
    """Distilling on each confirmation table, at both sizes. Drift is a multiple of a second sample's, with the upper end
    of its 95% interval. It and the score gap are those of the worst model. Tests are decided before rounding.""",
    verdicts,
)

# %% [markdown]
# ## Limitations
#
# - **Parts are taken out one at a time.** Two that do the same job would each look needless.
# - **A table must pass every test, for every model, at both sizes.** So one near miss fails it, and a figure close
#   to its limit could fall on the other side with other deals.
# - **A small change in risk is hard to see.** So we keep a part that is there to hide people if its estimate lowers
#   the risk, even where the interval includes zero.
# - **A dropped term is a bias.** An effect that does not stand out from chance in the original is absent from the
#   release, and so is one in a group of fewer than $k$ people. {ref}`A simulation <moved-or-wrong>` follows a small group.
# - **The risk is that of our attacks.** None of them knows which terms a teacher kept, and one that did might do better.
