"""Other people's generators, each as a function that ``privex benchmark`` can examine.

They are also the examples of how to bring a method. ``make benchmark`` installs their libraries.
"""

import numpy as np
import pandas as pd


def synthpop(frame: pd.DataFrame, k: int, seed: int) -> pd.DataFrame:
    """synthpop-py's CART, with at least ``k`` people in a leaf. Its own default is 5."""
    from synthpop import Synthesiser
    from synthpop.methods.cart_synth import tune_cart

    return Synthesiser(seed, default_syn_method=tune_cart(n_leaves=k)).fit(frame).generate()


def arf(frame: pd.DataFrame, k: int, seed: int) -> pd.DataFrame:
    """arfpy's adversarial random forest, with at least ``k`` in a leaf. Its own default is 5."""
    from arfpy.arf import arf as adversarial_forest

    np.in1d = np.isin  # noqa: NPY201  # arfpy calls the name that NumPy has dropped.
    np.random.seed(seed)  # noqa: NPY002  # It takes no seed.
    table = _complete(frame)
    # It fits a normal law in each leaf, and fails where a column is constant there.
    numbers = table.select_dtypes("number").columns
    table[numbers] += np.random.default_rng(seed).normal(0, 1e-9, table[numbers].shape)
    forest = adversarial_forest(table, min_node_size=k, verbose=False)
    forest.forde()
    return _like(forest.forge(len(table)), frame)


def smote(frame: pd.DataFrame, k: int, seed: int) -> pd.DataFrame:
    """imbalanced-learn's SMOTE: points between a person and one of their ``k`` nearest neighbours.

    It was never meant to protect anyone, and serves as a method that is known to leak.
    """
    from imblearn.over_sampling import SMOTE, SMOTENC

    table = _complete(frame)
    numbers, text = (table.select_dtypes(kind).columns for kind in ("number", "category"))
    means, spreads = table[numbers].mean(), table[numbers].std().replace(0, 1)
    table[numbers] = (table[numbers] - means) / spreads
    options = {"sampling_strategy": {0: 2 * len(table)}, "k_neighbors": k, "random_state": seed}
    sampler = SMOTENC(list(text), **options) if len(text) else SMOTE(**options)
    # It wants two classes, so one row is repeated as a second, which is left as it is.
    given = pd.concat([table, table[:1]], ignore_index=True)
    made, _ = sampler.fit_resample(given, given.index == len(table))
    made = made[len(given) :].copy()
    made[numbers] = made[numbers] * spreads + means
    return _like(made, frame)


def forest_diffusion(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """ForestDiffusion, with half its default steps and a quarter of its copies of each row.

    Its defaults take eight times as long, and may do better.
    """
    from ForestDiffusion import ForestDiffusionModel

    table = _complete(frame)
    levels = {name: c.cat.categories for name, c in table.select_dtypes("category").items()}
    codes = table.apply(lambda column: column.cat.codes if column.name in levels else column)
    sizes = [len(levels.get(name, ())) for name in table]
    model = ForestDiffusionModel(
        codes.to_numpy(float),
        n_t=25,
        duplicate_K=25,
        bin_indexes=[j for j, size in enumerate(sizes) if 0 < size <= 2],
        cat_indexes=[j for j, size in enumerate(sizes) if size > 2],
        n_jobs=1,
        seed=seed,
    )
    made = pd.DataFrame(model.generate(len(table)), columns=table.columns)
    for name, categories in levels.items():
        made[name] = categories[made[name].astype(int)]
    return _like(made, frame)


def _complete(frame: pd.DataFrame) -> pd.DataFrame:
    """The table without gaps: a missing number is the median with a flag, and text is empty."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind not in "iuf":
            columns[name] = column.fillna("").astype(str).astype("category")
            continue
        columns[name] = column.fillna(column.median()).astype(float)
        if column.hasnans:
            columns[f"{name} is missing"] = column.isna().astype(str).astype("category")
    return pd.DataFrame(columns)


def _like(made: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Undo `_complete`, and keep whole numbers whole."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind not in "iuf":
            columns[name] = made[name].astype(str).replace("", None)
            continue
        columns[name] = made[name].round() if (column.dropna() % 1 == 0).all() else made[name]
        if column.hasnans:
            columns[name] = columns[name].mask(made[f"{name} is missing"] == "True")
    return pd.DataFrame(columns)
