import pandas as pd
import pytest

from privex.masking.release import Release
from privex.sharing.changes import changes


def test_the_account_by_hand():
    before = pd.DataFrame({"ward": ["big"] * 14 + ["small"] * 5 + ["lone"], "age": range(20)})
    after = before.assign(ward="big")
    found = changes(before, Release(after, ["ward", "age"]), before)
    assert found.columns["unchanged"].tolist() == [0.7, 1]
    assert found.columns.loc["ward", ["moved", "vanished"]].tolist() == pytest.approx([0.3, 2])
    assert found.categories == [{"column": "ward", "category": "small", "before": 0.25, "after": 0}]
    assert "lone" not in "".join(found.lines())
