"""How much masking changes a table."""

import numpy as np
import pandas as pd

from privex.checks import spread
from privex.measures.linkage import masked_points
from privex.measures.threat_model import ThreatModel
from privex.tables.meaning.encoder import Encoder
from privex.tables.meaning.pairing import paired


def information_loss(frame: pd.DataFrame, masked: pd.DataFrame) -> float:
    """100 · SSE / SST on columns standardised by the original, in per cent.

    0 is no change and 100 is as bad as releasing the column means; noise can exceed 100. Rows
    must correspond, as for `linkage_risk`. Columns that are constant in the original do not count.
    """
    frame, masked = paired(frame, masked)
    encoder = Encoder(frame)
    return _percent_lost(encoder.points(frame), encoder.points(masked))


def loss(threat: ThreatModel) -> float:
    """`information_loss` on a release's masked columns."""
    return _percent_lost(*masked_points(threat, tuple(threat.release.masked)))


def _percent_lost(original: np.ndarray, released: np.ndarray) -> float:
    varies = np.ptp(original, axis=0) > 0
    if not varies.any():
        return 0.0
    errors = ((released - original) ** 2).sum(axis=0) / spread(original) ** 2
    return float(100 * errors[varies].mean() / (len(original) - 1))


def blanked(threat: ThreatModel) -> float:
    """The share of the masked columns' filled cells that the release has lost to gaps."""
    masked, tables = threat.release.masked, (threat.people.members, threat.release.table)
    before, after = (
        np.mean(t.notna().to_numpy().compress(t.columns.isin(masked), 1)) for t in tables
    )
    return max(0.0, float(1 - after / before)) if before else 0.0
