"""Recomputes published updates from the input topic, with another client and none of our code."""

import json
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

import msgpack
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from tests import oracle

_INTEGERS = ("baskets", "count", "antecedent_count", "consequent_count")


class Segment(NamedTuple):
    name: str


def read_topic(kafka, topic, committed=True):
    consumer = Consumer(
        {
            "bootstrap.servers": kafka,
            "group.id": "audit",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
            "isolation.level": "read_committed" if committed else "read_uncommitted",
        }
    )
    try:
        unread = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
        records = []
        while unread:
            record = consumer.poll(60)
            if not record.error():
                records.append(record)
            else:
                assert record.error().code() == KafkaError._PARTITION_EOF, record.error()
                unread.discard(record.partition())
        return records
    finally:
        consumer.close()


def _no_constants(name):
    raise ValueError(f"{name} is not JSON")


def decode(data):
    return json.loads(data, parse_constant=_no_constants) if data[:1] in b"{[" else msgpack.unpackb(data)


def microseconds(time):
    if isinstance(time, str):
        return (datetime.fromisoformat(time) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
    return round(
        time * next(scale for limit, scale in ((1e11, 10**6), (1e14, 1000), (1e17, 1)) if time < limit)
    )


def accepted_events(kafka, topic, segment_field=None):
    events = []
    for record in read_topic(kafka, topic):
        try:
            event = decode(record.value())
            event = {"items": event} if isinstance(event, list) else event
            written = record.timestamp()[1] * 1000
            time = microseconds(event["timestamp"]) if "timestamp" in event else written
            assert isinstance(event["items"], list)
            assert time <= written + 3600 * 10**6
        except ValueError, KeyError, TypeError, AssertionError:
            continue
        items = {str(item).strip() for item in event["items"] if item is not None} - {""}
        if segment_field:
            items.add(Segment(event[segment_field]))
        events.append((time, record.partition(), record.offset(), str(event.get("id", "")), items))
    return events


def apply(rules, record):
    key = json.loads(record.key())
    key = key["segment"], tuple(key["antecedent"]), tuple(key["consequent"])
    if record.value() is None:
        rules.pop(key, None)
    else:
        rules[key] = decode(record.value())


def current_rules(kafka, topic, committed=True):
    rules = {}
    for record in read_topic(kafka, topic, committed):
        apply(rules, record)
    return integers(rules.values())


def integers(rules):
    return {
        (tuple(r["antecedent"]), tuple(r["consequent"])): tuple(r[name] for name in _INTEGERS) for r in rules
    }


def integers_by_segment(rules):
    return {(rule["segment"], *sides): each for rule in rules for sides, each in integers([rule]).items()}


def summaries(kafka, topic):
    return [decode(record.value()) for record in read_topic(kafka, f"{topic}.windows")]


def updates(kafka, topic):
    """Each summary, with the rules that a subscriber holds once it has that update."""
    published = summaries(kafka, topic)
    records, rules = read_topic(kafka, topic)[::-1], {}
    for summary in published:
        while (
            records and summary["last_offset"] is not None and records[-1].offset() <= summary["last_offset"]
        ):
            apply(rules, records.pop())
        yield summary, rules


def offsets_of(summary):
    (offsets,) = summary["offsets"].values()
    return {int(partition): offset for partition, offset in offsets.items()}


def window_of(events, summary, last=None):
    start, end = microseconds(summary["window_start"]), microseconds(summary["window_end"])
    if summary.get("future_from"):
        future_us = microseconds(summary["future_from"])
        events = [event for event in events if event[0] < future_us]
    return oracle.window(events, offsets_of(summary), start, end, last)


def _baskets_of(events, summary, last, max_basket):
    """The window's baskets within `max_basket`. The summary must count both those and the others."""
    window = window_of(events, summary, last)
    baskets = [basket for basket in window if max_basket is None or len(basket) <= max_basket]
    assert summary["baskets"] == len(baskets), summary
    assert summary.get("too_large", 0) == len(window) - len(baskets), summary
    return baskets


def check_update(events, summary, rules, min_confidence, last=None, max_basket=None):
    baskets = _baskets_of(events, summary, last, max_basket)
    counts = min_counts(summary)
    assert counts[0] <= counts[1], summary
    expected = oracle.published(
        oracle.rules(baskets, counts[0], min_confidence, summary["max_length"]), *counts
    )
    assert integers(rules.values()) == expected, summary
    assert summary["rules"] == len(expected)
    for rule in rules.values():
        if rule["version"] == summary["version"]:
            _check_measures(rule)
    return len(baskets)


def min_counts(summary):
    """Of pairs and of longer rules. A summary from before 0.2 has one count for both."""
    return summary.get("min_pair_count", summary["min_count"]), summary["min_count"]


def _check_counts(baskets, summary, thresholds, min_confidence, max_rules):
    """The counts are the settings' own or, if that gives over `max_rules`, the smallest that fit."""
    least, longest = oracle.least_count(len(baskets), **thresholds), summary["max_length"]
    assert summary["min_count_raised"] == (summary["min_count"] > least), summary
    expected = least, least
    if summary["min_count_raised"]:
        rules = oracle.rules(baskets, least, min_confidence, longest)
        expected = oracle.counts_within_budget(
            least,
            lambda count: [oracle.pairs_and_longer(oracle.published(rules, count, count))],
            [max_rules],
            pairs_only=longest == 2,
        )
    assert min_counts(summary) == expected, summary


def _check_measures(rule):
    baskets, count, left, right = (rule[name] for name in _INTEGERS)
    support, confidence, base = Fraction(count, baskets), Fraction(count, left), Fraction(right, baskets)
    assert (rule["support"], rule["confidence"]) == (float(support), float(confidence))
    assert (rule["lift"], rule["interest"]) == (float(confidence / base), float(confidence - base))
    assert rule["leverage"] == float(support - Fraction(left, baskets) * base)
    assert rule["conviction"] == (float((1 - base) / (1 - confidence)) if confidence < 1 else None)


def audit(
    kafka,
    input_topic,
    output_topic,
    min_confidence=0.1,
    last=None,
    thresholds=None,
    max_rules=10_000,
    max_basket=None,
):
    """Checks every update, and that versions only rise. Gives the summaries."""
    # Read after the updates, so that a running daemon cannot be ahead of it.
    events, checked = None, []
    for summary, rules in updates(kafka, output_topic):
        events = accepted_events(kafka, input_topic) if events is None else events
        check_update(events, summary, rules, min_confidence, last, max_basket)
        if thresholds is not None:
            baskets = _baskets_of(events, summary, last, max_basket)
            _check_counts(baskets, summary, thresholds, min_confidence, max_rules)
        assert not checked or summary["version"] > checked[-1]["version"]
        checked.append(summary)
    assert checked
    return checked
