import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

import privex
from privex.findings import trainers as report
from privex.findings.intruder import Intruder, attack_summary, success_intervals
from privex.measures.agreement import MEASURES
from privex.study.trainers import (
    DIABETES_BOUNDS,
    masked_trainer,
    plain_trainer,
    private_trainers,
    run_trainers,
)

DIABETES = privex.load_dataset("diabetes")


@pytest.mark.parametrize("mask_target", [False, True])
def test_a_masking_trainer_and_the_floor_give_the_rows_of_run_study(mask_target):
    found = run_trainers(
        DIABETES, {("mdav", 5): masked_trainer("linear", "mdav", 5, mask_target)}, 2, 7
    )
    study = privex.run_study(
        DIABETES, {"mdav": [5]}, ["linear"], mask_target=mask_target, repeats=2, seed=7, jobs=1
    )
    expected = study[study["method"].isin(["bootstrap", "mdav"])]
    np.testing.assert_allclose(found[[*MEASURES, "r2"]], expected[[*MEASURES, "r2"]], atol=1e-9)


def test_a_row_does_not_depend_on_the_other_trainers():
    assert list(DIABETES_BOUNDS) == list(DIABETES.frame)
    ways = {(n, 3): t for n, t in private_trainers(list(DIABETES_BOUNDS.values()), 3).items()}
    together = run_trainers(DIABETES, ways, 1, 0)
    alone = run_trainers(DIABETES, dict([ways.popitem()]), 1, 0)
    assert together["drift"].iloc[-1] == alone["drift"].iloc[-1]


def test_each_split_is_paired_with_its_own_floor():
    results = pd.DataFrame(
        {
            "method": ["bootstrap", "Double", "Exact"] * 2,
            "repeat": [0, 0, 0, 1, 1, 1],
            "drift": [0.1, 0.2, 1e-15, 0.4, 0.8, 0],
        }
    ).assign(k=0.0, r2=0.5, mean_rank_correlation=1.0)
    assert report.medians(results)["drift"].map(report.drift_text).tolist() == [
        "0.25",
        "0.50",
        "<0.001",
    ]
    assert report.floor_ratios(results).loc["Double", 0].tolist() == pytest.approx([2, 2, 2])


def test_a_model_that_memorises_leaks_everything_and_one_that_ignores_its_data_nothing():
    fixed = plain_trainer()(DIABETES.frame.to_numpy(), np.random.default_rng(0))

    def memorise(table, _):
        model = KNeighborsRegressor(1).fit(table[:, :-1], table[:, -1])
        model.shapley_values = lambda records, baseline: records - baseline
        return model

    defences = {("linear", "memorise"): memorise, ("linear", "ignore"): lambda *_: fixed}
    people, victims = Intruder(DIABETES, "sex", 4, 8, 11, seed=0).attack(defences)
    leaky, safe = attack_summary(people, victims, 0.05).to_dict("records")
    assert leaky["loss"] == 1
    assert leaky["shadow"] > 0.5
    assert safe["loss"] == pytest.approx(0.05, abs=0.03)
    assert safe["extra"] == pytest.approx(0)
    assert (safe["fidelity"], safe["weight_error"]) == pytest.approx((1, 0), abs=1e-9)

    shares = (
        people.query("defence == 'memorise' and not member").groupby("repeat")["guessed"].mean()
    )
    _, *limits = success_intervals(people, 0.05).loc[("linear", "memorise"), "others"]
    assert limits == pytest.approx(list(stats.ttest_1samp(shares, 0).confidence_interval()))


def test_a_secret_with_many_values_is_refused():
    with pytest.raises(privex.PrivexError, match="at most 10"):
        Intruder(DIABETES, "bmi", 1, 4, 11, seed=0)
