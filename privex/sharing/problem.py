"""What an audit is asked, checked before any work is done."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import is_number, whole_number
from privex.errors import PrivexError, quoted
from privex.masking.method import Method
from privex.masking.registry import METHODS
from privex.sharing.roles import Names, Roles, assign_roles, checked_person, listed
from privex.sharing.warnings import person_warnings
from privex.study.data import with_target
from privex.study.models import judges
from privex.study.plan import checked_methods, checked_models, checked_repeats
from privex.tables.datasets import Dataset
from privex.tables.meaning.codes import code_warnings
from privex.tables.meaning.constraints import Constraints, find_constraints
from privex.tables.meaning.encoder import as_numbers
from privex.tables.meaning.identifiers import identifier_sign
from privex.tables.meaning.people import PersonIds, head_count, ids_in
from privex.tables.meaning.schema import Schema, read_schema
from privex.threads import cores

#: The test records that are explained.
RECORDS = 200
#: With fewer rows, a test part says next to nothing.
LEAST_ROWS = 30
#: Time grows with the square of the features, and kernel ridge's with the cube of the rows.
MOST_FEATURES = 200
MOST_SAMPLED = 10_000


@dataclass(frozen=True)
class Options:
    """The user's choices, other than the columns. `privex.audit` explains them."""

    max_risk: float
    max_membership: float
    methods: dict[Method, list[Any] | None]
    repeats: int
    rows: int
    jobs: int


@dataclass(frozen=True, eq=False)
class Problem:
    """What an audit predicts, from what, and against whom.

    ``scopes`` are the choices of columns to mask: ``all``, the ``features``, or only those that
    are ``known``. ``by_name`` says that the user named them, which ``privex mask`` must be told.
    ``person_ids`` has the ``person`` behind each of the data's rows, ``constraints`` what holds in
    them all, and ``warnings`` what the user may have overlooked.
    """

    scopes: dict[str, Roles]
    target: str
    data: Dataset
    models: dict[str, Any]
    known: tuple[str, ...] | None
    by_name: bool
    raw: bool
    seed: int
    schema: Schema | None
    schema_file: str
    person: str | None
    person_ids: PersonIds
    constraints: Constraints
    warnings: list[str]


def checked_options(
    max_risk: float,
    max_membership: float,
    methods: Any,
    repeats: int,
    rows: int,
    jobs: int | None,
    schema: Any,
) -> Options:
    """The options, once each is known to make sense."""
    for name, limit in (("risk", max_risk), ("membership", max_membership)):
        if not is_number(limit) or not 0 < limit <= 1:
            raise PrivexError(
                f"The {name} limit must be above 0 and at most 1, not {limit!r}. For 10%, give 0.1."
            )
    usual = [name for name, m in METHODS.items() if not m.extra and (schema or not m.private)]
    chosen = checked_methods(methods or usual)
    if not schema and (private := [method.name for method in chosen if method.private]):
        raise PrivexError(f"To try {quoted(private)}, declare the columns in --schema FILE.")
    return Options(
        float(max_risk),
        float(max_membership),
        chosen,
        checked_repeats(repeats, 2),
        checked_rows(rows),
        cores() if jobs is None else whole_number(jobs, "jobs", 1),
    )


def checked_rows(rows: int) -> int:
    """The most rows that a model is trained on."""
    if whole_number(rows, "rows", LEAST_ROWS) > MOST_SAMPLED:
        raise PrivexError(f"Models are trained on at most {MOST_SAMPLED:,} rows. Give fewer.")
    return int(rows)


def checked_known(table: pd.DataFrame, known: Names, dropped: list[str]) -> tuple[str, ...] | None:
    """The columns that the intruder knows, or None for all."""
    if known is None:
        return None
    if not (names := listed(table, known)):
        raise PrivexError("--known names no column. Name those that an intruder could know.")
    if absent := [name for name in names if name in dropped]:
        raise PrivexError(f"--known names {quoted(absent)}, which the release will not have.")
    return tuple(names) if len(names) + len(dropped) < table.shape[1] else None


def checked_data(table: pd.DataFrame, target: str, unmasked: list[str]) -> Dataset:
    """What models learn from. An identifier among the ``unmasked`` is no feature."""
    features = table.drop(columns=target)
    unused = tuple(name for name in features if name in unmasked and identifier_sign(table[name]))
    if not 1 <= (amount := features.shape[1] - len(unused)) <= MOST_FEATURES:
        raise PrivexError(
            f"This takes from 1 to {MOST_FEATURES} columns besides the target, and there are "
            f"{amount:,}. Choose them with --drop."
        )
    data = with_target(Dataset("table", features, table[target], unused=unused), LEAST_ROWS)
    if data.classes is None and len(values := np.unique(as_numbers(data.target))) == 2:
        return replace(data, classes=pd.Index(values))
    return data


def checked_judges(models: Any, data: Dataset) -> dict[str, Any]:
    """The models to judge by: by default a linear or logistic one, and boosting."""
    return checked_models(models or judges(data.classes is not None), data)


def checked_problem(
    table: pd.DataFrame,
    target: str,
    *,
    columns: Names,
    keep: Names,
    drop: Names,
    known: Names,
    mask_target: bool,
    raw: bool,
    schema: Any,
    models: Any,
    seed: int,
    person: str | None,
) -> Problem:
    """The columns' roles and the kind of target. With ``columns``, the unnamed are dropped."""
    (target,) = listed(table, [target])
    kept, dropped = listed(table, keep), listed(table, drop)
    person = checked_person(table, person, target)
    if target in dropped:
        raise PrivexError(f"The target {target!r} is in --drop. Take it out, or choose another.")
    if mask_target and target in kept:
        raise PrivexError(f"--mask-target masks {target!r} and --keep keeps it. Give only one.")
    if columns is not None:
        columns = listed(table, columns) + [target] * mask_target
        mask_target = target in columns
        dropped += [name for name in table if name not in {*columns, *kept, target}]
    roles = assign_roles(table, columns, kept + [target] * (not mask_target), dropped, person)
    data = checked_data(table.drop(columns=roles.dropped), target, roles.kept)
    known = checked_known(table, known, roles.dropped)

    def masking(names: Any) -> Roles:
        masked = [name for name in table if name in names]
        others = [name for name in table if name not in masked and name not in roles.dropped]
        return Roles(masked, others, roles.dropped)

    scopes = {"all" if mask_target else "features": roles}
    # `privex mask` would take a target that looks like an identifier for one.
    if not (mask_target or target in kept or identifier_sign(table[target])):
        scopes = {"all": masking([*roles.masked, target])} | scopes
    if known and columns is None:
        widest = next(iter(scopes.values())).masked
        few = masking({*known, *[target] * mask_target} & set(widest))
        scopes |= {"known": few} if few.masked and few not in scopes.values() else {}
    models, seed = checked_judges(models, data), whole_number(seed, "The seed", 0)
    file = str(schema) if isinstance(schema, str | os.PathLike) else "schema.yaml"
    person_ids = ids_in(table, person)
    constraints = find_constraints(table.drop(columns=roles.dropped), person_ids)
    if person_ids is not None:
        person_ids = person_ids[table[target].notna()]
        if (people := head_count(len(person_ids), person_ids)) < LEAST_ROWS:
            raise PrivexError(
                f"Too few people: at least {LEAST_ROWS} need a value for {target!r}, and the rows "
                f"belong to {people}."
            )
    warnings = [] if person else person_warnings(table, roles.dropped)
    warnings += code_warnings(table[next(iter(scopes.values())).masked])
    rest = columns is not None, bool(raw), seed, read_schema(schema), file
    return Problem(
        scopes, target, data, models, known, *rest, person, person_ids, constraints, warnings
    )
