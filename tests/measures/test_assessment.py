import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import privex
from privex.estimates import mean_chance
from privex.masking.release import Release
from privex.measures import linkage
from privex.measures.attacks import assess
from privex.measures.threat_model import People, ThreatModel


def attack(original, masked, seed=0, **kept):
    release = Release(masked.assign(**kept), list(original))
    threat = ThreatModel(People(original.assign(**kept)), release, seed)
    return assess(threat, ["linkage_risk", "linkage_risk_with_kept", "counts"])


@pytest.mark.parametrize("values", [np.arange(10), list("abcdefghij"), [*range(9), None]])
def test_an_unmasked_copy_of_ten_distinct_rows_has_risk_one_and_a_valid_interval(values):
    table = pd.DataFrame({"x": values})
    found = attack(table, table)
    assert (found["k_anonymity"].value, found["worst_linkage_risk"].value) == (1, 1)
    assert found["linkage_risk"] == pytest.approx((1, 0.7225, 1), abs=1e-4)


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_the_interval_is_scipys_wilson_interval(hits):
    expected = binomtest(hits, 40).proportion_ci(method="wilson")
    found = mean_chance(hits / 40 / 5, 40, most=1 / 5)
    assert found == pytest.approx(np.array([hits / 40, *expected]) / 5, abs=1e-6)


def test_kept_columns_narrow_the_search_by_hand():
    table = pd.DataFrame({"x": [1, 2, 3, 10, 11, 12]})
    found = attack(table, privex.mask(table, "mdav", 3), ward=list("aabccc"))
    assert (found["k_anonymity"].value, found["k_anonymity_with_kept"].value) == (3, 1)
    # Twins cap the chance at a third, and so its upper limit. Wilson's lower one is 6 / (6 + z²).
    assert found["linkage_risk"] == pytest.approx((1 / 3, 6 / (6 + 1.96**2) / 3, 1 / 3), abs=1e-4)
    assert found["linkage_risk_with_kept"].value == pytest.approx((1 / 2 + 1 / 2 + 1 + 3 / 3) / 6)


def test_a_sample_of_people_covers_the_risk_of_all(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 4)))
    masked = privex.mask(table, "gaussian", 0.05, seed=0)
    risk = privex.linkage_risk(table, masked)
    assert attack(table, masked)["linkage_risk"].value == pytest.approx(risk)
    monkeypatch.setattr(linkage, "_MOST_STEPS", 1)
    samples = [attack(table, masked, seed=seed) for seed in range(20)]
    assert {found["people"].value for found in samples} == {500}
    limits = [found["linkage_risk"] for found in samples]
    assert sum(low < risk < high for _, low, high in limits) >= 18
