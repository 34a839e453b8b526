"""What the reports share: one self-contained page, its images and its common tables."""

import base64
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from privex import __version__
from privex.sharing.advice import NO_GUARANTEE
from privex.sharing.changes import LEAST_NAMED, Changes
from privex.study.theme import as_svg
from privex.study.words import label, listing, number, on_scale, percent

_MOST_BARS = 10


def render_page(template: str, day: date, **values: Any) -> str:
    """A template's HTML. Every value is escaped."""
    templates = Environment(
        loader=PackageLoader("privex.sharing"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters.update(
        label=label,
        listing=listing,
        number=number,
        on_scale=on_scale,
        percent=percent,
        thousands="{:,}".format,
    )
    constants = {"version": __version__, "no_guarantee": NO_GUARANTEE, "least_named": LEAST_NAMED}
    dated = f"{day.day} {day:%B %Y}"
    return templates.get_template(template).render(day=day, dated=dated, **constants, **values)


def image(figure: Figure) -> str:
    """The figure as an address that holds it."""
    return f"data:image/svg+xml;base64,{base64.b64encode(as_svg(figure).encode()).decode()}"


def bars(importances: dict[str, Any], players: list[str]) -> dict[str, Any]:
    """What the template draws: each series' values by feature, ranked by the first series."""
    table = pd.DataFrame(importances, index=players)
    table = table.sort_values(table.columns[0], ascending=False, kind="stable")
    widths = 100 * table / (table[:_MOST_BARS].max(axis=None) or 1)
    rows = [
        (name, list(zip(table.loc[name], widths.loc[name].round(1), strict=True)))
        for name in table.index[:_MOST_BARS]
    ]
    every = table.map(number).reset_index(names="Feature") if len(table) > _MOST_BARS else None
    return {"series": list(importances), "rows": rows, "every": every}


def changes_table(found: Changes) -> pd.DataFrame:
    """What happened to each column, for a reader."""
    rows = [
        (
            name,
            shown(row["unchanged"]),
            f"{percent(row['missing_before'])} → {percent(row['missing_after'])}",
            f"Categories shifted by {percent(row['moved'])}; {row['vanished']:.0f} vanished"
            if row["vanished"] >= 0
            else f"Mean moved {on_scale(row['moved'])} SD; spread × {on_scale(row['spread'])}"
            if row["spread"] >= 0
            else "–",
        )
        for name, row in found.columns.iterrows()
    ]
    table = pd.DataFrame(rows, columns=["Column", "Cells unchanged", "Missing", "Distribution"])
    return (
        table if found.columns["unchanged"].notna().any() else table.drop(columns="Cells unchanged")
    )


def secrets_table(secrets: dict[str, dict[str, float]]) -> pd.DataFrame:
    """How often each secret is guessed, and how many people's groups give it away."""
    titles = {"members": "Guessed for members", "outsiders": "Guessed for outsiders"}
    titles["uniform"] = "In a group with one value"
    table = pd.DataFrame.from_dict(secrets, orient="index").reindex(columns=list(titles))
    table = table[table.fillna(0).any(axis=1)].dropna(axis=1, how="all")
    return table.map(shown).rename(columns=titles).reset_index(names="Secret")


def shown(value: float, form: Any = percent) -> str:
    """A cell of a table: a dash if the value is undefined."""
    return "–" if np.isnan(value) else form(value)
