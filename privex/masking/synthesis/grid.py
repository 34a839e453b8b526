"""The values that a column can take: steps of 500, or ten-minute slots on working days."""

import numpy as np
import pandas as pd

from privex.masking.rounding import decimals_of
from privex.masking.synthesis.evidence import LEAST_HOLDERS, is_surprising
from privex.tables.meaning.encoder import DAY

_HOUR = 3600


class Continuum:
    """A column on no grid. Each value is its own place.

    On a grid, neighbours lie a ``step`` apart as places, and at least ``size`` apart as values.
    """

    step, size, words = 0.0, 0.0, ""

    def places(self, values: np.ndarray) -> np.ndarray:
        """Where values lie, in steps. One that is off the grid lies between two whole places."""
        return values

    def values(self, places: np.ndarray) -> np.ndarray:
        """The value at the nearest whole place."""
        return places


class Steps(Continuum):
    """Numbers that are ``origin`` plus a multiple of ``stride``, both in units of 1 / ``scale``."""

    def __init__(self, origin: int, stride: int, scale: int) -> None:
        self._origin, self._stride, self._scale = origin, stride, scale
        self.step, self.size = 1.0, stride / scale
        self.words = f"moves in steps of {self.size:,.12g}" * (stride > 1 and scale <= 100)

    def places(self, values: np.ndarray) -> np.ndarray:
        return np.round((values * self._scale - self._origin) / self._stride, 6)

    def values(self, places: np.ndarray) -> np.ndarray:
        return (np.floor(places + 0.5) * self._stride + self._origin) / self._scale


class Calendar(Continuum):
    """Each of the ``slots`` of each of the ``days``, both in seconds."""

    def __init__(self, days: np.ndarray, slots: np.ndarray, words: str) -> None:
        self.days, self.slots, self.words = days, slots, words
        self.step, self.size = 1.0, float(np.diff(slots).min(initial=DAY))

    def places(self, values: np.ndarray) -> np.ndarray:
        day = (self.days.searchsorted(values, "right") - 1).clip(0)
        last, time = len(self.slots) - 1, values - self.days[day]
        slot = np.interp(time, self.slots, range(last + 1), -0.5, last + 0.5)
        return np.where(np.isnan(values), np.nan, day * (last + 1) + slot)

    def values(self, places: np.ndarray) -> np.ndarray:
        whole = np.round(np.nan_to_num(places)).astype(np.int64)
        day, slot = np.divmod(whole.clip(0, self.days.size * self.slots.size - 1), self.slots.size)
        return np.where(np.isnan(places), np.nan, self.days[day] + self.slots[slot])


def grid_of(values: np.ndarray, is_date: bool) -> Continuum:
    """The coarsest grid that holds all these values."""
    if len(values := np.unique(values)) < 2:
        return Continuum()
    if is_date:
        return _calendar(values.astype(np.int64))
    decimals = decimals_of(values)
    if decimals is None or np.abs(values).max() * 10**decimals > 1e12:
        return Continuum()
    whole = np.round(values * 10**decimals).astype(np.int64)
    stride = int(np.gcd.reduce(np.diff(whole)))
    return Steps(int(whole[0] % stride), stride, 10**decimals)


def _calendar(seconds: np.ndarray) -> Calendar:
    held, times = np.divmod(seconds, DAY)
    size = np.gcd.reduce(np.append(times - times[0], DAY))
    days, slots = np.arange(held[0], held[-1] + 1), np.arange(times[0] % size, DAY, size)
    all_days, all_slots = len(days), len(slots)
    for part in ("is_month_end", "day", "month", "day_of_week"):
        theirs, every = (
            np.asarray(getattr(pd.DatetimeIndex(some.astype("datetime64[D]")), part))
            for some in (np.unique(held), days)
        )
        days = days[_in_use(theirs, every)]
    for length in (_HOUR, _HOUR // 4):
        slots = slots[_in_use(times // length, slots // length)]
    words = [f"moves in steps of {size / 60:g} minutes"] * bool(60 < size < DAY)
    words += ["keeps to certain hours"] * (len(slots) < all_slots)
    words += ["keeps to certain days"] * (len(days) < all_days)
    return Calendar(days * float(DAY), slots, " and ".join(words))


def _in_use(theirs: np.ndarray, every: np.ndarray) -> np.ndarray:
    """Which of ``every`` to keep: all, unless the values clearly keep to some."""
    values, counts = np.unique(theirs, return_counts=True)
    is_usual = counts >= LEAST_HOLDERS
    used = np.isin(every, values[is_usual])
    return used | ~is_surprising(counts[is_usual].sum(), counts[~is_usual].sum(), used.mean())
