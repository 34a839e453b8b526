"""The intruder who learns: boosted trees that tell the release's rows from real people's.

A member makes the release denser around them, so a person's score is the log-odds that their row
is a released one. This needs no guess at how a method leaks.
"""

import numpy as np

from privex.measures.candidates import Candidates, sorted_sample
from privex.threads import thread_map

#: A study attacks thousands of releases. The quick trees take a thirtieth of the time.
_QUICK = {"num_iterations": 30, "learning_rate": 0.25, "max_bin": 127}
_THOROUGH = {"num_iterations": 300, "learning_rate": 0.1, "max_bin": 1023}
#: A tree sees this share of the columns, and no more than this number.
_SHARE_OF_COLUMNS, _MOST_COLUMNS = 0.6, 12
#: Leaves are small, since a leak is a few rows wide.
_SETTINGS = {
    "objective": "binary",
    "num_leaves": 31,
    "min_data_in_leaf": 8,
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
    "num_threads": 1,
    "force_col_wise": True,
    "verbosity": -1,
}


def learnt_scores(candidates: Candidates, values: np.ndarray, thorough: bool) -> np.ndarray:
    """Each candidate's log-odds, from trees grown on the release's ``values`` and the reference."""
    import lightgbm

    released, scores = sorted_sample(values), np.empty(len(candidates))
    share = min(_SHARE_OF_COLUMNS, _MOST_COLUMNS / values.shape[1])
    settings = _SETTINGS | (_THOROUGH if thorough else _QUICK) | {"feature_fraction": share}

    def score(half: tuple[np.ndarray, np.ndarray]) -> None:
        own, reference = (candidates.values[rows] for rows in half)
        labels = np.repeat([1, 0], [len(released), len(reference)])
        examples = lightgbm.Dataset(np.vstack([released, reference]), labels)
        model = lightgbm.train(settings, examples, keep_training_booster=True)
        scores[half[0]] = model.predict(own, raw_score=True, num_threads=1)

    thread_map(score, list(candidates.halves()))
    return scores
