"""From a user's table to the release that is shared: mask, assess, refuse or shuffle, and write."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import as_frame, randomness, with_columns
from privex.checksums import file_checksum
from privex.errors import FOR_THE_STEWARD, PrivexError, Refused, quoted
from privex.masking.method import DELTA, Method
from privex.masking.methods.microaggregation import blocking_note
from privex.masking.registry import find_method
from privex.masking.release import Recipe, check_takes_people
from privex.measures.span import fails_span_attack
from privex.progress import progress_bar
from privex.sharing.records import Origin, as_json
from privex.sharing.report import Report, report_on
from privex.sharing.roles import Names, Roles, as_names, assign_roles
from privex.sharing.summary import span_outcome
from privex.tables.declared import conformed
from privex.tables.files.atomic import check_writable, write_file
from privex.tables.meaning.people import ids_in
from privex.tables.meaning.schema import declared_for, read_schema
from privex.tables.read import read_source
from privex.tables.write import check_output, write_table


def make_release(
    frame: pd.DataFrame,
    method: str,
    k: float | None = None,
    keep: Names = (),
    drop: Names = (),
    target: Hashable | list[Hashable] | None = None,
    seed: int | None = None,
    *,
    columns: Names = None,
    raw: bool = False,
    schema: Any = None,
    delta: float | None = None,
    person: Hashable | None = None,
    relations: Names = (),
) -> pd.DataFrame:
    """The table that ``privex mask`` would write: masked, rounded, shuffled and without an index.

    Every column is masked unless ``keep`` or ``drop`` names it, and one that looks like an
    identifier must be in either, or in ``columns``. Text, dates and gaps are treated as the method
    allows. ``target`` names the column that models will predict, for the methods that follow it.
    ``distilled`` and ``private`` take a list of them. The synthetic methods keep the relations
    between columns that they find, and any other ``relations``, such as ``"paid <= billed"``.
    ``raw`` leaves masked numbers unrounded and unbounded. A private method needs a ``schema``: a
    dict or a file that declares each column's bounds or categories. Its ``k`` is ε, and its
    ``delta`` is 1e-6 by default.

    If people have several rows, ``person`` names the column that says whose each is. It is dropped,
    and groups then hold k different people. Whatever may mislead in the release draws a warning.

    Whoever knows or guesses a ``seed`` can undo the noise and the shuffle: leave it out for a
    real release.
    """
    chosen, table = find_method(method), checked_table(frame)
    roles, others = _roles(table, chosen, columns, keep, drop, target, person)
    options: dict[str, Any] = {"other_targets": others, "declared": tuple(as_names(relations))}
    k, bounds = chosen.k_or_usual(k), read_schema(schema)
    recipe = Recipe(
        chosen, k, roles.masked, roles.target, raw, schema=bounds, delta=delta, **options
    )
    return handed_over(frame, *share(table, recipe, roles, randomness(seed)))


def write_release(
    file: Path,
    output: Path,
    method: str,
    k: float | None = None,
    *,
    recipient: Sequence[str] = (),
    record: Path | None = None,
    columns: Names = None,
    keep: Names = None,
    drop: Names = None,
    target: Names = None,
    relations: Names = None,
    person: str | None = None,
    raw: bool = False,
    schema: Path | None = None,
    delta: float | None = None,
    seed: int | None = None,
    **reading: Any,
) -> Report:
    """`make_release` from file to file, with its kept columns as they were typed."""
    chosen, bounds, inputs = find_method(method), read_schema(schema), [file, schema or file]
    k = chosen.k_or_usual(k)
    check_output(output, inputs, recipient)
    if record:
        check_writable(record, inputs)
        if record.suffix.lower() != ".json":
            raise PrivexError(f"The record is written as JSON, so end {record.name} in .json.")
    kept, skip, needed = map(as_names, (keep, drop, target))
    if chosen.private:
        declared_for([], bounds)  # Asks for a schema before the file is read.
    options: dict[str, Any] = reading | {"schema": bounds if chosen.private else None}
    read = read_source(file, as_typed=kept, skip=skip, needed=needed, person=person, **options)
    roles, others = _roles(read.table, chosen, columns, keep, drop, target, person)
    options = {"other_targets": others, "declared": tuple(as_names(relations))}
    recipe = Recipe(
        chosen, k, roles.masked, roles.target, raw, schema=bounds, delta=delta, **options
    )
    table, report = share(read.table, recipe, roles, randomness(seed), read.verbatim)
    write_table(table, output, recipient, retype=not (read.stores_types or chosen.private))
    source, written = Origin.of_file(file, read), Origin(output, file_checksum(output), table.shape)
    report = report.read_from(original=source, release=written)
    if record:
        settings = {"method": method, "k": k, **vars(roles), "raw": raw, "reading": reading}
        settings |= options | {"delta": delta or DELTA} if chosen.private else options
        content = {
            "input": source.record(),
            "release": written.record(),
            "settings": settings,
            "risks": report.risks(),
            "changes": report.changes.record(),
            "relations": report.relations,
            "warnings": report.warnings,
        }
        write_file(record, as_json(content))
    return report


def share(
    table: pd.DataFrame,
    recipe: Recipe,
    roles: Roles,
    rng: np.random.Generator,
    verbatim: pd.DataFrame | None = None,
    secure: bool = True,
) -> tuple[pd.DataFrame, Report]:
    """The release, shuffled, and the report on it. One that fails the span attack is refused.

    ``verbatim`` holds the kept columns as they are to be written, if not as ``table`` has them.
    Only a release that is measured and then discarded may do without ``secure`` noise.
    """
    unfit: list[str] = []
    if recipe.method.private:
        if roles.person:  # Whether anybody has two rows must not decide a refusal.
            check_takes_people(recipe.method)
        table, unfit = conformed(table, recipe.schema, roles.dropped + roles.kept, roles.person)
    typed, person_ids = table.drop(columns=roles.dropped), ids_in(table, roles.person)
    with progress_bar("Masking, then attacking", 2) as advance:
        release = replace(recipe, secure=secure).apply(typed, rng, person_ids)
        advance()
        verbatim = verbatim if verbatim is not None and release.paired else table[[]]
        report = report_on(table, roles, release, person_ids, verbatim=verbatim)
    if fails_span_attack(report.value("span_risk")):
        raise Refused(
            f"The span attack solved for {span_outcome(report)}, so there is no release. Choose a "
            "larger k, drop or coarsen rare columns, or use a method that does not keep "
            "covariances, such as mdav."
        )
    written = with_columns(release.table, verbatim)
    shuffled = written.sample(frac=1, random_state=rng, ignore_index=True)
    if recipe.method.private:
        marked = [FOR_THE_STEWARD + warning for warning in report.warnings]
        report = replace(report, warnings=unfit + marked)
    return shuffled, replace(report, notes=_notes(recipe, typed))


def handed_over(frame: pd.DataFrame, release: pd.DataFrame, report: Report) -> pd.DataFrame:
    """A release of `checked_table` of ``frame``, under its own names and with any warnings."""
    for warning in report.warnings:
        warnings.warn(warning, stacklevel=3)
    return release.rename(columns={str(name): name for name in as_frame(frame).columns})


def checked_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with text for column names, as a file would have, and its rows numbered."""
    table = as_frame(as_frame(frame).rename(columns=str))
    return table.infer_objects().reset_index(drop=True)


def _roles(
    table: pd.DataFrame,
    method: Method,
    columns: Names,
    keep: Names,
    drop: Names,
    targets: Any,
    person: Any,
) -> tuple[Roles, tuple[str | None, ...]]:
    """The roles under the first target, and the other targets, which are checked as it is."""
    names: list[Any] = as_names(targets)
    first, *others = (
        assign_roles(table, columns, keep, drop, name, person, declared=method.private)
        for name in names or [None]
    )
    return first, tuple(dict.fromkeys(r.target for r in others if r.target != first.target))


def _notes(recipe: Recipe, table: pd.DataFrame) -> list[str]:
    method, masked = recipe.method, table[recipe.masked]
    notes = [blocking_note(len(table))] if method.uses_mdav else []
    notes.append(method.caution)
    if method.private:
        notes.append(
            f"The release has differential privacy with ε = {recipe.k:g} and δ = "
            f"{recipe.delta or DELTA:g} for adding or removing one person, if the schema was not "
            "read from the data. This report does not."
        )
    if method.takes != "table":
        gapped = quoted(name for name, column in masked.items() if column.hasnans)
        fate = "stay missing, which helps an intruder"
        fate = fate if method.takes == "gaps" else "took their column's mean before masking"
        alike = quoted(name for name, column in masked.items() if column.nunique() == 1)
        notes.append(gapped and f"Missing cells in {gapped} {fate}.")
        notes.append(alike and f"Masking cannot hide the only value in {alike}.")
    if method.keeps_moments and not recipe.raw:
        notes.append("Rounding and ranges disturb the moments. --raw keeps them exactly.")
    if method.keeps_moments and masked.shape[1] < table.shape[1] and recipe.target is None:
        notes.append("To keep covariances with a kept column too, name it in --target.")
    return [note for note in notes if note]
