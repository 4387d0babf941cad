"""The same orders give the same baskets as events, as Avro, as a table and as lists."""

import csv
import io
import json
import unicodedata
from collections import Counter, defaultdict
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from stream_miner import mine
from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec
from stream_miner.inputs.files import read_file
from stream_miner.inputs.frames import read_table
from stream_miner.inputs.lists import ListReader
from stream_miner.settings import load
from tests.deployment import START
from tests.registry import Registry, array, avro, record

SKUS = ["tea", " tea", "caf\u00e9", "cafe\u0301", "007", "7", "NONE", "", "jam"]
IS_BOUGHT = {
    "1": True,
    "1,5": True,
    "2 kg": True,
    "": True,
    "0": False,
    "0,0": False,
    "-1": False,
    "(2)": False,
}
OF_ORDERS = {
    "id_field": ["shop?", "no"],
    "time_field": "at",
    "segment_field": "store",
    "range_field": "total=50",
    "keep_if": "status=paid|sent",
    "cancel_if": "status=void",
    "placeholder": "NONE",
}
OF_LINES = {"items_field": "sku", "quantity_field": "qty", "name_field": "title", "dimension_field": "aisle"}
NESTED = OF_ORDERS | {key: f"lines[].{name}" for key, name in OF_LINES.items()}


def orders_for(random):
    def line():
        about = {"title": random.choice(["A", "B", ""]), "aisle": random.choice(["x", "y", ""])}
        return {"sku": random.choice(SKUS), "qty": random.choice(list(IS_BOUGHT))} | about

    return [
        {
            "shop": random.choice(["", "n"]),
            "no": str(number),
            "at": str(START + number),
            "store": random.choice(["north", "south"]),
            "total": random.choice(["$49.99", "50", "1,200.50"]),
            "status": random.choice(["paid", "paid", "sent", "draft", "void"]),
            "lines": [line() for _ in range(random.randint(1, 4))],
        }
        for number in range(40)
    ]


def expected(orders):
    """Each sale's time, segment and items by its id, and the display names."""
    sales, titles = {}, defaultdict(Counter)
    for order in (order for order in orders if order["status"] in ("paid", "sent")):
        items = {"total=(-inf,50)" if order["total"] == "$49.99" else "total=[50,inf)"}
        for line in order["lines"]:
            sku = unicodedata.normalize("NFC", line["sku"].strip())
            if sku and line["title"]:
                titles[sku][line["title"]] += 1
            if IS_BOUGHT[line["qty"]]:
                items |= {sku, f"aisle={line['aisle']}"} - {"", "NONE", "aisle="}
        if any(IS_BOUGHT[line["qty"]] for line in order["lines"]):
            sales[order["shop"], order["no"]] = int(order["at"]) * 10**6, [order["store"]], items
    return sales, {sku: max(seen, key=lambda title: (seen[title], title)) for sku, seen in titles.items()}


def found(events):
    rows = zip(
        events.ids,
        events.times_us,
        events.details.segments.to_lists(),
        events.baskets.to_lists(),
        strict=True,
    )
    return {
        tuple(json.loads(order)): (time_us, segment, {item.removeprefix("lines[].") for item in items})
        for (order, time_us, segment, items), cancelled in zip(rows, events.details.cancelled, strict=True)
        if not cancelled
    }, events.details.names


def rows_of(orders, first_row_only):
    for order in orders:
        own = {key: value for key, value in order.items() if key != "lines"}
        for number, line in enumerate(order["lines"]):
            blanks = ("at", "store", "total", "status") if number and first_row_only else ()
            yield own | line | dict.fromkeys(blanks, "")


@pytest.mark.parametrize("seed", range(8))
def test_every_way_in_gives_the_same_baskets(seed, tmp_path):
    orders = orders_for(random := Random(seed))
    right = expected(orders)
    events, refused = EventCodec(load(NESTED)).decode(json.dumps(order).encode() for order in orders)
    assert (found(events), refused) == (right, {})

    line = record("Line", **dict.fromkeys(OF_LINES.values(), "string"))
    schema = record("Order", **dict.fromkeys(orders[0], "string") | {"lines": array(line)})
    with Registry() as registry:
        frame, settings = registry.register(schema), {"input_format": "avro", "schema_registry": registry.url}
        events, _ = EventCodec(load(NESTED | settings)).decode(frame + avro(schema, each) for each in orders)
    assert found(events) == right
    assert found(read_table(pa.Table.from_pylist(orders), load(NESTED))) == right

    rows, settings = list(rows_of(orders, first_row_only=seed % 2)), load(OF_ORDERS | OF_LINES)
    if seed % 4 > 1:
        random.shuffle(rows)
    csv.writer(text := io.StringIO()).writerows([rows[0], *map(dict.values, rows)])
    (tmp_path / "orders.csv").write_text(text.getvalue(), "utf-8", newline="")
    assert found(read_file(tmp_path / "orders.csv", settings)) == right
    assert found(read_table(pd.DataFrame(rows), settings)) == right


@pytest.mark.parametrize("placeholder", [(), "NONE"])
def test_lists_and_plain_events_spell_items_as_tables_do(placeholder):
    random, settings = Random(0), load({"placeholder": placeholder})
    lists = [random.choices([*SKUS, 7, None], k=4) for _ in range(100)]
    spelled = ({unicodedata.normalize("NFC", str(item or "").strip()) for item in each} for each in lists)
    right = [items - {"", placeholder} for items in spelled]
    events, _ = EventCodec(settings).decode(json.dumps(each).encode() for each in lists)
    table = read_table(pd.DataFrame({"items": lists}), settings)
    for baskets in (events.baskets, table.baskets, ListReader(settings).read(lists)):
        assert list(map(set, baskets.to_lists())) == right


def test_a_blank_part_of_an_id_is_refused_in_both(baskets_of):
    fields = {"id_field": ["shop", "no"]}
    assert EventCodec(load(fields)).decode([b'{"shop": "", "no": 1, "items": ["a"]}'])[1] == {
        0: "the event lacks its id (shop)"
    }
    with pytest.raises(InputError, match="line 2: the id under 'shop' is blank"):
        baskets_of('shop,no,items\n,1,"a,b"\n', **fields)


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ([f"i{number}" for number in range(10_000)], None),
        ([f"i{number}" for number in range(10_001)], "over 10,000 items"),
        (["a", "x" * 1_001], "over 1,000 characters"),
        ([f"{number:x>900}" for number in range(1_200)], "over 1,000,000 bytes"),
    ],
    ids=["at the limit", "items", "characters", "bytes"],
)
def test_a_file_has_the_limits_of_events(baskets_of, items, reason):
    _, refused = EventCodec(load({})).decode([json.dumps(items).encode()])
    table = "id,items\n" + "".join(f"7,{item}\n" for item in items)
    if reason is None:
        # Rows that repeat an item do not count towards the limit.
        assert (baskets_of(table + "7,i1\n"), refused) == ([sorted(items)], {})
        return
    assert reason in refused[0]
    with pytest.raises(InputError, match=f"id 7.*{reason}"):
        baskets_of(table)


MARKS = np.array([[1, 1, 0], [1, 1, 0], [0, 1, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("matrix", "settings", "counts"),
    [
        *((each, {}, [3, 3, 1]) for each in (MARKS, MARKS > 0, MARKS * 1.0, scipy.sparse.csc_array(MARKS))),
        (MARKS * 3, {"layout": "onehot"}, [3, 3, 1]),
        (MARKS, {"layout": "lines"}, [4, 4]),
        (np.array([[0, 2], [1, 2]]), {}, [1, 1, 2]),
    ],
)
def test_a_matrix_of_ones_and_zeros_is_one_hot(matrix, settings, counts):
    result = mine(matrix, min_count=1, max_length=2, **settings)
    singles = {itemset.items[0]: itemset.count for itemset in result.itemsets if len(itemset.items) == 1}
    assert (singles, result.baskets) == ({str(n): count for n, count in enumerate(counts)}, matrix.shape[0])


def test_a_setting_names_an_item_in_either_spelling():
    result = mine([["caf\u00e9", "tea"], ["cafe\u0301", "tea"]], min_count=1, exclude="cafe\u0301")
    assert [itemset.items for itemset in result.itemsets] == [("tea",)]
