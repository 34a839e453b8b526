# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
#   privex:
#     quick: {datasets: [diabetes, iris], repeats: 2, tables: [birth_weight, british_election, health_insurance], panel_repeats: 1}
#     stage: 3
# ---

# %% [markdown]
# # Conclusions

# %% tags=["parameters"]
tables: list[str] | None = None  # Panel tables or the book's data sets; null takes the twenty
panel_repeats: int = 4  # Random splits of each of those tables
most_drift: float = 1.1  # The aim: the most drift, as a multiple of the floor
most_risk: float = 1.0  # The aim: the most risk, as a multiple of MDAV's
measure: str = "membership_risk"  # Or outlier_membership_risk, or true_positive_rate
datasets: list[str] | None = None  # The talk's data sets to cover; null takes all five
repeats: int = 10  # Random splits of those
seed: int = 0  # Fixes the splits and the noise

# %% tags=["remove-cell"]
from privex.book import page
from privex.book.claims import claims_standing, judge, overview, run_talk
from privex.book.confirmation import Confirmation, missing_panel
from privex.study.panel import run_panel

# %%
found = Confirmation(run_panel(tables, panel_repeats, seed), (most_drift, most_risk), measure)
talk = run_talk(page.covered(datasets, quiet=True), repeats, seed)

# %%
page.say(missing_panel())
page.say(f"""
    Does a model trained on protected data still give the right explanations? {found.answer}, if the
    release is built for it. {found.distilling()} {found.rivals()} {found.residue()}

    ## Which method?

    {found.advice()}
""")

# %% [markdown]
# | If | Use | And mind that |
# |:--|:--|:--|
# | Models of one known target will be explained | Distilling | It has no guarantee, may be {ref}`no safer than MDAV <tab-verdicts>`, and is no better than CART for other targets |
# | The analyses are not known in advance | CART | Explanations get a second helping of sampling error |
# | You need a guarantee | Private moments, or MST | It takes {ref}`many rows <tab-private-rows>`, and bounds declared in advance |
# | An intruder could know only a few columns | Generalisation of those columns | The rest are published exactly |
# | A rule demands k-anonymity on every column | MDAV | Accuracy can survive while {ref}`explanations do not <equal-risk>` |
#
# Whichever you choose, {ref}`an audit <own-table>` measures it on your table. Protect the target with the
# rest, since {ref}`an unmasked one can act as a name <protection>`. And treat an explanation as you would
# the record, which it {ref}`can give away <attacks>`.

# %%
page.say("""
    ## The talk's claims

    We turned each of the talk's seven conclusions into a rule, and {ref}`tested it <claims>` on the talk's own
    tables, models and measures. We did not have its grids, splits or targets, so a claim that fails here may
    hold under those.
""")
page.say(claims_standing(overview(judge(talk))))

# %% [markdown]
# ## Limitations
#
# **Measured risk is a lower bound.** It is the success of seven attacks on a single release, by an intruder
# who knows the population. One who knows every other member, or holds two releases, can do
# better. Nothing here shows that a table is anonymous in law.
#
# **A faithful model keeps the original's leaks.** If a model fits its training records better than new
# ones, so does a faithful copy. Drift and risk cannot both be pushed to zero.
#
# **The tables are of one kind.** They are mostly social surveys, sampled to about two thousand rows. The floor
# falls as rows are added, and the teacher's own errors need not, so the aim may be harder on large tables. On
# tables of a few hundred rows the leaves are too coarse: the book's chapters on
# {ref}`Iris <iris-synthetic>` and {ref}`Diabetes <diabetes-synthetic>` show what happens there.
#
# **The models are untuned.** A model that can memorise single records would see the arranged noise of a
# distilled table, and tuning by cross-validation within it would mislead.
#
# **Agreement is not truth.** We compare with the model of the original data, under one definition of the
# Shapley game. {ref}`A simulation <moved-or-wrong>` compares with the truth, and asks whether outliers and
# small groups lose their explanations first.
