"""What masking costs at equal risk: the best methods, and damage that accuracy does not show."""

import pandas as pd

from privex.book.words import label, listing
from privex.study.summary import WEAK_R2, at_risk, control_rows, masked_rows, ratio_interval


def best_methods(results: pd.DataFrame, risk: float) -> pd.DataFrame:
    """By data set and model, the ``method`` with the least drift at this risk, if any reaches it.

    ``floors`` is its drift over the resampling floor, and ``lead`` the runner-up's over its own.
    Both are geometric means over splits, with intervals.
    """
    rows, keys = [], ["dataset", "model"]
    floors = control_rows(results).set_index([*keys, "repeat"])["drift"].sort_index()
    for key, part in at_risk(results, risk).groupby(keys, sort=False):
        # A method counts only if it gave a release in every split.
        drifts = part.pivot(index="repeat", columns="method", values="drift").dropna(axis=1)
        ranked = sorted(drifts, key=lambda method: ratio_interval(drifts[method], 1).value)
        if ranked:
            best, rivals = drifts[ranked[0]], drifts[ranked[1:2]].max(axis=1)
            ratios = ratio_interval(best, floors[key]), ratio_interval(rivals, best)
            rows.append((*key, ranked[0], *ratios))
    return pd.DataFrame(rows, columns=[*keys, "method", "floors", "lead"])


def damage(results: pd.DataFrame, risk: float) -> pd.DataFrame:
    """The median loss of R² and drift in floors, for settings within this linkage risk.

    Only the models that predict at all are counted.
    """
    keys = ["dataset", "model"]
    reference = control_rows(results, "identity").set_index([*keys, "repeat"])["r2"]
    rows = masked_rows(results).join(reference.rename("reference"), on=[*keys, "repeat"])
    rows = rows.assign(r2_lost=rows["reference"] - rows["r2"])
    columns = ["drift", "r2_lost", "reference", "linkage_risk"]
    medians = rows.groupby([*keys, "method", "k"], sort=False)[columns].median().reset_index()
    floor = control_rows(results).groupby(keys)["drift"].median().rename("floor")
    medians = medians.join(floor, on=keys)
    medians = medians.assign(floors=medians["drift"] / medians["floor"])
    return medians[(medians["reference"] >= WEAK_R2) & (medians["linkage_risk"] <= risk)].dropna()


def troubles(results: pd.DataFrame) -> str:
    """Which fits diverged, failed or were refused."""
    amounts = results[results["status"] != "ok"].groupby(["model", "status"], sort=False).size()
    if amounts.empty:
        return "No fit diverged or failed."
    totals = results["model"].value_counts()
    parts = [
        f"{amount:,} of {totals[model]:,} with the {label(model)} model ({status})"
        for (model, status), amount in amounts.items()
    ]
    return f"Not every comparison went well: {listing(parts)}."
