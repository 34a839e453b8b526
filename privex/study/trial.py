"""One repeat of the protocol: split, fit, treat, fit again, explain both models, compare."""

import time
import warnings
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import sklearn

from privex.errors import PrivexError, Refused, quoted
from privex.masking.registry import find_method
from privex.masking.release import Recipe, Release
from privex.measures.attacks import ATTACKS, assess
from privex.measures.threat_model import People, ThreatModel
from privex.study.explainers import EXPLAINERS
from privex.study.fitting import Examples, Fit, explain, fit_model, r_squared
from privex.study.models import new_model
from privex.study.settings import CONTROLS, Design, Setting
from privex.study.split import Split, generator, split_dataset
from privex.tables.meaning.encoder import text_columns
from privex.threads import one_thread

Row = dict[str, Any]

#: Below this test R², errors are some 30 times the target's own spread: the fit has blown up.
DIVERGED = -1000.0
#: The model of a row that holds nothing but risks.
NO_MODEL = ""
TEXT_LEFT = "This method cannot mask text, and left"
_UNPAIRED = "The rows do not correspond to the original's, so linkage and loss are not measured."


class Trial:
    """One repeat's split. It gives any release, fit or row of that repeat, in any order."""

    def __init__(self, design: Design, repeat: int = 0, split: Split | None = None) -> None:
        self.design, self.repeat = design, repeat
        self.split = split or split_dataset(
            design.data, design.seed, repeat, design.rows, not design.as_written, design.person_ids
        )
        split, target = self.split, design.data.target_name
        self.people = People(split.training, split.testing, target, design.known, split.person_ids)
        self._text = text_columns(self.split.training)
        seed = self._seed("model")
        self._unfitted = {k: new_model(v, design.protocol, seed) for k, v in design.models.items()}
        self._references: dict[str, Fit] = {}

    def run(self, wanted: dict[Setting, list[str]], threaded: bool = False) -> list[Row]:
        """The rows for the models wanted under each setting, the same on any number of threads."""
        named = all(isinstance(model, str) for model in self.design.models.values())
        unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=named)
        with one_thread(privex_too=not threaded), warnings.catch_warnings(), unchecked:
            # What a warning would say about a fit shows in the row's status and scores.
            warnings.simplefilter("ignore")
            return [row for setting, models in wanted.items() for row in self.rows(setting, models)]

    def rows(self, setting: Setting, models: list[str]) -> list[Row]:
        """A row of results for each model."""
        key = {"method": setting.method, "k": setting.k, "repeat": self.repeat}
        if setting.train:
            return [key | {"model": model} | self._trained(setting, model) for model in models]
        try:
            release = self.release(setting)
        except Refused as refusal:
            return [key | {"model": m, "status": "refused", "note": str(refusal)} for m in models]
        shared = key | {"status": "ok", "note": self._note(release)}
        attacks = [name for name in self.design.attacks if self._is_wanted(name, setting)]
        risks = assess(ThreatModel(self.people, release, self._seed("attack")), attacks)
        shared |= {name: figure.value for name, figure in risks.items()}
        examples, label = (
            self.examples(release, setting.method in CONTROLS),
            f"{setting.method} {setting.k}",
        )
        return [shared | {"model": m} | self.outcome(m, examples, label) for m in models]

    def release(self, setting: Setting) -> Release:
        """The training table as a method or a control leaves it."""
        table, masked, target = self.split.training, self.design.masked, self.people.target
        rng = generator(self.design.seed, self.repeat, f"mask {setting.method} {float(setting.k)}")
        if setting.table is not None:
            return Release(setting.table, masked, paired=False)
        if setting.method == "bootstrap":
            return Release(self.split.bootstrap(rng), masked, paired=False)
        if setting.method == "permuted":
            table = table.copy()
            table[target] = table[target].iloc[rng.permutation(len(table))].array
        if setting.method in CONTROLS:
            return Release(table, masked)
        # Text that a method leaves alone still counts as masked, so that risks are comparable.
        recipe = self.recipe(setting)
        release = recipe.apply(table, rng, self.people.ids_at())
        return release if len(recipe.masked) > len(masked) else replace(release, masked=masked)

    def recipe(self, setting: Setting) -> Recipe:
        """How a method is applied: to those of the design's columns that it can mask."""
        design, method = self.design, setting.own or find_method(setting.method)
        text = [] if method.takes == "table" else self._text
        if not (masked := [name for name in design.masked if name not in text]):
            raise Refused(f"{method.name} cannot mask text, and there is nothing else to mask.")
        if method.keeps_rows is False and not design.mask_target:
            masked.append(self.people.target)
        return Recipe(
            method,
            setting.k,
            masked,
            self.people.target,
            raw=design.raw,
            plain=not design.as_written,
            scale=design.protocol == "controlled",
            schema=design.data.schema,
            secure=False,
        )

    def examples(self, release: Release, control: bool = False) -> Examples:
        """A release's rows that have a target. Whoever receives one has only its own means."""
        table, gaps = release.table, release.table[self.people.target].isna().to_numpy()
        table = table[~gaps] if gaps.any() else table
        return Examples(self.split, table, own_means=not control)

    def reference(self, model: str) -> Fit:
        """The model trained on the original records.

        A user's estimator is given DataFrames, unless it can only work with arrays.
        """
        if model not in self._references:
            original = Examples(self.split, self.split.training)
            forms = [False] if isinstance(self.design.models[model], str) else [True, False]
            failures = []
            for typed in forms:
                if not (fit := self._fit(model, original, "reference", typed)).failure:
                    break
                failures.append(fit)
            self._references[model] = failures[0] if fit.failure else fit
        return self._references[model]

    def fit(self, model: str, examples: Examples, label: str = "reference") -> Fit:
        """Train on the examples and explain the test records. ``label`` seeds the explainer."""
        reference = self.reference(model)
        exact = self.design.explainer == "shapley" and type(reference.explanation) is np.ndarray
        if exact and examples.table is self.split.training:
            return reference
        return self._fit(model, examples, label, reference.typed)

    def outcome(self, model: str, examples: Examples, label: str) -> Row:
        """How a model fares when it is trained on the examples."""
        return {} if model == NO_MODEL else self.compare(model, self.fit(model, examples, label))

    def compare(self, model: str, fit: Fit) -> Row:
        """A fit's scores, its agreement with the reference, and its status if that is not ok."""
        reference = self.reference(model)
        if failure := reference.failure or fit.failure:
            return fit.scores | {"status": "failed", "note": failure}
        row: Row = EXPLAINERS[self.design.explainer].agree(reference.explanation, fit.explanation)
        if self.design.importances:
            row["importances"] = np.abs(fit.explanation).mean(axis=0).tolist()
        diverged = fit.scores["r2"] < DIVERGED or reference.scores["r2"] < DIVERGED
        return row | fit.scores | ({"status": "diverged"} if diverged else {})

    def _fit(self, model: str, examples: Examples, label: str, typed: bool) -> Fit:
        estimator, seed = deepcopy(self._unfitted[model]), self._seed(f"explain {label}")
        try:
            return fit_model(estimator, examples, self.design, seed, typed)
        except Exception as error:  # A model can fail in any way, and that is a result.
            return Fit(typed=typed, failure=f"{type(error).__name__}: {error}".splitlines()[0])

    def _trained(self, setting: Setting, model: str) -> Row:
        """A trainer's model against ``model``, with the processor time that it took."""
        assert setting.train is not None
        split, purpose = self.split, f"train {setting.method} {float(setting.k)}"
        rng, start = generator(self.design.seed, self.repeat, purpose), time.process_time()
        fitted = setting.train(np.column_stack([split.train, split.train_target]), rng)
        r2 = r_squared(split.test_target, np.ravel(fitted.predict(split.test)))
        values = explain(fitted, split.test, split.baseline)
        return self.compare(model, Fit({"r2": r2, "seconds": time.process_time() - start}, values))

    def _is_wanted(self, attack: str, setting: Setting) -> bool:
        """A study's controls mark known points on the scales of risk. An audit has no use for them.

        A bootstrap sample is no release, and only the measures of membership make sense of it.
        """
        if setting.method not in CONTROLS:
            return True
        fits = setting.method != "bootstrap" or attack in ("membership_risk", "copied")
        return fits and not (self.design.as_written or ATTACKS[attack].costly)

    def _note(self, release: Release) -> str:
        if release.method is None:
            return ""
        notes = list(release.notes)
        if release.method.keeps_rows is False:
            notes += ["A synthetic table replaces the target too."] * (not self.design.mask_target)
        elif not release.paired:
            notes.append(_UNPAIRED)
        text = [n for n in self._text if n in release.masked and release.method.takes != "table"]
        notes += [f"{TEXT_LEFT} {quoted(text)} as it was."] * bool(text)
        return " ".join(notes)

    def _seed(self, purpose: str) -> int:
        return int(generator(self.design.seed, self.repeat, purpose).integers(2**31))


def run_repeat(
    design: Design, repeat: int, wanted: dict[Setting, list[str]], threaded: bool
) -> list[Row]:
    """`Trial.run` as a task for a worker."""
    return Trial(design, repeat).run(wanted, threaded)


def check_fitted(rows: pd.DataFrame) -> None:
    """Refuse results in which no model came to an explanation."""
    if not rows["status"].isin(["ok", "diverged"]).any():
        raise PrivexError(f"No model could be fitted and explained. {rows['note'].iloc[0]}")
