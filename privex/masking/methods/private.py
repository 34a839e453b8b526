"""Synthetic tables with ε-differential privacy, where k is ε.

Two tables are neighbours if one row is replaced by any other, so the number of rows is public.
All that is known of a column besides the noisy sums is what the schema declares.
"""

from typing import Any

import numpy as np
import pandas as pd

from privex.errors import PrivexError, Refused, quoted
from privex.masking.method import Context
from privex.tables.meaning.schema import Declared, declared_for, observed

VOID = "Bounds and categories were read from the data, which voids the guarantee."
#: MST counts numbers in this many bins of equal width.
_BINS = 16
#: The noisy matrix has the square of this many cells.
_MOST_TERMS = 1000


def private_moments(table: pd.DataFrame, epsilon: float, context: Context) -> pd.DataFrame:
    """Draw a table from the sums of the columns and of their products, with Laplace noise."""
    entries, codes = _coded(table, context)
    blocks = [b for entry, code in zip(entries, codes, strict=True) for b in _blocks(entry, code)]
    terms = np.hstack([np.ones((len(table), 1)), *blocks])
    if terms.shape[1] > _MOST_TERMS:
        raise Refused(
            f"The schema has {terms.shape[1]:,} numbers and categories, and noise would swamp "
            f"more than {_MOST_TERMS:,}. Merge categories, or drop columns."
        )
    sensitivity = products_sensitivity(len(blocks))
    products = noisy_products(terms, sensitivity, epsilon, None if context.secure else context.rng)
    drawn = _Drawn(products / len(table), sensitivity / epsilon / len(table), len(table), context)
    return _decoded([drawn.column(entry) for entry in entries], entries, table)


def products_sensitivity(columns: int) -> float:
    """How far one record moves the upper triangle of ZᵀZ, added over all its cells.

    Let a and b be two records in [-1, 1] behind a 1, so of length m + 1, and u = a + b,
    v = a - b. Then aᵢaⱼ - bᵢbⱼ = (uᵢvⱼ + uⱼvᵢ)/2 and |uᵢ| + |vᵢ| ≤ 2. So the whole matrix moves
    by at most Σ|u|·Σ|v| ≤ (m + 1)², its diagonal by at most m, and a triangle by half their sum.
    Replacing a record of ones by one of zeros comes within ½ of that. A set of indicators at the
    height ½ meets the same bounds, and so counts as one column.
    """
    return ((columns + 1) ** 2 + columns) / 2


def noisy_products(
    terms: np.ndarray, sensitivity: float, epsilon: float, rng: np.random.Generator | None
) -> np.ndarray:
    """ZᵀZ with Laplace noise, where Z starts with a column of ones. Without ``rng``, OpenDP's."""
    products, upper = terms.T @ terms, np.triu_indices(terms.shape[1])
    if rng is None:
        dp = _opendp()
        space = dp.vector_domain(dp.atom_domain(T=float, nan=False)), dp.l1_distance(T=float)
        # The margin covers the rounding of the sums.
        rounding = products.size * len(terms) ** 2 * np.finfo(float).eps
        laplace = dp.m.make_laplace(*space, scale=(sensitivity + rounding) / epsilon)
        products[upper] = laplace(products[upper].tolist())
    else:
        products += rng.laplace(0, sensitivity / epsilon, products.shape)
    products[0, 0] = len(terms)
    return np.triu(products) + np.triu(products, 1).T


def mst(table: pd.DataFrame, epsilon: float, context: Context) -> pd.DataFrame:
    """OpenDP's MST (McKenna, Miklau and Sheldon 2021). No seed reproduces it."""
    try:
        import mbi  # noqa: F401
        import polars
    except ImportError:
        raise PrivexError(
            "mst needs more libraries: install privex with its 'mst' extra."
        ) from None
    if table.shape[1] < 2:
        raise PrivexError("mst counts pairs of columns, so it needs at least two.")
    dp, (entries, codes) = _opendp(), _coded(table, context)
    counts = [len(e.categories) or int(min(_BINS, _steps(e) + 1)) for e in entries]
    binned = {}
    for j, (entry, code, count) in enumerate(zip(entries, codes, counts, strict=True)):
        if not entry.categories:
            code = (code - entry.low + entry.step / 2) / _width(entry, count)
        binned[f"c{j}"] = np.nan_to_num(np.minimum(code, count - 1), nan=count).astype(np.int64)
    keys = {f"c{j}": list(range(count + entries[j].gaps)) for j, count in enumerate(counts)}
    # Replacing a row removes one and adds one.
    budget = dp.Context.compositor(
        polars.LazyFrame(binned), dp.unit_of(contributions=2), dp.loss_of(epsilon=float(epsilon))
    )
    query = budget.query(epsilon=float(epsilon))
    made = (
        query.contingency_table(keys=keys, algorithm=dp.mbi.MST()).release().synthesize(len(table))
    )
    columns, rng = [], context.rng
    for name, entry, count in zip(keys, entries, counts, strict=True):
        bins = made[name].to_numpy().astype(float)
        # OpenDP adds a key for anything undeclared, which only noise can have filled.
        bins = np.where(np.isnan(bins), rng.integers(count, size=len(bins)), bins)
        bins[bins == count] = np.nan
        within = entry.low - entry.step / 2 + (bins + rng.random(len(bins))) * _width(entry, count)
        columns.append(bins if entry.categories else within)
    return _decoded(columns, entries, table)


class _Drawn:
    """Draws each block from its linear regression on those before it, as the moments imply."""

    def __init__(self, moments: np.ndarray, noise: float, rows: int, context: Context) -> None:
        self.mean, self.rng = moments[0, 1:], context.rng
        variances, axes = np.linalg.eigh(moments[1:, 1:] - np.outer(self.mean, self.mean))
        self.covariance = axes * variances.clip(0) @ axes.T
        # A ridge of the noise's own size keeps regressions from chasing it.
        self.ridge = noise * np.sqrt(len(variances)) + 1e-9
        self.centred, self.used = np.empty((rows, len(variances)), order="F"), 0

    def column(self, entry: Declared) -> np.ndarray:
        """The codes of the next column."""
        if entry.categories:
            codes = self._classes(len(entry.categories) + entry.gaps)
            return np.where(codes < len(entry.categories), codes, np.nan)
        known = self._classes(2) == 0 if entry.gaps else np.ones(len(self.centred), dtype=bool)
        expected, variance = self._expected(1)
        # Gaps stand at 0, so all the variance belongs to the rest.
        values = self.rng.normal(expected[:, 0], np.sqrt(variance / max(known.mean(), 0.01)))
        values = np.where(known, values, 0)
        self._add(values[:, None])
        return np.where(known, entry.low + (values + 1) / 2 * (entry.high - entry.low), np.nan)

    def _classes(self, amount: int) -> np.ndarray:
        expected = self._expected(1 if amount == 2 else amount)[0]
        chances = (np.c_[1 - expected, 1 + expected] if amount == 2 else expected).clip(1e-12)
        ends = chances.cumsum(axis=1)
        codes = (ends < self.rng.random((len(ends), 1)) * ends[:, -1:]).sum(axis=1)
        self._add(_indicators(codes, amount))
        return codes

    def _expected(self, width: int) -> tuple[np.ndarray, float]:
        before, own = slice(self.used), slice(self.used, self.used + width)
        among = self.covariance[before, before] + self.ridge * np.eye(self.used)
        fitted = self.centred[:, before] @ np.linalg.solve(among, self.covariance[before, own])
        return self.mean[own] + fitted, max(self.covariance[own, own][0, 0] - fitted.var(), 0)

    def _add(self, block: np.ndarray) -> None:
        self.centred[:, self.used : self.used + block.shape[1]] = block - block.mean(axis=0)
        self.used += block.shape[1]


def _coded(table: pd.DataFrame, context: Context) -> tuple[list[Declared], list[np.ndarray]]:
    """A cell that the schema does not allow takes the middle, or the first category."""
    if context.schema is None:
        context.notes.append(VOID)
        entries = [observed(column) for _, column in table.items()]
    else:
        entries = declared_for(table, context.schema)
    codes, strays = [], []
    for entry, (name, column) in zip(entries, table.items(), strict=True):
        code = entry.codes(column)
        strays += [name] * bool((np.isnan(code) & ~(column.isna() & entry.gaps)).any())
        usual = 0 if entry.categories else (entry.low + entry.high) / 2
        codes.append(code if entry.gaps else np.nan_to_num(code, nan=usual))
    if strays and context.schema is not None:
        context.notes.append(
            f"Cells in {quoted(strays)} are missing or not among the declared categories, and "
            "were replaced. Check the schema's spelling, and its 'missing: true'."
        )
    return entries, codes


def _decoded(codes: list[np.ndarray], entries: list[Declared], table: pd.DataFrame) -> pd.DataFrame:
    parts = zip(table, entries, codes, strict=True)
    return pd.DataFrame({name: entry.cells(code, table[name]) for name, entry, code in parts})


def _blocks(entry: Declared, codes: np.ndarray) -> list[np.ndarray]:
    """A column as blocks of terms. In each, a row's absolute values add up to at most 1."""
    if amount := len(entry.categories):
        return [_indicators(np.nan_to_num(codes, nan=amount), amount + entry.gaps)]
    scaled = np.nan_to_num(2 * (codes - entry.low) / (entry.high - entry.low or 1) - 1)
    return [_indicators(np.isnan(codes), 2)] * entry.gaps + [scaled.clip(-1, 1)[:, None]]


def _indicators(codes: np.ndarray, amount: int) -> np.ndarray:
    return 2.0 * codes[:, None] - 1 if amount == 2 else (codes[:, None] == np.arange(amount)) / 2


def _steps(entry: Declared) -> float:
    return round((entry.high - entry.low) / entry.step) if entry.step else np.inf


def _width(entry: Declared, bins: int) -> float:
    return (entry.high - entry.low + entry.step) / bins or 1.0


def _opendp() -> Any:
    import opendp.prelude as dp

    dp.enable_features("contrib")
    return dp
