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
# chapter takes the parts out in turn, and then states the rule by which the method will be judged on tables that it
# has never seen. It reads results that `make benchmark` stored.

# %% tags=["parameters"]
tables: list[str] | None = None  # Development tables to count; null takes the thirty

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

import privex
from privex.book import aim, page
from privex.book.leaderboard import stored
from privex.book.words import count, label, listing, on_scale, percent, with_limits
from privex.study.benchmark.result import Benchmark
from privex.study.summary import interval

ablations, rehearsal, others = map(
    stored, ["distilling/ablations", "distilling/rehearsal", "benchmark/*"]
)
if unknown := set(tables or ()) - set(ablations["table"]):
    raise privex.PrivexError(f"tables must name development tables, and not {listing(unknown)}.")
if tables:
    ablations, rehearsal = (rows[rows["table"].isin(tables)] for rows in (ablations, rehearsal))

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

    A method that was tuned on some tables must be judged on others. Twelve tables are held back, and each will be
    dealt {aim.REPEATS} times. Distilling, at its default k, meets its aim if at least {aim.LEAST_TABLES} of them pass
    all five tests below, at 1,600 rows and at the large size where they have one.

    1. **Drift.** For each model, the geometric mean over targets and deals is no more than the yardstick's, and its
       95% interval over deals stays under {aim.DRIFT_LIMIT:g} times that.
    2. **Risk.** Mean membership risk is at most {percent(aim.RISK_SHARE)} of MDAV's at k = 10.
    3. **Score.** Each model's cross-validated score is within {aim.SCORE_GAP:g} of the original's, on average.
    4. **Coverage.** Widened 95% intervals hold the population's coefficient {percent(aim.COVERAGE)} of the time or more,
       where there is a population.
    5. **Rivals.** No setting of a rival has both less drift and less risk, over the first {aim.RIVAL_REPEATS} deals.

    `make confirmation` runs it. **It has not been run yet.**

    ## A rehearsal
""")

# %%
rivals = others[~others["method"].isin(["cart", "copula", "distilled", "mdav", "private_moments"])]
key = ["table", "size", "method", "k", "repeat", "target", "model"]
both = pd.concat([rehearsal, rivals], ignore_index=True).drop_duplicates(key)
verdicts = aim.judged(both, limit=np.inf)
yardsticks = rehearsal.groupby("table")["yardstick"].first()
groups = verdicts.groupby(verdicts.index.get_level_values("table").map(yardsticks), sort=False)
counts = groups.apply(aim.tables_meeting).assign(Tables=groups.size())
total = counts.sum()

# %%
hardest = total[aim.PARTS].idxmin()
page.say(f"""
    We dealt the development tables {rehearsal["repeat"].nunique()} times. That is too few for an interval, so here drift is judged by its
    estimate alone. Of {count(total["Tables"], "table")}, {total["All"] or "none"} passed all five tests, where the aim asks for
    {percent(aim.LEAST_TABLES / 12)}. The test of {hardest.lower()} is passed least often ({{numref}}`tab-rehearsal`). The method was
    tuned on these tables, which flatters it.
""")
page.table(
    counts[["Tables", *aim.PARTS, "All"]].rename(index=label).rename_axis("Yardstick"),
    "rehearsal",
    """Development tables that pass each test, in releases of up to 1,600 rows. The rivals sat one deal.
    A bootstrap sample is the stricter yardstick. The file has each table's figures.""",
    verdicts,
)

# %% [markdown]
# ## Limitations
#
# - **Parts are taken out one at a time.** Two that do the same job would each look needless.
# - **A small change in risk is hard to see.** So we keep a part that is there to hide people if its estimate lowers
#   the risk, even where the interval includes zero.
# - **A dropped term is a bias.** An effect that does not stand out from chance in the original is absent from the
#   release, and so is one in a group of fewer than $k$ people. {ref}`A simulation <moved-or-wrong>` follows a small group.
# - **The risk is that of our attacks.** None of them knows which terms a teacher kept, and one that did might do better.
