"""From a user's table to the release that is shared: mask, attack, refuse or shuffle."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import as_frame, fresh_generator
from privex.checksums import file_checksum
from privex.errors import PrivexError, Refused, quoted
from privex.masking.method import Method
from privex.masking.methods.microaggregation import blocking_note
from privex.masking.registry import find_method
from privex.masking.release import Recipe
from privex.measures.threat_model import People, ThreatModel
from privex.progress import progress_bar
from privex.sharing.changes import Changes, changes
from privex.sharing.exposure import Exposure, exposure
from privex.sharing.records import Origin, as_json
from privex.sharing.roles import Names, Roles, assign_roles, checked_person, listed
from privex.sharing.warnings import constraint_warnings, person_warnings, unchanged_warnings
from privex.tables.meaning.codes import code_warnings
from privex.tables.meaning.constraints import find_constraints
from privex.tables.meaning.people import ids_in
from privex.tables.meaning.schema import read_schema


@dataclass(frozen=True, eq=False)
class Shared:
    """A release with its rows shuffled, and what it gives away and changed.

    ``notes`` tell its maker what the method always does, and ``warnings`` what was unusual here.
    """

    table: pd.DataFrame
    exposure: Exposure
    changes: Changes
    notes: list[str]
    warnings: list[str]


def make_release(
    frame: pd.DataFrame,
    method: str,
    k: float,
    keep: Names = (),
    drop: Names = (),
    target: Hashable | None = None,
    seed: int | None = None,
    *,
    columns: Names = None,
    raw: bool = False,
    schema: Any = None,
    person: Hashable | None = None,
) -> pd.DataFrame:
    """The table that ``privex mask`` would write: masked, rounded, shuffled and without an index.

    Every column is masked unless ``keep`` or ``drop`` names it, and one that looks like an
    identifier must be in either, or in ``columns``. Text, dates and gaps are treated as the method
    allows. ``target`` names the column that models will predict, for the methods that follow it.
    ``raw`` leaves masked numbers unrounded and unbounded. A private method needs a ``schema``: a
    dict or a file that declares each column's bounds or categories.

    If people have several rows, ``person`` names the column that says whose each is. It is dropped,
    and groups then hold k different people. Whatever may mislead in the release draws a warning.

    Whoever knows or guesses a ``seed`` can undo the noise and the shuffle: leave it out for a
    real release.
    """
    chosen, table = find_method(method), checked_table(frame)
    person = None if person is None else listed(table, [str(person)])[0]
    roles = assign_roles(table, columns, keep, drop, person)
    name = None if target is None else listed(table, [str(target)])[0]
    recipe = Recipe(chosen, k, roles.masked, name, raw, schema=read_schema(schema), secure=True)
    shared = share(table, recipe, roles.dropped, fresh_generator(seed), person=person)
    for doubt in shared.warnings:
        warnings.warn(doubt, stacklevel=2)
    return with_names_of(frame, shared.table)


def share(
    table: pd.DataFrame,
    recipe: Recipe,
    dropped: list[str],
    rng: np.random.Generator,
    verbatim: pd.DataFrame | None = None,
    known: tuple[str, ...] | None = None,
    person: str | None = None,
) -> Shared:
    """Make the release and attack it. One that fails the span attack is refused.

    ``verbatim`` holds the kept columns as they are to be written, if not as ``table`` has them.
    The intruder knows the ``known`` columns, or all. The column ``person`` says whose a row is.
    """
    person = checked_person(table, person, recipe.target)
    if (target := recipe.target) in dropped:
        raise PrivexError(
            f"The target {target!r} is in --drop, but a release that is fitted to it "
            "would tell of it. Take it out of --drop, or leave out --target."
        )
    if recipe.method.private and recipe.schema is None:
        raise PrivexError(
            f"{recipe.method.name} needs each column's bounds or categories, declared without "
            "looking at the data. Give --schema FILE (schema= in Python), with lines such as "
            "'age: {min: 18, max: 100}' and 'sex: [female, male]'."
        )
    source, typed, person_ids = table, table.drop(columns=dropped), ids_in(table, person)
    table, written = typed.copy(deep=False), table[[]] if verbatim is None else verbatim
    for name in written.columns.drop(target, errors="ignore"):
        table[name] = written[name]
    with progress_bar("Masking, then attacking", 3) as advance:
        constraints = find_constraints(typed, person_ids)
        advance()
        release = replace(recipe, constraints=constraints).apply(table, rng, person_ids)
        advance()
        found = exposure(ThreatModel(People(table, None, target, known, person_ids), release))
    if found.solved and found.fails_span:
        raise Refused(
            f"The span attack solved for {found.solved.outcome}, so there is no release. Choose a "
            "larger k, drop or coarsen rare columns, or use a method that does not keep "
            "covariances, such as mdav."
        )
    _skip_draws(rng, recipe.method, found)
    changed = changes(table, release, person_ids)
    warnings = [
        *([] if person else person_warnings(source, dropped, release)),
        *code_warnings(typed[recipe.masked]),
        *release.notes,
        *constraint_warnings(constraints, typed, release),
        *(unchanged_warnings(typed, release, changed) if found.k == 1 else []),
    ]
    if target in written:
        release.table[target] = written[target]
    shuffled = release.table.sample(frac=1, random_state=rng, ignore_index=True)
    return Shared(shuffled, found, changed, _notes(recipe, table), warnings)


def release_record(
    shared: Shared, recipe: Recipe, roles: Roles, origin: Origin, output: Path, person: str | None
) -> str:
    """What was released from what, and its risks, as JSON. Any seed is left out."""
    written = Origin(output, file_checksum(output), shared.table.shape)
    settings = {"method": recipe.method.name, "k": recipe.k, "target": recipe.target}
    settings["person"] = person
    record = {
        "input": origin.record(),
        "release": written.record(),
        "settings": settings | vars(roles) | {"raw": recipe.raw, "reading": origin.options},
        "risks": shared.exposure.record(),
        "changes": shared.changes.record(),
        "warnings": origin.warnings + shared.warnings,
    }
    return as_json(record, date.today())


def checked_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with text for column names, as a file would have, and its rows numbered."""
    table = as_frame(as_frame(frame).rename(columns=str))
    return table.infer_objects().reset_index(drop=True)


def with_names_of(frame: pd.DataFrame, release: pd.DataFrame) -> pd.DataFrame:
    """A release of `checked_table` of ``frame``, under the frame's own column names."""
    return release.rename(columns={str(name): name for name in as_frame(frame).columns})


def _skip_draws(rng: np.random.Generator, method: Method, found: Exposure) -> None:
    """A seed must give the order of rows that it gave when three attacks drew from it first."""
    if found.solved and method.keeps_moments:
        rng.permutation(found.everyone)
    for _ in range(1 + ("unrounded_linkage_risk" in found.figures)):
        rng.choice(found.everyone, found.people, replace=False)


def _notes(recipe: Recipe, table: pd.DataFrame) -> list[str]:
    method, masked = recipe.method, table[recipe.masked]
    notes = [blocking_note(len(table))] if method.uses_mdav else []
    notes.append(method.caution)
    if method.private:
        notes.append(
            f"The release has ε-differential privacy with ε = {recipe.k:g} for each row, if the "
            "schema was not read from the data. The figures printed here do not."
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
