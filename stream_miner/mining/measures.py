"""What a rule's four integers say."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.baskets import Int64s

Floats = NDArray[np.float64]


class Measures(NamedTuple):
    support: Floats
    confidence: Floats
    lift: Floats
    interest: Floats
    leverage: Floats
    conviction: Floats


def measures(integers: Int64s) -> Measures:
    """Each measure is one division of two integers, so equal fractions give equal floats."""
    baskets, count, antecedent_count, consequent_count = integers
    beyond_chance = count * baskets - antecedent_count * consequent_count
    failures = (antecedent_count - count) * baskets
    conviction = np.full(len(count), np.inf)
    np.divide((baskets - consequent_count) * antecedent_count, failures, out=conviction, where=failures > 0)
    return Measures(
        support=count / baskets,
        confidence=count / antecedent_count,
        lift=count * baskets / (antecedent_count * consequent_count),
        interest=beyond_chance / (antecedent_count * baskets),
        leverage=beyond_chance / (baskets * baskets),
        conviction=conviction,
    )
