"""Fisher's exact test, and how many rules there were to choose from."""

import math

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.jit import kernel
from stream_miner.rules.measures import Floats

DEFAULT_SIGNIFICANCE = 0.05


def log_chance_of_as_many(integers: Int64s) -> Floats:
    """For each rule, the log of the chance that independent sides meet at least this often.

    A count that is no more than expected has a chance of a half or more, and is given 1.
    """
    logs = np.zeros(integers.shape[1])
    _upper_tails(np.ascontiguousarray(integers), logs)
    return logs


def log_chance_of_as_few(integers: Int64s) -> Floats:
    baskets, both, antecedent, consequent = integers
    return log_chance_of_as_many(np.stack([baskets, antecedent - both, antecedent, baskets - consequent]))


def log_tests(items: int, length: int, max_length: int | None, max_consequent: int | None) -> float:
    """The log of what a chance is multiplied by for a rule of this length, among this many items.

    Pairs get half of the risk, triples a quarter, and so on, with the longest taking what is left. Within a
    length it is spread over every rule that the items could form.
    """
    splits = sum(math.comb(length, right) for right in range(1, min(length, (max_consequent or length) + 1)))
    halvings = length - 1 - (length == max_length)
    return math.log(max(1, math.comb(items, length) * splits * 2**halvings))


@kernel
def _log_choose(whole: int, part: int) -> float:
    """The log of the binomial coefficient."""
    return math.lgamma(whole + 1.0) - math.lgamma(part + 1.0) - math.lgamma(whole - part + 1.0)


@kernel
def _upper_tails(integers: Int64s, logs: Floats) -> None:
    """For each rule whose count is above chance, sum the hypergeometric tail from that count up.

    Of n baskets, a hold the antecedent and c the consequent. Each term follows from the one before it.
    """
    for rule in range(len(logs)):
        n, both, a, c = integers[0, rule], integers[1, rule], integers[2, rule], integers[3, rule]
        if both * n > a * c:
            term = total = 1.0
            more = both
            while term > 1e-12 * total:
                term *= float(a - more) * (c - more) / ((more + 1.0) * (n - a - c + more + 1))
                total += term
                more += 1
            first = _log_choose(c, both) + _log_choose(n - c, a - both) - _log_choose(n, a)
            logs[rule] = first + math.log(total)
