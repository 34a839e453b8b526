"""A study at one linkage risk, for explainers and models too slow to run on a whole grid."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from privex.errors import PrivexError
from privex.study.explainers import check_explainer
from privex.study.run import run_study
from privex.study.settings import CONTROLS
from privex.study.summary import at_risk, masked_rows
from privex.tables.datasets import Dataset


def bracketing(
    data: Dataset, methods: Sequence[str], risk: float, repeats: int, seed: int
) -> dict[str, list[float]]:
    """For each method, the values of k on its grid whose mean risks lie either side of ``risk``.

    Risk belongs to the release, so the cheapest model finds it for all.
    """
    if not 0 < risk <= 1:
        raise PrivexError(f"The risk must be above 0 and at most 1, as in 0.1, not {risk!r}.")
    results = masked_rows(run_study(data, methods, "linear", repeats=repeats, seed=seed))
    chosen = {}
    for method, rows in results.groupby("method", sort=False):
        risks = rows.groupby("k")["linkage_risk"].mean().dropna().sort_values()
        if not (safe := int((risks <= risk).sum())):
            raise PrivexError(
                f"On {data.name}, {method} never brings the linkage risk down to {risk:g}: its "
                f"least is {risks.min():.3g}. Choose a higher risk or another method."
            )
        chosen[str(method)] = risks.index[safe - 1 : safe + 1].tolist()
    return chosen


class AtRisk:
    """Runs `run_study` on the settings from `bracketing`, and keeps the rows in ``results``."""

    def __init__(self, methods: Sequence[str], risk: float, repeats: int, seed: int) -> None:
        self.methods, self.risk = list(dict.fromkeys(methods)), risk
        self.repeats, self.seed = repeats, seed
        self.results = pd.DataFrame()
        self._settings: dict[str, dict[str, list[float]]] = {}

    def measure(
        self,
        data: Dataset,
        model: str,
        explainer: str = "shapley",
        measure: str = "drift",
        records: int | None = None,
    ) -> pd.DataFrame:
        """A row per split, with the measure under each control and each method at the risk."""
        check_explainer(explainer, data)
        shared: dict[str, Any] = {"repeats": self.repeats, "seed": self.seed}
        if data.name not in self._settings:
            self._settings[data.name] = bracketing(data, self.methods, self.risk, **shared)
        settings = self._settings[data.name]
        results = run_study(data, settings, model, explainer=explainer, records=records, **shared)
        self.results = pd.concat([self.results, results.assign(grouped=bool(data.groups))])
        controls = results[results["method"].isin(CONTROLS)]
        rows = pd.concat([controls, at_risk(results, self.risk, measure)])
        table = rows.pivot(index="repeat", columns="method", values=measure)
        return table[[*CONTROLS, *self.methods]].astype(float)
