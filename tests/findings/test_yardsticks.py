import pandas as pd

from privex.findings.yardsticks import Yardsticks


def case(*mdav):
    return pd.DataFrame({"identity": 0, "bootstrap": 0.2, "permuted": 1, "mdav": mdav})


CASES = {"A": case(0.1, 0.1, 0.1), "B": case(0.4, 0.4, 0.4), "C": case(0.02, 0.2, 2)}


def test_a_verdict_follows_the_intervals():
    found = Yardsticks(CASES)
    assert found.verdict("mdav", "bootstrap") == (
        "Compared with resampling, MDAV moves explanations less in 1 of 3 cases (A), and more in "
        "1 of 3 cases (B); for the rest the splits cannot tell."
    )
    assert found.tally("mdav", "permuted") == "2 less, 0 more, 1 unclear"
    assert "0.50 to 3.7 times" in found.answer() and "in 2 of 3 comparisons" in found.answer()
    assert found.table("Case").loc["B"].tolist() == ["0.20", "2.0 (2.0 to 2.0)"]


def test_one_split_decides_nothing():
    found = Yardsticks({"A": case(0.1), "B": case(0.9)})
    assert "no clear difference in any of the 2 cases" in found.findings()


def test_a_floor_of_zero_gives_no_ratio():
    found = Yardsticks({"A": case(0.4, 0.4), "B": case(0.3, 0.5).assign(bootstrap=0.0)})
    assert "move 2.0 times as far" in found.answer() and "leaving out" in found.answer()
    assert found.table("Case").loc["B"].tolist() == ["0", "undefined"]
