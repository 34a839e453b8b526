"""Run every attack on models trained with and without a defence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from privex.checks import column_list, whole_number
from privex.errors import PrivexError
from privex.explain.forms import Linear, closed_form
from privex.explain.standardised import Standardised
from privex.lifecycle import attacks
from privex.lifecycle.attacks import Trainer
from privex.lifecycle.regression import training_table
from privex.measures.agreement import agreement
from privex.study.fitting import explain
from privex.study.split import generator
from privex.study.summary import interval
from privex.study.trainers import plain_trainer
from privex.tables.datasets import Dataset
from privex.threads import one_thread

#: Guessing tries every value of the secret, so it must have few.
_MOST_VALUES = 10
_KEYS = ["model", "defence"]


class Intruder:
    """Attacks on victims: models that are each trained on half of a data set.

    Each repeat cuts the data in two and trains a victim on each half. Everyone is then once a
    member and once not, so people who are easy to guess cannot pass for a leak.

    The intruder holds every candidate's record and knows how models are trained, defence
    included, but not which half was used or what noise was drawn. All defences and models get
    the same halves. ``secret`` is the feature that attribute inference must guess.
    """

    def __init__(
        self, data: Dataset, secret: str, repeats: int, shadows: int, queries: int, seed: int
    ) -> None:
        (name,) = column_list(data.features, secret)
        self.prior = data.features[name].value_counts(normalize=True).to_dict()
        if len(self.prior) > _MOST_VALUES:
            raise PrivexError(
                f"{secret!r} has {len(self.prior)} values. Choose a secret with at most "
                f"{_MOST_VALUES}."
            )
        self.table, self.secret = training_table(data.frame), list(data.features).index(name)
        self.shadows, self.queries, self.seed = shadows, queries, seed
        self.halves = [
            attacks.random_half(len(self.table), generator(seed, repeat, "members"))
            for repeat in range(whole_number(repeats, "repeats", 1))
        ]
        self._references: dict[tuple[str, int], tuple[np.ndarray, float]] = {}

    def attack(
        self, defences: Mapping[tuple[str, str], Trainer]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Two tables for trainers keyed by (model, defence).

        The first has a row per victim and candidate: whether a ``member``, the ``loss`` and
        ``shadow`` scores, and whether the secret was ``guessed``. The second describes each
        repeat's first victim: its ``r2`` on non-members, the ``drift`` that the defence causes
        and its resampling ``floor``, and the `copy_scores`.
        """
        people, victims = [], []
        with one_thread():
            for (model, defence), train in defences.items():
                rng = generator(self.seed, 0, f"attack {model} {defence}")
                shadows = attacks.train_shadows(train, self.table, self.shadows, rng)
                for repeat, half in enumerate(self.halves):
                    key = {"model": model, "defence": defence, "repeat": repeat}
                    rng = generator(self.seed, repeat, "victim")
                    fitted, twin = train(self.table[half], rng), train(self.table[~half], rng)
                    people.append(pd.DataFrame(key | self._people(fitted, half, shadows)))
                    people.append(pd.DataFrame(key | self._people(twin, ~half, shadows)))
                    copied = self.copy_scores(fitted, self.queries, repeat)
                    victims.append(key | self._costs(fitted, model, repeat) | copied)
        return pd.concat(people, ignore_index=True), pd.DataFrame(victims)

    def copy_scores(self, fitted: Any, queries: int, repeat: int = 0) -> dict[str, float]:
        """Extract a model, knowing only whether it is linear, and compare the copy with it.

        ``fidelity`` is the R² of the copy's predictions for the model's, and ``copy_drift`` the
        drift between their explanations. ``weight_error`` is the largest relative error in a
        linear model's weights, read from one explanation.
        """
        features, form = self.table[:, :-1], closed_form(fitted)
        linear = isinstance(form, Linear)
        learner = LinearRegression() if linear else Standardised(KernelRidge(1e-3, kernel="rbf"))
        rng = generator(self.seed, repeat, "queries")
        centres, spreads = features.mean(axis=0), features.std(axis=0)
        copy = attacks.extract(fitted, learner, centres, spreads, queries, rng)
        records, baseline = self._explained(repeat)
        values = explain(fitted, records, baseline)
        scores = {
            "fidelity": r2_score(fitted.predict(records), copy.predict(records)),
            "copy_drift": agreement(values, explain(copy, records, baseline))["drift"],
        }
        if isinstance(form, Linear):
            probe = baseline + spreads
            shown = explain(fitted, probe[None], baseline)[0]
            stolen = attacks.weights_from_explanation(shown, probe, baseline)
            scores["weight_error"] = np.abs(stolen / form.weights - 1).max()
        return scores

    def extraction_curve(self, model: str, budgets: Sequence[int]) -> pd.DataFrame:
        """The 0.1, 0.5 and 0.9 quantiles of ``copy_drift`` by budget, over up to three repeats."""
        drifts = []
        for repeat, half in enumerate(self.halves[:3]):
            fitted = plain_trainer(model)(self.table[half], generator(self.seed, repeat, "victim"))
            drifts.append([self.copy_scores(fitted, n, repeat)["copy_drift"] for n in budgets])
        return pd.DataFrame(drifts, columns=list(budgets)).quantile([0.1, 0.5, 0.9]).T

    def _people(self, fitted: Any, half: np.ndarray, shadows: attacks.Shadows) -> dict[str, Any]:
        loss = attacks.loss_scores(fitted, self.table)
        noise = float(np.sqrt(-loss.mean()))
        guesses = attacks.infer_attribute(fitted, self.table, self.secret, self.prior, noise)
        guessed = guesses == self.table[:, self.secret]
        return {"member": half, "loss": loss, "shadow": shadows.scores(fitted), "guessed": guessed}

    def _costs(self, fitted: Any, model: str, repeat: int) -> dict[str, float]:
        others = self.table[~self.halves[repeat]]
        reference, floor = self._reference(model, repeat)
        return {
            "r2": r2_score(others[:, -1], fitted.predict(others[:, :-1])),
            "drift": agreement(reference, explain(fitted, *self._explained(repeat)))["drift"],
            "floor": floor,
        }

    def _reference(self, model: str, repeat: int) -> tuple[np.ndarray, float]:
        """The undefended model's explanations, and their drift under resampling."""
        if (model, repeat) not in self._references:
            members, train = self.table[self.halves[repeat]], plain_trainer(model)
            resampled = generator(self.seed, repeat, "bootstrap").choice(members, len(members))
            reference, other = (
                explain(train(t, generator(self.seed, repeat, "victim")), *self._explained(repeat))
                for t in (members, resampled)
            )
            self._references[model, repeat] = reference, agreement(reference, other)["drift"]
        return self._references[model, repeat]

    def _explained(self, repeat: int) -> tuple[np.ndarray, np.ndarray]:
        """The records that are explained, who are non-members, and the baseline."""
        half, features = self.halves[repeat], self.table[:, :-1]
        return features[~half], features[half].mean(axis=0)


def attack_summary(people: pd.DataFrame, victims: pd.DataFrame, rate: float) -> pd.DataFrame:
    """A row per model and defence, from the tables of `Intruder.attack`.

    ``loss`` and ``shadow`` are true-positive rates at a false-positive rate of at most ``rate``,
    with one threshold for all victims. ``members`` and ``others`` are the shares of secrets
    guessed, and ``extra`` is their difference. The victims' own columns are medians.
    """
    means = _successes(people, rate).groupby(_KEYS, sort=False).mean()
    return means.join(victims.drop(columns="repeat").groupby(_KEYS, sort=False).median())


def success_intervals(people: pd.DataFrame, rate: float) -> pd.DataFrame:
    """An `Estimate` for each rate in `attack_summary`, from its variation between repeats."""
    by_defence = _successes(people, rate).groupby(_KEYS, sort=False)
    # Given the table, the repeats are independent.
    return by_defence.agg(list).map(interval, overlap=0.0)


def _successes(people: pd.DataFrame, rate: float) -> pd.DataFrame:
    """The rates for each model, defence and repeat."""
    parts = []
    for _, rows in people.groupby(_KEYS, sort=False):
        rows = rows.set_index([*_KEYS, "repeat"])
        member, guessed = rows["member"], rows["guessed"]
        hits = {
            name: rows[name][member] > attacks.thresholds(rows[name][~member], rate)
            for name in ("loss", "shadow")
        }
        hits |= {"members": guessed[member], "others": guessed[~member]}
        parts.append(pd.DataFrame({n: h.groupby(level=[0, 1, 2]).mean() for n, h in hits.items()}))
    rates = pd.concat(parts)
    return rates.assign(extra=rates["members"] - rates["others"])
