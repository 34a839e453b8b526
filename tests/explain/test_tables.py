"""Records that are not all numbers, pipelines that encode them, and a table as the baseline."""

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

import privex

NUMBERS = ["age", "blood pressure", "dose"]
PEOPLE = pd.DataFrame({"age": [40, 30, 50, 20], "sex": ["male", "female", "female", "male"]})


def one_hot_line():
    steps = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    target = 2 * PEOPLE["age"] + 5 * (PEOPLE["sex"] == "male")
    return make_pipeline(steps, LinearRegression()).fit(PEOPLE, target)


@pytest.mark.parametrize(
    ("records", "baseline"),
    [
        (PEOPLE[:1], PEOPLE[1:2]),
        (PEOPLE.iloc[0], PEOPLE.iloc[1]),
        (PEOPLE[:1], {"sex": "female", "age": 30}),
        (PEOPLE[:1].astype({"sex": "category"}), [30, "female"]),
        (PEOPLE[:1].to_numpy(), PEOPLE[1:2].to_numpy()),
        ([40, "male"], [30, "female"]),
    ],
)
def test_a_text_column_is_one_player(records, baseline):
    phi = privex.shapley_values(one_hot_line(), records, baseline)
    assert phi.exact and phi.feature_names == ["age", "sex"]
    assert phi.data.tolist() == [[40, "male"]]
    np.testing.assert_allclose(phi.values, [[20, 5]])


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        (PEOPLE.mean(numeric_only=True), "one row of 2"),
        ([30, 0.5], "has a number for 'sex'"),
        ([30, "other"], "unknown categories"),
        (["thirty", "male"], "thirty"),
        ({"age": 30, "gender": "male"}, r"no value for \['sex'\]"),
        (PEOPLE[:0], "baseline"),
    ],
)
def test_a_baseline_that_does_not_fit_is_refused(baseline, message):
    with pytest.raises(privex.PrivexError, match=message):
        privex.shapley_values(one_hot_line(), PEOPLE, baseline)


def test_a_function_gets_text_dates_and_categories_as_they_are(patients, assert_right):
    table = patients[0][:8].assign(day=pd.date_range("2024-01-01", periods=8), note=list("ab" * 4))

    def model(rows):
        coded = rows["ward"].cat.codes * rows["grade"].cat.codes * rows["dose"].isna()
        return coded + rows["day"].dt.day * rows["note"].str.contains("a")

    assert_right(model, model, table[:6], table[6:], fast=False)


def encoding(numbers=None, **options):
    numbers = numbers or make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_column_transformer(
        (OneHotEncoder(**options), ["grade", "ward"]), (numbers, NUMBERS[::-1])
    )


@pytest.mark.parametrize("groups", [None, {"stay": ["dose", "ward"]}])
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(encoding(), Ridge()),
        make_pipeline(encoding(drop="first", sparse_output=False), SVR()),
        make_pipeline(encoding(min_frequency=9), SelectKBest(f_regression, k=9), Ridge()),
        make_pipeline(encoding(), RandomForestRegressor(4, max_depth=5, random_state=0)),
        make_pipeline(encoding(), SVR()),
        TransformedTargetRegressor(
            make_pipeline(encoding(), Ridge()), transformer=StandardScaler()
        ),
        GridSearchCV(make_pipeline(encoding(), Ridge()), {"ridge__alpha": [1, 9]}, cv=2),
    ],
)
def test_one_hot_steps_keep_the_fast_path(model, groups, patients, assert_right):
    table, score = patients
    table["ward"] = table["ward"].astype(object)
    assert_right(model.fit(table, score), model.predict, table[:9], table[-3:], groups)


def test_a_logistic_model_behind_one_hot_steps(patients, assert_right):
    table, score = patients
    model = make_pipeline(encoding(), LogisticRegression()).fit(table, score > 1)
    assert_right(model, lambda rows: model.predict_proba(rows)[:, 1], table[:9], table[-3:])


@pytest.mark.parametrize(
    ("step", "fast"),
    [
        (preprocessing.RobustScaler(), True),
        (preprocessing.SplineTransformer(), True),
        (preprocessing.KBinsDiscretizer(3, strategy="uniform"), True),
        (preprocessing.TargetEncoder(), True),
        (preprocessing.FunctionTransformer(np.tanh), True),
        (preprocessing.FunctionTransformer(lambda x: np.asarray(x)[:, ::-1]), False),
        (preprocessing.Normalizer(), False),
        (preprocessing.PolynomialFeatures(), False),
        (PCA(3), False),
    ],
)
def test_only_steps_that_keep_columns_apart_are_seen_through(step, fast, patients, assert_right):
    table, score = patients
    model = make_pipeline(encoding(make_pipeline(SimpleImputer(), step)), Ridge()).fit(table, score)
    assert_right(model, model.predict, table[:9], table[-3:], fast=fast)


def test_a_step_may_mix_the_columns_of_one_group(patients, assert_right):
    table, score = patients
    model = make_pipeline(encoding(KNNImputer()), Ridge()).fit(table, score)
    assert_right(model, model.predict, table[:9], table[-3:], {"numbers": NUMBERS})


@pytest.mark.parametrize("model", [Ridge(), SVR(gamma=0.1), KNeighborsRegressor()])
def test_a_table_of_baselines_gives_shap_s_interventional_value(
    model, patients, assert_right, by_shap
):
    table = patients[0][NUMBERS].fillna(0)
    model.fit(table, patients[1])
    records, baseline = table[:5], table[-7:]
    assert_right(model, model.predict, records, baseline, fast=False)
    peer = by_shap(
        lambda rows: model.predict(pd.DataFrame(rows, columns=NUMBERS)), records, baseline
    )
    phi = privex.shapley_values(model, records, baseline.iloc[:, ::-1])
    np.testing.assert_allclose(phi.values, peer, atol=1e-11)
    each = [privex.interaction_indices(model, records, row) for row in baseline.to_numpy()]
    together = privex.interaction_indices(model, records, baseline)
    np.testing.assert_allclose(together, np.mean(each, axis=0), atol=1e-11)
