"""ε-differential privacy for a table, a mean and a linear model.

Two tables are neighbours if one record is replaced by any other, so the number of records is
public. Bounds are declared by the caller, and values beyond them are clipped.

This is for study. A seed gives away the noise, numpy's generator is not cryptographic, and
floating-point noise leaks through its last digits. Use OpenDP for a release.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from privex.checks import Seed, as_frame, is_number, numbers, randomness, whole_number
from privex.errors import PrivexError
from privex.lifecycle.checks import declared_range, positive
from privex.lifecycle.randomised_response import randomise_numbers
from privex.lifecycle.regression import linear_model, training_table, with_intercept

#: A (low, high) pair for each column, in the table's order.
Bounds = Sequence[tuple[float, float]]

#: Huber's loss turns from square to linear at this error, on a target scaled to [-1, 1].
HUBER = 0.25
#: The solver stops once the gradient is this short. The sensitivity allows for it.
_TOLERANCE = 1e-8
#: With less, collinear columns could stall the solver, and stalling would depend on the data.
_LEAST_PENALTY = 1e-9


def laplace_scale(sensitivity: float, epsilon: float) -> float:
    """The noise for numbers whose changes between neighbours add up to at most ``sensitivity``."""
    return positive(sensitivity, "The sensitivity") / positive(epsilon, "epsilon")


def noisy_entries(table: Any, bounds: Bounds, epsilon: float, seed: Seed = None) -> np.ndarray:
    """Local privacy: Laplace noise on every cell. A record's columns share ``epsilon`` equally."""
    columns, rng = numbers(as_frame(table)).T, randomness(seed)
    share = positive(epsilon, "epsilon") / len(columns)
    pairs = zip(columns, _declared(bounds, len(columns)), strict=True)
    return np.column_stack([randomise_numbers(column, ends, share, rng) for column, ends in pairs])


def noisy_mean(
    values: Any, bounds: tuple[float, float], epsilon: float, seed: Seed = None
) -> float:
    """Central privacy for one column's mean, which one record moves by at most range ÷ n."""
    low, high = declared_range(bounds)
    column = np.asarray(values)
    if not (column.ndim == 1 and column.dtype.kind in "biuf" and len(column)):
        raise PrivexError("The values must be one column of numbers, with at least one row.")
    if np.isnan(column).any():
        raise PrivexError("A value is missing. Fill it with a constant chosen in advance.")
    scale = laplace_scale((high - low) / len(column), epsilon)
    return float(column.clip(low, high).mean() + randomness(seed).laplace(0, scale))


def products_sensitivity(columns: int) -> float:
    """How far one record moves the upper triangle of ZᵀZ, added over all its cells.

    Let a and b be two records in [-1, 1] behind a 1, so of length m + 1, and u = a + b,
    v = a - b. Then aᵢaⱼ - bᵢbⱼ = (uᵢvⱼ + uⱼvᵢ)/2 and |uᵢ| + |vᵢ| ≤ 2. So the whole matrix moves
    by at most Σ|u|·Σ|v| ≤ (m + 1)², its diagonal by at most m, and a triangle by half their sum.
    Replacing a record of ones by one of zeros comes within ½ of that.
    """
    return ((columns + 1) ** 2 + columns) / 2


def noisy_products(scaled: np.ndarray, epsilon: float, seed: Seed = None) -> np.ndarray:
    """ZᵀZ with Laplace noise, where Z is a column of ones and a table clipped to [-1, 1]."""
    terms, sensitivity = with_intercept(scaled.clip(-1, 1)), products_sensitivity(scaled.shape[1])
    products = terms.T @ terms
    products += randomness(seed).laplace(0, laplace_scale(sensitivity, epsilon), products.shape)
    products[0, 0] = len(terms)
    return np.triu(products) + np.triu(products, 1).T


def fit_from_summaries(table: Any, bounds: Bounds, epsilon: float, seed: Seed = None) -> Any:
    """Central privacy for least squares: solve the normal equations of `noisy_products`.

    Noise can make those equations singular, so negative eigenvalues are raised to 0 and a ridge
    of the noise's own size is added. Neither looks at the data again, so neither costs privacy.
    """
    scaled, centres, units = _scaled(table, bounds)
    products = noisy_products(scaled, epsilon, seed)
    ridge = np.sqrt(2 * len(units)) * laplace_scale(products_sensitivity(len(units)), epsilon)
    sizes, axes = np.linalg.eigh(products[:-1, :-1])
    coefficients = axes @ (axes.T @ products[:-1, -1] / (sizes.clip(0) + ridge))
    return linear_model(coefficients, centres, units)


def penalised_coefficients(scaled: np.ndarray, penalty: float) -> np.ndarray:
    """The minimiser of mean Huber loss + penalty/2 · ‖coefficients‖². It is not yet private."""
    design, target = with_intercept(scaled[:, :-1]), scaled[:, -1]
    rows, width = design.shape
    coefficients = np.zeros(width)
    # Reweighted least squares lowers the loss at every step, and the minimum is unique.
    while True:
        errors = design @ coefficients - target
        slope = design.T @ errors.clip(-HUBER, HUBER) / rows + penalty * coefficients
        if np.linalg.norm(slope) <= _TOLERANCE:
            return coefficients
        weighted = design.T * (HUBER / np.abs(errors).clip(HUBER)) / rows
        coefficients -= np.linalg.solve(weighted @ design + penalty * np.eye(width), slope)


def penalised_sensitivity(rows: int, columns: int, penalty: float) -> float:
    """How far one record moves `penalised_coefficients`, in Euclidean distance.

    A record's gradient is at most HUBER·√columns long, so replacing it changes the mean gradient
    by at most twice that ÷ rows. The penalty makes the loss strongly convex, so the minimiser
    moves by at most that change ÷ penalty. Each of the two solutions may also be off by the
    solver's tolerance ÷ penalty.
    """
    return float(2 * (HUBER * np.sqrt(columns) / rows + _TOLERANCE) / penalty)


def fit_penalised(
    table: Any, bounds: Bounds, epsilon: float, penalty: float | None = None, seed: Seed = None
) -> Any:
    """Central privacy by output perturbation (Chaudhuri, Monteleoni and Sarwate, 2011).

    The noise has density proportional to exp(-ε‖noise‖ ÷ sensitivity). A larger ``penalty``
    needs less of it, and shrinks the model more. The default balances the two for features of
    variance 0.1 on the [-1, 1] scale. A penalty tuned on the data would void the guarantee.
    """
    scaled, centres, units = _scaled(table, bounds)
    rows, columns = scaled.shape
    if penalty is None:
        noise = columns * laplace_scale(penalised_sensitivity(rows, columns, 1.0), epsilon)
        penalty = max(float(np.sqrt(0.1 * noise)), _LEAST_PENALTY)
    if not is_number(penalty) or penalty < _LEAST_PENALTY:
        raise PrivexError(f"The penalty must be at least {_LEAST_PENALTY:g}, not {penalty!r}.")
    sensitivity = penalised_sensitivity(rows, columns, penalty)
    rng = randomness(seed)
    length = rng.gamma(columns, laplace_scale(sensitivity, epsilon))
    direction = rng.normal(size=columns)
    shift = length * direction / np.linalg.norm(direction)
    return linear_model(penalised_coefficients(scaled, penalty) + shift, centres, units)


def composed_epsilon(epsilon: float, releases: int, delta: float) -> float:
    """The total ε, at ``delta``, of several Laplace releases of one number, each at ``epsilon``."""
    from dp_accounting.pld.privacy_loss_distribution import from_laplace_mechanism

    total = positive(epsilon, "epsilon") * whole_number(releases, "releases", 1)
    if not is_number(delta) or not 0 <= delta < 1:
        raise PrivexError(f"delta must be at least 0 and below 1, not {delta!r}.")
    # The accountant compares two Laplace laws one sensitivity apart, whatever makes neighbours.
    # It rounds losses up to its grid, so the result errs on the safe side.
    loss = from_laplace_mechanism(1 / epsilon, value_discretization_interval=epsilon / 200)
    return min(total, float(loss.self_compose(int(releases)).get_epsilon_for_delta(delta)))


def _scaled(table: Any, bounds: Bounds) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table clipped and mapped to [-1, 1], with the centres and units of that map."""
    values = training_table(table)
    low, high = np.transpose(_declared(bounds, values.shape[1]))
    centres, units = (low + high) / 2, (high - low) / 2
    return ((values - centres) / units).clip(-1, 1), centres, units


def _declared(bounds: Bounds, columns: int) -> list[tuple[float, float]]:
    if not np.iterable(bounds) or len(bounds) != columns:
        raise PrivexError(
            f"Declare bounds (low, high) for each of the {columns} columns. Take them from what "
            "is possible, never from the data."
        )
    return [declared_range(pair) for pair in bounds]
