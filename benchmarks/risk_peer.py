"""Our risks beside anonymeter's, on a few releases: ``python benchmarks/risk_peer.py``.

anonymeter's pins conflict with ours, so install it with
``pip install --no-deps anonymeter && pip install polars``.
"""

import warnings

import numpy as np
import pandas as pd
from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator

import privex
from privex.masking.release import Release
from privex.measures.attributes import guessing_rates
from privex.measures.threat_model import People, ThreatModel

ROWS, SECRET = 2000, "dzgroup"


def compared(members: pd.DataFrame, release: pd.DataFrame, holdout: pd.DataFrame) -> list[float]:
    others = [name for name in members if name != SECRET]
    tables = {"ori": members, "syn": release, "control": holdout, "n_attacks": ROWS}
    inference = InferenceEvaluator(aux_cols=others, secret=SECRET, regression=False, **tables)
    guessed = inference.evaluate(n_jobs=1).results()
    halves = LinkabilityEvaluator(aux_cols=(others[::2], others[1::2]), n_neighbors=10, **tables)
    threat = ThreatModel(People(members, holdout, SECRET), Release(release, list(members), False))
    inside, outside = guessing_rates(threat, SECRET)
    return [
        (inside - outside) / (1 - outside),
        guessed.risk().value,
        privex.membership_risk(members, release, holdout),
        halves.evaluate(n_jobs=1).risk().value,
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    np.random.seed(0)  # noqa: NPY002  anonymeter samples from the global generator.
    table = privex.load_dataset("support2").frame.drop(columns=["edu", "income"]).dropna()
    table = table.sample(3 * ROWS, random_state=0, ignore_index=True)
    text = dict.fromkeys(table.select_dtypes(exclude="number"), object)
    types = dict.fromkeys(table, float) | text
    members, holdout, fresh = (table[start::3].astype(types) for start in range(3))
    releases = {
        "A copy": members,
        "Half copied, half fresh": pd.concat([members[::2], fresh[::2]]),
        **{f"MDAV, k = {k}": privex.make_release(members, "mdav", k, seed=0) for k in (2, 10)},
        "A fresh sample": fresh,
    }
    print("| Release | Inference, ours | anonymeter's | Membership risk | Its linkability |")
    print("|---|--:|--:|--:|--:|")
    for name, release in releases.items():
        found = compared(members, release.astype(types).reset_index(drop=True), holdout)
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in found)} |")
