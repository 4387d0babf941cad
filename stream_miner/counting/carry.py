"""Copies counts from one set of candidates to another."""

import numpy as np

from stream_miner.counting.bits import ONE
from stream_miner.counting.levels import Candidates
from stream_miner.data.baskets import Int32s
from stream_miner.jit import kernel


def carry(counted: Candidates, candidates: Candidates) -> int:
    """Copy the counts of the candidates that both hold. Gives how many are left uncounted."""
    return candidates.size - _carry(counted, candidates)


@kernel
def _compare(left: Int32s, right: Int32s) -> int:
    """Below zero if the left prefix sorts first, above zero if the right one does, and else zero."""
    for at in range(len(left)):
        if left[at] != right[at]:
            return int(left[at] - right[at])
    return 0


@kernel
def _carry(counted: Candidates, candidates: Candidates) -> int:
    """Merge the two sorted lists, by prefix and then by last item. Gives how many counts were copied."""
    old_prefixes, old_starts, old_last, old_counts = counted
    prefixes, starts, last, counts = candidates
    carried = old_prefix = prefix = 0
    while old_prefix < len(old_prefixes) and prefix < len(prefixes):
        order = _compare(old_prefixes[old_prefix], prefixes[prefix])
        if order == 0:
            old, new = np.uint64(old_starts[old_prefix]), np.uint64(starts[prefix])
            old_end, end = np.uint64(old_starts[old_prefix + 1]), np.uint64(starts[prefix + 1])
            while old < old_end and new < end:
                if old_last[old] == last[new]:
                    counts[new] = old_counts[old]
                    carried += 1
                    old += ONE
                    new += ONE
                elif old_last[old] < last[new]:
                    old += ONE
                else:
                    new += ONE
        old_prefix += int(order <= 0)
        prefix += int(order >= 0)
    return carried
