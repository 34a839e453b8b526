"""Figures of the attributions themselves."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from privex.book.theme import legend, literal, panels, style


def attribution_bars(
    values: Mapping[str, np.ndarray], players: Sequence[str], axis_label: str, most: int = 8
) -> Figure:
    """Bars for each method in ``values``, on the players that are largest under the first."""
    shown = np.argsort(-np.abs(next(iter(values.values()))), kind="stable")[:most]
    figure, ((axes,),) = panels(height=0.6 + len(shown) * (0.1 + 0.08 * len(values)))
    draw_bars(axes, values, players, shown)
    axes.set_xlabel(literal(axis_label))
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
