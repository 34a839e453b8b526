"""The data and controls of the explorer page. ``static/explorer.js`` draws the chart."""

import html
import json
from typing import Any

import pandas as pd

from privex.book.theme import style
from privex.book.words import label
from privex.findings.curves import DEPTH, LOGARITHMIC
from privex.measures.agreement import MEASURES
from privex.measures.attacks import STRONGEST
from privex.study.summary import control_rows, masked_rows, setting_means

_SYMBOLS = {
    "s": "square",
    "^": "triangle-up",
    "v": "triangle-down",
    "D": "diamond",
    "<": "triangle-left",
    ">": "triangle-right",
    "P": "cross",
    "X": "x",
    "h": "hexagon",
    "*": "star",
}
_TARGETS = {"masked": "Masked too", "open": "Unmasked, as in the talk"}


def explorer_html(results: pd.DataFrame) -> str:
    """Menus, a chart and a table. The data are inline, since a local file cannot fetch another."""
    results = results.assign(target=results["mask_target"].map({True: "masked", False: "open"}))
    measures = [
        m for m in dict.fromkeys(["drift", *MEASURES, "r2"]) if m != "undefined_correlations"
    ]
    menus = {
        "dataset": ("Data set", {name: label(name) for name in results["dataset"].unique()}),
        "model": ("Model", {name: label(name) for name in results["model"].unique()}),
        "target": ("Target", _TARGETS),
        "measure": ("Measure", {name: label(name) for name in measures}),
    }
    controls = "".join(
        f'<label>{title}<select id="explorer-{name}" autocomplete="off">'
        + "".join(
            f'<option value="{v}">{html.escape(text)}</option>' for v, text in choices.items()
        )
        + "</select></label>"
        for name, (title, choices) in menus.items()
    )
    looks = {method: style(method) for method in masked_rows(results)["method"].unique()}
    data = {
        "methods": {
            m: s | {"marker": _SYMBOLS.get(s["marker"], "circle")} for m, s in looks.items()
        },
        "logarithmic": LOGARITHMIC,
        "depth": DEPTH,
        "views": _views(results, measures),
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return (
        f'<div class="explorer"><div class="explorer-controls">{controls}</div>'
        '<div id="explorer-chart"></div><div class="pst-scrollable-table-container">'
        '<table class="table" id="explorer-table"></table></div>'
        f'<script type="application/json" id="explorer-data">{text}</script></div>'
    )


def _views(results: pd.DataFrame, measures: list[str]) -> dict[str, Any]:
    """By "dataset model target": each measure's floor, and a row of means for each setting."""
    keys = ["dataset", "model", "target"]
    means = setting_means(masked_rows(results), [*keys, "method", "k"]).dropna(subset="drift")
    means = _plain(means[["membership_risk", STRONGEST, *measures]]).sort_index(level="k")
    floors = _plain(control_rows(results).groupby(keys)[measures].mean())
    return {
        " ".join(key): {
            "floor": floors.loc[key].to_dict(),
            "rows": rows.droplevel(keys).reset_index().to_dict("records"),
        }
        for key, rows in means.groupby(keys)
    }


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda x: float(f"{x:.4g}")).astype(object).where(table.notna(), None)
