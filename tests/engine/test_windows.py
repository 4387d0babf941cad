"""Timelines worked out by hand."""

from msgspec.structs import replace

from stream_miner.engine.engine import Engine, Takeover
from stream_miner.engine.written import WrittenRules
from stream_miner.rules.records import RuleKey
from stream_miner.rules.rule_sets import NamedRules
from stream_miner.times import parse_time
from tests.engine.stream import DAY, SECOND, Stream, at, windows
from tests.oracle import as_integers, baskets_of, rules


def test_sliding_windows_from_the_first_basket_on():
    stream = Stream(window="30s", slide="10s")
    stream.send(*at(5, 10, 19.999999, 25, 47))
    stream.finish()
    expected = [(-20, 10, 1), (-10, 20, 3), (0, 30, 4), (10, 40, 3), (10, 50, 4, "?")]
    assert windows(stream.summaries) == expected
    assert [summary.version for summary in stream.summaries] == [1, 2, 3, 4, 5]


def test_tumbling_windows_and_an_empty_one_that_retracts():
    stream = Stream(window="10s", slide="10s")
    stream.send(*at(1, 2, 11, 45))
    stream.wait(60)
    assert windows(stream.summaries) == [(0, 10, 2), (10, 20, 1), (20, 30, 0)]
    assert (stream.summaries[-1].removed, stream.rules) == (2, {})


def test_unchanged_windows_are_passed_by_arithmetic():
    stream = Stream(window="1d", slide="1ms")
    stream.send(*at(0, *[3000 * DAY] * 3))
    stream.idle()
    assert windows(stream.summaries) == [(0.001 - DAY, 0.001, 1), (0.001, DAY + 0.001, 0)]


def test_a_window_waits_out_its_grace():
    stream = Stream(window="10s", slide="10s", grace="3s")
    assert stream.send(*at(1, 12.9, 12.9, 12.9)) == []
    assert stream.send(*at(9)) == []
    assert windows(stream.send(*at(13, 13, 13))) == [(0, 10, 2)]


def test_a_late_event_joins_while_inside_and_is_counted_when_not():
    stream = Stream(window="30s", slide="10s")
    stream.send(*at(35, 41, 41, 41))
    assert windows(stream.summaries) == [(10, 40, 1)]
    stream.send(*at(22, 9.9))
    (summary,) = stream.send(*at(50, 50, 50))
    assert (windows([summary]), summary.too_late) == ([(20, 50, 5)], 1)


def test_a_restart_waits_for_every_partition():
    stream = Stream(partitions=2, window="20s", slide="10s")
    stream.send(*at(*range(0, 400, 5)), partition=0)
    stream.send(*at(*range(50)), partition=1)
    stream.restart()
    stream.send(*at(*range(50, 400)), partition=1)
    # Partition 0's median is at 385, so the windows end at 20, 30, ... 380.
    assert [(summary.baskets, summary.too_late) for summary in stream.summaries[1:]] == [(24, 0)] * 37


def test_a_rebuild_of_a_window_by_count_with_cancellations_holds_two_windows():
    stream = Stream(window=4, slide=4, cancel_if="state=void")
    stream.send(*at(*range(40)))
    stream.finish()
    last = stream.summaries[-1]
    rebuilding = Engine(stream.settings, [0], Takeover({}, last.version, last))
    assert (last.start_us, rebuilding.floor_us) == (36 * SECOND, 32 * SECOND)


def test_counts_that_were_saved_under_other_constraints_are_not_trusted():
    baskets = baskets_of("abcde*4, abc*3, acde*2, bcd, abde*2") * 4
    stream = Stream(window=36, slide=2)
    stream.send(*enumerate(baskets[:36]))
    stream.finish()
    allowed = tuple("abde")
    stream.settings = replace(stream.settings, antecedent_allows=allowed, consequent_allows=allowed)
    stream.restart()
    stream.send(*enumerate(baskets[36:42], 36))
    stream.finish()
    assert as_integers(stream.rules.values()) == rules([{*each} - {"c"} for each in baskets[6:42]], 1, 0.1)


def test_provisional_updates_keep_the_start_and_silence_expires_nothing():
    stream = Stream(window="20s", slide="10s", grace="5s")
    stream.send(*at(1))
    assert windows(stream.finish()) == [(-10, 10, 1, "?")]
    assert stream.finish() == []
    stream.send(*at(12))
    assert windows(stream.finish()) == [(-10, 20, 2, "?")]
    stream.send(*at(16))
    assert windows(stream.finish()) == [(-10, 10, 1), (-10, 20, 3, "?")]


def test_one_basket_per_id_by_time_then_partition_then_offset():
    stream = Stream(partitions=2, window="10s", slide="10s")
    stream.send(
        (2, "ab", "edited"), (1, "xy", "edited"), (3, "xy", "tie"), (4, "xy", "again"), (4, "ef", "again")
    )
    stream.send((3, "cd", "tie"), (5, "gh"), (5, "gh"), partition=1)
    stream.finish()
    assert {key.antecedent[0]: rule.count for key, rule in stream.rules.items()} == dict(
        zip("abcdefgh", [1, 1, 1, 1, 1, 1, 2, 2], strict=True)
    )


def test_a_later_version_outside_the_window_does_not_displace_one_inside():
    stream = Stream(window="20s", slide="10s")
    stream.send((1, "ab", "order"), (15, "cd", "order"), *at(21, 21, 21, items=""))
    assert [(s.baskets, s.added, s.removed) for s in stream.summaries] == [(1, 2, 0), (1, 2, 2)]


def test_skip_backlog_publishes_only_the_newest_window_and_still_trims():
    stream = Stream(window="20s", slide="10s", skip_backlog=True)
    for first in range(0, 1000, 100):
        assert stream.send(*at(*range(first, first + 100)), behind=True) == []
    assert stream.engine.floor_us == 960_000_000
    assert windows(stream.idle()) == [(970, 990, 20)]


def test_windows_by_count_merge_partitions_by_time():
    stream = Stream(partitions=2, window=4, slide=3)
    stream.send(*at(0, 2, 4, 6, 8), partition=0)
    stream.send(*at(1, 3, 5, 7, 9), partition=1)
    stream.finish()
    cuts = [(s.baskets, s.start_us // 1_000_000, s.partition_offsets, s.final) for s in stream.summaries]
    assert cuts == [
        (3, 0, {0: 2, 1: 1}, True),
        (4, 2, {0: 3, 1: 3}, True),
        (4, 5, {0: 5, 1: 4}, True),
        (4, 6, {0: 5, 1: 5}, False),
    ]


def test_over_the_budget_the_count_is_raised_and_named():
    stream = Stream(window="10s", slide="10s", max_rules=10_000, max_length=4)
    stream.send(*[(1, basket) for basket in [*baskets_of("AB*100"), [f"i{n}" for n in range(40)]]])
    (summary,) = stream.finish()
    assert (summary.min_pair_count, summary.min_count, summary.min_count_raised) == (1, 2, True)
    assert summary.rules == 2 + 40 * 39
    assert "count raised" in str(summary)


def test_min_change_compares_with_what_was_written_not_with_the_last_window():
    stream = Stream(window="1d", slide="1d", min_change=0.1, min_confidence=0.9)
    stream.send(*at(*[1] * 50), *at(*[1] * 50, items="c"))
    stream.finish()
    updated = []
    for _ in range(3):
        stream.send(*at(*[2] * 4, items="c"))
        updated += [summary.updated for summary in stream.finish()]
    # Lift goes from 2 to 2.08, 2.16 and 2.24; leverage barely moves, and interest rises to 0.554.
    assert updated == [0, 0, 2]
    stream.send(*at(3, items="de"))
    assert [(summary.added, summary.updated) for summary in stream.finish()] == [(2, 0)]


def test_doubtful_keys_are_written_again_or_withdrawn():
    stream = Stream(window="1d", slide="1d")
    stream.send(*at(1))
    stream.finish()
    rules = NamedRules.of(list(stream.rules.values()))
    standing, never = RuleKey(None, ("a",), ("b",)), RuleKey(None, ("x",), ("y",))
    written = WrittenRules(rules, [standing, never])
    _, changes = written.replace(rules, 0, 0)
    assert (list(changes.updated.keys()), changes.withdrawn) == ([(("a",), ("b",))], [never])
    assert len(written.replace(rules, 0, 0)[1]) == 0


def test_a_restart_takes_the_saved_counts_and_publishes_nothing():
    stream = Stream(window="1d", slide="1d")
    stream.send(*at(1, 2, items="abcd"), *at(3, items="abce"))
    stream.finish()
    before = as_integers(stream.rules.values())
    assert [done.uncounted for done in stream.restart().result.passes[2:]] == [0, 0]
    assert [done.uncounted for done in stream.restart(with_counts=False).result.passes[2:]] == [7, 2]
    assert (stream.finish(), as_integers(stream.rules.values())) == ([], before)


def test_a_provisional_update_waits_for_the_share_of_change_that_is_asked():
    stream = Stream(window="1d", slide="1d")
    stream.send(*at(*range(300)))
    stream.pause()
    for expected in ([], [], [303]):
        stream.send(*at(400))
        assert [summary.baskets for summary in stream.quiet(least_change=0.01)] == expected


def test_since_begins_again_after_many_windows_are_skipped_and_not_after_two():
    stream = Stream(window="100s", slide="1s", skip_backlog=True)
    since = []
    for first, end in [(0, 200), (200, 203), (203, 10_000), (10_000, 10_001)]:
        stream.send(*at(*range(first, end)), behind=True)
        stream.idle()
        since.append({parse_time(rule.since) // SECOND for rule in stream.rules.values()})
    assert since == [{199}, {199}, {9_999}, {9_999}]
