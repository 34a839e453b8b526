"""Randomised response: each person adds the noise, so that nobody ever holds the true answers.

ε bounds what one report reveals: no report is more than exp(ε) times as likely under one true
answer as under another. The randomness here is NumPy's, which suits a study. Whoever knows the
seed can undo it.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import Seed, as_frame, numbers, randomness, whole_number
from privex.errors import PrivexError, unknown
from privex.estimates import Estimate, Z, wilson_limits
from privex.lifecycle.checks import declared_range, positive, probability


@dataclass(frozen=True)
class Question:
    """A yes-or-no question, as the chance of a "yes" from someone with and without the trait."""

    yes_with: float = 1.0
    yes_without: float = 0.0

    def __post_init__(self) -> None:
        for chance in (self.yes_with, self.yes_without):
            probability(chance, "The chance of a yes")
        if math.isclose(self.yes_with, self.yes_without, abs_tol=1e-12):
            raise PrivexError(
                "A yes is equally likely with and without the trait, as at p = ½, so the answers "
                "say nothing about it and the estimator divides by zero. Choose other chances."
            )

    @property
    def epsilon(self) -> float:
        """The log of the largest factor by which an answer can change the odds of the trait."""
        chances = np.array([self.yes_with, self.yes_without])
        with np.errstate(divide="ignore"):
            return float(np.ptp(np.log([chances, 1 - chances]), axis=1).max())

    def yes_rate(self, prevalence: float) -> float:
        """The expected share of "yes" answers."""
        return self.yes_without + self._gap * probability(prevalence, "The prevalence")

    def ask(self, truths: Any, seed: Seed = None) -> np.ndarray:
        """Each person's answer, for an array of any shape that says who has the trait."""
        if not np.isin(truths, (0, 1)).all():
            raise PrivexError("Each true answer must be 0 or 1. Recode or drop the others.")
        chances = np.where(truths, self.yes_with, self.yes_without)
        return randomness(seed).random(chances.shape) < chances

    def estimate(self, yes: Any, asked: int) -> Estimate:
        """The prevalence, from the count of "yes" answers, or from an array of such counts.

        The limits are Wilson's for the yes rate, mapped like the estimate. None of the three is
        cut off at 0 or 1, because that would bias the estimate and hide a failed design.
        """
        asked, counts = whole_number(asked, "The number of people asked", 1), np.asarray(yes)
        if counts.dtype.kind not in "iuf" or not np.isin(counts, np.arange(asked + 1)).all():
            raise PrivexError(f"The count of yes answers must be a whole number from 0 to {asked}.")
        low, high = wilson_limits(rate := counts / asked, asked)
        rates = (rate, low, high) if self._gap > 0 else (rate, high, low)
        return Estimate(*((value - self.yes_without) / self._gap for value in rates))

    def variance(self, prevalence: float, asked: int = 1) -> float:
        """The estimator's variance, when the people asked are a random sample."""
        rate, asked = self.yes_rate(prevalence), whole_number(asked, "The number asked", 1)
        return rate * (1 - rate) / (asked * self._gap**2)

    def sample_size(self, prevalence: float, margin: float) -> int:
        """How many people to ask for a 95% interval of about ± ``margin``."""
        return math.ceil(self.variance(prevalence) * (Z / positive(margin, "The margin")) ** 2)

    @property
    def _gap(self) -> float:
        return self.yes_with - self.yes_without


def warner(p: float) -> Question:
    """Tell the truth with probability ``p``, and otherwise say the opposite (Warner 1965)."""
    return Question(probability(p, "The chance of telling the truth, p,"), 1 - p)


def forced_response(yes: float, no: float) -> Question:
    """Say "yes" with probability ``yes``, "no" with probability ``no``, and otherwise the truth."""
    if probability(yes, "The chance of a forced yes") + probability(no, "That of a no") >= 1:
        raise PrivexError("Nobody would tell the truth. The forced answers must sum to under 1.")
    return Question(1 - no, yes)


def category_question(epsilon: float, categories: int = 2) -> Question:
    """Whether `randomise_categories` reports a given category. With two, this is `warner`."""
    odds = math.exp(-positive(epsilon, "epsilon"))
    truthful = 1 / (1 + (whole_number(categories, "The number of categories", 2) - 1) * odds)
    return Question(truthful, truthful * odds)


def randomise_categories(
    values: Any, categories: Sequence[Any], epsilon: float, seed: Seed = None
) -> np.ndarray:
    """Report the true category exp(ε) times as often as any one other."""
    codes, rng = _codes(values, categories), randomness(seed)
    truthful = rng.random(len(codes)) < category_question(epsilon, len(categories)).yes_with
    others = (codes + rng.integers(1, len(categories), len(codes))) % len(categories)
    return pd.Index(categories).to_numpy()[np.where(truthful, codes, others)]


def category_shares(reports: Any, categories: Sequence[Any], epsilon: float) -> pd.DataFrame:
    """Each category's estimated share, as ``value``, ``low`` and ``high``."""
    counts = np.bincount(_codes(reports, categories), minlength=len(categories))
    found = category_question(epsilon, len(categories)).estimate(counts, counts.sum())
    return pd.DataFrame(found._asdict(), index=list(categories))


def randomise_numbers(
    values: Any, bounds: tuple[float, float], epsilon: float, seed: Seed = None
) -> np.ndarray:
    """Clip to bounds that were declared beforehand, and add Laplace noise of scale range ÷ ε."""
    low, high = declared_range(bounds)
    clipped = numbers(pd.Series(values).to_frame())[:, 0].clip(low, high)
    return randomness(seed).laplace(clipped, (high - low) / positive(epsilon, "epsilon"))


def mean_of_reports(reports: Any) -> Estimate:
    """The mean of the clipped true values. The reports' own spread includes the noise."""
    values = numbers(pd.Series(reports).to_frame())[:, 0]
    count = whole_number(len(values), "The number of reports", 2)
    mean, half = float(values.mean()), Z * float(values.std(ddof=1)) / math.sqrt(count)
    return Estimate(mean, mean - half, mean + half)


def randomise_table(
    frame: pd.DataFrame,
    epsilon: float,
    bounds: Mapping[Any, tuple[float, float]] | None = None,
    categories: Mapping[Any, Sequence[Any]] | None = None,
    seed: Seed = None,
) -> pd.DataFrame:
    """Every column randomised, with each person's budget ``epsilon`` split evenly among them.

    Each column needs ``bounds`` or ``categories``; if it has both, the categories are used. Take
    them from the questionnaire and not from the answers, which they would reveal.
    """
    frame, rng = as_frame(frame), randomness(seed)
    bounds, categories = bounds or {}, categories or {}
    share = positive(epsilon, "epsilon") / frame.shape[1]
    reports: dict[Hashable, np.ndarray] = {}
    for name in frame.columns:
        if name in categories:
            reports[name] = randomise_categories(frame[name], categories[name], share, rng)
        elif name in bounds:
            reports[name] = randomise_numbers(frame[name], bounds[name], share, rng)
        else:
            raise PrivexError(
                f"Column {name!r} has neither bounds nor categories, so it would not be "
                "protected. Declare one of them, or leave the column out."
            )
    return pd.DataFrame(reports, index=frame.index)


def _codes(values: Any, categories: Sequence[Any]) -> np.ndarray:
    known, given = pd.Index(categories), pd.Index(values)
    if not known.is_unique:
        raise PrivexError("A category is listed twice. List each once.")
    codes = known.get_indexer(given)
    if (codes < 0).any():
        raise unknown("category", given[codes < 0].tolist()[0], categories)
    return codes
