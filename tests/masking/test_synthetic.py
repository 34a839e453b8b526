import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import privex
from privex.errors import PrivexError
from privex.masking.methods.balance import _kernel, balanced

METHODS = [("cart", 20), ("copula", 10), ("distilled", 20)]


def people(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    table["b"] += table["a"]
    table["ward"] = np.where(table["a"] > 0.5, "east", rng.choice(["north", "west"], rows))
    table["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    table["spent"] = (rng.exponential(size=rows) * (rng.random(rows) < 0.6)).round(9)
    table.loc[rng.random(rows) < 0.2, "spent"] = np.nan
    return table.assign(y=2 * table["a"] - table["b"] + table["b"] ** 2 + rng.normal(size=rows))


@pytest.mark.parametrize(("method", "k"), METHODS)
def test_types_gaps_and_common_values_are_kept_and_nobodys_own_value_is(method, k):
    table = people()
    table.loc[:1, "ward"] = "secret"
    with pytest.warns(UserWarning, match="fewer than 5 people.*'ward'"):
        release = privex.make_release(table, method, k, target="y", seed=0)
    assert release.shape == table.shape and release["seen"].dtype.kind == "M"
    assert set(release["ward"].dropna()) == {"east", "north", "west"}
    for share in (lambda t: t["spent"].isna().mean(), lambda t: (t["spent"] == 0).mean()):
        assert share(release) == pytest.approx(share(table), abs=0.05)
    assert release["a"].corr(release["b"]) == pytest.approx(table["a"].corr(table["b"]), abs=0.06)
    for name in ("a", "b", "y", "spent"):
        assert set(release[name].dropna()) & set(table[name]) <= {0}
    assert release.equals(
        pytest.warns(UserWarning, privex.make_release, table, method, k, target="y", seed=0)
    )


def test_trees_keep_a_curve_that_a_copula_loses():
    table = people()[["b", "y"]].assign(y=lambda t: t["b"] ** 2)
    cart, copula = (privex.mask(table, method, 10, seed=0) for method in ("cart", "copula"))
    assert cart["y"].corr(cart["b"] ** 2) > 0.95 and abs(copula["y"].corr(copula["b"] ** 2)) < 0.2


def test_a_distilled_table_has_the_originals_regression_and_its_noise():
    table = people()[["a", "b", "y"]]
    fits = []
    for rows in (table, privex.mask(table, "distilled", 30, target="y", seed=0)):
        model = LinearRegression().fit(rows[["a", "b"]], rows["y"])
        fits.append([*model.coef_, model.score(rows[["a", "b"]], rows["y"])])
    assert fits[1] == pytest.approx(fits[0], abs=0.04)


@pytest.mark.parametrize("classes", [["no", "yes"], [0, 1], ["x", "y", "z"]])
def test_a_distilled_table_has_the_originals_logistic_model(classes):
    table = people()[["a", "b", "y"]]
    table["y"] = np.array(classes)[pd.qcut(table["y"], len(classes), labels=False)]
    release = privex.mask(table, "distilled", 30, target="y", seed=0)
    before, after = (LogisticRegression().fit(t[["a", "b"]], t["y"]) for t in (table, release))
    assert list(after.classes_) == classes
    np.testing.assert_allclose(after.coef_, before.coef_, atol=0.04)


def test_no_single_swap_improves_balanced_labels():
    rng = np.random.default_rng(0)
    features, expected, labels = rng.normal(size=(3, 25, 2))
    kernel, order = _kernel(features, expected), balanced(features, expected, labels)

    def cost(order):
        return np.trace((labels[order] - expected).T @ kernel @ (labels[order] - expected))

    assert sorted(order) == list(range(25)) and cost(order) < cost(np.arange(25)) / 2
    for pair in zip(*np.triu_indices(25, 1), strict=True):
        other = order.copy()
        other[list(pair)] = order[list(pair[::-1])]
        assert cost(other) > cost(order) - 1e-9


@pytest.mark.parametrize(("method", "k"), METHODS)
@pytest.mark.parametrize("rows", [21, 60])
def test_small_constant_and_empty_columns_go_through(method, k, rows):
    table = people(rows).assign(same=1, empty=np.nan, flag=lambda t: t["a"] > 0)
    table.loc[3, "y"] = np.nan
    release = privex.mask(table.drop(columns="ward"), method, k, target="y", seed=0)
    assert (release["same"] == 1).all() and release["empty"].isna().all()
    assert set(release["flag"].dropna().round()) == {0, 1}


def test_a_study_measures_membership_and_leaves_linkage_empty():
    rows = privex.run_study(people(400), {"distilled": [30]}, "linear", repeats=1, target="y")
    rows = rows.set_index("method")
    assert rows.loc["distilled", "drift"] < rows.loc["bootstrap", "drift"]
    assert rows.loc["distilled", "membership_risk"] < 0.3
    assert np.isnan(rows.loc["distilled", "linkage_risk"])
    assert "replaces the target too" in rows.loc["distilled", "note"]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [("distilled", {}, "--target"), ("cart", {"keep": "y"}, "'y' cannot be released beside")],
)
def test_what_cannot_be_done_is_named(method, options, message):
    with pytest.raises(PrivexError, match=message):
        privex.make_release(people(100), method, 5, **options)
