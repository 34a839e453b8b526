import itertools

import numpy as np
import pandas as pd
import pytest

import privex
from privex.errors import PrivexError
from privex.lifecycle.distinguish import audited_epsilon
from privex.masking.method import Context
from privex.masking.methods.private import (
    _blocks,
    noisy_products,
    private_moments,
    products_sensitivity,
)
from privex.tables.meaning.schema import read_schema

SCHEMA = """
age: {min: 0, max: 100}
score: {min: -5.0, max: 5.0, decimals: 2, missing: true}
smokes: [no, yes]
ward: [east, west, unused]
born: {min: 1950-01-01, max: 2000-01-01}
"""


def people(rows=4000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": rng.normal(50, 10, rows).round(), "smokes": rng.choice(["no", "yes"], rows)}
    )
    table["score"] = (
        (table["age"] - 50) / 10 + (table["smokes"] == "yes") + rng.normal(size=rows) / 2
    )
    table["ward"] = np.where(rng.random(rows) < 0.8, "east", "west")
    table["born"] = pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(9000, size=rows), "D")
    return table.assign(score=table["score"].mask(rng.random(rows) < 0.1))


@pytest.fixture
def schema(tmp_path):
    (path := tmp_path / "schema.yaml").write_text(SCHEMA)
    return path


def test_with_little_noise_the_moments_come_back_within_the_schema(schema):
    table = people()
    release = privex.make_release(table, "private_moments", 1e5, schema=schema)
    before, after = (
        t.assign(smokes=t["smokes"] == "yes", ward=t["ward"] == "east")
        .drop(columns="born")
        .astype(float)
        for t in (table, release)
    )
    np.testing.assert_allclose(after.corr(), before.corr(), atol=0.12)
    np.testing.assert_allclose((after.mean() - before.mean()) / before.std(), 0, atol=0.1)
    assert release["score"].isna().mean() == pytest.approx(0.1, abs=0.03)
    assert (release["born"].dt.normalize() == release["born"]).all()


def test_nothing_but_the_schema_limits_a_release_and_no_seed_repeats_it(schema):
    first, second = (
        privex.make_release(people(), "private_moments", 0.05, schema=schema, seed=0) for _ in "ab"
    )
    assert not first.equals(second)
    releases = pd.concat(
        privex.make_release(people(200), "private_moments", 0.05, schema=schema) for _ in range(20)
    )
    assert (releases["age"].min(), releases["age"].max()) == (0, 100)
    assert "unused" in set(releases["ward"])


def test_no_two_records_move_the_sums_further_than_the_sensitivity():
    entries = read_schema(
        {"x": {"min": 0, "max": 1, "missing": True}, "c": list("abc"), "d": [0, 1]}
    )
    codes = np.array([*itertools.product([0, 0.3, 0.5, 1, np.nan], [0, 1, 2], [0, 1])])
    blocks = [
        b
        for entry, code in zip(entries.values(), codes.T, strict=True)
        for b in _blocks(entry, code)
    ]
    products = np.array([np.triu(np.outer(z, z)) for z in np.c_[np.ones(len(codes)), *blocks]])
    moved = np.abs(products[:, None] - products).sum(axis=(2, 3)).max()
    assert 0.8 * products_sensitivity(len(blocks)) < moved <= products_sensitivity(len(blocks))


def test_opendps_noise_has_the_scale_that_epsilon_needs():
    noise = noisy_products(np.zeros((10, 60)), 3.0, 0.5, None)[np.triu_indices(60)][1:]
    assert np.abs(noise).mean() == pytest.approx(6, rel=0.12)


@pytest.mark.parametrize(("spent", "refuted"), [(1, False), (30, True)])
def test_an_audit_refutes_an_epsilon_of_1_only_if_more_is_spent(spent, refuted):
    declared = read_schema({"x": {"min": 0, "max": 1, "decimals": 6}})

    def mechanism(table, rng):
        return private_moments(table, spent, Context(rng, np.ones(1), schema=declared))["x"].std()

    tables = [pd.DataFrame({"x": [0.5] * 9 + [last]}) for last in (0.5, 1)]
    assert (audited_epsilon(mechanism, *tables, trials=600, seed=0) > 1) == refuted


def test_mst_keeps_the_strongest_pair():
    pytest.importorskip("mbi")
    table = people()[["age", "smokes"]].assign(
        smokes=lambda t: np.where(t["age"] > 50, "yes", "no")
    )
    declared = {"age": {"min": 0, "max": 100}, "smokes": ["no", "yes"]}
    release = privex.make_release(table, "mst", 5, schema=declared)
    assert len(release) == len(table) and release["age"].between(0, 100).all()
    assert ((release["age"] > 50) == (release["smokes"] == "yes")).mean() > 0.9


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (None, "--schema"),
        ({"age": [1, 2]}, "lacks 'ward'"),
        ({"age": {"min": 3, "max": 1}}, "entry for 'age'"),
        ({"age": {"min": "low", "max": 1}}, "entry for 'age'"),
        ({"age": [1], "ward": {"min": 0, "max": 1}}, "do not suit 'ward'"),
        ("absent.yaml", "Cannot read the schema"),
    ],
)
def test_a_missing_or_faulty_schema_is_named(declared, message):
    with pytest.raises(PrivexError, match=message):
        privex.make_release(people(50)[["age", "ward"]], "private_moments", 1, schema=declared)


def test_a_study_says_that_its_bounds_void_the_guarantee():
    rows = privex.run_study("iris", {"private_moments": [1]}, "linear", repeats=1)
    assert "voids the guarantee" in rows["note"].iloc[-1]
