"""How far a release moves each model's explanations, as a report has it from the study's trials."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import whole_number
from privex.errors import PrivexError
from privex.estimates import Estimate
from privex.sharing.roles import Roles
from privex.study.data import with_target
from privex.study.models import judges
from privex.study.plan import checked_models
from privex.study.settings import Design
from privex.study.summary import mean_over_splits
from privex.tables.datasets import Dataset
from privex.tables.meaning.encoder import as_numbers
from privex.tables.meaning.identifiers import identifier_sign

#: The test records that are explained.
RECORDS = 200
#: With fewer rows, a test part says next to nothing.
LEAST_ROWS = 30
#: Time grows with the square of the features, and kernel ridge's with the cube of the rows.
MOST_FEATURES, MOST_SAMPLED = 200, 10_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """``results`` has the trials' rows for ``identity``, ``bootstrap`` and the ``release``.

    ``how`` tells a reader what the models were trained on, and what they explained.
    """

    results: pd.DataFrame
    players: list[str]
    how: str

    def of(self, method: str, measure: str = "drift") -> dict[str, Estimate]:
        """Each model's mean of a measure under one of the three, or NaN if it has none."""
        rows = self.results[self.results["method"] == method]
        rows = rows.reindex(columns=["model", "repeat", measure])
        return {m: mean_over_splits(own, measure) for m, own in rows.groupby("model", sort=False)}

    def importances(self, models: list[str]) -> pd.DataFrame:
        """Each player's mean absolute Shapley value under these models, before and after."""
        rows = self.results[self.results["model"].isin(models)].dropna(subset="importances")
        means = {
            title: np.mean(own["importances"].tolist(), axis=0)
            for title, method in (("Original", "identity"), ("Release", "release"))
            if len(own := rows[rows["method"] == method])
        }
        return pd.DataFrame(means, index=self.players)


def judging_design(table: pd.DataFrame, roles: Roles, models: Any, rows: int, seed: int) -> Design:
    """How a user's table is judged: by default with a linear or logistic model, and boosting.

    An identifier among the kept columns is no feature.
    """
    if whole_number(rows, "rows", LEAST_ROWS) > MOST_SAMPLED:
        raise PrivexError(f"Models are trained on at most {MOST_SAMPLED:,} rows. Give fewer.")
    features = table.drop(columns=[roles.target, *roles.dropped], errors="ignore")
    unused = tuple(name for name in features if name in roles.kept and identifier_sign(table[name]))
    if not 1 <= (amount := features.shape[1] - len(unused)) <= MOST_FEATURES:
        raise PrivexError(
            f"This takes from 1 to {MOST_FEATURES} columns besides the target, and there are "
            f"{amount:,}. Choose them with --drop."
        )
    data = with_target(Dataset("table", features, table[roles.target], unused=unused), LEAST_ROWS)
    if data.classes is None and len(values := np.unique(as_numbers(data.target))) == 2:
        data = replace(data, classes=pd.Index(values))
    return Design(
        data,
        checked_models(models or judges(data.classes is not None), data),
        seed=whole_number(seed, "The seed", 0),
        records=RECORDS,
        known=roles.known,
        rows=int(rows),
        as_written=True,
        importances=True,
        output="raw",
    )
