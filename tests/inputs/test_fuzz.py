"""Seeded damage to whatever we parse ourselves: only a rejection or an InputError may come out."""

import gzip
import json
import subprocess
import sys
from contextlib import suppress
from functools import reduce
from random import Random

import msgpack
import msgspec
import pytest

from stream_miner.data.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec
from stream_miner.inputs.files import read_file
from stream_miner.inputs.lists import ListReader
from stream_miner.settings import Settings, Span, load
from stream_miner.settings.core import RuleSettings
from stream_miner.times import format_time, parse_time
from tests import sources
from tests.registry import Registry, array, avro, record

ENCODERS = {"json": lambda value: json.dumps(value).encode(), "msgpack": msgpack.packb}
SPLINTERS = [
    *(bytes([byte]) for byte in b'\0\xff\xc1\xdd\xdb\xd6"\\,;\t\r\n []{}:.-+_09eTZ'),
    *(text.encode() for text in ("\ufeff", "²", "٣", "\\ud800", "1e999", "nan", "null", "9" * 30)),
]
TIMES = ["2027-01-02T10:15:00Z", "2027-01-02 10:15:00.5+05:30", "20270102", "1798884900.25", "0001-01-01"]
ITEMS = [None, "", " ", "a", " a ", "1", 1, 1.0, -1, -33, 255, 2**16, 2**63, -(2**63), "é", "\0", "x" * 40]
ODDITIES = [*ITEMS, *TIMES, True, 0.5, 1e308, float("nan"), float("inf"), [], [[]], ["a", 1], {}, {"a": 1}]
FILES = {
    "long.csv": b"order,item,time\n1,milk,2027-01-02 10:15\n1,beer,2027-01-02 10:15\n2,milk,2027-01-03\n",
    "dates.csv": b'order;time;item\n1;13/01/2027 10:15;"a;b"\n1;13/01/2027 10:15;c\n2;14/01/2027;c\n',
    "lines.csv": b'milk,beer\nmilk,"bread, white",eggs\nbeer\n',
    "onehot.tsv": b"milk\tbeer\teggs\n1\t0\t1\n0\t1\t1\n",
    "events.jsonl": b'{"id": 1, "timestamp": "2027-01-02T10:15:00Z", "items": ["a", 2]}\n["a", "b"]\n',
    "rows.jsonl": b'{"id": 1, "items": "a"}\n{"id": 1, "items": 2.0}\n{"id": 2, "items": "a"}\n',
    "numbers.dat": b"1 2 3\n2 3\n\n4\n",
    "zipped.dat.gz": gzip.compress(b"1 2 3\n2 3\n", mtime=0),
}


def damaged(random, data):
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(data))
        splinter = random.choice([b"", random.randbytes(1), data[at // 2 : at], *random.sample(SPLINTERS, 3)])
        data = data[:at] + splinter + data[at + random.choice([0, 0, 1, 1, 4, len(data)]) :]
    return data


def damaged_text(random, texts):
    return damaged(random, random.choice(texts).encode()).decode(errors="surrogateescape")


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize("fields", [{}, {"id_field": ["id", "shop"], "time_field": "timestamp"}])
def test_each_event_becomes_a_basket_or_a_rejection(encoding, fields):
    random, values = Random(0), []
    for _ in range(10_000):
        event = {"id": "o-1", "shop": 7, "timestamp": random.choice(TIMES), "items": random.sample(ITEMS, 3)}
        event[random.choice([*event, "other"])] = random.choice(ODDITIES)
        value = ENCODERS[encoding](event if random.random() < 0.9 else event["items"])
        values.append(damaged(random, value) if random.random() < 0.7 else value)
    events, reasons = EventCodec(load({"input_format": encoding} | fields)).decode(values)
    assert len(events.as_batch(0)) + len(reasons) == len(values)
    assert 0 < len(reasons) < len(values)
    assert all(reasons.values())


def with_an_oddity(random, value):
    if type(value) not in (dict, list) or not value or random.random() < 0.1:
        return random.choice([*ODDITIES, 2**64 - 1, sources.PERSONAL, [sources.PERSONAL]])
    changed, place = value.copy(), random.choice(list(value) if type(value) is dict else range(len(value)))
    changed[place] = with_an_oddity(random, value[place])
    if random.random() < 0.1:
        del changed[place]
    return changed


def assert_each_has_one_outcome(settings, values):
    events, positions, refused, skipped = EventCodec(load(settings)).sift(values)
    assert sorted([*positions, *refused, *skipped]) == list(range(len(values)))
    assert 0 < len(events.as_batch(0)) == len(positions) < len(values)
    assert {len(column) for column in events.details.arrays().values()} <= {len(events)}
    assert all(reason and sources.PERSONAL not in reason for reason in refused.values())


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize("preset", [*sources.WHOLE_ORDERS, "debezium"])
def test_a_damaged_event_of_any_source_has_one_outcome(preset, encoding):
    random, values = Random(0), []
    for _ in range(2_000):
        if preset == "debezium":
            event = sources.debezium(random.choice("cud"), 1, 2, 3, 4)
        else:
            event = sources.WHOLE_ORDERS[preset](1, 2, 3, [4, 5], cancelled=random.random() < 0.2)
        event |= {"total": 5, "tags": ["a"], "store": "b", "padding": [[]] * random.choice([0, 0, 0, 600])}
        event = random.choice([event, sources.in_connect(event), sources.in_cloud_event(event)])
        value = ENCODERS[encoding](with_an_oddity(random, with_an_oddity(random, event)))
        values.append(damaged(random, value) if random.random() < 0.3 else value)
    more = {"range_field": "total=1:9", "dimension_field": "tags[]", "segment_field": "store"}
    assert_each_has_one_outcome({"preset": preset, "input_format": encoding} | more, values)


@pytest.mark.parametrize("encoding", ENCODERS)
def test_a_damaged_event_of_feed_has_one_outcome(encoding):
    random = Random(0)
    event = {"id": "1", "items": ["a"], "names": {"a": "b"}, "segment": "c", "version": 1, "line": 2}
    changed = (with_an_oddity(random, event) for _ in range(2_000))
    fed = [{"source": "stream-miner feed"} | each for each in changed if type(each) is dict]
    encode = getattr(msgspec, encoding).encode
    values = [damaged(random, encode(each)) if random.random() < 0.3 else encode(each) for each in fed]
    assert_each_has_one_outcome(
        {"preset": "debezium", "segment_field": "s", "input_format": encoding}, values
    )


def test_a_damaged_avro_event_or_schema_has_one_outcome():
    random = Random(0)
    amount = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    line = record("Line", sku=["null", "string"], amount=amount, parts=array("Line"))
    at, notes = {"type": "long", "logicalType": "timestamp-micros"}, {"type": "map", "values": "double"}
    schema = record("Order", id="long", timestamp=at, lines=array(line), notes=notes)
    lines = [
        {"sku": sources.PERSONAL, "amount": b"\1", "parts": [{"sku": None, "amount": b"\1", "parts": []}]}
    ]
    body = avro(schema, {"id": 1, "timestamp": 10**15, "lines": lines, "notes": {"a": 1.5}})
    with Registry() as registry:
        frame = registry.register(schema)
        values = [frame + damaged(random, body) for _ in range(5_000)]
        values += [damaged(random, frame + body) for _ in range(100)]
        values += [registry.register(with_an_oddity(random, schema)) + body for _ in range(200)]
        fields = {"items_field": "lines[].sku", "quantity_field": "lines[].amount"}
        assert_each_has_one_outcome(
            {"input_format": "avro", "schema_registry": registry.url} | fields, values
        )


def test_any_path_or_condition_is_refused_or_usable():
    random, event = Random(0), json.dumps({"a": {"b": [{"c": 1}, [2]], "d": 3}, "items": ["x"]}).encode()
    names = ["items_field", "id_field", "name_field", "segment_field", "envelope", "keep_if", "range_field"]
    for _ in range(1_500):
        paths = ["a.b[].c", "a.b[1][]|a.d?", "a.d=1:5", "a.b[]!=1|2", "a", "[]", "?", "a\\.d"]
        given = {name: damaged_text(random, paths) for name in random.sample(names, 2)}
        try:
            codec = EventCodec(load(given))
        except InputError:
            continue
        events, _, refused, skipped = codec.sift([event])
        assert len(events) + len(refused) + len(skipped) == 1, given


def test_a_time_is_refused_or_survives_being_written():
    random = Random(0)
    for value in [*ODDITIES, 10**400, *(damaged_text(random, TIMES) for _ in range(20_000))]:
        try:
            time_us = parse_time(value)
        except ValueError:
            continue
        assert parse_time(format_time(time_us)) == time_us, value


def test_a_span_is_refused_or_survives_being_written():
    random = Random(0)
    for _ in range(20_000):
        text = damaged_text(random, ["30s", "1.5h", "7d", "250ms", "50_000", "2 w"])
        try:
            span = Span.parse(text)
        except ValueError:
            continue
        assert Span.parse(str(span)) == span, text


def test_settings_are_refused_or_usable():
    random, names = Random(0), [field.name for field in msgspec.structs.fields(Settings)]
    for _ in range(10_000):
        values = [random.choice(ODDITIES), damaged_text(random, ["0.01", "5", "30s", "none", "json", "true"])]
        given = {name: random.choice(values) for name in random.sample(names, random.randint(1, 2))}
        with suppress(InputError):
            assert RuleSettings.of(load(given)).count_for(1000) >= 1, given


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_reads_lists_as_plain_python_does(seed):
    random = Random(seed)
    # Around each length at which msgpack or the kernel changes its ways, and alike but for one place.
    stems = ["x" * length for length in (5, 6, 7, 8, 14, 15, 16, 30, 31, 254, 255, 2**16)]
    items = ITEMS + [text for stem in stems for text in (stem, f"a{stem}", f"b{stem}", f"{stem}a")]
    for _ in range(200):
        pool = items + [random.getrandbits(random.randint(1, 63)) for _ in range(30)]
        baskets = [
            random.choices(pool, k=random.choice([0, 1, 15, 16])) for _ in range(random.randint(0, 17))
        ]
        assert ListReader().read(baskets).to_lists() == Baskets.from_lists(baskets).to_lists()
        with suppress(InputError):
            ListReader().read(
                [*baskets, random.choice(ODDITIES), [random.choice([*ODDITIES, b"a", 2**64, "\ud800"])]]
            )


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    random, path = Random(0), tmp_path / name
    columns = {"id_field": "order", "items_field": "item", "time_field": "time"}
    settings = load(columns if FILES[name].startswith(b"order") else {})
    path.write_bytes(FILES[name])
    assert len(read_file(path, settings))
    for _ in range(150):
        path.write_bytes(damaged(random, FILES[name]))
        with suppress(InputError):
            read_file(path, settings).as_batch(0)


_DECODE_UNDER_CAPS = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
import msgpack
from stream_miner.inputs.events import EventCodec
from stream_miner.settings import load
values = msgpack.unpackb(sys.stdin.buffer.read())
_, reasons = EventCodec(load(json.loads(sys.argv[1]))).decode(values)
print(json.dumps([reasons.get(place, "accepted") for place in range(len(values))]))
"""


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize("fields", [{}, {"keep_if": "test!=true"}])
def test_events_at_each_limit_are_accepted_and_those_past_it_rejected_cheaply(encoding, fields, monkeypatch):
    encode = ENCODERS[encoding]

    def of_size(size):
        overhead = len(encode({"items": ["a"], "note": "x" * 100_000})) - 100_000
        return encode({"items": ["a"], "note": "x" * (size - overhead)})

    def nested(field, depth):
        """The event itself is one level."""
        depth -= 1
        lists = b"[" * depth + b"]" * depth if encoding == "json" else b"\x91" * (depth - 1) + b"\x90"
        return encode({"items": ["a"], field: "here"}).replace(encode("here"), lists)

    cases = [
        (of_size(1_000_000), "accepted"),
        (of_size(1_000_001), "over 1,000,000 bytes"),
        (encode(list(range(10_000))), "accepted"),
        (encode(list(range(10_001))), "over 10,000 items"),
        (encode([0] * 300_000), "over 10,000 items"),
        (encode(["é" * 1_000]), "accepted"),
        (encode(["x" * 1_001]), "over 1,000 characters"),
        (nested("note", 500), "accepted"),
        (nested("note", 501), "over 500 levels"),
        (nested("timestamp", 501), "over 500 levels"),
        (nested("note", 400_000), "over 500 levels"),
        (nested("timestamp", 400_000), "over 500 levels"),
        (encode({"items": ["a"], "note": ["\\", '\\"' + "[{" * 600, *[{"é": []}] * 600]}), "accepted"),
    ]
    if encoding == "json":
        cases += [(encode([10**1_000 - 1]), "accepted"), (encode([10**1_000]), "over 1,000 characters")]
    else:
        # Five bytes that announce four billion items.
        endless = b"\xdd\xff\xff\xff\xff"
        cases += [(endless, "truncated"), (b"\x81" + encode("timestamp") + endless, "truncated")]
        # Each list announces no more than the bytes that follow, and together they would take gigabytes.
        greedy = (b"\xdd" + (900_000).to_bytes(4)) * 400 + bytes(900_000)
        cases += [(b"\x81" + encode("timestamp") + greedy, "truncated")]
    assert_outcomes_under_caps(cases, {"input_format": encoding} | fields, monkeypatch)


def test_avro_bombs_are_rejected_cheaply(monkeypatch):
    def event(note_schema, note):
        schema = record("Event", items=array("string"), note=note_schema)
        return registry.register(schema) + avro(array("string"), ["a"]) + note

    def nested(depth):
        lists = reduce(lambda inner, _: array(inner), range(depth - 1), "int")
        return event(lists, b"\2" * (depth - 1) + bytes(depth))

    endless, millions, doubling = avro("long", 2**60), avro("long", 9_000_000), record("Twin0")
    for level in range(1, 60):
        doubling = record(f"Twin{level}", left=doubling, right=f"Twin{level - 1}")
    wide = record("Wide", flag="boolean", **{f"null{number}": "null" for number in range(40)})
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    with Registry() as registry:
        cases = [
            (event(array("null"), avro("long", 50) + b"\0"), "accepted"),
            (event(array("null"), millions), "over 100 a byte"),
            (event(array({"type": "null"}), millions), "over 100 a byte"),
            (event(array(record("Empty")), millions), "over 100 a byte"),
            (event(array({"type": "fixed", "name": "None", "size": 0}), millions), "not a valid"),
            (event(array("null"), endless), "the event"),
            (event(doubling, b""), "over 100 a byte"),
            (event(array(wide), avro("long", 990_000) + bytes(990_001)), "over 500,000 values"),
            (event(array("boolean"), endless), "does not fit"),
            (event({"type": "map", "values": "null"}, endless), "does not fit"),
            (event("string", endless), "does not fit"),
            (event("bytes", avro("long", 2**31 - 1)), "does not fit"),
            (nested(199), "accepted"),
            (nested(200), "over 199 levels"),
            (event(record("Link", next=["null", "Link"]), b"\2" * 990_000), "over 199 levels"),
            (event(record("Loop", again="Loop"), bytes(1_000)), "over 199 levels"),
            (event(decimal, avro("bytes", b"\1" * 990_000)), "over 64 bytes"),
            (event("bytes", avro("bytes", bytes(1_000_000))), "over 1,000,000 bytes"),
            (registry.register(array("null")) + avro("long", 300) + b"\0", "accepted"),
            (registry.register(array("int")) + avro(array("int"), [0] * 10_001), "over 10,000 items"),
        ]
        settings = {"input_format": "avro", "schema_registry": registry.url}
        assert_outcomes_under_caps(cases, settings, monkeypatch)


def assert_outcomes_under_caps(cases, settings, monkeypatch):
    # Its buffers for each core would count against the cap.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    done = subprocess.run(
        [sys.executable, "-c", _DECODE_UNDER_CAPS, json.dumps(settings)],
        input=msgpack.packb([value for value, _ in cases]),
        capture_output=True,
        timeout=100,
    )
    assert done.returncode == 0, done.stderr.decode()
    for place, ((_, expected), outcome) in enumerate(zip(cases, json.loads(done.stdout), strict=True)):
        assert expected in outcome, place
