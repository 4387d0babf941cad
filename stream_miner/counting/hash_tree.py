"""The hash tree, which takes a basket to the few candidates that it may hold.

A node at depth d hashes the d-th item of its candidates to find the child. Items that collide take the
next free bucket, so each child has one item, a basket reaches each leaf by one path at most, and no
candidate is counted twice. A leaf holds a run of prefixes with their last items, and splits when full.
"""

from typing import NamedTuple

import numpy as np

from stream_miner.counting.bits import find
from stream_miner.counting.levels import UNCOUNTED, Candidates
from stream_miner.jit import kernel
from stream_miner.mining.baskets import Int32s, Int64s

LEAF_SIZE = 12
_BUCKETS_A_CHILD = 4
_EMPTY = -1
# A node's columns: its run of prefixes, its depth, and its buckets, of which a leaf has none.
_FIRST, _END, _DEPTH, _FIRST_BUCKET, _BUCKETS = range(5)
_ITEM, _CHILD = range(2)


class TreeShape(NamedTuple):
    depth: int
    nodes: int
    leaves: int


class HashTree:
    def __init__(self, candidates: Candidates, leaf_size: int = LEAF_SIZE) -> None:
        self.candidates = candidates
        prefixes, starts = np.empty(candidates.prefixes.shape, np.int32), np.empty_like(candidates.starts)
        extended = _only_extended(candidates.prefixes, candidates.starts, prefixes, starts)
        self._prefixes, self._starts = prefixes[:extended], starts[: extended + 1]
        most_nodes = self._prefixes.size + 1
        self._nodes = np.empty((most_nodes, 5), np.int32)
        self._buckets = np.empty((2 * _BUCKETS_A_CHILD * most_nodes, 2), np.int32)
        nodes, buckets = _build(self._prefixes, leaf_size, self._nodes, self._buckets)
        self._nodes, self._buckets = self._nodes[:nodes], self._buckets[:buckets]

    @property
    def shape(self) -> TreeShape:
        leaves = np.count_nonzero(self._nodes[:, _BUCKETS] == 0)
        return TreeShape(int(self._nodes[-1, _DEPTH]), len(self._nodes), int(leaves))

    def add(self, starts: Int64s, items: Int32s, item_limit: int, leaving: int = 0) -> None:
        """Count these baskets for the candidates that they hold: the first `leaving` out, and the rest in.

        The baskets' items ascend, and no item of a basket or a candidate reaches `item_limit`.
        """
        in_basket = np.zeros(item_limit, np.int32)
        path = np.empty((self.candidates.length, 2), np.int64)
        last, counts = self.candidates.last, self.candidates.counts
        tree = self._nodes, self._buckets, self._prefixes, self._starts, last, counts
        _add(*tree, starts, items, leaving, in_basket, path)


def count_uncounted(candidates: Candidates, baskets: tuple[Int64s, Int32s], item_limit: int) -> TreeShape:
    """Fill in the missing counts, through a tree of those candidates alone."""
    new = np.flatnonzero(candidates.counts == UNCOUNTED)
    candidates.counts[new] = 0
    tree = HashTree(candidates.only(new))
    tree.add(*baskets, item_limit)
    candidates.counts[new] = tree.candidates.counts
    return tree.shape


@kernel
def _only_extended(prefixes: Int32s, starts: Int64s, kept: Int32s, kept_starts: Int64s) -> int:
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
    node[_FIRST], node[_END], node[_DEPTH], node[_BUCKETS] = first, end, depth, 0


@kernel
def _build(prefixes: Int32s, leaf_size: int, nodes: Int32s, buckets: Int32s) -> tuple[int, int]:
    """Start from one leaf that holds everything, and split each full leaf in turn."""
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
def _add_at_leaf(
    leaf: Int32s,
    prefixes: Int32s,
    starts: Int64s,
    last: Int32s,
    counts: Int32s,
    rest: Int32s,
    sign: int,
    in_basket: Int32s,
) -> None:
    """`rest` is the part of the basket that the path to this leaf has not used."""
    for prefix in range(np.uint32(leaf[_FIRST]), np.uint32(leaf[_END])):
        at = leaf[_DEPTH]
        while at < prefixes.shape[1] and in_basket[np.uint32(prefixes[prefix, np.uint32(at)])]:
            at += 1
        if at < prefixes.shape[1]:
            continue
        first, end = starts[prefix], starts[prefix + 1]
        if end - first > 12 * len(rest):
            for item in rest:
                candidate = find(last, first, end, item)
                if candidate >= 0:
                    counts[candidate] += sign
        else:
            for each in range(np.uint64(first), np.uint64(end)):
                counts[each] += in_basket[np.uint32(last[each])]


@kernel
def _add(
    nodes: Int32s,
    buckets: Int32s,
    prefixes: Int32s,
    starts: Int64s,
    last: Int32s,
    counts: Int32s,
    basket_starts: Int64s,
    items: Int32s,
    leaving: int,
    in_basket: Int32s,
    path: Int64s,
) -> None:
    length = prefixes.shape[1] + 1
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
                _add_at_leaf(nodes[node], prefixes, starts, last, counts, basket[:unused], sign, in_basket)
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
