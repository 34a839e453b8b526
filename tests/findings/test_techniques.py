import numpy as np
import pandas as pd
import pytest

import privex
from privex.findings import techniques
from privex.lifecycle import homomorphic
from privex.study.trainers import run_trainers

DIABETES = privex.load_dataset("diabetes")
TABLE = DIABETES.frame.to_numpy()


def test_exactly_the_lossless_techniques_leave_explanations_unchanged():
    chosen = techniques.techniques(epsilon=10, k=5, sites=3, rounds=10_000)
    results = run_trainers(DIABETES, {(name, 0): t.train for name, t in chosen.items()}, 1, 0)
    same = results[results["drift"] < 1e-3]
    lossless = {"No protection", "Encryption at rest", "Federated analytics", "Federated learning"}
    assert set(same["method"]) == lossless | ({"Homomorphic encryption"} & set(chosen))
    assert np.ptp(same["r2"]) < 1e-4


def test_the_table_goes_on_without_tenseal(monkeypatch):
    monkeypatch.setattr(homomorphic, "available", lambda: False)
    assert "Homomorphic encryption" not in techniques.techniques(10, 5, 3, 10)


@pytest.mark.parametrize("k", [5, 40, 442])
def test_the_model_is_trained_on_a_table_as_anonymous_as_the_guarantee_says(k):
    release = pd.DataFrame(techniques._anonymised(k, TABLE, None), columns=DIABETES.frame.columns)
    assert privex.k_anonymity(release, ["age", "sex", "bmi"]) >= k
