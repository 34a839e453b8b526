"""`privex.audit`: audit a user's table, and save the report, the results and the verdict."""

import os
import warnings
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from privex.checks import as_frame, fresh_generator
from privex.errors import PrivexError
from privex.measures.attacks import STRONGEST
from privex.sharing.advice import mask_command, recommendation, secrets_of
from privex.sharing.audit_page import render
from privex.sharing.problem import checked_options, checked_problem
from privex.sharing.records import Origin, as_json, as_plain, write_folder
from privex.sharing.release import checked_table, with_names_of
from privex.sharing.roles import Names, as_names
from privex.sharing.search import Findings, release_of, run_audit
from privex.tables.files.formulas import as_csv
from privex.tables.meaning.encoder import categories, text_columns
from privex.tables.read import match_columns, read_source

FILES = ("report.html", "results.csv", "audit.json")
_MEASURES = (
    *("drift", "r2", "linkage_risk", "worst_linkage_risk", STRONGEST, "membership_risk"),
    *(
        "true_positive_rate",
        "outlier_membership_risk",
        "copied",
        "attribute_risk",
        "attribute_rate",
    ),
)


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The outcome of `audit`. Jupyter shows it as the report, and what it saves has no record.

    The object itself holds the ``table``, so as to make its release.
    """

    findings: Findings
    origin: Origin
    table: pd.DataFrame
    day: date = field(default_factory=date.today)

    @property
    def results(self) -> pd.DataFrame:
        """A row per stage, split, scope, method, k and model, as in results.csv."""
        rows = self.findings.results
        return rows.loc[:, ~rows.columns.str.contains(": |^importances$|^every_secret$")]

    @property
    def recommendation(self) -> dict[str, Any] | None:
        """The ``method``, ``k``, ``command`` and figures, as in audit.json, or None."""
        findings, choice = self.findings, self.findings.choice
        if choice is None:
            return None
        setting = choice.candidate.setting
        found = {
            "method": setting.method,
            "k": int(setting.k) if setting.k.is_integer() else setting.k,
            "scope": choice.candidate.scope,
            "mask_target": findings.problem.target in findings.roles.masked,
            "command": mask_command(findings, self.origin) or None,
            **{measure: findings.figure_of(measure) for measure in _MEASURES},
            "auc": findings.figure_of("auc") if "auc" in choice.results else None,
            "resampling_floor": findings.figure_of("drift", "bootstrap"),
            "secrets": secrets_of(findings),
            "whole_table": choice.whole.exposure.record(),
            "changes": choice.whole.changes.record(),
        }
        return as_plain(found)

    def release(self, seed: int | None = None) -> pd.DataFrame:
        """The recommended release, as `make_release` gives it. Leave out ``seed`` to share it."""
        if (choice := self.findings.choice) is None:
            raise PrivexError(f"This audit recommends no release. {self}")
        table, rng = checked_table(self.table), fresh_generator(seed)
        shared = release_of(table, self.findings.problem, choice.candidate, rng, secure=True)
        for doubt in shared.warnings:
            warnings.warn(doubt, stacklevel=2)
        return with_names_of(self.table, shared.table)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write report.html, results.csv and audit.json. None is replaced until all are ready."""
        results = as_csv(self.results)
        contents = self._page(whole_page=True), results, as_json(self._record(), self.day)
        write_folder(Path(folder), dict(zip(FILES, contents, strict=True)), [self.origin.path])

    def __repr__(self) -> str:
        return "\n\n".join(recommendation(self.findings, self.origin).paragraphs())

    def _repr_html_(self) -> str:
        return self._page(whole_page=False)

    def _page(self, whole_page: bool) -> str:
        return render(self.findings, self.origin, checked_table(self.table), self.day, whole_page)

    def _record(self) -> dict[str, Any]:
        findings, problem, options = self.findings, self.findings.problem, self.findings.options
        return {
            "input": self.origin.record(),
            "settings": {
                "target": problem.target,
                "max_risk": options.max_risk,
                "max_membership": options.max_membership,
                "known": problem.known,
                "person": problem.person,
                **vars(findings.roles),
                "raw": problem.raw,
                "methods": [method.name for method in options.methods],
                "repeats": options.repeats,
                "rows": options.rows,
                "seed": problem.seed,
                "reading": self.origin.options,
            },
            "rows_per_split": findings.rows_per_split,
            "models": findings.models,
            "untried": findings.untried,
            "outcome": findings.outcome,
            "warnings": recommendation(findings, self.origin).warnings,
            "recommendation": self.recommendation,
        }


def audit(
    frame: pd.DataFrame | str | os.PathLike[str],
    target: str,
    *,
    max_risk: float = 0.1,
    max_membership: float = 0.15,
    known: Names = None,
    columns: Names = None,
    keep: Names = None,
    drop: Names = None,
    mask_target: bool = False,
    raw: bool = False,
    schema: Any = None,
    methods: Any = None,
    models: Any = None,
    repeats: int = 8,
    rows: int = 3000,
    seed: int = 0,
    jobs: int | None = None,
    person: str | None = None,
    **reading: Any,
) -> Audit:
    """Find the masking that moves explanations least, within limits on what it discloses.

    ``frame`` is a DataFrame, or the path of a file, which is read with `read_table`'s options.
    ``target`` names the number or class that models predict. ``max_risk`` limits the strongest
    linkage attack, and ``max_membership`` the membership risk. The intruder knows every released
    column, or only those that are ``known``.

    Every column is masked, unless ``keep`` or ``drop`` names it, or ``columns`` is given and does
    not. The target is tried both masked and unmasked, unless it is kept or ``mask_target`` is set.
    ``raw`` leaves masked numbers unrounded and unbounded. The private methods are tried only with a
    ``schema``, as in `make_release`. If people have several rows, ``person`` names the column that
    says whose each is: splits then keep them together, and risks are per person.

    ``methods`` and ``models`` are as in `run_study`, your own included; by default every method is
    judged by a linear or logistic model and by boosting. A setting is chosen on ``repeats`` splits
    of at most ``rows`` rows, and measured on as many others. ``seed`` fixes the audit, and has no
    part in the release. ``jobs`` is the number of processes, one per core by default.
    """
    options = checked_options(max_risk, max_membership, methods, repeats, rows, jobs, schema)
    target = str(target)
    if isinstance(frame, str | os.PathLike):
        read = read_source(frame, skip=as_names(drop), person=person, **reading)
        given = {name: value for name, value in reading.items() if value not in (None, [], ())}
        origin = Origin.of_file(frame, read, **given)
        source = table = checked_table(read.table)
        (target,) = match_columns([target], table.columns)
        person = None if person is None else match_columns([person], table.columns)[0]
        columns, keep, drop, known = (
            None if names is None else match_columns(as_names(names), table.columns)
            for names in (columns, keep, drop, known)
        )
    elif reading:
        raise PrivexError(f"audit takes no option {next(iter(reading))!r} with a DataFrame.")
    else:
        source, table = as_frame(frame).copy(), checked_table(frame)
        origin = Origin.of_frame(table, **_as_text(table))
    problem = checked_problem(
        table,
        target,
        columns=columns,
        keep=keep,
        drop=drop,
        known=known,
        mask_target=bool(mask_target),
        raw=raw,
        schema=schema,
        models=models,
        seed=seed,
        person=person,
    )
    return Audit(run_audit(table, problem, options), origin, source)


def _as_text(table: pd.DataFrame) -> dict[str, Any]:
    """The reading option that keeps text with digits as text, once the table is saved."""
    doubtful = [n for n in text_columns(table) if categories(table[n]).str.contains(r"\d").any()]
    return {"text": doubtful} if doubtful else {}
