import json

import pytest

from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec
from stream_miner.settings import load
from stream_miner.times import NO_TIME

NEW_YEAR_US = 1_798_761_600_000_000


def decode(*events, **settings):
    return EventCodec(load(settings)).decode([json.dumps(event).encode() for event in events])


@pytest.mark.parametrize(
    "time",
    [
        *(
            "2027-01-01T00:00:00Z",
            "2027-01-01t01:00:00.000+01:00",
            " 2027-01-01 00:00 ",
            "2027-01-01",
            "20270101",
        ),
        *(1_798_761_600, 1_798_761_600.0, 1_798_761_600_000, NEW_YEAR_US, "1798761600000"),
    ],
)
def test_each_spelling_of_a_time(time):
    events, reasons = decode(
        {"items": [], "timestamp": time}, {"items": [], "timestamp": "2027-01-01T00:00:01Z"}
    )
    assert (events.times_us.tolist(), reasons) == ([NEW_YEAR_US, NEW_YEAR_US + 1_000_000], {})


@pytest.mark.parametrize("time", ["soon", True, [1], 1e30, "0001-01-01T00:00:00Z", "2027-02-30T00:00:00Z"])
def test_a_time_that_cannot_be_is_a_rejection(time):
    events, reasons = decode(["a"], {"items": ["b"], "timestamp": time})
    assert (events.baskets.to_lists(), list(reasons)) == ([["a"]], [1])


def test_ids_and_times_are_optional_unless_named():
    given = ["a"], {"items": [" b ", 7, None, ""], "id": 7}, {"items": [], "id": " 7 ", "timestamp": None}
    events, reasons = decode(*given)
    assert (events.baskets.to_lists(), events.ids, reasons) == ([["a"], ["b", "7"], []], ["", "7", "7"], {})
    assert set(events.times_us) == {NO_TIME}
    assert decode(*given, id_field="id")[1] == {0: "the event lacks its id (id)"}
    assert list(decode(*given, time_field="timestamp")[1]) == [0, 1, 2]


def test_a_compound_id_may_include_the_time():
    visits = [
        {"card": card, "day": day, "bought": ["a"]}
        for card, day in [(1, "2027-01-01"), (1, "2027-01-02")] * 2
    ]
    events, _ = decode(*visits, id_field=["card", "day"], time_field="day", items_field="bought")
    assert events.ids[0] == events.ids[2] != events.ids[1]
    assert events.times_us[0] == NEW_YEAR_US
    with pytest.raises(InputError, match="both the items and"):
        decode(id_field="items")
