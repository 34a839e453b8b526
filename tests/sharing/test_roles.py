import numpy as np
import pandas as pd
import pytest

import privex
from privex.errors import PrivexError
from privex.sharing.roles import Roles, assign_roles, identifier_sign

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"id": range(60), "age": RNG.integers(20, 80, 60), "sex": ["f", "m"] * 30})


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("PatientID", RNG.integers(10**4, size=100), True),
        ("patient_id", np.repeat(np.arange(60), 5), True),
        ("Last name", [f"n{i % 70}" for i in range(100)], True),
        ("Patient", [f"n{i % 70}" for i in range(500)], True),
        ("remark", [f"n{i % 70}" for i in range(100)], True),
        ("contact", [f"p{i}@example.org" for i in range(100)], True),
        ("row", RNG.permutation(100) + 1000, True),
        ("code", RNG.integers(10**9, 10**10, 100), True),
        ("site_id", RNG.integers(5, size=100), False),
        ("drug name", ["a", "b", "c", "d"] * 25, False),
        ("lipid", RNG.integers(10**4, size=100), False),
        ("salary", RNG.choice(10**6, 100, replace=False), False),
        ("weight", RNG.normal(size=100), False),
        ("born", pd.date_range("1950", periods=100), False),
        ("x", [1, 2, 3, 10, 11, 12], False),
    ],
)
def test_what_looks_like_an_identifier(name, values, expected):
    assert bool(identifier_sign(pd.Series(values, name=name))) == expected


@pytest.mark.parametrize("name", ["census", "tarragona", "diabetes", "support2"])
def test_the_books_tables_have_no_identifier(name):
    table = privex.load_dataset(name).frame
    assert assign_roles(table, None, None, None).masked == list(table)


def test_whatever_is_not_named_is_masked():
    assert assign_roles(TABLE, None, "sex", ["id"]) == Roles(["age"], ["sex"], ["id"])
    assert assign_roles(TABLE, ["age", "id"], "sex", None).masked == ["id", "age"]


@pytest.mark.parametrize(
    ("columns", "keep", "drop", "message"),
    [
        (None, None, None, "'id' looks like an identifier.*--drop.*--keep"),
        (["age"], None, ["id"], "what to do with 'sex'"),
        (None, ["id"], ["id"], "Both --keep and --drop name 'id'"),
        (None, ["age", "sex"], ["id"], "No column is left"),
        (None, None, ["idd"], "Did you mean 'id'"),
    ],
)
def test_nothing_is_released_by_oversight(columns, keep, drop, message):
    with pytest.raises(PrivexError, match=message):
        assign_roles(TABLE, columns, keep, drop)


def test_names_are_not_masked_even_on_request():
    with pytest.raises(PrivexError, match="'who' looks like"):
        assign_roles(pd.DataFrame({"who": list("abcdefghij")}), ["who"], None, None)
