"""k-anonymity by hand: pseudonyms, bands and redaction, and what an intruder can still infer."""

import hmac
import secrets
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import as_frame, column_list, numbers, whole_number
from privex.errors import PrivexError
from privex.lifecycle.checks import positive
from privex.masking.methods.generalise import band_middles, suppressed
from privex.measures.anonymity import class_counts, class_labels

KEY_BYTES = 32


def new_key() -> bytes:
    """A secret for `pseudonymise`, from the operating system's randomness."""
    return secrets.token_bytes(KEY_BYTES)


def pseudonymise(values: pd.Series, key: bytes) -> pd.Series:
    """Each identifier's text replaced by the first 128 bits of its HMAC-SHA256 under ``key``.

    Equal identifiers get equal pseudonyms, and missing ones stay missing. A bare hash would not
    do, because anyone can hash every possible identifier and compare.
    """
    if not isinstance(key, bytes) or len(key) < KEY_BYTES:
        raise PrivexError(f"The key must be at least {KEY_BYTES} random bytes. Use new_key().")
    return values.astype(object).map(
        lambda value: hmac.digest(key, str(value).encode(), "sha256")[:16].hex(), na_action="ignore"
    )


def aggregate(values: pd.Series, width: float) -> pd.Series:
    """Each number replaced by the middle of its band. Bands start at the multiples of ``width``."""
    width = positive(width, "The width of a band")
    middles = band_middles(numbers(values.to_frame(), allow_missing=True)[:, 0], width)
    return pd.Series(middles, values.index, name=values.name)


def redact_ending(values: pd.Series, keep: int) -> pd.Series:
    """The first ``keep`` characters of each value, and one star that hides the rest's length."""
    keep = whole_number(keep, "The number of characters to keep", 0)
    return values.astype(object).map(lambda value: f"{str(value)[:keep]}*", na_action="ignore")


def anonymise(
    frame: pd.DataFrame,
    columns: Iterable[Hashable],
    k: int,
    widths: Mapping[Any, float] | None = None,
) -> pd.DataFrame:
    """A copy that is k-anonymous on ``columns``, with every row kept and in order.

    The columns in ``widths`` are first put in bands. Then records in classes smaller than k lose
    one cell after another, in the order of ``columns``, so name the most dispensable first. If
    fewer than k end up wholly blank, the smallest other class is blanked to join them.
    """
    release = as_frame(frame).copy()
    names, k = column_list(release, columns), whole_number(k, "k", 1)
    if k > len(release):
        raise PrivexError(f"Classes of k={k} cannot be made from {len(release)} rows. Lower k.")
    for name, width in (widths or {}).items():
        column_list(release, [name])
        release[name] = aggregate(release[name], width)
    blank, _ = suppressed(np.column_stack([pd.factorize(release[name])[0] for name in names]), k)
    for name, cells in zip(names, blank.T, strict=True):
        release[name] = release[name].mask(cells)
    return release


def class_sizes(frame: pd.DataFrame, columns: Iterable[Hashable]) -> np.ndarray:
    """For each row, how many rows agree with it on ``columns``, itself included."""
    labels = class_labels(frame, columns)
    return np.bincount(labels)[labels]


def possible_values(
    release: pd.DataFrame, columns: Iterable[Hashable], sensitive: Hashable
) -> pd.DataFrame:
    """For each person, which values of ``sensitive`` an intruder who finds their class must allow.

    A row with one True is a disclosure. For two releases of the same people, join the two results
    with ``&``: the true value is possible in both.
    """
    names = column_list(as_frame(release), columns)
    present = class_counts(release, names, sensitive) > 0
    return present.iloc[class_labels(release, names)].set_axis(release.index)
