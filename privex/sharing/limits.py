"""Whether a setting's rows, from several splits, are within an audit's limits."""

import numpy as np
import pandas as pd

from privex.estimates import Estimate
from privex.measures.attacks import STRONGEST
from privex.measures.span import fails_span_attack
from privex.sharing.problem import Options
from privex.study.summary import interval, membership_over_splits, standard_error

#: A mean of chances that are all 1/k may exceed 1/k in its last digit.
SLACK = 1e-9
#: An empty table has no risk and a drift of 1, which could beat every release that says something.
_MOST_BLANKED = 0.5
_DIFFERENCES = ("attribute_risk", "copied", "outlier_membership_risk")


def mean_over_splits(rows: pd.DataFrame, measure: str) -> Estimate:
    """The mean of a measure, with limits that stay within the values that it can take."""
    if measure == "membership_risk":
        return membership_over_splits(rows)
    estimate, low, high = interval(rows.groupby("repeat")[measure].mean())
    if np.isnan(estimate):
        return Estimate(np.nan, np.nan, np.nan)
    least = -np.inf if measure == "r2" else -1.0 if measure in _DIFFERENCES else 0.0
    most = np.inf if measure == "drift" else 1.0
    if measure in ("linkage_risk", STRONGEST):
        # Where every record's chance is capped, as by k-anonymity, so is their mean.
        cap = float(rows["worst_linkage_risk"].max())
        most = cap if rows[measure].max() <= cap + SLACK else most
    return Estimate(estimate, max(low, least), min(high, most))


def fault(rows: pd.DataFrame, options: Options, confirming: bool = False) -> str:
    """Why a setting's rows rule it out. To be chosen, its whole interval must meet the limit."""
    where, linkage = " on fresh splits" if confirming else "", mean_over_splits(rows, STRONGEST)
    if len(refused := rows[rows["status"] == "refused"]):
        return f"Refused{where}: {refused['note'].iloc[0]}"
    membership = membership_over_splits(rows).value
    faults = {
        "Fails the span attack": fails_span_attack(rows["span_risk"].max()),
        "Changes nothing": rows["information_loss"].max() == 0,
        "Blanks most of the table": rows["blanked"].mean() > _MOST_BLANKED,
        "Over the linkage limit": linkage.value > options.max_risk + SLACK,
        "Over the membership limit": membership > options.max_membership,
        "Leaves unique people unchanged": _copies(rows),
        "Too near the linkage limit": linkage.high > options.max_risk + SLACK and not confirming,
        "Too few rows to measure membership": np.isnan(membership) and options.max_membership < 1,
        "A model failed or diverged": (rows["status"] != "ok").any() or rows["drift"].isna().all(),
    }
    return next((f"{reason}{where}" for reason, holds in faults.items() if holds), "")


def is_hopeless(rows: pd.DataFrame, options: Options, outsiders: int) -> bool:
    """Whether a few splits already put a setting so far out that more would not bring it in."""
    return bool(
        (rows["status"] == "refused").any()
        or rows["information_loss"].max() == 0
        or rows["blanked"].min() > _MOST_BLANKED
        or rows[STRONGEST].min() > 1.5 * options.max_risk + 0.02
        or membership_over_splits(rows).value > options.max_membership + np.sqrt(3 / outsiders)
    )


def _copies(rows: pd.DataFrame) -> bool:
    """Whether `copied` is above 0 by more than 1.645 standard errors, a one-sided test at 5%.

    A t interval from few splits would be so wide as to pass a near copy.
    """
    shares = rows.groupby("repeat")["copied"].mean()
    return bool(shares.mean() > 1.645 * standard_error(shares))
