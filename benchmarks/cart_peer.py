"""Our sequential CART beside synthpop-py's: ``python benchmarks/cart_peer.py``.

Its pins conflict with ours, so install it with
``pip install --no-deps --ignore-requires-python synthpop-py``.
"""

import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from synthpop import Synthesiser

import privex

ROWS, DRAWS = 2000, 5


def judged(members: pd.DataFrame, release: pd.DataFrame, holdout: pd.DataFrame) -> list[float]:
    numbers = members.select_dtypes("number").columns
    release = release.astype(dict.fromkeys(numbers, float))
    before, after = (table[numbers].corr("spearman") for table in (members, release))
    return [
        np.mean([ks_2samp(members[name], release[name]).statistic for name in numbers]),
        np.abs(after - before).mean(axis=None),
        privex.membership_risk(members, release, holdout),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table = privex.load_dataset("support2").frame.drop(columns=["edu", "income"]).dropna()
    table = table.sample(2 * ROWS, random_state=0)
    members, holdout = (table[start::2].reset_index(drop=True) for start in range(2))
    makers = {
        "privex, k = 5": lambda seed: privex.make_release(members, "cart", 5, seed=seed),
        "synthpop-py": lambda seed: Synthesiser(random_seed=seed).fit(members).generate(),
    }
    print("| | Kolmogorov distance | Error in correlations | Membership risk | CPU seconds |")
    print("|---|--:|--:|--:|--:|")
    for name, make in makers.items():
        make(DRAWS)
        start, releases = time.process_time(), [make(seed) for seed in range(DRAWS)]
        seconds = (time.process_time() - start) / DRAWS
        found = np.mean([judged(members, release, holdout) for release in releases], axis=0)
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in found)} | {seconds:.2f} |")
