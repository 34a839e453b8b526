"""OpenDP's MST (McKenna, Miklau and Sheldon 2021), under the same guarantee as ``private``."""

import numpy as np
import pandas as pd

from privex.errors import PrivexError
from privex.masking.method import Context
from privex.masking.private.budget import opendp, rho_within
from privex.tables.declared import places_in
from privex.tables.meaning.schema import declared_for

#: Numbers are counted in this many bins of equal width.
_BINS = 16


def mst(table: pd.DataFrame, epsilon: float, context: Context) -> pd.DataFrame:
    """About as many invented rows as the table has. No seed reproduces them."""
    try:
        import mbi  # noqa: F401
        import polars
    except ImportError:
        raise PrivexError(
            "mst needs more libraries: install privex with its 'mst' extra."
        ) from None
    if table.shape[1] < 2:
        raise PrivexError("mst counts pairs of columns, so it needs at least two.")
    dp, entries, rng = opendp(), declared_for(table.columns, context.schema), context.rng
    sizes = np.array([entry.size for entry in entries])
    counts = np.array([len(entry.categories) or min(_BINS, entry.size) for entry in entries])
    bins = np.nan_to_num(places_in(table, entries) * counts // sizes, nan=-1).astype(np.int64)
    rho = rho_within(epsilon, context.delta, (1.0,))
    keys = {f"c{j}": list(range(-e.gaps, counts[j])) for j, e in enumerate(entries)}
    budget = dp.Context.compositor(
        polars.LazyFrame(dict(zip(keys, bins.T, strict=True))),
        dp.unit_of(contributions=1),
        dp.loss_of(rho=rho),
    )
    query = budget.query(rho=rho).contingency_table(keys=keys, algorithm=dp.mbi.MST())
    made = query.release().synthesize().select(list(keys)).to_numpy().astype(float)
    # OpenDP adds a key for anything undeclared, which noise and cells that do not fit have filled.
    made = np.where(np.isnan(made), rng.integers(counts, size=made.shape), made)
    starts, ends = (np.ceil(edge * sizes / counts) for edge in (made, made + 1))
    places = np.where(made < 0, np.nan, starts + rng.random(made.shape) * (ends - starts) // 1)
    parts = zip(table, entries, places.T, strict=True)
    return pd.DataFrame({name: entry.cells(own) for name, entry, own in parts})
