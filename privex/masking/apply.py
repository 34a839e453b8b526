"""`privex.mask`: a masked copy of a DataFrame, for measuring."""

import warnings
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from privex.checks import Seed, as_frame, as_table, column_list, randomness
from privex.errors import PrivexError
from privex.masking.methods.microaggregation import blocking_note
from privex.masking.registry import find_method
from privex.masking.release import Recipe
from privex.tables.meaning.schema import read_schema


def mask(
    frame: pd.DataFrame,
    method: str,
    k: float | None = None,
    columns: Iterable[Hashable] | None = None,
    scale: bool = True,
    seed: Seed = None,
    *,
    target: Hashable | None = None,
    schema: Any = None,
    delta: float | None = None,
) -> pd.DataFrame:
    """A masked copy of ``frame``, with the same index and column order, and nothing rounded.

    ``k`` is the least group size for microaggregation and mixing, the noise variance as a multiple
    of the column's variance for noise, and the number of components kept for a transform. It is 5
    by default, or 20 for ``distilled``. Only ``columns`` are masked (all, by default).
    Microaggregation takes text, dates and gaps, noise takes dates and gaps, and the other methods
    need complete columns. With ``scale`` every column weighs the same, whatever its units.

    ``target`` names the column that models will predict. It is released as it is, unless it is
    in ``columns``, and the methods that keep covariances keep those with it too. A synthetic
    method replaces every column, and returns new rows. A private one needs ε as ``k``, and takes
    ``schema`` and ``delta`` as `make_release` does. No seed reproduces its noise.

    ``seed=None`` draws fresh randomness. Whoever knows a seed can subtract the noise, so keep it
    as secret as the data. Rows stay in order, for measuring: to share a table, use `make_release`.
    """
    chosen, frame = find_method(method), as_frame(frame)
    names = column_list(frame, columns)
    invents = chosen.keeps_rows is False
    if invents and len(names) < frame.shape[1]:
        raise PrivexError(f"{method} makes rows that are nobody's. Leave out columns=.")
    if target is not None and column_list(frame, [target]) and columns is None and not invents:
        names.remove(target)
        if not names:
            raise PrivexError(f"The target {target!r} is the only column. Leave out target=.")
    table = frame[column_list(frame, names if target is None else [*names, target])]
    table = table if chosen.private else as_table(table)
    if chosen.takes == "numbers" and len(gaps := np.argwhere(table.isna().to_numpy())):
        row, column = gaps[0]
        raise PrivexError(
            f"Column {table.columns[column]!r} has a missing value in row {table.index[row]}, and "
            f"{method} needs them all. Replace it, or use make_release, which fills in means."
        )
    k = 5 if k is None and not (chosen.usual_k or chosen.private) else chosen.k_or_usual(k)
    recipe = Recipe(
        chosen, k, names, target, plain=True, scale=scale, schema=read_schema(schema), delta=delta
    )
    made = recipe.apply(table, randomness(seed))
    for note in filter(None, [*made.notes, chosen.uses_mdav and blocking_note(len(frame))]):
        warnings.warn(str(note), stacklevel=2)
    if len(release := made.table) != len(frame) or invents:
        return release
    masked = frame.copy()
    masked[names] = release[names].set_axis(frame.index)
    return masked
