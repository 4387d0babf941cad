"""Which windows the clock chooses, on timelines worked out by hand and on random traffic."""

import random

import pytest

from tests import oracle
from tests.engine.stream import DAY, SECOND, TODAY, Stream, at, windows

YEAR = 365 * DAY


def trade(stream, seconds, partitions=(0,), others=lambda: None):
    """A live order each second, in turn on these partitions. `others` sends what else comes."""
    before = len(stream.summaries)
    for second in range(seconds):
        stream.send((stream.now, "ab"), partition=partitions[second % len(partitions)])
        others()
        stream.wait(1)
    return stream.summaries[before:]


def assert_windows_close_on_time(stream):
    slide = stream.settings.slide.size / SECOND
    last = next(summary for summary in reversed(stream.summaries) if summary.final)
    assert stream.now - slide - 2 <= last.end_us / SECOND <= stream.now


@pytest.mark.parametrize("window", [{"window": "1m", "slide": "10s"}, {"window": 20, "slide": 5}])
def test_five_orders_from_next_year_change_nothing(window):
    stream = Stream(partitions=2, **window)
    trade(stream, 30, (0, 1))
    stream.pause()
    stream.send(*at(*[stream.now + YEAR] * 5, items="xy"), written=stream.now + YEAR)
    assert stream.pause() + stream.pause(60) == []
    later = trade(stream, 30, (0, 1)) + stream.pause()
    assert [summary.too_late for summary in later if summary.too_late] == []
    assert abs(later[-1].end_us / SECOND - stream.now) <= 10
    assert {rule.antecedent for rule in stream.rules.values()} == {("a",), ("b",)}


def test_orders_from_the_future_count_once_a_window_reaches_them():
    stream = Stream(window="30m", slide="5m")
    stream.send(*at(*[TODAY + 3000] * 5, items="xy"))
    assert stream.pause() == []
    trade(stream, 700)
    assert windows(stream.summaries) == [(TODAY - 1500, TODAY + 300, 297), (TODAY - 1200, TODAY + 600, 597)]
    # No event need follow them.
    stream.pause(2400)
    stream.pause()
    assert oracle.as_integers(stream.rules.values())[("x",), ("y",)][1] == 5


def test_a_till_that_runs_ahead_pushes_no_live_order_out_of_a_window_by_count():
    stream = Stream(window=20, slide=10)
    trade(stream, 50, others=lambda: stream.send((stream.now + 3000, "xy")))
    stream.pause()
    assert oracle.as_integers(stream.rules.values()) == oracle.rules(["ab"] * 20, 1, 0)
    assert stream.restart().summary is stream.summaries[-1]
    stream.pause(3100)
    stream.pause()
    assert oracle.as_integers(stream.rules.values()) == oracle.rules(["xy"] * 20, 1, 0)


def test_a_partition_of_old_events_holds_nothing_back_and_causes_no_update():
    stream = Stream(partitions=3, window="7d", slide="10s")

    def send_old():
        stream.send((stream.now - 8 * DAY, "xy"), partition=2)

    trade(stream, 40, (0, 1), send_old)
    assert_windows_close_on_time(stream)
    stream.pause()
    for _ in range(20):
        send_old()
        assert stream.pause(1) == []
    assert trade(stream, 1)[0].too_late == 20


def test_a_partition_that_is_a_day_behind_joins_windows_that_end_now():
    stream = Stream(partitions=2, window="7d", slide="10s")
    trade(stream, 45, others=lambda: stream.send((stream.now - DAY, "xy"), partition=1))
    assert_windows_close_on_time(stream)
    assert stream.pause()[-1].baskets == 90


def test_what_an_open_transaction_blocks_holds_the_clock_and_is_not_lost():
    stream = Stream(partitions=2, window="10s", slide="2s")
    trade(stream, 20, (0, 1))
    stream.block(1)
    blocked_at = stream.now
    assert all(summary.end_us / SECOND <= blocked_at + 1 for summary in trade(stream, 30, (0, 1)))
    stream.unblock(1)
    trade(stream, 3, (0, 1))
    assert_windows_close_on_time(stream)
    assert {(summary.baskets, summary.too_late) for summary in stream.summaries[5:]} == {(10, 0)}


def test_a_partition_that_is_never_read_to_its_end_does_not_hold_the_clock_for_ever():
    stream = Stream(partitions=2, window="7d", slide="10s")

    def stay_a_step_behind():
        stream.unblock(1)
        stream.block(1)
        stream.send((stream.now - DAY, "xy"), partition=1)

    trade(stream, 45, others=stay_a_step_behind)
    assert_windows_close_on_time(stream)


@pytest.mark.parametrize("age", [0, YEAR], ids=["live", "replayed"])
def test_two_orders_a_second_over_200_partitions_close_windows_from_a_cold_start(age):
    stream = Stream(partitions=200, window="1m", slide="5s")
    for partition in range(42):
        stream.send((stream.now - age, "ab"), partition=partition)
        stream.wait(0.5)
    assert [summary.baskets for summary in stream.summaries] == [10, 20, 30, 40][: len(stream.summaries)]
    assert len(stream.summaries) >= (3 if age else 4)


def test_a_live_order_after_records_of_45_days_ago_is_published():
    stream, then = Stream(window="7d", slide="5m"), TODAY - 45 * DAY
    stream.send(*at(*range(then, then + 10)), written=then + 10)
    stream.pause()
    stream.send((stream.now, "xy"))
    stream.pause()
    assert stream.summaries[-1].end_us == (TODAY + 300) * SECOND
    assert oracle.as_integers(stream.rules.values()) == oracle.rules(["xy"], 1, 0)


@pytest.mark.parametrize("first", [0, TODAY - 90 * DAY], ids=["long ago", "up to the present"])
def test_the_slowest_partition_of_a_history_holds_the_clock_until_it_is_idle(first):
    stream = Stream(partitions=3, window="1d", slide="1d")
    # The last five minutes are dense, and come in several batches.
    times = [*range(first, first + 90 * DAY - 300, 3600), *range(first + 90 * DAY - 300, first + 90 * DAY)]
    for part in (times[:-200], times[-200:-100], times[-100:]):
        assert stream.send(*at(*part), partition=0) + stream.pause(0.5) == []
    assert stream.send(*at(*times), partition=1) == []
    assert [(summary.baskets, summary.too_late) for summary in stream.idle()] == [(48, 0)] * 89


def test_when_a_silent_stream_wakes_every_partition_has_time_to_join_in():
    stream = Stream(partitions=2, window="20s", slide="10s")
    stream.send(*at(1, 1, 11), partition=1)
    stream.pause(1000)
    assert stream.send(*at(12, 100, 100, 100)) + stream.wait(1.9) == []
    stream.send(*at(13, 100, 100, 100), partition=1)
    assert windows(stream.idle() or stream.summaries[2:])[0] == (0, 20, 5)


@pytest.mark.parametrize(
    "times", [(1, 2, TODAY, 3, 4, 15), (TODAY, 1, 2, 3, 4, 15), (1, 2, 3, 4, TODAY, TODAY, 15)]
)
def test_an_event_dated_today_does_not_harm_a_replay(times):
    stream = Stream(window="10s", slide="10s")
    stream.send(*at(*times))
    stream.pause(1000)
    assert windows(stream.summaries) == [(0, 10, 4), (0, 20, 5, "?")]


def test_an_outlier_that_ends_its_partition_is_judged_by_the_others():
    stream = Stream(partitions=2, window="10s", slide="10s")
    stream.send(*at(1, 2, 3, TODAY), partition=0)
    stream.send(*at(4), partition=1)
    assert windows(stream.pause(1000) + stream.finish()) == [(0, 10, 4, "?")]


def test_an_outlier_that_ends_one_batch_of_a_backlog_moves_nothing():
    stream = Stream(window="10s", slide="10s")
    stream.send(*at(1, 2, 3, 4, TODAY - 3600), written=TODAY - 3600)
    stream.block(0)
    stream.send(*at(5, 6, 15), written=TODAY - 3599)
    stream.wait(1)
    stream.unblock(0)
    stream.pause()
    assert windows(stream.summaries) == [(0, 10, 6), (0, 20, 7, "?")]


def test_an_order_every_ten_minutes_is_live_trade_beside_a_busy_partition_that_is_behind():
    stream = Stream(partitions=2, window="7d", slide="5m", skip_backlog=True)
    for _ in range(5):
        stream.send((stream.now - DAY, "xy"), partition=1)
        stream.send((stream.now, "ab"))
        stream.wait(1)
        ordered_at, stream.now = stream.now, stream.now + 600
    assert ordered_at - 300 < stream.summaries[-1].end_us / SECOND < ordered_at


def test_outliers_that_outlive_their_neighbours_move_nothing_after_a_restart():
    stream = Stream(window="40s", slide="20s")
    for second in range(0, 261, 5):
        stream.send(*at(second))
        if second in (20, 60, 100):
            stream.send(*at(10**8))
    stream.idle()
    stream.restart()
    stream.finish()
    assert windows(stream.summaries[-2:]) == [(220, 260, 8), (220, 280, 9, "?")]


@pytest.mark.parametrize("outliers", [(TODAY,), (40 * DAY, 40 * DAY), (DAY,)])
def test_outliers_that_a_pause_follows_in_a_replay_move_nothing(outliers):
    stream = Stream(window="10s", slide="10s")
    stream.send(*at(1, 2, 3, 4, *outliers))
    assert windows(stream.pause(20)) == [(0, 10, 4, "?")]
    stream.send(*at(5, 6, 15))
    stream.pause()
    assert windows(stream.summaries[1:]) == [(0, 10, 6), (0, 20, 7, "?")]


def test_a_third_event_confirms_a_leap_of_years():
    stream = Stream(window="10s", slide="10s")
    stream.send(*at(1, 2, 3, 4, TODAY, TODAY))
    assert windows(stream.finish()) == [(0, 10, 4, "?")]
    assert windows(stream.send(*at(TODAY))) == [(0, 10, 4), (10, 20, 0)]
    assert windows(stream.finish()) == [(10, TODAY + 10, 3, "?")]


@pytest.mark.parametrize("end", [Stream.finish, lambda stream: stream.pause(31)], ids=["ended", "stopped"])
def test_the_last_event_of_a_history_is_a_shop_that_has_reopened(end):
    stream = Stream(window="10s", slide="10s")
    stream.send(*at(1, 2, 3, 4, 5, 1000))
    assert windows(end(stream)) == [(0, 10, 5), (10, 20, 0), (10, 1010, 1, "?")]


# How far from real time a partition's events are dated, and the chance of one in half a second.
_WRONG_TRAFFIC = [(YEAR, 0.3), (3000, 0.3), (7, 0.3), (-8 * DAY, 1), (-DAY, 1), (-45, 1), (-YEAR, 0.02)]


@pytest.mark.parametrize("seed", range(30))
def test_live_orders_are_never_too_late_and_the_window_ends_near_the_present(seed):
    """Beside wrong, slow, sparse and blocked partitions, with pauses and restarts."""
    chance = random.Random(seed)
    window, slide = chance.choice([(10, 2), (60, 5), (7 * DAY, 5)])
    partitions = range(chance.choice([2, 5, 40]))
    stream = Stream(len(partitions), window=f"{window}s", slide=f"{slide}s", skip_backlog=seed % 2 == 1)
    wrong = [(chance.choice(partitions), *each) for each in chance.sample(_WRONG_TRAFFIC, 3)]
    blocked = {}

    def is_exact(summary):
        baskets = oracle.window(stream.events, summary.partition_offsets, summary.start_us, summary.end_us)
        assert summary.baskets == len(baskets)
        assert summary.closed_until_us <= stream.now * SECOND

    stream.on_update = is_exact
    for step in range(240):
        # The last steps are plain trade, after which the window must have caught up.
        is_wild = step < 220
        if is_wild and chance.random() < 0.02:
            blocked.setdefault(partition := chance.choice(partitions), stream.now)
            stream.block(partition)
            stream.send((stream.now, "ab"), partition=partition)
        for partition, since in list(blocked.items()):
            if not is_wild or chance.random() < 0.03:
                assert stream.engine.floor_us <= since * SECOND
                stream.unblock(partition)
                del blocked[partition]
        for partition, ahead, rate in wrong:
            if chance.random() < rate:
                burst = at(*[stream.now + ahead] * chance.choice([1, 1, 5]), items="xy")
                stream.send(*burst, partition=partition, written=stream.now + chance.choice([0, ahead]))
        if not is_wild or chance.random() < 0.7:
            assert stream.engine.floor_us <= stream.now * SECOND
            stream.send((stream.now, "ab"), partition=chance.choice(partitions))
        stream.pause(chance.choice([0.5] * 40 + [4, 100]) if is_wild else 0.5)
        if is_wild and stream.summaries and chance.random() < 0.01:
            stream.restart()
    assert abs(stream.summaries[-1].end_us / SECOND - stream.now) <= slide + 1
