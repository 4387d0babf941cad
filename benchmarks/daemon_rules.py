"""Sets how many rules the daemon will find, and checks those that it found."""

from benchmarks.answers import check_equal, derive_rules, rule_counts_of
from benchmarks.datasets import Dataset
from benchmarks.events import Stream, seconds_in
from benchmarks.peers import Pyfim
from stream_miner import Update, mine

# The daemon's default.
MAX_LENGTH = 4


def count_for_rules(window: Dataset, rules: int, **settings: object) -> int:
    """The threshold at which this window has about so many rules."""
    table, min_count = window.code_table(), len(window) // 10
    while len(found := mine(table, min_count=min_count, max_length=MAX_LENGTH, **settings).rules) < rules:
        min_count //= 2
    return sorted((rule.count for rule in found), reverse=True)[rules - 1]


def check_update(update: Update, stream: Stream) -> None:
    summary, peer = update.summary, Pyfim("eclat", max_length=MAX_LENGTH)
    first, end = (max(0, seconds_in(t)) * stream.rate for t in (summary.window_start, summary.window_end))
    window = stream.baskets[first:end]
    counts = peer.answer(peer.mine(peer.prepare(window), summary.min_pair_count), window)
    counts = {items: count for items, count in counts.items() if len(items) < 3 or count >= summary.min_count}
    ours = rule_counts_of(update.rules) | {"baskets": summary.baskets}
    check_equal(ours, derive_rules(counts) | {"baskets": len(window)}, f"version {update.version} and {peer}")
