"""The panel's findings in sentences, so that every page that states them agrees."""

import pandas as pd

from privex.book.words import count, label, number, on_scale, percent, span
from privex.study.figure import LEAST, MOST
from privex.study.models import by_kind
from privex.study.panel import AIM, ENOUGH, REPEATS, confirmation_tables, verdicts
from privex.study.summary import against_floor
from privex.tables.datasets import HOW_TO_GET, has_panel


class Confirmation:
    """What the panel's results say. Each number links to the table that derives it.

    In ``results`` a classifier goes under the name of the regression model whose place it takes.
    """

    def __init__(
        self, results: pd.DataFrame, aim: tuple[float, float] = AIM, risk: str = "membership_risk"
    ) -> None:
        self.results, self.aim, self.risk = by_kind(results), aim, risk
        self.verdicts = verdicts(results, aim=aim, risk=risk)
        self.means = against_floor(self.results)
        self.tables, self.met = len(self.verdicts), int(self.verdicts["aim"].sum())
        ratios = self.means.fillna({"ratio": float("inf")}).groupby(["method", "model"], sort=False)
        self.ratios = ratios["ratio"].median().unstack(sort=False)
        self.kept = int(self.verdicts[list(self.ratios)].le(aim[0]).all(axis=1).sum())
        self.risks = self.means.groupby("method", sort=False)[risk].median()

    @property
    def scope(self) -> str:
        """The tables, as in "20 tables that had no part in its design"."""
        unseen = set(self.verdicts.index) <= set(confirmation_tables())
        return count(self.tables, "table") + " that had no part in its design" * unseen

    @property
    def answer(self) -> str:
        """The book's question, answered in a few words."""
        share = self.kept / self.tables
        return "Usually, yes" if share >= 0.75 else "Often" if share >= 0.5 else "Seldom"

    @property
    def as_planned(self) -> bool:
        """Whether these are the tables, splits and rule that were fixed in advance."""
        splits = self.results["repeat"].nunique(), self.results["seed"].iloc[0]
        same_tables = set(self.verdicts.index) == set(confirmation_tables())
        return same_tables and (self.aim, self.risk, *splits) == (
            AIM,
            "membership_risk",
            REPEATS,
            0,
        )

    def distilling(self) -> str:
        """How often explanations are kept, and how often the whole aim is met."""
        drift, share = self.aim
        safe = "no more risk than" if share == 1 else f"at most {share:g} times the risk of"
        aimed = f"; our aim was {ENOUGH}" * self.as_planned
        return (
            f"On {{ref}}`{self.kept} <tab-verdicts>` of {self.scope}, distilling kept all four "
            f"kinds of model within {drift:g} times the floor. On "
            f"{{ref}}`{self.met or 'none'} <tab-verdicts>` it also had {safe} MDAV{aimed}."
        )

    def rivals(self) -> str:
        """The range over models of the median table's drift, under MDAV and CART."""
        mdav, cart = (
            f"{{ref}}`{span(self.ratios.loc[m])} <tab-medians>`" for m in ("mdav", "cart")
        )
        return (
            f"On the median table, averaging groups of ten by {{term}}`MDAV` moved explanations by "
            f"{mdav} times the floor, depending on the model, and CART synthesis by {cart}."
        )

    @property
    def price(self) -> str:
        """Distilling's risk beside MDAV's, as a heading. A lead must hold on most tables."""
        safer = (self.verdicts["risk"] < self.verdicts["mdav_risk"]).mean()
        return "Risk remains" if safer >= 0.75 else "It is not reliably safer"

    def residue(self) -> str:
        """The risk that distilling leaves, on average and where the intruder is surest."""
        medians = self.means.groupby("method").median(numeric_only=True).loc[["distilled", "mdav"]]
        risks, caught = (
            [f"{{ref}}`{form(value)} <tab-medians>`" for value in medians[name]]
            for name, form in (("membership_risk", on_scale), ("true_positive_rate", percent))
        )
        return (
            f"Distilling has no guarantee: its median membership risk is {risks[0]} out of 1, "
            f"against MDAV's {risks[1]}. At 1% false alarms, {caught[0]} of its members are "
            f"caught, against {caught[1]}."
        )

    def advice(self) -> str:
        """One sentence of it."""
        if self.met / self.tables < 0.5:
            return "Protect every column, and audit before choosing a method."
        return "If one target matters, distil for it, protect every column, and audit."

    def caption(self) -> str:
        """That of the main figure."""
        lowest = self.ratios.max(axis=1).idxmin()
        return (
            f"The method that serves its worst model best is {label(lowest)}, at "
            f"{number(self.ratios.loc[lowest].max())} times the floor. Each dot is one of "
            f"{count(self.tables, 'table')} with every column protected, and a large mark is a "
            "method's median. The lower left is best. Where the target is a class, the models are "
            f"classifiers. Drift is drawn between {LEAST:g} and {MOST:g} times the floor."
        )


def missing_panel() -> str:
    """A warning for the page, if the book's own tables have to stand in for the panel."""
    text = f"These results are for tables that the book has, and confirm nothing. {HOW_TO_GET}"
    return "" if has_panel() else f":::{{warning}}\n{text}\n:::"
