"""The hash tree, which takes a basket to the few candidates that it may hold.

A node at depth d hashes the d-th item of its candidates to find the child. Items that collide take the
next free bucket, so each child has one item, a basket reaches each leaf by one path at most, and no
candidate is counted twice. A leaf holds a run of prefixes with their last items, and splits when full.

With leaves of at most two prefixes, the candidates 520, 521, 531 and 630 give this tree:

    root --5--> leaf: 52 (0, 1), 53 (1)
         --6--> leaf: 63 (0)

The basket {0, 2, 5} hashes 5, reaches the first leaf, and there counts 520.
"""

from typing import NamedTuple

import numpy as np

from stream_miner.counting.basket_log import PackedBaskets
from stream_miner.counting.bits import find
from stream_miner.counting.counter import TreeShape
from stream_miner.counting.levels import Candidates
from stream_miner.data.baskets import Int32s, Int64s
from stream_miner.jit import kernel

LEAF_SIZE = 12
_BUCKETS_A_CHILD = 4
_EMPTY = -1
# A node's columns: its run of prefixes, its depth, and its buckets, of which a leaf has none.
_FIRST, _END, _DEPTH, _FIRST_BUCKET, _BUCKETS = range(5)
_ITEM, _CHILD = range(2)


class _Tree(NamedTuple):
    nodes: Int32s
    buckets: Int32s
    # The candidates, without the prefixes that have no last item.
    candidates: Candidates


class HashTree:
    def __init__(self, candidates: Candidates, leaf_size: int = LEAF_SIZE) -> None:
        prefixes, starts = np.empty(candidates.prefixes.shape, np.int32), np.empty_like(candidates.starts)
        extended = _only_extended(candidates.prefixes, candidates.starts, prefixes, starts)
        candidates = candidates._replace(prefixes=prefixes[:extended], starts=starts[: extended + 1])
        most_nodes = candidates.prefixes.size + 1
        nodes = np.empty((most_nodes, 5), np.int32)
        buckets = np.empty((2 * _BUCKETS_A_CHILD * most_nodes, 2), np.int32)
        node_count, bucket_count = _build(candidates.prefixes, leaf_size, nodes, buckets)
        self._tree = _Tree(nodes[:node_count], buckets[:bucket_count], candidates)

    @property
    def shape(self) -> TreeShape:
        nodes = self._tree.nodes
        leaves = np.count_nonzero(nodes[:, _BUCKETS] == 0)
        return TreeShape(int(nodes[-1, _DEPTH]), len(nodes), int(leaves))

    def add(self, baskets: PackedBaskets, item_limit: int, leaving: int = 0) -> None:
        """Count these baskets for the candidates that they hold: the first `leaving` out, and the rest in.

        The baskets' items ascend, and no item of a basket or a candidate reaches `item_limit`.
        """
        in_basket = np.zeros(item_limit, np.int32)
        path = np.empty((self._tree.candidates.length, 2), np.int64)
        _add(self._tree, baskets, leaving, in_basket, path)


@kernel
def _only_extended(prefixes: Int32s, starts: Int64s, kept: Int32s, kept_starts: Int64s) -> int:
    """Copy the prefixes that have a last item, with their starts. Gives how many there are."""
    size = 0
    for prefix in range(len(prefixes)):
        for at in range(prefixes.shape[1]):
            kept[np.uint64(size), at] = prefixes[prefix, at]
        kept_starts[np.uint64(size)] = starts[prefix]
        size += int(starts[prefix + 1] > starts[prefix])
    kept_starts[size] = starts[-1]
    return size


@kernel
def _bucket_of(item: int, buckets: Int32s, first: int, size: int) -> np.uint64:
    """The bucket that holds this item, or else the free one where it would be."""
    at = item & (size - 1)
    while buckets[np.uint64(first + at), _ITEM] != item and buckets[np.uint64(first + at), _ITEM] != _EMPTY:
        at = (at + 1) & (size - 1)
    return np.uint64(first + at)


@kernel
def _new_leaf(node: Int32s, first: int, end: int, depth: int) -> None:
    """Make this node a leaf with the prefixes from `first` up to `end`."""
    node[_FIRST], node[_END], node[_DEPTH], node[_BUCKETS] = first, end, depth, 0


@kernel
def _build(prefixes: Int32s, leaf_size: int, nodes: Int32s, buckets: Int32s) -> tuple[int, int]:
    """Start from one leaf, and split each full leaf in turn. Gives the numbers of nodes and of buckets."""
    _new_leaf(nodes[0], 0, len(prefixes), 0)
    node, node_count, bucket_count = 0, 1, 0
    while node < node_count:
        first, end, depth = nodes[node, _FIRST], nodes[node, _END], nodes[node, _DEPTH]
        if end - first > leaf_size:
            first_child, run = node_count, int(first)
            for prefix in range(first + 1, end + 1):
                if prefix == end or prefixes[prefix, depth] != prefixes[run, depth]:
                    _new_leaf(nodes[node_count], run, prefix, depth + 1)
                    node_count += 1
                    run = prefix
            size = 1
            while size < _BUCKETS_A_CHILD * (node_count - first_child):
                size *= 2
            buckets[bucket_count : bucket_count + size, _ITEM] = _EMPTY
            for child in range(first_child, node_count):
                item = prefixes[nodes[child, _FIRST], depth]
                bucket = _bucket_of(item, buckets, bucket_count, size)
                buckets[bucket, _ITEM], buckets[bucket, _CHILD] = item, child
            nodes[node, _FIRST_BUCKET], nodes[node, _BUCKETS] = bucket_count, size
            bucket_count += size
        node += 1
    return node_count, bucket_count


@kernel
def _add_at_leaf(leaf: Int32s, candidates: Candidates, rest: Int32s, sign: int, in_basket: Int32s) -> None:
    """Count a basket for this leaf's candidates. `rest` is its part that the path here has not used."""
    prefixes, starts, last, counts = candidates
    for prefix in range(np.uint32(leaf[_FIRST]), np.uint32(leaf[_END])):
        at = leaf[_DEPTH]
        while at < prefixes.shape[1] and in_basket[np.uint32(prefixes[prefix, np.uint32(at)])]:
            at += 1
        if at < prefixes.shape[1]:
            continue
        first, end = starts[prefix], starts[prefix + 1]
        # Search many last items for the basket's few, or else test each of them.
        if end - first > 12 * len(rest):
            for item in rest:
                candidate = find(last, first, end, item)
                if candidate >= 0:
                    counts[candidate] += sign
        else:
            for each in range(np.uint64(first), np.uint64(end)):
                counts[each] += in_basket[np.uint32(last[each])]


@kernel
def _add(tree: _Tree, baskets: PackedBaskets, leaving: int, in_basket: Int32s, path: Int64s) -> None:
    """Take each basket to every leaf that it can reach. `in_basket` has its sign at each of its items."""
    (nodes, buckets, candidates), (basket_starts, items) = tree, baskets
    length = candidates.prefixes.shape[1] + 1
    for row in range(len(basket_starts) - 1):
        basket = items[basket_starts[row] : basket_starts[row + 1]]
        if len(basket) < length:
            continue
        sign = -1 if row < leaving else 1
        for item in basket:
            in_basket[np.uint32(item)] = sign
        # Depth first, from the basket's rarest item. `unused` items are left, and `path` is the way back.
        depth, node, unused = 0, 0, len(basket)
        while depth >= 0:
            size = nodes[node, _BUCKETS]
            child = _EMPTY
            if size == 0:
                _add_at_leaf(nodes[node], candidates, basket[:unused], sign, in_basket)
            while size and child == _EMPTY and unused >= length - depth:
                unused -= 1
                bucket = _bucket_of(basket[unused], buckets, nodes[node, _FIRST_BUCKET], size)
                if buckets[bucket, _ITEM] != _EMPTY:
                    child = buckets[bucket, _CHILD]
            if child == _EMPTY:
                depth -= 1
                node, unused = path[depth, 0], path[depth, 1]
            else:
                path[depth, 0], path[depth, 1] = node, unused
                depth, node = depth + 1, child
        for item in basket:
            in_basket[np.uint32(item)] = 0
