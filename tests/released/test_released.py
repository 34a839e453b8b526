"""What a released version gave, and what users stored with it, stays as it was."""

import json
import runpy
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import privex
from privex.lifecycle.encryption import decrypt_table

HERE = Path(__file__).parent
STORED = HERE / "0.1.0"
snapshots = runpy.run_path(str(HERE / "snapshots.py"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(found, stored):
    assert_frame_equal(found[stored.columns], stored, check_dtype=False, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", snapshots["TABLES"])
def test_a_seed_gives_the_table_that_it_gave(name):
    snapshots["TABLES"][name]().to_csv("now.csv", index=False)
    assert_same(pd.read_csv("now.csv"), pd.read_csv(STORED / f"{name}.csv"))


def leaves(record, path=""):
    if not isinstance(record, dict):
        return {path: record}
    return {k: v for key in record for k, v in leaves(record[key], f"{path}/{key}").items()}


def test_an_audit_keeps_every_key_and_the_rows_that_it_chose_from():
    """The choice itself differs, because the old one left the target open to linkage."""
    snapshots["audit"]()
    now, stored = (leaves(json.loads((f / "audit.json").read_text())) for f in (Path(), STORED))
    assert set(stored) <= set(now)
    changed = (
        "/privex_version",
        "/recommendation",
        "/settings/masked",
        "/settings/kept",
        "/models",
    )
    assert all(now[key] == value for key, value in stored.items() if not key.startswith(changed))
    assert stored["/recommendation/whole_table/linkage_risk_with_kept/low"] > 0.1
    assert now["/recommendation/whole_table/linkage_risk_with_kept/high"] <= 0.1

    key = ["method", "k", "repeat", "model"]
    now, stored = (
        pd.read_csv(folder / "results.csv").query("method == 'mdav' and stage == 'choose'")
        for folder in (Path(), STORED)
    )
    both = stored[key].merge(now[~now["mask_target"]]).dropna(subset="drift")
    assert len(both) >= len(stored) / 2
    assert_same(both, both[key].merge(stored).drop(columns="span_risk"))


def test_an_encrypted_table_still_opens():
    sealed, key = (STORED / "iris.csv.age").read_bytes(), (STORED / "iris.key").read_text().strip()
    assert_frame_equal(decrypt_table(sealed, key), privex.load_dataset("iris").frame.head(5))
