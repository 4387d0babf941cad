"""What has lately appeared, vanished, risen and fallen among one segment's rules."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.engine.saved import SegmentRules
from stream_miner.engine.written import _positions
from stream_miner.mining.results import NamedRules, Rule

_LISTED = 30


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    rule: Rule
    # When a rule appeared or vanished.
    time: str | None = None
    # For one that rose or fell, its support as a multiple of what it was.
    ratio: float | None = None


class Changes(msgspec.Struct, frozen=True):
    """The newest or the greatest first."""

    appeared: list[Change] = []
    vanished: list[Change] = []
    rose: list[Change] = []
    fell: list[Change] = []

    def after(self, before: SegmentRules, now: SegmentRules) -> "Changes":
        old, new, time = before.rules, now.rules, now.summary.window_end
        position = _positions(old, new)
        stays = position >= 0
        came = _strongest(new, np.setdiff1d(np.arange(len(new)), position[stays], assume_unique=True))
        went = _strongest(old, np.flatnonzero(~stays))
        return Changes(
            appeared=_newest([Change(rule, time) for rule in came], self.appeared),
            vanished=_newest([Change(rule, time) for rule in went], self.vanished),
        )


def picked(rules: NamedRules, positions: NDArray[Any]) -> NamedRules:
    """Without the sides of the other rules, which would all be sorted for the sake of these."""
    some = rules.take(positions)
    used, sides = np.unique(np.stack([some.antecedents, some.consequents]), return_inverse=True)
    antecedents, consequents = sides.reshape(2, -1)
    kept = [rules.sides[side] for side in used.tolist()]
    return replace(some, sides=kept, antecedents=antecedents, consequents=consequents)


def _strongest(rules: NamedRules, positions: NDArray[Any]) -> list[Rule]:
    some = picked(rules, positions)
    return list(picked(some, some.strongest_first()[:_LISTED]))


def _newest(fresh: list[Change], earlier: list[Change]) -> list[Change]:
    return (fresh + earlier)[:_LISTED]
