"""Distilling: synthetic features, labelled so as to teach what the original would have taught."""

import numpy as np
import pandas as pd

from privex.checks import spread
from privex.errors import PrivexError, Refused
from privex.masking.method import Context
from privex.masking.methods.margins import FEW, Margin
from privex.masking.methods.synthetic import cart
from privex.masking.rounding import rounded
from privex.tables.meaning.encoder import MOST_INDICATORS, Encoder
from privex.threads import thread_map

#: Labels are balanced within random blocks of at most this many rows, so that time is linear.
_BLOCK = 2000


def distilled(table: pd.DataFrame, k: int, context: Context) -> pd.DataFrame:
    """Features from `cart`, and a target like the original's, dealt out as a teacher expects."""
    from privex.masking.methods.balance import balanced
    from privex.masking.methods.teacher import taught

    name, rng = context.target_name, context.rng
    if not context.target_is_masked or table.shape[1] < 2:
        raise PrivexError(
            "distilled keeps the explanations of one column by the others. Name that column in "
            "--target (target= in Python), and mask them all."
        )
    features, margin = table.drop(columns=name), Margin(table[name], rng)
    target = rounded(margin.at(rng.permutation(len(table)), rng).to_frame(name), table)[name]
    if (distinct := target.nunique()) < 2 or (margin.is_text and distinct > MOST_INDICATORS):
        raise Refused(
            f"The target {name!r} must be a number that varies, or have from 2 to "
            f"{MOST_INDICATORS} classes of at least {FEW} people. Choose another, or use cart."
        )
    release = rounded(cart(features, k, context), features)

    (outputs, known), (labels, labelled) = _outputs(table[name], target, margin.is_text)
    encoder = Encoder(features)
    real = encoder.matrix(features[known])
    made = encoder.matrix(release[labelled], own_means=True)
    real, made = ((x - real.mean(axis=0)) / spread(real) for x in (real, made))
    expected = taught(real, outputs, made, rng)
    dealt = _classes_due(labels, expected, rng) if labels.shape[1] > 1 else np.arange(len(made))

    def deal(rows: np.ndarray) -> np.ndarray:
        return dealt[rows][balanced(made[rows], expected[rows], labels[dealt[rows]])]

    blocks = np.array_split(np.arange(len(made)), -(-len(made) // _BLOCK))
    order = np.arange(len(target))
    order[labelled] = order[labelled][np.concatenate(thread_map(deal, blocks))]
    release[name] = target.iloc[order].array
    return release[table.columns]


def _outputs(
    original: pd.Series, target: pd.Series, is_text: bool
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each as indicators or as a standardised number, with flags for the rows that have one."""
    encoder = Encoder(original.to_frame())
    codes = [encoder.codes(column.to_frame()) for column in (original, target)]
    if is_text or original.nunique() == 2 == target[target.isin(original)].nunique():
        classes = np.unique(codes[1][target.notna()])
        return [
            ((c == classes)[has := np.isin(c[:, 0], classes)].astype(float), has) for c in codes
        ]
    mean, deviation = np.nanmean(codes[0]), np.nanstd(codes[0])
    return [((c[has := ~np.isnan(c[:, 0])] - mean) / deviation, has) for c in codes]


def _classes_due(labels: np.ndarray, expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of ``labels``, such that every stretch has each class as often as it is expected."""
    shares = expected.sum(axis=0).clip(1)
    turns = (np.arange(len(labels)) * (np.sqrt(5) - 1) / 2 + rng.random()) % 1
    return labels.argmax(axis=0)[np.searchsorted(shares.cumsum()[:-1] / shares.sum(), turns)]
