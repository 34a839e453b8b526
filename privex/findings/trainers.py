"""Figures and tables of the results of `run_trainers`."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from privex.book.theme import COLOURS, GREY, legend, log_scale, panels
from privex.book.words import label, number
from privex.study.summary import bands, control_rows, masked_rows, ratio_interval

#: Colours and markers that none of the talk's masking methods has.
LOOKS = [
    {"color": COLOURS[place], "marker": marker}
    for place, marker in ((7, "P"), (8, "X"), (12, "h"), (9, "*"), (10, "p"), (11, "d"))
]
#: Axes stop here, and values beyond are drawn at the edge.
LEAST = {"drift": 1e-3, "r2": -0.5}


def sweep(results: pd.DataFrame, measures: Sequence[str], k_label: str) -> Figure:
    """A panel per measure, with each method's median and middle 80% against k."""
    figure, (row,) = panels(1, len(measures), 2.6)
    for axes, measure in zip(row, measures, strict=True):
        shown = clipped(results, measure)
        low, median, high = control_rows(shown)[measure].quantile([0.1, 0.5, 0.9])
        axes.axhspan(low, high, color=GREY, alpha=0.15, linewidth=0)
        axes.axhline(median, color=GREY, linestyle="--", label=label("bootstrap"))
        curves = bands(masked_rows(shown).sort_values("k", kind="stable"), measure, ["method", "k"])
        for look, (method, rows) in zip(cycle(LOOKS), curves.groupby("method", sort=False)):
            limits = rows["k"], rows["low"], rows["high"]
            axes.fill_between(*limits, color=look["color"], alpha=0.15, linewidth=0)
            axes.plot(rows["k"], rows["median"], label=method, **look)
        axes.set(xlabel=k_label, ylabel=label(measure))
        log_scale(axes, "x")
        if measure == "drift":
            log_scale(axes)
    legend(figure)
    return figure


def floor_ratios(results: pd.DataFrame) -> pd.DataFrame:
    """Drift ÷ the same split's floor, by method and k: ``estimate``, ``low`` and ``high``."""
    floor = control_rows(results).set_index("repeat")["drift"]
    drifts = masked_rows(results).set_index("repeat").groupby(["method", "k"], sort=False)["drift"]
    found = {key: ratio_interval(values, floor).record() for key, values in drifts}
    return pd.DataFrame(found).T.rename_axis(["method", "k"])


def medians(results: pd.DataFrame) -> pd.DataFrame:
    """The median of every measure, for each method and k."""
    return results.groupby(["method", "k"], sort=False).median(numeric_only=True)


def drift_text(drift: float) -> str:
    """A drift as it reads in a table, where rounding error should not look like a finding."""
    return number(drift) if drift >= LEAST["drift"] else f"<{LEAST['drift']:g}"


def clipped(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The results with the measure held above the edge of its axis."""
    return results.assign(**{measure: results[measure].clip(lower=LEAST.get(measure))})
