"""Exact values of a sum of simple terms that then passes through a curve.

The curve ties all the players together, so their coalitions must be listed. That is affordable
for many more of them than `agnostic` allows, because the model is never called and only the
players that move the sum count. A term adds an amount to one score in the coalitions that hold
all the players of one set and none of another.
"""

from enum import IntEnum

import numpy as np
from numba import njit
from scipy.special import expit, softmax

from privex.compiling import compiled
from privex.explain.simd import WIDTH, aligned, at_most, exp_minus, load, splat, store, total

#: The most players that may move the sum, for one record and one baseline row.
MOST_LISTED = 24
#: ``inside`` and ``outside`` are the two sets, with a bit for each player.
TERM = np.dtype([("inside", "i8"), ("outside", "i8"), ("score", "i8"), ("amount", "f8")])

#: The first players' coalitions lie across the columns, and the next players' down the rows, of a
#: table that fits in the cache. The table is filled anew for each coalition of the rest.
_COLUMN_BITS, _ROW_BITS = 4, 8
_COLUMN_MASK = WIDTH - 1
_INSIDE, _OUTSIDE, _MEMBERS = np.indices((WIDTH, WIDTH, WIDTH))
#: By a term's ``inside`` and ``outside`` among the first players, the columns where it applies.
_APPLIES = ((_MEMBERS & _INSIDE == _INSIDE) & (_MEMBERS & _OUTSIDE == 0)).astype(float)
_SIZES = np.bitwise_count(np.arange(2 ** (MOST_LISTED // 2))).astype(np.int64)


class Link(IntEnum):
    """The curve from a model's scores to its output."""

    IDENTITY = 0
    SIGMOID = 1
    SOFTMAX = 2
    EXP = 3

    def of(self, scores: np.ndarray) -> np.ndarray:
        """The outputs for rows × scores."""
        if self is Link.SOFTMAX:
            return softmax(scores, axis=1)
        return {Link.IDENTITY: np.asarray, Link.SIGMOID: expit, Link.EXP: np.exp}[self](scores)


@compiled
def listed(terms: np.ndarray, constant: np.ndarray, players: int, link: int) -> np.ndarray:
    """The Shapley values of link(constant + terms): at least ``players`` rows × scores.

    With w(s) the chance that a given set of s players is what precedes another one,
    φᵢ = Σ_{S∋i} (w(|S| - 1) + w(|S|)) v(S) - Σ_S w(|S|) v(S).
    """
    players, scores = max(players, _COLUMN_BITS), len(constant)  # Idle players change no value.
    row_bits = min(players - _COLUMN_BITS, _ROW_BITS)
    rows, table_bits = 1 << row_bits, _COLUMN_BITS + row_bits
    table, (as_member, as_any) = aligned(scores * rows), _weights(players)
    values = np.zeros((players, scores))
    for rest in range(1 << (players - table_bits)):
        _fill(table, terms, constant, rest, row_bits)
        _bend(table, scores, link)
        for score in range(scores):
            first, everyone = score * rows, splat(0.0)
            for row in range(rows):
                size, outputs = _SIZES[rest] + _SIZES[row], load(table, first + row)
                everyone = everyone + outputs * load(as_any, size)
                store(table, first + row, outputs * load(as_member, size))
            # The upper half holds the last player. Folding it down drops that player.
            for bit in range(row_bits - 1, -1, -1):
                with_player = splat(0.0)
                for row in range(first, first + (1 << bit)):
                    upper = load(table, row + (1 << bit))
                    with_player = with_player + upper
                    store(table, row, load(table, row) + upper)
                values[_COLUMN_BITS + bit, score] += total(with_player)
            folded, common = load(table, first), total(everyone)
            for player in range(players):
                values[player, score] -= common
                if player < _COLUMN_BITS:
                    values[player, score] += total(folded * load(_APPLIES, WIDTH << player))
                elif player >= table_bits and rest >> (player - table_bits) & 1:
                    values[player, score] += total(folded)
    return values


@njit
def _weights(players: int) -> tuple[np.ndarray, np.ndarray]:
    """The two weights in the formula, by the number of later members, and by column."""
    chances = np.zeros(players + 2)  # w(s) stands at s + 1.
    chances[1] = 1 / players
    for size in range(1, players):
        chances[size + 1] = chances[size] * size / (players - size)
    as_member, as_any = aligned(players), aligned(players)
    for beyond in range(players - _COLUMN_BITS + 1):
        for column in range(WIDTH):
            size = beyond + _SIZES[column]
            as_any[beyond, column] = chances[size + 1]
            as_member[beyond, column] = chances[size] + chances[size + 1]
    return as_member, as_any


@njit
def _fill(
    table: np.ndarray, terms: np.ndarray, constant: np.ndarray, rest: int, row_bits: int
) -> None:
    """Each coalition's scores, as running sums over subsets of the terms' Möbius coefficients."""
    rows, table_bits = 1 << row_bits, _COLUMN_BITS + row_bits
    for row in range(len(table)):
        store(table, row, splat(0.0))
    for score in range(len(constant)):
        store(table, score * rows, splat(constant[score]))
    for term in terms:
        if (term.inside >> table_bits) & ~rest or (term.outside >> table_bits) & rest:
            continue
        sets = (term.inside & _COLUMN_MASK) * WIDTH + (term.outside & _COLUMN_MASK)
        amounts = term.amount * load(_APPLIES, sets)
        first = term.score * rows + (term.inside >> _COLUMN_BITS & rows - 1)
        outside = subset = term.outside >> _COLUMN_BITS & rows - 1
        while True:
            sign = 1.0 - 2.0 * (_SIZES[subset] & 1)
            store(table, first + subset, load(table, first + subset) + sign * amounts)
            if subset == 0:
                break
            subset = (subset - 1) & outside
    for bit in range(row_bits):
        step = 1 << bit
        for start in range(0, len(table), 2 * step):
            for row in range(start, start + step):
                store(table, row + step, load(table, row + step) + load(table, row))


@njit
def _bend(table: np.ndarray, scores: int, link: int) -> None:
    """Replace the scores by the outputs."""
    if link != Link.SOFTMAX:
        for row in range(len(table)):
            odds = exp_minus(0.0 - at_most(load(table, row), 700.0))
            store(table, row, odds if link == Link.EXP else odds / (1.0 + odds))
        return
    rows = len(table) // scores
    for row in range(rows):
        shift, whole = splat(np.inf), splat(0.0)
        for at in range(row, len(table), rows):
            shift = at_most(shift, 0.0 - load(table, at))
        for at in range(row, len(table), rows):
            share = exp_minus(0.0 - (load(table, at) + shift))
            store(table, at, share)
            whole = whole + share
        inverse = 1.0 / whole
        for at in range(row, len(table), rows):
            store(table, at, load(table, at) * inverse)
