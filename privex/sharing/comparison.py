"""How far a given release moves each model's explanations, beside the resampling floor."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from privex.errors import PrivexError
from privex.masking.release import Release
from privex.progress import progress_bar
from privex.sharing.problem import RECORDS
from privex.study.settings import Design
from privex.study.split import Split, generator
from privex.study.trial import Trial
from privex.tables.datasets import Dataset
from privex.tables.meaning.people import PersonIds, resampled

#: One bootstrap sample would make the floor as noisy as the drift that it is set against.
FLOOR_DRAWS = 5


@dataclass(frozen=True, eq=False)
class Comparison:
    """``results`` has a row per model and training table, under the study's names.

    Models were trained on at most ``rows`` rows, and explained ``records`` records.
    """

    results: pd.DataFrame
    players: list[str]
    rows: int
    records: int

    def of(self, method: str, measure: str = "drift") -> dict[str, float]:
        """Each model's mean of a measure, on ``identity``, ``release`` or ``bootstrap``."""
        rows = self.results[self.results["method"] == method]
        return rows.groupby("model", sort=False)[measure].mean().to_dict()


def compare_models(
    data: Dataset,
    original: pd.DataFrame,
    release: Release,
    holdout: pd.DataFrame | None,
    models: dict[str, Any],
    most: int,
    seed: int,
    person_ids: PersonIds = None,
) -> Comparison:
    """Train on the original, the release and bootstrap samples, and explain the same records.

    Those are the holdout's or, without one, the original's, and scores are then left out. A table
    of more than ``most`` rows is sampled, and the floor then includes the error of doing so.
    The floor resamples the people whom ``person_ids`` labels.
    """
    rng, target = generator(seed, 0, "evaluation"), data.target_name

    def sample(table: pd.DataFrame, order: np.ndarray | None = None) -> pd.DataFrame:
        table = table.iloc[rng.permutation(len(table)) if order is None else order]
        return table[table[target].notna()][:most].reset_index(drop=True)

    order = rng.permutation(len(original))
    split = Split(data, sample(original, order), sample(original if holdout is None else holdout))
    tables = [("release", sample(release.table, order if release.paired else None))]
    for what, table in (("holdout", split.testing), tables[0]):
        if len(table) < 2:
            raise PrivexError(
                f"The {what} has no values of {target!r} to work with. Choose another target."
            )
    draws = (resampled(len(original), person_ids, rng) for _ in range(FLOOR_DRAWS))
    tables = [
        ("identity", split.training),
        *tables,
        *(("bootstrap", sample(original, d)) for d in draws),
    ]

    design = Design(data, models, seed=seed, records=RECORDS, importances=True, output="raw")
    trial, rows = Trial(design, split=split), []
    with progress_bar("Training", len(tables)) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, table in tables:
            examples, key = (
                trial.examples(Release(table, [])),
                {"method": name, "status": "ok", "note": ""},
            )
            rows += [key | {"model": m} | trial.outcome(m, examples, name) for m in models]
            advance()
    results = pd.DataFrame(rows)
    if "drift" not in results:
        raise PrivexError(f"No model could be fitted and explained. {results['note'].iloc[0]}")
    for score in ("r2", "auc"):
        if holdout is None or score not in results:
            results[score] = np.nan
    return Comparison(results, split.players, len(split.training), min(RECORDS, len(split.testing)))
