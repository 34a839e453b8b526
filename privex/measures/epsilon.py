"""The local differential privacy of Laplace noise, if a column's range were a bound."""

import numpy as np
import pandas as pd

from privex.masking.methods.noise import laplace_scales


def laplace_epsilons(frame: pd.DataFrame, k: float) -> pd.Series:
    """Each column's ε at noise level k: its range ÷ its Laplace scale, or 0 if it is constant.

    A record's ε is their sum. Ranges and scales come from the data, so this is no guarantee.
    """
    ranges = (frame.max() - frame.min()).astype(float)
    scales = laplace_scales(frame.to_numpy(dtype=float), k)
    return ranges / np.where(ranges > 0, scales, 1.0)
