"""Each player's share of the leaves of trees, in compiled loops.

Take a record, a baseline row and a leaf. On the way to the leaf, let the record alone take the
right turns for a players, and the baseline alone for b. If for some player neither does, no
coalition gets there. Otherwise the leaf is reached when the a are in and the b are out, so each
of the a gains (a - 1)! b! / (a + b)! of its value, and each of the b loses a! (b - 1)! / (a + b)!.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from privex.compiling import compiled
from privex.explain.links import MOST_LISTED, TERM, listed

#: `by_patterns` keeps a table with an entry for each subset of the players on a path.
MOST_IN_A_PATTERN = 16
_FREE, _IN, _OUT = 0, 1, 2
_ONES = np.bitwise_count(np.arange(2**MOST_IN_A_PATTERN))


class Trees(NamedTuple):
    """An `Ensemble` whose children are numbered across all trees, with each node's player."""

    nodes: np.ndarray
    bits: np.ndarray
    player_at: np.ndarray
    values: np.ndarray
    roots: np.ndarray
    feeds: np.ndarray
    players: int
    scores: int


@njit(inline="always")
def _goes_left(node: Any, cell: float, bits: np.ndarray) -> bool:
    if node.words == 0:
        return (cell <= node.threshold) | ((cell != cell) & (node.gap_left != 0))
    if cell != cell:
        return node.gap_left != 0
    if not -1 < cell < 32 * node.words:
        return False
    return bits[node.first_word + (int(cell) >> 5)] >> (int(cell) & 31) & 1 != 0


@compiled
def path_players(trees: Trees) -> np.ndarray:
    """For each tree, the most players on a path from its root."""
    nodes, _, player_at, _, roots, _, players, _ = trees
    most, met = np.zeros(len(roots), np.int64), np.zeros(players, np.int64)
    pending = np.empty(len(nodes) + 1, np.int64)
    for tree in range(len(roots)):
        pending[0], top, count = roots[tree], 1, 0
        while top:
            top -= 1
            at = pending[top]
            if at < 0:  # Both branches of the node ~at are done.
                met[player_at[~at]] -= 1
                count -= met[player_at[~at]] == 0
            elif nodes[at].left >= 0:
                count += met[player_at[at]] == 0
                met[player_at[at]] += 1
                most[tree] = max(most[tree], count)
                pending[top] = ~at
                pending[top + 1], pending[top + 2] = nodes[at].left, nodes[at].right
                top += 3
    return most


@compiled
def sums(trees: Trees, rows: np.ndarray) -> np.ndarray:
    """What the leaves of each row add up to: rows × scores."""
    nodes, bits, _, values, roots, feeds, _, scores = trees
    found = np.zeros((len(rows), scores))
    for tree in range(len(roots)):
        for row in range(len(rows)):
            at = roots[tree]
            while nodes[at].left >= 0:
                node = nodes[at]
                at = node.left if _goes_left(node, rows[row, node.column], bits) else node.right
            for k in range(values.shape[1]):
                found[row, feeds[tree] + k] += values[at, k]
    return found


@njit(inline="always")
def _descend(
    nodes: np.ndarray,
    bits: np.ndarray,
    player_at: np.ndarray,
    record: np.ndarray,
    baseline: np.ndarray,
    sides: np.ndarray,
    forks: np.ndarray,
    at: int,
    depth: int,
) -> tuple[int, int]:
    """Go down to a leaf. Where the two rows part, a player who is still free is put in.

    ``forks`` is a stack of ``depth`` such players, each with the branch that is left to visit.
    """
    while nodes[at].left >= 0:
        node, player = nodes[at], player_at[at]
        left = _goes_left(node, record[node.column], bits)
        if left != _goes_left(node, baseline[node.column], bits):
            if sides[player] == _FREE:
                sides[player], forks[depth, 0] = _IN, player
                forks[depth, 1] = node.right if left else node.left
                depth += 1
            left ^= sides[player] == _OUT
        at = node.left if left else node.right
    return at, depth


@njit(inline="always")
def _ascend(sides: np.ndarray, forks: np.ndarray, depth: int) -> tuple[int, int]:
    """Go back to the last branch that is left, with its player out. It is -1 at the end."""
    while depth and sides[forks[depth - 1, 0]] == _OUT:
        depth -= 1
        sides[forks[depth, 0]] = _FREE
    if depth:
        sides[forks[depth - 1, 0]] = _OUT
    return forks[depth - 1, 1] if depth else -1, depth


@compiled
def by_pairs(
    trees: Trees, records: np.ndarray, baselines: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    """Add to ``out``, scores × players × records, by visiting the leaves that each pair reaches.

    ``shares[a, b]`` is what each of the a gains.
    """
    nodes, bits, player_at, values, roots, feeds, players, _ = trees
    sides, forks = np.zeros(players, np.int8), np.empty((len(shares), 2), np.int64)
    for tree in range(len(roots)):
        for base in range(len(baselines)):
            baseline = baselines[base]
            for row in range(len(records)):
                record, at, depth = records[row], roots[tree], 0
                while at >= 0:
                    at, depth = _descend(
                        nodes, bits, player_at, record, baseline, sides, forks, at, depth
                    )
                    a = 0
                    for fork in range(depth):
                        a += sides[forks[fork, 0]] == _IN
                    gain, loss = shares[a, depth - a], -shares[depth - a, a]
                    for k in range(values.shape[1]):
                        for fork in range(depth):
                            player = forks[fork, 0]
                            share = gain if sides[player] == _IN else loss
                            out[feeds[tree] + k, player, row] += share * values[at, k]
                    at, depth = _ascend(sides, forks, depth)


@compiled
def by_patterns(
    trees: Trees, records: np.ndarray, baselines: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    """As `by_pairs`, by visiting each leaf once, which is faster for many baseline rows.

    All that a leaf needs to know of a row is its pattern: the players for which it takes a wrong
    turn. Few patterns occur, so the shares are worked out for those and looked up.
    """
    nodes, bits, player_at, values, roots, feeds, _, _ = trees
    count, rows = len(records), len(records) + len(baselines)
    columns = np.empty((records.shape[1], rows))
    for column in range(len(columns)):
        for row in range(rows):
            cell = records[row, column] if row < count else baselines[row - count, column]
            columns[column, row] = cell
    # A branch waits with its node, its rows' patterns, and the players that their bits stand for.
    waiting, lengths = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    patterns, paths = np.zeros((2, rows), np.uint16), np.zeros((2, MOST_IN_A_PATTERN), np.int64)
    slots, seen = np.zeros(1 << MOST_IN_A_PATTERN, np.uint32), np.empty(rows, np.uint16)
    copies, places = np.empty(rows), np.empty(count, np.uint32)
    table = np.empty((MOST_IN_A_PATTERN, count + 1))
    for tree in range(len(roots)):
        waiting[0], lengths[0], top = roots[tree], 0, 0
        patterns[0] = 0
        while top >= 0:
            at, length = waiting[top], lengths[top]
            node = nodes[at]
            if node.left < 0:
                own = patterns[top]
                _tabulate(own, count, length, shares, slots, seen, copies, places, table)
                for k in range(values.shape[1]):
                    for bit in range(length):
                        target, source = out[feeds[tree] + k, paths[top, bit]], table[bit]
                        value = values[at, k]
                        for row in range(count):
                            target[row] += value * source[places[row]]
                top -= 1
                continue
            if top + 1 == len(patterns):
                patterns = np.concatenate((patterns, patterns))
                paths = np.concatenate((paths, paths))
            bit = 0
            while bit < length and paths[top, bit] != player_at[at]:
                bit += 1
            paths[top, bit], length = player_at[at], max(length, bit + 1)
            for place in range(length):
                paths[top + 1, place] = paths[top, place]
            _split(node, bits, columns[node.column], 1 << bit, patterns[top], patterns[top + 1])
            waiting[top], waiting[top + 1] = node.right, node.left
            lengths[top] = lengths[top + 1] = length
            top += 1


@njit
def _split(
    node: Any, bits: np.ndarray, cells: np.ndarray, flag: int, right: np.ndarray, left: np.ndarray
) -> None:
    """From the node's patterns, which are in ``right``, make those of its two branches."""
    if node.words:
        for row in range(len(cells)):
            wrong = flag * _goes_left(node, cells[row], bits)
            left[row], right[row] = right[row] | (wrong ^ flag), right[row] | wrong
        return
    threshold, gap_left = node.threshold, node.gap_left != 0
    for row in range(len(cells)):
        cell = cells[row]
        wrong = flag if (cell <= threshold) | ((cell != cell) & gap_left) else 0
        left[row], right[row] = right[row] | (wrong ^ flag), right[row] | wrong


@njit
def _tabulate(
    patterns: np.ndarray,
    count: int,
    length: int,
    shares: np.ndarray,
    slots: np.ndarray,
    seen: np.ndarray,
    copies: np.ndarray,
    places: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill ``table`` so that [bit, places[record]] is a player's share, summed over baselines.

    ``slots`` is zero before and after. In between it numbers the patterns in ``seen`` from 1.
    """
    kinds = 0
    for pattern in patterns[count:]:
        if slots[pattern] == 0:
            seen[kinds], copies[kinds] = pattern, 0.0
            kinds += 1
            slots[pattern] = kinds
        copies[slots[pattern] - 1] += 1.0
    for kind in range(kinds):
        slots[seen[kind]] = 0
    found = 0
    for row in range(count):
        if slots[patterns[row]] == 0:
            seen[kinds + found] = patterns[row]
            found += 1
            slots[patterns[row]] = found
        places[row] = slots[patterns[row]]
    for place in range(1, found + 1):
        outside, loss = seen[kinds + place - 1], 0.0
        slots[outside], b = 0, _ONES[outside]
        for bit in range(length):
            table[bit, place] = 0.0
        for kind in range(kinds):
            inside = seen[kind]
            if inside & outside == 0:
                gain = copies[kind] * shares[_ONES[inside], b]
                loss += copies[kind] * shares[b, _ONES[inside]]
                for bit in range(length):
                    table[bit, place] += gain * (inside >> bit & 1)
        for bit in range(length):
            table[bit, place] -= loss * (outside >> bit & 1)


@compiled
def through_link(
    trees: Trees,
    records: np.ndarray,
    baselines: np.ndarray,
    constant: np.ndarray,
    link: int,
    out: np.ndarray,
    dry: bool,
) -> bool:
    """As `by_pairs`, for link(constant + the trees), with each leaf as a term for `listed`.

    It gives up and returns False if a pair has too many players. A dry run only finds that out.
    """
    nodes, bits, player_at, values, roots, feeds, players, _ = trees
    sides, forks = np.zeros(players, np.int8), np.empty((players, 2), np.int64)
    terms, flags = np.empty(len(nodes), TERM), np.zeros(players, np.int64)
    moving = np.empty(MOST_LISTED, np.int64)
    for row in range(len(records)):
        for base in range(len(baselines)):
            record, baseline, count, leaves = records[row], baselines[base], 0, 0
            for tree in range(len(roots)):
                at, depth = roots[tree], 0
                while at >= 0:
                    at, depth = _descend(
                        nodes, bits, player_at, record, baseline, sides, forks, at, depth
                    )
                    term = terms[leaves]
                    term.inside, term.outside = 0, 0
                    term.score, term.amount = feeds[tree], values[at, 0]
                    leaves += 1
                    for fork in range(depth):
                        player = forks[fork, 0]
                        if flags[player] == 0:
                            if count == MOST_LISTED:
                                return False
                            flags[player], moving[count] = 1 << count, player
                            count += 1
                        term.inside |= flags[player] * (sides[player] == _IN)
                        term.outside |= flags[player] * (sides[player] == _OUT)
                    at, depth = _ascend(sides, forks, depth)
            for i in range(count):
                flags[moving[i]] = 0
            if not dry:
                found = listed(terms[:leaves], constant, count, link)
                for i in range(count):
                    for score in range(len(constant)):
                        out[score, moving[i], row] += found[i, score]
    return True
