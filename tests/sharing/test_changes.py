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
    said = "\n".join(found.lines())
    assert "'small' had 25% of the rows and vanished" in said
    assert "Every cell of 'age' is as it was" in said and "lone" not in said
