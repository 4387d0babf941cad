"""One segment's rules as the page reads them: columns of numbers, with each item spelled once."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.rules.rule_sets import NamedRules
from stream_miner.rules.snapshot import Snapshot
from stream_miner.times import SECOND_US
from stream_miner.web.changes import RuleHistory, strongest

MOST_RULES = 200_000


def view_of(
    snapshot: Snapshot, segment: str | None, changes: RuleHistory, most: int = MOST_RULES
) -> dict[str, Any]:
    known, whole = snapshot.segments[segment], snapshot.summary
    rules = _picked(known.rules, strongest(known.rules, most))
    number = {item: at for at, (item, _) in enumerate(known.popular)}
    side_items = [number.setdefault(item, len(number)) for item in chain.from_iterable(rules.sides)]
    _, count, antecedent_count, consequent_count = rules.integers
    view = {
        "version": whole.version,
        # A segment that has not changed keeps its earlier summary.
        "window": {"start": whole.window_start, "end": whole.window_end, "final": whole.final},
        "segment": segment,
        "summary": known.summary,
        "order": rules.order._asdict(),
        "derived": snapshot.derived,
        "items": list(number),
        "names": {item: snapshot.names[item] for item in number if item in snapshot.names},
        # So many of the first items are the popular ones, most first.
        "popular": len(known.popular),
        "side_lengths": list(map(len, rules.sides)),
        "side_items": side_items,
        "antecedents": rules.antecedents.tolist(),
        "consequents": rules.consequents.tolist(),
        "counts": count.tolist(),
        "antecedent_counts": antecedent_count.tolist(),
        "consequent_counts": consequent_count.tolist(),
        "changes": changes,
    }
    if rules.since_us is not None:
        view["since_s"] = (rules.since_us // SECOND_US).tolist()
    if rules.trends is not None:
        view["trends"] = dict(zip(("baskets", "counts", "directions"), rules.trends.tolist(), strict=True))
    return view


def segments_of(snapshot: Snapshot) -> list[str]:
    return sorted(filter(None, snapshot.segments))


def _picked(rules: NamedRules, positions: Int64s) -> NamedRules:
    """Without the sides that only the other rules need."""
    some = rules.take(positions)
    used, sides = np.unique(np.stack([some.antecedents, some.consequents]), return_inverse=True)
    antecedents, consequents = sides.reshape(2, -1)
    kept = [rules.sides[side] for side in used.tolist()]
    return replace(some, sides=kept, antecedents=antecedents, consequents=consequents)
