"""The model behind a distilled table's labels: fitted to the original, and asked about nobody.

Features are standardised. Outputs are one standardised number, or an indicator of each class.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge

#: The curved models learn from a sample of at most this many rows.
_MOST_TAUGHT = 30_000
_LANDMARKS, _PENALTY, _ROUNDS = 500, 0.3, 30
_BOOSTING = {"max_iter": 60, "max_leaf_nodes": 16, "max_features": 0.7, "early_stopping": False}


def taught(
    real: np.ndarray, outputs: np.ndarray, made: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The outputs to expect for the rows ``made``: the mean of a smooth model and boosting.

    They are then tilted until a linear or logistic fit to them is the original's. Both fits depend
    on the outputs only through their sums against each feature.
    """
    rows, seed = rng.permutation(len(real))[:_MOST_TAUGHT], int(rng.integers(2**31))
    lesson = real[rows], outputs[rows], made, seed
    expected = (_smooth(*lesson) + _boosted(*lesson)) / 2
    straight, lines = _straight(real, outputs, made), basis(np.c_[np.ones(len(made)), made])
    for _ in range(_ROUNDS * (outputs.shape[1] > 1)):
        expected = (expected + lines @ (lines.T @ (straight - expected))).clip(0, 1)
    return expected + lines @ (lines.T @ (straight - expected))


def basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span."""
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, sizes > 1e-8 * sizes[0]]


def _straight(real: np.ndarray, outputs: np.ndarray, made: np.ndarray) -> np.ndarray:
    if outputs.shape[1] > 1:
        model = LogisticRegression(max_iter=300).fit(real, outputs.argmax(axis=1))
        return model.predict_proba(made)
    return outputs.mean() + made @ np.linalg.lstsq(real, outputs - outputs.mean(), rcond=1e-8)[0]


def _smooth(real: np.ndarray, outputs: np.ndarray, made: np.ndarray, seed: int) -> np.ndarray:
    """A linear fit, and kernel ridge on what it leaves."""
    line = Ridge().fit(real, outputs)
    kernel = Nystroem(n_components=min(_LANDMARKS, len(real)), random_state=seed).fit(real)
    rest = outputs - line.predict(real).reshape(outputs.shape)
    bend = Ridge(_PENALTY).fit(kernel.transform(real), rest)
    parts = np.array_split(made, 1 + len(made) // _MOST_TAUGHT)
    sums = [line.predict(part) + bend.predict(kernel.transform(part)) for part in parts]
    return np.concatenate(sums).reshape(len(made), -1)


def _boosted(real: np.ndarray, outputs: np.ndarray, made: np.ndarray, seed: int) -> np.ndarray:
    if outputs.shape[1] == 1:
        model = HistGradientBoostingRegressor(**_BOOSTING, random_state=seed)
        return model.fit(real, outputs[:, 0]).predict(made)[:, None]
    model = HistGradientBoostingClassifier(**_BOOSTING, random_state=seed)
    chances = model.fit(real, outputs.argmax(axis=1)).predict_proba(made)
    return chances @ (model.classes_[:, None] == np.arange(outputs.shape[1]))
