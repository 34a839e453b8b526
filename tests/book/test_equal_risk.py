import re

import pandas as pd

from privex.book.equal_risk import Comparisons


def case(*mdav):
    return pd.DataFrame({"identity": 0, "bootstrap": 0.2, "permuted": 1, "mdav": mdav})


CASES = {"A": case(0.1, 0.1, 0.1), "B": case(0.4, 0.4, 0.4), "C": case(0.02, 0.2, 2)}


def test_a_verdict_follows_the_intervals():
    found = Comparisons(CASES)
    assert found.sides("mdav", "bootstrap") == {"less": ["A"], "more": ["B"], "unclear": ["C"]}
    assert found.sides("mdav", "permuted") == {"less": ["A", "B"], "more": [], "unclear": ["C"]}
    assert re.search(r"less .*\(A\).* more .*\(B\)", found.verdict("mdav", "bootstrap"))
    assert "0.50 to 3.7 times" in found.answer() and "in 2 of 3 comparisons" in found.answer()
    assert found.table("Case").loc["B"].tolist() == ["0.20", "2.0 (2.0 to 2.0)"]


def test_one_split_decides_nothing():
    found = Comparisons({"A": case(0.1), "B": case(0.9)})
    assert "no clear difference in any of the 2 cases" in found.findings()


def test_a_floor_of_zero_gives_no_ratio():
    found = Comparisons({"A": case(0.4, 0.4), "B": case(0.3, 0.5).assign(bootstrap=0.0)})
    assert "move 2.0 times as far" in found.answer() and "leaving out" in found.answer()
    assert found.table("Case").loc["B"].tolist() == ["0", "undefined"]
