"""Warnings of what would mislead whoever makes or receives a release."""

import numpy as np
import pandas as pd

from privex.errors import quoted
from privex.masking.release import Release
from privex.measures.anonymity import smallest_class
from privex.sharing.changes import Changes
from privex.sharing.roles import Roles
from privex.study.words import count, percent
from privex.tables.meaning.codes import code_warnings
from privex.tables.meaning.constraints import NEIGHBOURS, breaches, fixes, labels
from privex.tables.meaning.identifiers import is_discrete, names_a_person

_MOST_LISTED = 8
#: Under a name that says nothing, a column with more rows to a value is taken for a category.
_MOST_VISITS = 30
#: A column is as good as unmasked if this share of its cells, and of its rarer values, stay.
_UNCHANGED = 0.9


def table_warnings(table: pd.DataFrame, roles: Roles, release: Release | None = None) -> list[str]:
    """What its user may have overlooked in a table: repeated people, and codes."""
    repeats = [] if roles.person else _person_warnings(table, roles.dropped, release)
    # Only where privex made the release is a kept column known to have been meant so.
    unmeant = roles.kept if release and not release.recipe else []
    return repeats + code_warnings(table[roles.masked + unmeant])


def _person_warnings(table: pd.DataFrame, dropped: list[str], release: Release | None) -> list[str]:
    """If an identifier repeats: how many people there would be, and the release's k in people."""
    if (name := _likely_person(table, dropped)) is None:
        return []
    ids = labels(table[name])
    ids[ids < 0] = ids.max() + 1 + np.arange((ids < 0).sum())
    k = ""
    if release is not None and release.paired:
        k = f" Counted in people, k = {smallest_class(release.table, release.masked, ids):,}."
    return [
        f"{name!r} repeats. If it says whose a row is, the {len(table):,} rows belong to "
        f"{ids.max() + 1:,} people, and the figures, which count rows, overstate "
        f"their protection.{k} Give --person {name!r} (person= in Python)."
    ]


def _likely_person(table: pd.DataFrame, dropped: list[str]) -> str | None:
    """The column that most looks as if it said whose each row is, and that repeats."""
    found = {}
    for name, column in table.items():
        if not is_discrete(known := column.dropna()) or not 1 < known.nunique() < len(known):
            continue
        if names_a_person(name) or _like_visits(table, name, name in dropped):
            found[name] = names_a_person(name), known.nunique()
    return max(found, key=found.__getitem__, default=None)


def _like_visits(table: pd.DataFrame, name: str, dropped: bool) -> bool:
    """Whether the few rows of each value stand together, are equally many, or agree elsewhere.

    That a column is dropped is a sign too. Any other must stand together and show one more.
    """
    own = labels(table[name])
    sizes = np.bincount(own[own >= 0])
    if len(sizes) < (3 if dropped else 10) or not 1.2 < sizes.mean() <= _MOST_VISITS:
        return False
    together = bool((np.diff(own[own >= 0]) >= 0).all())
    if together == dropped:
        return together
    others = (labels(table[other]) for other in table.columns.drop(name)[:NEIGHBOURS])
    return np.ptp(sizes) == 0 or any(fixes(own, other) for other in others)


def constraint_warnings(original: pd.DataFrame, release: Release) -> list[str]:
    """The released rows that break a constraint of the original's, most first."""
    table = release.table
    found = sorted(breaches(release.constraints, original, table).items(), key=lambda f: -f[1])
    lines = [
        f"Unlike the original, the release has {words} in {rows:,} of {len(table):,} rows."
        for words, rows in found[:_MOST_LISTED]
    ]
    rest = len(found) - _MOST_LISTED
    return lines + [f"It breaks {count(rest, 'more such rule')}."] * (rest > 0)


def unchanged_warnings(original: pd.DataFrame, release: Release, changed: Changes) -> list[str]:
    """The masked columns that came out nearly as they went in, as rounding can make them."""
    shares, names = changed.columns["unchanged"], []
    for name in shares.index[shares >= _UNCHANGED]:
        before, after = np.split(labels(pd.concat([original[name], release.table[name]])), 2)
        rarer = (before >= 0) & (before != np.bincount(before[before >= 0], minlength=1).argmax())
        if rarer.any() and (before == after)[rarer].mean() >= _UNCHANGED:
            names.append(name)
    if not names:
        return []
    least = shares[names].min()
    return [
        f"Masking left {quoted(names)} unchanged in "
        f"{'every cell' if least == 1 else f'{percent(least)} of cells or more'}, so it is as good "
        "as kept. Mask more strongly, use a method that forms groups such as mdav, or drop it."
    ]
