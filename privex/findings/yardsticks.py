"""Several explainers or models at one linkage risk, each beside its own controls."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from privex.book.theme import GREY, legend, literal, panels, style
from privex.book.words import count, label, listing, number, percent, span, with_limits
from privex.estimates import Estimate
from privex.findings.brackets import AtRisk
from privex.study.settings import CONTROLS
from privex.study.summary import ratio_of_means

#: The controls' marks: the run-to-run floor, the resampling floor and chance.
_CONTROL_LOOKS: dict[str, dict[str, Any]] = {
    "identity": {"marker": "o", "markerfacecolor": "white", "label": "Run to run"},
    "bootstrap": {"marker": "D"},
    "permuted": {"marker": "x", "color": "black", "markeredgewidth": 1.2},
}
#: A sentence names at most this many cases, and counts them beyond that.
_MOST_NAMED = 5


class Yardsticks:
    """Prose, a table and a figure for cases, each a name and a table from `AtRisk.measure`."""

    def __init__(self, cases: Mapping[str, pd.DataFrame]) -> None:
        self.cases = dict(cases)
        self.medians = pd.DataFrame({name: case.median() for name, case in cases.items()}).T
        self.methods = [name for name in self.medians.columns if name not in CONTROLS]

    def ratios(self, first: str, second: str) -> dict[str, Estimate]:
        """For each case, how many times as far ``first`` moves it as ``second`` does."""
        return {name: ratio_of_means(c[first], c[second]) for name, c in self.cases.items()}

    def verdict(self, first: str, second: str) -> str:
        """A sentence on the cases where the ratio's interval lies above 1, below it and around."""
        sides = self._sides(first, second)
        unsure = sides.pop("unclear")
        parts = [f"{side} in {self._named(names)}" for side, names in sides.items() if names]
        rival = "resampling" if second == "bootstrap" else label(second)
        opening = f"Compared with {rival}, {label(first)}"
        if not parts:
            return f"{opening} makes no clear difference in {self._named(unsure, 'any of the')}."
        rest = "; for the rest the splits cannot tell" if unsure else ""
        return f"{opening} moves explanations {', and '.join(parts)}{rest}."

    def tally(self, first: str, second: str) -> str:
        """`verdict` as counts, as in "3 less, 0 more, 2 unclear"."""
        return ", ".join(f"{len(v)} {side}" for side, v in self._sides(first, second).items())

    def answer(self) -> str:
        """The range of each method's ratios to the resampling floor, and how it fares by chance."""
        times = [
            f"{span(r.value for r in self.ratios(method, 'bootstrap').values())} times as far "
            f"under {label(method)}"
            for method in self.methods
        ]
        if np.isnan([r.value for r in self.ratios(self.methods[0], "bootstrap").values()]).any():
            times[-1] += ", leaving out what resampling does not move at all"
        kept = sum(len(self._sides(method, "permuted")["less"]) for method in self.methods)
        return (
            f"Compared with resampling the unmasked data, explanations move {listing(times)}. "
            f"They move clearly less than with a shuffled target in {kept} of "
            f"{count(len(self.cases) * len(self.methods), 'comparison')}."
        )

    def findings(self) -> str:
        """A list of verdicts: the methods against the floor, and the first against the others."""
        pairs = [(method, "bootstrap") for method in self.methods]
        pairs += [(self.methods[0], other) for other in self.methods[1:]]
        return "\n".join(f"- {self.verdict(*pair)}" for pair in pairs)

    def table(self, heading: str) -> pd.DataFrame:
        """Each case's median floors, and each method's ratio to the resampling floor."""
        floors = self.medians[self._floors()].map(number)
        table = floors.rename(columns=lambda name: self._look(name)["label"])
        for method in self.methods:
            ratios = self.ratios(method, "bootstrap").values()
            table[f"{label(method)} ÷ floor"] = [*map(with_limits, ratios)]
        return table.rename_axis(index=heading)

    def figure(self, axis_label: str) -> Figure:
        """A row per case, with the median and the middle 80% over splits."""
        shown = [*self._floors(), *self.methods, "permuted"]
        figure, ((axes,),) = panels(height=0.6 + len(self.cases) * (0.06 + 0.075 * len(shown)))
        rows = np.arange(len(self.cases))
        for shift, name in zip(np.linspace(-0.3, 0.3, len(shown)), shown, strict=True):
            spans = [case[name].quantile([0.1, 0.5, 0.9]) for case in self.cases.values()]
            (low, median, high), look = np.transpose(spans), self._look(name)
            axes.hlines(rows + shift, low, high, color=look["color"], linewidth=1)
            axes.plot(median, rows + shift, linestyle="", **look)
        for row in rows[::2]:
            axes.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.07, linewidth=0)
        axes.set_yticks(rows, map(literal, self.cases))
        axes.set(xlabel=axis_label, ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="y", visible=False)
        axes.set_xlim(left=-0.02 * axes.dataLim.x1)
        legend(figure, min(len(shown), 5))
        return figure

    def _sides(self, first: str, second: str) -> dict[str, list[str]]:
        sides: dict[str, list[str]] = {"less": [], "more": [], "unclear": []}
        for name, ratio in self.ratios(first, second).items():
            sides["less" if ratio.high < 1 else "more" if ratio.low > 1 else "unclear"].append(name)
        return sides

    def _floors(self) -> list[str]:
        varies = any((case["identity"] > 0).any() for case in self.cases.values())
        return ["identity", "bootstrap"] if varies else ["bootstrap"]

    def _look(self, name: str) -> dict[str, Any]:
        return style(name) | {"markeredgewidth": 0.8} | _CONTROL_LOOKS.get(name, {})

    def _named(self, names: list[str], every: str = "all") -> str:
        if len(names) == len(self.cases) > 1:
            return f"{every} {len(names)} cases"
        some = f"{len(names)} of {count(len(self.cases), 'case')}"
        return some if len(names) > _MOST_NAMED else f"{some} ({listing(names)})"


def procedure(study: AtRisk) -> str:
    """How the study was run and how to read its ratios, for a chapter to state."""
    return (
        f"We make {count(study.repeats, 'random split')}. Each method runs at the two settings of "
        f"its grid whose {{term}}`linkage risks <Linkage risk>` lie either side of "
        f"{percent(study.risk)}, and we interpolate between them; a method that is always safer "
        "counts at its riskiest setting. Ratios are of means over the splits, with 95% "
        "intervals that allow for their overlap. We call a difference clear if its interval "
        "excludes 1, and make no allowance for the number of comparisons."
    )
