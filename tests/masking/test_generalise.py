import numpy as np
import pandas as pd
import pytest

import privex


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "ward": rng.choice(["east", "west", "rare"], rows, p=[0.6, 0.37, 0.03]),
            "smokes": rng.integers(2, size=rows),
        }
    )
    return table.mask(rng.random(table.shape) < 0.05)


def test_by_hand():
    table = pd.DataFrame({"sex": list("fffmmmm"), "town": list("aaabbcd")})
    masked = privex.mask(table, "generalise", 2)
    assert masked["sex"].tolist() == list("fffmmmm")
    assert masked["town"].fillna("-").tolist() == list("aaabb--")


@pytest.mark.parametrize("seed", range(12))
def test_the_release_is_k_anonymous_and_says_nothing_false(seed):
    table, k = patients(20 + 40 * seed, seed), 2 + seed % 5
    written = privex.make_release(table, "generalise", k)
    assert written.value_counts(dropna=False).min() >= k
    masked = privex.mask(table, "generalise", k)
    for name in ("ward", "smokes"):
        assert (masked[name].isna() | (masked[name] == table[name])).all()
    assert not (masked.notna() & table.isna()).any(axis=None)
    bands = table["age"].groupby(masked["age"]).agg(["min", "max"])
    assert (bands["min"].to_numpy()[1:] > bands["max"].to_numpy()[:-1]).all()
