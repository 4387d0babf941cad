"""What must hold after any run."""

from itertools import pairwise

from msgspec import to_builtins

from tests import audit, oracle
from tests.chaos import features
from tests.chaos.run import THRESHOLDS
from tests.chaos.traffic import LiveTraffic
from tests.deployment import START, Probes, json_lines, stream_miner


def check_everything(run):
    """Ends the traffic, and gives the number of updates that were audited."""
    run.traffic.close()
    _wait_for_the_last_basket(run)
    # First, so that the audit covers the update that the listeners end with.
    _check_listeners(run)
    summaries = check_updates(run)
    assert summaries[-1]["complete"]
    is_live = isinstance(run.traffic, LiveTraffic)
    (_check_no_live_order_was_too_late if is_live else _check_no_window_is_missing)(run, summaries)
    _check_rejections(run)
    run.workers.check_alive()
    run.workers.check_no_traceback()
    return len(summaries)


def check_updates(run):
    """Each update's baskets and rules against the input topic, and that versions only rise."""
    last = window if isinstance(window := run.shop.settings["window"], int) else None
    # In this order, so that the daemon cannot be ahead of the events.
    updates, events = run.archive.updates(), run.archive.events()
    assert all(earlier["version"] < later["version"] for (earlier, _), (later, _) in pairwise(updates))
    updates = [update for update in updates if update[0]["input_topic_id"] != run.archive.gone_topic_id]
    for summary, rules in updates:
        known = events if summary["complete"] else _survivors(run, events, summary["version"])
        if features.are_on(run.shop):
            baskets = features.check_update(known, summary, rules, THRESHOLDS, last)
        else:
            baskets = audit.check_update(known, summary, rules, 0.1, last)
        assert summary["min_count"] == oracle.least_count(baskets, **THRESHOLDS)
    return [summary for summary, _ in updates]


def _survivors(run, events, version):
    """Only a loss excuses an incomplete update, which must still be exact for what was left."""
    losses = [loss for loss in run.archive.losses if loss.after_version < version]
    assert losses, f"version {version} is incomplete, though nothing was lost"
    return [event for event in events if losses[-1].spares(*event[:3])]


def _wait_for_the_last_basket(run):
    newest_us = (START + run.traffic.last_second) * 10**6
    run.service.wait_until(
        lambda: (
            run.summaries.reach(run.traffic.last_ends)
            and audit.microseconds(run.summaries.last()["window_end"]) >= newest_us
        )
    )


def _check_no_live_order_was_too_late(run, summaries):
    """Each that was not lost is in some window, and the last window ends where the trade did."""
    windows = [
        (
            audit.microseconds(each["window_start"]),
            audit.microseconds(each["window_end"]),
            audit.offsets_of(each),
        )
        for each in summaries
    ]
    assert abs(windows[-1][1] / 10**6 - START - run.traffic.last_second) < 5
    orders = [event[:3] for event in run.archive.events() if event[4] == {"live"}]
    assert orders
    for time_us, partition, offset in orders:
        assert any(offset in loss.offsets[partition] for loss in run.archive.losses) or any(
            start_us <= time_us < end_us and offset < offsets[partition]
            for start_us, end_us, offsets in windows
        ), (time_us, partition, offset)


def _check_no_window_is_missing(run, summaries):
    """With each window's count audited, no basket can then have been lost between two of them."""
    settings = run.shop.settings
    if isinstance(settings["slide"], str) and not settings["skip_backlog"]:
        closed = {audit.microseconds(each["window_end"]): each for each in summaries if each["final"]}
        # Earlier windows hold only stray late events.
        ends_us = sorted(end for end in closed if end > (START + run.traffic.first_second) * 10**6)
        assert len(ends_us) > 1
        slide_us = int(settings["slide"].removesuffix("s")) * 10**6
        for earlier_us, later_us in pairwise(ends_us):
            for end_us in range(earlier_us + slide_us, later_us, slide_us):
                _check_window_was_unchanged(run, end_us, earlier_us, closed[later_us])


def _check_window_was_unchanged(run, end_us, published_end_us, following):
    """A window may go unpublished only if it equals the last. Here that means its new baskets were lost."""
    assert not following["complete"], following
    offsets = audit.offsets_of(following)
    length_us = audit.microseconds(following["window_end"]) - audit.microseconds(following["window_start"])
    events = _survivors(run, run.archive.events(), following["version"])
    published, skipped = (
        oracle.window(events, offsets, end - length_us, end) for end in (published_end_us, end_us)
    )
    assert skipped == published, following


def _check_listeners(run):
    def all_have_the_last_update():
        # Read each time: a window may yet close, once the partitions count as idle.
        summary, rules = run.archive.updates()[-1]
        right = audit.integers_by_segment(rules.values())
        assert right
        return run.listeners_have(summary) and all(rules == right for rules in _rules_everywhere(run))

    run.service.wait_until(all_have_the_last_update, 60)
    received = list(run.subscriber.updates)
    published = {
        summary["version"]: audit.integers_by_segment(rules.values())
        for summary, rules in run.archive.updates()
    }
    versions = [update.version for update in received]
    assert versions == [version for version in published if versions[0] <= version <= versions[-1]]
    for update in received + run.first_updates:
        assert audit.integers_by_segment(to_builtins(update.rules)) == published[update.version], update


def _rules_everywhere(run):
    yield run.uncommitted.rules()
    flags = [f"--{name}={run.shop.settings[name]}" for name in ("redis", "name")]
    yield audit.integers_by_segment(json_lines(stream_miner("rules", "--output=json", *flags)))
    if features.are_on(run.shop):
        for process in run.workers.running.values():
            yield audit.integers_by_segment(Probes(process).get("/rules").json()["rules"])


def _check_rejections(run):
    headers = [dict(r.headers()) for r in audit.read_topic(run.shop.kafka, f"{run.shop.output}.rejected")]
    rejected = {(int(each["partition"]), int(each["offset"])) for each in headers}
    # A broker that is killed soon after a deletion has those records again, and a rebuild reads them.
    assert run.traffic.malformed - run.deleted_unread <= rejected <= run.traffic.malformed
