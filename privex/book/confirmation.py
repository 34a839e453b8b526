"""How distilling fared on the tables that were held back, in sentences that pages share."""

from privex.book import aim
from privex.book.leaderboard import quoted_settings, stored
from privex.book.words import count, on_scale, span
from privex.study.benchmark.result import Benchmark


class Confirmation:
    """What ``make confirmation`` stored, and the ``verdicts`` of the rule that was fixed before."""

    def __init__(self) -> None:
        rows = stored("confirmation/*")
        self.quoted, self.verdicts = Benchmark(quoted_settings(rows)), aim.judged(rows)
        self.passed, self.tables = aim.tables_meeting(self.verdicts), rows["table"].nunique()

    def headline(self) -> str:
        """Whether the aim was met."""
        verb = "met" if self.passed["All"] >= aim.LEAST_TABLES else "missed"
        return f"On {count(self.tables, 'unseen table')}, distilling {verb} its aim."

    def tally(self) -> str:
        """How many tables met it."""
        return (
            f"It passed all five tests on {{ref}}`{self.passed['All']} <tab-confirmation>`, and "
            f"needed {aim.LEAST_TABLES}."
        )

    def median(self) -> str:
        """The drift and the risk of the median table."""
        own = self.quoted.leaderboard().loc["distilled"]
        drift, risk = (
            f"{{ref}}`{span(own[measure], on_scale)} <tab-confirmed>`"
            for measure in ("drift_ratio", "membership_risk")
        )
        return f"Its median drift ratio was {drift}, and its risk {risk}."
