"""What a rule's four integers say."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from stream_miner.data.baskets import Flags, Int64s
from stream_miner.settings.values import Bound

Floats = NDArray[np.float64]

# Each measure is one division of two integers, so equal fractions give equal floats.
# Of n baskets, a hold the antecedent, c the consequent, and `both` the two.
_FRACTIONS: dict[str, Callable[[Int64s, Int64s, Int64s, Int64s], tuple[Int64s, Int64s]]] = {
    "support": lambda n, both, a, c: (both, n),
    "confidence": lambda n, both, a, c: (both, a),
    "lift": lambda n, both, a, c: (both * n, a * c),
    "interest": lambda n, both, a, c: (both * n - a * c, a * n),
    "leverage": lambda n, both, a, c: (both * n - a * c, n * n),
    "conviction": lambda n, both, a, c: ((n - c) * a, (a - both) * n),
    "zhangs_metric": lambda n, both, a, c: (both * n - a * c, np.maximum(both * (n - a), a * (c - both))),
    "jaccard": lambda n, both, a, c: (both, a + c - both),
    "certainty": lambda n, both, a, c: (both * n - a * c, a * (n - c)),
    "kulczynski": lambda n, both, a, c: (both * (a + c), 2 * a * c),
    "count": lambda n, both, a, c: (both, np.ones_like(n)),
}
# In the order of a rule's fields.
MEASURES = tuple(name for name in _FRACTIONS if name != "count")


def measure(name: str, integers: Int64s) -> Floats:
    """Where the denominator is zero, conviction is infinite and the others are zero, as in mlxtend."""
    numerators, denominators = _FRACTIONS[name](*integers)
    values = np.full(len(numerators), np.inf if name == "conviction" else 0.0)
    np.divide(numerators, denominators, out=values, where=denominators > 0)
    return values


def within(bound: Bound, integers: Int64s) -> Flags:
    """Which rules meet the bound. A rule's own measure, as it is printed, counts as equal to it."""
    values, limit = measure(bound.name, integers), float(bound.limit)
    meets: Flags = bound.compare(values, limit)
    if bound.limit != Fraction(repr(limit)):
        # The bound has more digits than a float holds, so ties are decided as exact fractions.
        tied = np.flatnonzero(values == limit)
        fractions = (part.tolist() for part in _FRACTIONS[bound.name](*integers[:, tied]))
        meets[tied] = [bound.compare(value, bound.limit) for value in map(Fraction, *fractions, strict=True)]
    return meets
