"""What a window may cost, and the search for the smallest counts that fit.

Pairs are served first. Thirty equal orders of forty items hold over a million rules of up to four items, and
one count for every length would have to pass thirty, which a shop's ordinary pairs seldom reach.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

from stream_miner.counting.levels import OverBudgetError
from stream_miner.errors import InputError


class Budget(NamedTuple):
    candidates: int
    rules: int
    # An attempt may exceed `rules` by this many. It then drops the rarest rules, which raises its count.
    spare_rules: int = 0

    @property
    def for_pairs(self) -> Budget:
        """Four fifths, rounded up."""
        return Budget(*(whole - whole // 5 for whole in self))

    @property
    def with_spare(self) -> Budget:
        """On a slide, the count that fits hardly moves, so some spare room saves most second attempts."""
        # In a small window one count more or less can double the rules, and there the room costs little.
        return self._replace(spare_rules=max(self.rules // 2, min(2 * self.rules, 20_000)))


class MinCounts(NamedTuple):
    """The least counts of a rule of two items, and of a longer one."""

    pairs: int
    longer: int


class Pairs(Protocol):
    """The frequent pairs at some count, and their rules."""

    @property
    def min_counts(self) -> MinCounts: ...

    def with_longer(self, min_count: int, budget: Budget) -> Self: ...


def serve_pairs_first[Mined: Pairs](
    mine_pairs: Callable[[int, Budget], Mined], budget: Budget, least: int, guess: MinCounts
) -> Mined:
    """Everything at the count `least` if that fits, or else pairs and longer rules at the smallest that do.

    Pairs must then fit their share of the budget, and longer rules what the pairs leave of it.
    The guess decides only how long the search takes.
    """

    def at_one_count(count: int) -> Mined:
        return mine_pairs(count, budget).with_longer(count, budget)

    expects_to_fit = guess.longer <= least
    if expects_to_fit and (everything := unless_over_budget(at_one_count, least)):
        return everything
    pairs = smallest_fit(
        lambda count: mine_pairs(count, budget.for_pairs.with_spare),
        least,
        guess.pairs,
        count_of=pair_count_of,
    )
    pair_count = pairs.min_counts.pairs
    mined = smallest_fit(
        lambda count: pairs.with_longer(count, budget.with_spare),
        pair_count,
        guess.longer,
        count_of=lambda mined: mined.min_counts.longer,
    )
    if not expects_to_fit and least < pair_count == mined.min_counts.longer:
        # Pairs overflow their share, but longer rules are so few that the whole budget may hold everything.
        # Low counts are slow to try, so lower the count in growing steps, until one does not fit.
        count, stride = pair_count - 1, 1
        while everything := unless_over_budget(at_one_count, count):
            if count == least:
                return everything
            count, stride = max(least, count - stride), 2 * stride
    return mined


def pair_count_of(mined: Pairs) -> int:
    return mined.min_counts.pairs


def unless_over_budget[Mined](mine_at: Callable[[int], Mined], count: int) -> Mined | None:
    try:
        return mine_at(count)
    except OverBudgetError:
        return None


def or_refuse[Mined](mine_at: Callable[[int], Mined], count: int, budget: Budget) -> Mined:
    """What `mine_at` gives at this count. If that is over the budget, the error names a count that fits."""
    try:
        return mine_at(count)
    except OverBudgetError as error:
        (setting,) = error.args
    # The search runs outside the handler, whose traceback would keep the refused attempt's memory.
    fitting = smallest_fit(lambda higher: (mine_at(higher), higher)[1], count + 1, count + 1, slack=0.05)
    limit = budget.rules if setting == "max_rules" else budget.candidates
    raise InputError(
        f"count {count} gives more than {setting} ({limit:,}); count {fitting} fits: "
        f"set min_count to {fitting}, or set max_length, or raise {setting}"
    )


def smallest_fit[Mined](
    mine_at: Callable[[int], Mined],
    least: int,
    guess: int,
    slack: float = 0,
    count_of: Callable[[Mined], int] | None = None,
) -> Mined:
    """What `mine_at` gives at the smallest count from `least` up that it does not refuse.

    Candidates and rules only get fewer as the count rises, so the search strides away from `guess` and
    then halves. With `slack`, a count that much above the smallest will do. An attempt whose `count_of` is
    higher than was asked has found the smallest by itself.
    """
    too_low, fits, best = least - 1, None, None
    # Try one below the guess first. That attempt is usually refused early, and what it has counted by then
    # serves the attempt at the guess itself.
    count, stride = max(least, guess - 1), 1
    while fits is None or fits - too_low > max(1, slack * fits):
        try:
            best, fits = mine_at(count), count
            if count_of and count_of(best) > count:
                break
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
