"""Arithmetic on encrypted numbers, with TenSEAL's CKKS scheme.

CKKS fails silently: a result that is too large wraps round, and a polynomial strays far outside
the range that it was fitted on. Whoever computes cannot look at the numbers to check. So each
ciphertext travels with public bounds, which are checked on encryption and carried through every
step, and a step that could fail for any value within them is refused.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from numpy.polynomial import Chebyshev

from privex.checks import as_frame, is_number, numbers, whole_number
from privex.errors import PrivexError
from privex.lifecycle.checks import declared_range

#: The bits of the prime that holds the result, of the prime that each multiplication uses up,
#: and of the one for the keys.
_RESULT_BITS, _SCALE_BITS, _KEY_BITS = 60, 40, 58
#: Ring sizes, and the most bits that SEAL allows each at 128-bit security.
_RINGS = {8192: 218, 16384: 438, 32768: 881}
#: Results wrap round at 2^(60 - 40 - 1) = 524,288. The rest is a margin for rounding.
LARGEST = 500_000


def available() -> bool:
    """Whether TenSEAL can be loaded. It has no build for Intel Macs."""
    try:
        import_module("tenseal")
    except ImportError:
        return False
    return True


@dataclass(frozen=True, eq=False)
class Encrypted:
    """Encrypted numbers, their public bounds, and how many multiplications in a row are left.

    ``+`` and ``*`` work place by place, with another such vector or with a plain number.
    ``vector`` is TenSEAL's own object, which has no guards and holds no secret key.
    """

    vector: Any
    low: float
    high: float
    depth: int

    def __add__(self, other: "Encrypted | float") -> "Encrypted":
        term = self._operand(other)
        ends = _representable(self.low + term.low, self.high + term.high)
        left, right = _fresher_first(self, term)
        return Encrypted(left.vector + right.vector, *ends, right.depth)

    def __mul__(self, other: "Encrypted | float") -> "Encrypted":
        factor = self._operand(other)
        products = [a * b for a in (self.low, self.high) for b in (factor.low, factor.high)]
        ends = _representable(min(products), max(products))
        left, right = _fresher_first(self, factor)
        depth = _depth_after(right.depth, 1)
        return Encrypted(left.vector * right.vector, *ends, depth)

    @property
    def size(self) -> int:
        """The bytes that it takes to send."""
        return len(self.vector.serialize())

    def _operand(self, other: "Encrypted | float") -> "Encrypted":
        if not isinstance(other, Encrypted):
            if not is_number(other):
                raise PrivexError(f"Expected a finite number or an encrypted one, not {other!r}.")
            return Encrypted(float(other), *_representable(other, other), self.depth)
        if other.vector.context().data is not self.vector.context().data:
            raise PrivexError("These were encrypted under different keys. Use one KeyHolder.")
        if other.vector.size() != self.vector.size():
            raise PrivexError("These vectors differ in length. Encrypt equally many numbers.")
        return other


class KeyHolder:
    """The party with the secret key, whose ciphertexts allow ``depth`` multiplications in a row."""

    def __init__(self, depth: int = 1) -> None:
        if not available():
            raise PrivexError(
                "Homomorphic encryption needs TenSEAL, which is not installed and has no build "
                "for Intel Macs. Elsewhere, run: pip install tenseal"
            )
        import tenseal

        self.depth = whole_number(depth, "The depth", 1)
        bits = _RESULT_BITS + _SCALE_BITS * self.depth + _KEY_BITS
        ring = next((ring for ring, most in _RINGS.items() if bits <= most), None)
        if ring is None:
            raise PrivexError(f"No secure key has a depth of {depth}. Use a lower degree.")
        #: How many numbers one ciphertext holds.
        self.slots = ring // 2
        primes = [_RESULT_BITS, *[_SCALE_BITS] * self.depth, _KEY_BITS]
        self._public = tenseal.context(
            tenseal.SCHEME_TYPE.CKKS, ring, coeff_mod_bit_sizes=primes, n_threads=1
        )
        self._public.global_scale = 2.0**_SCALE_BITS
        # Every ciphertext refers to its context, so the secret key must not stay in there.
        self._secret = self._public.secret_key()
        self._public.make_context_public()

    def encrypt(self, values: Any, bounds: tuple[float, float]) -> Encrypted:
        """One ciphertext. The bounds are public, so declare them without looking at the values."""
        import tenseal

        low, high = _representable(*declared_range(bounds))
        column = pd.Series(values).to_frame()
        plain = numbers(as_frame(column, "The list of values"))[:, 0]
        if plain.min() < low or plain.max() > high:
            raise PrivexError(
                f"A value lies outside the declared bounds, {low:g} to {high:g}. "
                "Clip it or widen them."
            )
        if len(plain) > self.slots:
            raise PrivexError(f"A ciphertext holds {self.slots} numbers. Encrypt them in batches.")
        return Encrypted(tenseal.ckks_vector(self._public, plain), low, high, self.depth)

    def encrypt_records(
        self, records: pd.DataFrame, bounds: Mapping[Any, tuple[float, float]]
    ) -> list[Encrypted]:
        """A ciphertext for each column, with a place for each record."""
        records = as_frame(records, "The table of records")
        if absent := [name for name in records if name not in bounds]:
            raise PrivexError(f"No bounds are declared for {absent}. Give each column its own.")
        return [self.encrypt(records[name], bounds[name]) for name in records]

    def decrypt(self, result: Encrypted) -> np.ndarray:
        """The numbers, with the small error that CKKS leaves in them."""
        if result.vector.context().data is not self._public.data:
            raise PrivexError("This was encrypted under another key. Use its own KeyHolder.")
        return np.array(result.vector.decrypt(self._secret))


def explain_linear(
    features: Sequence[Encrypted], weights: Any, intercept: float, baseline: Any
) -> tuple[Encrypted, list[Encrypted]]:
    """A linear model's predictions and each feature's Shapley values, all still encrypted.

    Feature i gets weightᵢ × (valueᵢ - baselineᵢ). This takes a depth of 1, and no secret key.
    """
    if not features or not np.shape(weights) == np.shape(baseline) == (len(features),):
        raise PrivexError(f"Give one weight and one baseline value for each of {len(features)}.")
    terms = zip(features, np.asarray(weights, float), np.asarray(baseline, float), strict=True)
    shapley = [(feature + -base) * weight for feature, weight, base in terms]
    return sum(shapley[1:], shapley[0]) + float(intercept + np.dot(weights, baseline)), shapley


def approximate(function: Callable[..., Any], bounds: Any, degree: int) -> Chebyshev:
    """The polynomial that meets ``function`` at the Chebyshev points between the bounds."""
    degree = whole_number(degree, "The degree", 1)
    return Chebyshev.interpolate(function, degree, domain=declared_range(bounds))


def polynomial_depth(degree: int) -> int:
    """The depth that `apply_polynomial` uses: to rescale, to double the degree, and to weight."""
    return math.ceil(math.log2(whole_number(degree, "The degree", 1))) + 2


def apply_polynomial(polynomial: Chebyshev, values: Encrypted) -> Encrypted:
    """A result of `approximate`, at encrypted values whose bounds lie within those of its fit."""
    start, end = polynomial.domain
    if values.low < start or values.high > end:
        raise PrivexError(
            f"The values may lie anywhere from {values.low:.4g} to {values.high:.4g}, but the "
            f"polynomial was fitted from {start:.4g} to {end:.4g} and means nothing outside. "
            "Fit it on the wider range, or declare tighter bounds."
        )
    constant, *weights = map(float, polynomial.coef)
    depth = _depth_after(values.depth, polynomial_depth(len(weights)))
    # Chebyshev terms stay between -1 and 1, so small coefficients never multiply large errors.
    reach = sum(map(abs, weights))
    ends = _representable(constant - reach, constant + reach)
    offset, stretch = map(float, polynomial.mapparms())
    first, minus_first = (values.vector * (sign * stretch) + sign * offset for sign in (1, -1))

    @cache
    def term(n: int) -> Any:
        if n == 1:
            return first
        # The terms that are used again go on the left: see _fresher_first.
        product = term(n // 2) * term(n - n // 2)
        twice = product + product
        return minus_first + twice if n % 2 else twice - 1.0

    parts = [term(n) * weight for n, weight in enumerate(weights, 1)]
    return Encrypted(sum(parts[1:], parts[0]) + constant, *ends, depth)


def _fresher_first(one: Encrypted, other: Encrypted) -> tuple[Encrypted, Encrypted]:
    """TenSEAL lowers its right operand's depth, in place, to match the left one's."""
    return (one, other) if one.depth >= other.depth else (other, one)


def _representable(low: float, high: float) -> tuple[float, float]:
    if not max(-low, high) <= LARGEST:
        raise PrivexError(
            f"A number could reach {max(low, high, key=abs):,.0f}, and beyond ±{LARGEST:,} it "
            "would decrypt wrongly without warning. Use larger units or tighter bounds."
        )
    return float(low), float(high)


def _depth_after(depth: int, used: int) -> int:
    if used > depth:
        raise PrivexError(
            f"This step needs a depth of {used}, and the ciphertext has {depth} left. "
            "Make the KeyHolder with a greater depth."
        )
    return depth - used
