"""What the chapters' figures share. Over splits, each shows a median and the middle 80%."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from privex.book.theme import COLOURS, GREY, legend, literal, log_scale, panels, style
from privex.book.words import label
from privex.study.summary import control_rows, masked_rows

Look = dict[str, Any]

#: Colours and markers that none of the talk's masking methods has.
LOOKS: list[Look] = [
    {"color": COLOURS[place], "marker": marker}
    for place, marker in ((7, "P"), (8, "X"), (12, "h"), (9, "*"), (10, "p"), (11, "d"))
]
#: The measures that are drawn on a logarithmic axis, which reaches `DEPTH` times below the floor.
LOGARITHMIC, DEPTH = ("distance_of_means", "mean_distance", "drift"), 30
#: Where an axis stops in a figure of trainers, some of which are exact and some of which blow up.
LEAST = {"drift": 1e-3, "r2": -0.5}
_QUANTILES = [0.1, 0.5, 0.9]


def draw_band(axes: Axes, x: Any, groups: Any, look: Look, least: float | None = None) -> None:
    """A curve through the ``groups`` of a Series. Values below ``least`` are drawn there."""
    low, median, high = (groups.quantile(share).clip(lower=least) for share in _QUANTILES)
    axes.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
    axes.plot(x, median, **look)


def draw_range(axes: Axes, place: Any, values: pd.Series, look: Look) -> None:
    """A mark on a level line, at the height ``place``."""
    low, median, high = values.quantile(_QUANTILES)
    axes.hlines(place, low, high, color=look["color"], linewidth=1)
    axes.plot(median, place, linestyle="", **look)


def draw_floor(axes: Axes, floors: pd.Series, upright: bool = False) -> None:
    """The resampling floor, as a grey band across the panel."""
    band, line = (axes.axvspan, axes.axvline) if upright else (axes.axhspan, axes.axhline)
    low, median, high = floors.quantile(_QUANTILES)
    band(low, high, color=GREY, alpha=0.15, linewidth=0)
    line(median, color=GREY, linestyle="--", linewidth=1, label=label("bootstrap"))


def draw_curves(axes: Axes, results: pd.DataFrame, measure: str, against: str = "k") -> None:
    """The floor, and a band for each method. A setting stands at its mean of ``against``."""
    floors, least = control_rows(results)[measure].dropna(), None
    if len(floors):
        least = floors.median() / DEPTH if measure in LOGARITHMIC else -1.0
        draw_floor(axes, floors.clip(lower=least))
    for method, rows in masked_rows(results).groupby("method", sort=False):
        settings = rows.groupby("k")
        draw_band(axes, settings[against].mean(), settings[measure], style(str(method)), least)


def draw_against_k(axes: Axes, results: pd.DataFrame, measure: str) -> None:
    """`draw_curves`, with a few of the values of k as ticks."""
    draw_curves(axes, results, measure)
    ks = np.unique(masked_rows(results)["k"])
    axes.set_xscale("log" if (ks > 0).all() else "linear")
    ticks = ks[:: -(-len(ks) // 4) or 1]
    axes.set_xticks(ticks, [f"{k:g}" for k in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def sweep(results: pd.DataFrame, measures: Sequence[str], k_label: str) -> Figure:
    """The results of `run_trainers` against k, with a panel for each measure."""
    figure, (row,) = panels(1, len(measures), 2.6)
    methods = masked_rows(results).groupby("method", sort=False)
    for axes, measure in zip(row, measures, strict=True):
        draw_floor(axes, control_rows(results)[measure].clip(lower=LEAST.get(measure)))
        for look, (method, rows) in zip(cycle(LOOKS), methods):
            splits = rows[measure].clip(lower=LEAST.get(measure)).groupby(rows["k"])
            draw_band(axes, np.unique(rows["k"]), splits, {"label": method, **look})
        axes.set(xlabel=k_label, ylabel=label(measure))
        log_scale(axes, "x")
        if measure == "drift":
            log_scale(axes)
    legend(figure)
    return figure


def draw_bars(
    axes: Axes, values: Mapping[str, np.ndarray], players: Sequence[str], shown: np.ndarray
) -> None:
    """A horizontal bar for each method in ``values`` and each player at the places ``shown``."""
    step = 0.8 / len(values)
    for place, (method, row) in enumerate(values.items()):
        look = style(method)
        positions = np.arange(len(shown)) - 0.4 + (place + 0.5) * step
        axes.barh(positions, row[shown], step, color=look["color"], label=look["label"])
    axes.set_yticks(range(len(shown)), [literal(players[index][:40]) for index in shown])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
