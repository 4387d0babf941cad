"""The search for the smallest count that fits the budget."""

from collections.abc import Callable

from stream_miner.mining.levels import OverBudgetError


def smallest_fit[Mined](mine_at: Callable[[int], Mined], least: int, guess: int, slack: float = 0) -> Mined:
    """What `mine_at` gives at the smallest count from `least` up that it does not refuse.

    Candidates and rules only get fewer as the count rises, so the search strides away from `guess` and
    then halves. With `slack`, a count that much above the smallest will do.
    """
    too_low, fits, best = least - 1, None, None
    # Just below the guess comes first: that is usually refused early, and leaves the guess's counts behind.
    count, stride = max(least, guess - 1), 1
    while fits is None or fits - too_low > max(1, slack * fits):
        try:
            best, fits = mine_at(count), count
        except OverBudgetError:
            too_low = count
        if fits is None:
            count += stride
        elif too_low < least:
            count = max(least, count - stride)
        else:
            count = (too_low + fits) // 2
        stride *= 2
    assert best is not None
    return best
