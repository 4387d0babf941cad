"""The settings that give a table's other columns a meaning, for files and data frames alike."""

import io
import logging

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_miner.errors import InputError
from stream_miner.inputs.files import read_file
from stream_miner.inputs.frames import read_table
from stream_miner.settings import load
from stream_miner.times import format_time

LONG = {"id_field": "order", "items_field": "sku"}
SALES = """order,sku,title,Qty,shop,price,status,test
1,a,Apple,2,north,49.99,paid,false
1,b,Bread,0,north,100,paid,false
2,a,damaged,-1,north,5,paid,false
3,a,Apple,0.5,south,50,draft,false
4,b,Bread,1,,,paid,true
3,c,,,,120.5,paid,false
5,c,Cheese,-1,south,5,void,false
"""


@pytest.fixture(params=["csv", "pandas", "polars", "parquet", "xlsx"])
def read(request, tmp_path, caplog):
    caplog.set_level(logging.INFO, "stream_miner")

    def read(text, **settings):
        frame, loaded, path = pd.read_csv(io.StringIO(text)), load(settings), tmp_path / f"t.{request.param}"
        if request.param == "pandas":
            return read_table(frame, loaded)
        if request.param == "polars":
            return read_table(pl.read_csv(text.encode()), loaded)
        if request.param == "parquet":
            frame.to_parquet(path)
        elif request.param == "xlsx":
            frame.to_excel(path, index=False)
        else:
            path.write_text(text)
        return read_file(path, loaded)

    return read


def by_id(events):
    return [
        (name, "+".join(sorted(items)))
        for name, items in zip(events.ids, events.baskets.to_lists(), strict=True)
    ]


def test_returns_are_left_out_and_counted(read, caplog):
    assert by_id(read(SALES, **LONG)) == [("1", "a"), ("3", "a+c"), ("4", "b")]
    assert "left out 3 rows whose Qty is zero or less, and with them 2 baskets" in caplog.text
    assert len(read(SALES, **LONG, quantity_field="none").baskets.items) == 7
    assert len(read(SALES.replace("Qty", "units"), **LONG)) == 5
    assert len(read(SALES.replace("Qty", "units"), **LONG, quantity_field="units")) == 3


def test_a_placeholder_is_no_item_and_no_id(read):
    assert by_id(read("order,sku\n1,a\n1,NONE\n2,NONE\n", **LONG, placeholder="NONE")) == [
        ("1", "a"),
        ("2", ""),
    ]
    assert by_id(read('id,items\nnew,"a,b"\n7,"a,c"\n', placeholder="new")) == [("", "a+b"), ("7", "a+c")]


def test_names_and_segments(read):
    details = read(SALES, **LONG, name_field="title", segment_field="shop").details
    assert details.names == {"a": "Apple", "b": "Bread", "c": "Cheese"}
    assert details.segments.to_lists() == [["north"], ["south"], []]
    assert (details.versions, details.cancelled, details.lines) == (None, None, None)


def test_only_purchases_give_dimensions(read):
    assert by_id(read(SALES, **LONG, dimension_field="shop", range_field="price=50:100")) == [
        ("1", "a+price=(-inf,50)+shop=north"),
        ("3", "a+c+price=[100,inf)+price=[50,100)+shop=south"),
        ("4", "b"),
    ]


def test_conditions_filter_rows_and_cancel_orders(read, caplog):
    events = read(SALES, **LONG, keep_if=("status=paid", "test!=true"), cancel_if="status=void")
    assert by_id(events) == [("1", "a"), ("3", "c"), ("5", "")]
    assert events.details.cancelled.tolist() == [False, False, True]
    assert "left out 2 rows by keep_if, and with them 1 basket" in caplog.text


def test_a_row_that_is_not_kept_may_hold_anything(read):
    text = "order,sku,at,qty,kind\n1,a,2026-01-02,1,sale\n,b,soon,some,note\n1,c,,1,note\n"
    assert by_id(read(text, **LONG, time_field="at", keep_if="kind=sale")) == [("1", "a")]


def test_each_version_of_an_order_is_an_event(read):
    text = "order,sku,qty,v,at\n1,a,1,9,1970-01-02\n1,a,0,10,1970-01-03\n1,b,1,9,1970-01-02\n"
    events = read(text, **LONG, version_field="v")
    assert by_id(events) == [("1", "a+b"), ("1", "")]
    assert events.details.versions.tolist() == [9e6, 10e6]
    assert events.details.cancelled.tolist() == [False, True]
    assert read(text, **LONG, version_field="at").details.versions.tolist() == [86_400e6, 172_800e6]
    first, again, other = read(text, **LONG, version_field="v", line_field="sku").details.lines
    assert first == again != other


@pytest.mark.parametrize("text", ['shop,items\nn,"a,b"\ns,b\n', "shop,a,b\nn,1,1\ns,0,1\n"])
def test_other_layouts_take_no_items_from_such_columns(read, text):
    events = read(text, segment_field="shop", dimension_field="shop")
    assert events.baskets.to_lists() == [["a", "b", "shop=n"], ["b", "shop=s"]]
    assert events.details.segments.to_lists() == [["n"], ["s"]]
    assert read(text, keep_if="shop=n").baskets.to_lists() == [["a", "b"]]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (SALES, {"segment_field": "status"}, "has the segments '(draft|paid)', '(draft|paid)'"),
        (SALES, {"keep_if": "status=Paid"}, "no row passes .* 'paid'"),
        (SALES, {"cancel_if": "state=void"}, "no column is called 'state'"),
        (SALES, {"range_field": "title=1"}, "'Apple' under 'title' is not a number"),
        (SALES, {"version_field": "price"}, "the version under 'price' is blank"),
        ("order,sku,qty\n1,a,1\n1,b,lots\n", {}, "'lots' under 'qty' is not a number"),
    ],
)
def test_what_would_be_a_guess_is_refused(read, text, settings, message):
    with pytest.raises(InputError, match=message):
        read(text, **LONG, **settings)


def test_numbers_as_a_european_spreadsheet_writes_them(tmp_path):
    rows = [
        "1;a;1,5 kg;1.049,50 €",
        "1;b;(2);1",
        "1;c;0,00;1",
        "1;d;\u22121;1",
        "2;a;1.000;49,99",
        "2;e;3-;1",
    ]
    (tmp_path / "t.csv").write_text("\n".join(["order;sku;Quantity;sum", *rows]), "utf-8")
    events = read_file(tmp_path / "t.csv", load(LONG | {"range_field": "sum=50"}))
    assert by_id(events) == [("1", "a+sum=[50,inf)"), ("2", "a+sum=(-inf,50)")]


@pytest.mark.parametrize(
    ("times", "time_format"),
    [
        (["2026-07-14 16:30", "2026-01-14T15:30"], None),
        (["14.07.2026 16:30", "14.01.2026 15:30:00"], None),
        (["Jul 14, 2026 4:30 PM", "14 Jan 2026 09:30 -0500"], None),
        (["2026-07-14T14:30Z", "1768401000"], None),
        (["46217.6875", "46036.6458333"], "excel"),
        (["16h30 14 07 2026", "15h30 14 01 2026"], "%Hh%M %d %m %Y"),
    ],
)
def test_a_time_with_no_zone_is_in_the_given_one(times, time_format):
    table = pa.table({"timestamp": times, "items": [["a"], ["b"]]})
    events = read_table(table, load({"time_zone": "Europe/Berlin", "time_format": time_format}))
    assert list(map(format_time, events.times_us.tolist())) == [
        "2026-07-14T14:30:00Z",
        "2026-01-14T14:30:00Z",
    ]


@pytest.mark.parametrize("heading", ["date_created_gmt", "Paid at (UTC)"])
def test_a_column_that_says_it_is_utc_is_so_in_any_zone(read, heading):
    events = read(
        f"order,sku,{heading}\n1,a,2026-01-14 14:30\n", **LONG, time_field=heading, time_zone="Asia/Tokyo"
    )
    assert format_time(events.times_us.tolist()[0]) == "2026-01-14T14:30:00Z"


def test_lists_of_quantities_and_names_lie_beside_the_items():
    columns = {"sku": [["x"], ["a", None, "b"], ["a"]], "n": [[1], [1, 1, 0], [-1]], "keep": [0, 1, 1]}
    table = pa.table(columns | {"title": [["X"], ["A", "?", "B"], ["A"]]})
    settings = {"items_field": "sku", "quantity_field": "n", "name_field": "title", "keep_if": "keep=1"}
    events = read_table(table, load(settings))
    assert (events.baskets.to_lists(), events.details.names) == ([["a"]], {"a": "A", "b": "B"})
    with pytest.raises(InputError, match="row 1: keep and sku differ in length"):
        read_table(table, load(settings | {"quantity_field": "keep"}))


def test_paths_reach_into_nested_columns(tmp_path):
    orders = [
        {
            "order": {
                "id": 1,
                "lines": [{"sku": "a", "n": 1}, {"sku": "b", "n": 0}, None, {"sku": "c", "n": 2}],
            }
        },
        {"order": None},
        {"order": {"id": 2, "lines": [{"sku": "b", "n": 1}]}},
    ]
    frame = pl.DataFrame(orders)
    frame.write_parquet(tmp_path / "t.parquet")
    fields = {"id_field": "order.id", "items_field": "order.lines[].sku", "quantity_field": "order.lines[].n"}
    assert by_id(read_table(frame, load(fields))) == [("1", "a+c"), ("2", "b")]
    assert by_id(read_file(tmp_path / "t.parquet", load(fields))) == [("1", "a+c"), ("2", "b")]
