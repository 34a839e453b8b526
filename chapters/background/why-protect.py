# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why protect data
#
# A hospital wants to predict how long a patient will stay. Someone has to build the model, and the
# talk by {cite:t}`torra2024` sets out two ways to go about it. The hospital can **share the data**
# with an analyst, names removed. Or it can keep the data and **share only the model**, or answers
# from it. Neither is safe in itself. This chapter attacks both, and then asks what protection means
# for explanations.

# %% tags=["parameters"]
others_per_patient: int = 10  # People in the simulated register for each real patient
town: int = 300  # Residents of the simulated town
fortune: float = 2000  # The rich resident's income, in thousands
seed: int = 0  # Fixes the split and the simulations

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split

import privex
from privex.book import page, theme
from privex.book.words import number, percent

if fortune < 100 or town < 10:
    raise privex.PrivexError(
        "To be rich she needs a fortune of at least 100, in a town of at least 10."
    )
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A model of hospital stays
#
# The SUPPORT study {cite:p}`knaus1995` followed seriously ill patients in hospital. We predict the
# days from entering the study to discharge. The column that a model predicts is its {term}`target`,
# and the columns that it predicts from are its {term}`features <feature>`.

# %%
data = privex.load_dataset("support2")
x_train, x_test, y_train, y_test = train_test_split(
    pd.get_dummies(data.features), data.target, test_size=0.2, random_state=seed
)
model = HistGradientBoostingRegressor(loss="absolute_error", random_state=seed)
error = (model.fit(x_train, y_train).predict(x_test) - y_test).abs().mean()
naive_error = (y_train.median() - y_test).abs().mean()

# %%
page.say(f"""
    With {len(x_train):,} patients to learn from, a flexible model (gradient boosting) is off by
    {error:.1f} days on average for new patients. Always guessing the median stay is off by
    {naive_error:.1f}. The clinical measurements date from the study's third day, so the model could
    not be used at admission.
""")

# %% [markdown]
# ## Sharing the data
#
# The table has no names. It does have age, sex, race and diagnosis, which a neighbour, an employer
# or an insurer may know. Columns that identify people only in combination are called
# {term}`quasi-identifiers <quasi-identifier>`. How many patients are the only one of their kind?

# %%
patients = data.features[["age", "sex", "race", "dzgroup"]].assign(age=data.features["age"] // 1)
knowledge = {
    "Age in years": patients[["age"]],
    "and sex": patients[["age", "sex"]],
    "and race": patients[["age", "sex", "race"]],
    "and diagnosis": patients,
    "with age to within four days, as recorded": patients.assign(age=data.features["age"]),
}
alone = pd.Series({k: (~v.duplicated(keep=False)).sum() for k, v in knowledge.items()})
page.table(
    pd.DataFrame({"Singled out": alone, "Share": (alone / len(patients)).map(percent)}).rename_axis(
        "The intruder knows"
    ),
    "singled-out",
    f"How many of the {len(patients):,} patients share their values with nobody else in the table.",
)

# %% [markdown]
# Being alone in the table becomes a name when the table is joined to another. We simulate an
# insurer's register with invented identities. It lists every patient, among other people whose
# values are drawn column by column from the patients', with a random birthday.

# %%
exact = patients.assign(age=data.features["age"])
crowd = others_per_patient * len(exact)
others = pd.DataFrame({name: rng.choice(column, crowd) for name, column in patients.items()})
others["age"] = (others["age"] + rng.integers(100, size=crowd) / 100).round(2)
register = pd.concat([exact, others], ignore_index=True)


def named(table):
    """How many patients match exactly one entry of the register."""
    return int((~table.duplicated(keep=False))[: len(exact)].sum())


by_year, by_date = named(register.assign(age=register["age"] // 1)), named(register)

# %%
page.say(f"""
    The register has {len(register):,} entries. With ages in whole years, {by_year:,} patients match
    exactly one of them. With ages as recorded, which a date of birth and of admission would give,
    {by_date:,} do, or {percent(by_date / len(exact))}. For each, the insurer now reads off income,
    dementia and every other column. No real person is identified here.
""")

# %% [markdown]
# ## Sharing the model
#
# A model holds no rows, yet it can still speak of one. Following the talk, take a town in which
# income rises and falls with age, and add one resident who is very young and very rich. The town
# publishes only a smooth curve of income against age.

# %%
her_age, ages = 20, np.arange(18, 81)


def published_curve(with_her, rng):
    age = rng.uniform(18, 80, town)
    income = (45 - 0.025 * (age - 50) ** 2) * rng.lognormal(0, 0.3, town)
    if with_her:
        age[0], income[0] = her_age, fortune
    return np.polynomial.Polynomial.fit(age, income, 4)


absent, present = ([published_curve(her, rng) for _ in range(400)] for her in (False, True))
threshold = np.quantile([curve(her_age) for curve in absent[:200]], 0.99)
false_alarms, caught = (
    np.mean([curve(her_age) > threshold for curve in towns[200:]]) for towns in (absent, present)
)

# %%
figure, ((axes,),) = theme.panels(height=2.6)
for towns, name, line in ((absent, "Without her", "-"), (present, "With her", "--")):
    low, middle, high = np.quantile([curve(ages) for curve in towns], [0.1, 0.5, 0.9], axis=0)
    axes.fill_between(ages, low, high, alpha=0.2)
    axes.plot(ages, middle, line, label=name)
axes.set(xlabel="Age (years)", ylabel="Predicted income (thousands)")
theme.legend(figure)
page.figure(
    figure,
    "rich-resident",
    f"""The published curve over simulated towns of {town:,}: the median and the middle 80%. Compare
    the two at her age, {her_age}.""",
    alt="Predicted income against age, for towns with and without one rich young resident.",
)

# %%
page.say(f"""
    An intruder asks the model for the income at age {her_age}, and concludes that she is in the
    data if the answer is above {number(threshold)} thousand, a level chosen from other simulated
    towns. This finds her in {percent(caught)} of the towns where she lives, and raises a false alarm
    in {percent(false_alarms)} of the rest. Learning who was in the training data is called
    {{term}}`membership inference`.
""")

# %% [markdown]
# ## Where explanations come in
#
# The usual defence is to change the data before anyone learns from it. Whatever is computed from a
# safe table alone is safe too, so this serves both cases. But people affected by a model's decision
# also want reasons, to which the GDPR can entitle them {cite:p}`gdpr2016`, and the reasons come from the model that was trained on the changed data.
#
# Three distinctions place the explanations that we study.
#
# Interpretable or explainable
# : An *interpretable* model, such as a small decision tree, can be understood by reading it. A
#   model is *explainable* if we can account for its outputs, even when it is a black box.
#
# Local or global
# : A *local* explanation concerns one prediction. A *global* one describes the model on average.
#
# Model-specific or model-agnostic
# : A *specific* method looks inside one kind of model. An *agnostic* one needs only predictions.
#
# Our explanations are Shapley values. They are local and model-agnostic, and averaging their sizes
# over records gives a global view. The next two chapters introduce {ref}`masking <masking>` and
# {ref}`Shapley values <shapley-values>`; the rest of the book asks what the first does to the second.
#
# ## Limitations
#
# The register and the town are simulated, and the attacks' success depends on their size. Real
# registers also contain errors, and an intruder is seldom sure that a person is in the table.
