"""Share the records among the cores, in batches whose size does not change any result."""

from collections.abc import Callable

import numpy as np

from privex.threads import row_slices, thread_map


def by_records(
    work: Callable[[slice], np.ndarray], records: int, steps_per_record: int, most: int = 2048
) -> np.ndarray:
    """``work`` on consecutive slices of at most ``most`` records, with the results joined."""
    batches = [
        slice(start, min(start + most, share.stop))
        for share in row_slices(records, int(steps_per_record))
        for start in range(share.start, share.stop, most)
    ]
    return np.concatenate(thread_map(work, batches))
