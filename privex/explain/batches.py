"""Share the records among the cores, in batches whose size does not change any result."""

from collections.abc import Callable

import numpy as np

from privex.threads import row_slices, thread_map


def by_records(
    work: Callable[[slice], np.ndarray], records: int, steps_per_record: int, most: int = 2048
) -> np.ndarray:
    """``work`` on consecutive slices of at most ``most`` records, with the results joined."""

    def in_turn(share: slice) -> list[np.ndarray]:
        starts = range(share.start, share.stop, most)
        return [work(slice(start, min(start + most, share.stop))) for start in starts]

    shares = thread_map(in_turn, row_slices(records, int(steps_per_record)))
    return np.concatenate([batch for share in shares for batch in share])
