"""Figures of a study's results: measures against k, and against risk."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from privex.book.theme import GREY, log_scale, style
from privex.book.words import label
from privex.study.summary import bands, control_rows, masked_rows

#: The talk's Ldm, Lmd, LRm and LmR.
TALK_MEASURES = (
    "distance_of_means",
    "mean_distance",
    "rank_correlation_of_means",
    "mean_rank_correlation",
)
IN_TARGET_UNITS = TALK_MEASURES[:2]
LOGARITHMIC = (*IN_TARGET_UNITS, "drift")
#: A logarithmic axis reaches this far below the resampling floor.
DEPTH = 30


def draw_against_k(axes: Axes, results: pd.DataFrame, measure: str) -> None:
    """Each method's median and middle 80% over repeats, with the resampling floor."""
    least = _draw_floor(axes, results, measure)
    summary = bands(masked_rows(results), measure, ["method", "k"])
    for method, rows in summary.groupby("method", sort=False):
        _draw_curve(axes, rows.assign(x=rows["k"]).sort_values("k"), str(method), least)
    ks = np.unique(summary["k"])
    axes.set_xscale("log" if (ks > 0).all() else "linear")
    ticks = ks[:: -(-len(ks) // 4) or 1]
    axes.set_xticks(ticks, [f"{k:g}" for k in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def draw_against_risk(axes: Axes, results: pd.DataFrame, measure: str = "drift") -> None:
    """Like `draw_against_k`, with each setting placed at its mean linkage risk."""
    least = _draw_floor(axes, results, measure)
    masked = masked_rows(results)
    risks = masked.groupby(["method", "k"])["linkage_risk"].mean().rename("x")
    summary = bands(masked, measure, ["method", "k"]).join(risks, on=["method", "k"])
    for method, rows in summary.groupby("method", sort=False):
        _draw_curve(axes, rows.sort_values("k").dropna(), str(method), least, shade=0.1)
    log_scale(axes, "x")
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if measure in LOGARITHMIC and axes.dataLim.y1 > 0:
        log_scale(axes)


def _draw_floor(axes: Axes, results: pd.DataFrame, measure: str) -> float:
    """Returns the least value to plot: smaller ones are drawn there, to spare the axis."""
    floor = control_rows(results)[measure].dropna()
    if floor.empty:
        return -np.inf
    least = floor.median() / DEPTH if measure in LOGARITHMIC else -1.0
    low, median, high = floor.quantile([0.1, 0.5, 0.9]).clip(lower=least)
    axes.axhspan(low, high, color=GREY, alpha=0.15, linewidth=0)
    axes.axhline(median, color=GREY, linestyle="--", linewidth=1, label=label("bootstrap"))
    return least


def _draw_curve(
    axes: Axes, rows: pd.DataFrame, method: str, least: float, shade: float = 0.17
) -> None:
    low, median, high = (rows[name].clip(lower=least) for name in ("low", "median", "high"))
    look = style(method)
    axes.fill_between(rows["x"], low, high, color=look["color"], alpha=shade, linewidth=0)
    axes.plot(rows["x"], median, **look)
