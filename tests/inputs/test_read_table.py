from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_miner import mine
from stream_miner.errors import InputError
from stream_miner.inputs.frames import read_table
from stream_miner.settings import load
from stream_miner.times import NO_TIME

FOUR = [["cheese", "fruit"], ["cheese", "fruit", "salad"], ["cheese"], ["fruit", "cereal"]]
NAMES = ["cereal", "cheese", "fruit", "salad"]
LONG = {"id_field": "order", "items_field": "product"}
ROWS = pd.DataFrame(
    [(n, item) for n, items in enumerate(FOUR) for item in items], columns=["order", "product"]
)
MARKS = pd.DataFrame({name: [name in basket for basket in FOUR] for name in NAMES})
FRAMES = {
    "lists": (pd.DataFrame({"bought": FOUR, "note": list("wxyz")}), {}),
    "cells": (pd.DataFrame({"items": [",".join(basket) for basket in FOUR]}), {}),
    "lines": (pd.DataFrame([[*basket, None, None][:3] for basket in FOUR]), {}),
    "long": (ROWS, LONG),
    "long, unsorted": (ROWS.iloc[[0, 2, 5, 6, 1, 7, 3, 4]], LONG),
    "long, categories": (ROWS.astype("category"), LONG),
    "long, text ids": (ROWS.astype(str), LONG),
    "booleans": (MARKS, {}),
    "ones and zeros": (MARKS.astype(float), {}),
}


def in_chunks(frame):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(max_chunksize=3))


def sets(table, **settings):
    return [set(basket) for basket in read_table(table, load(settings)).baskets.to_lists()]


@pytest.mark.parametrize(
    "convert", [lambda frame: frame, in_chunks, pl.from_pandas], ids=["pandas", "arrow", "polars"]
)
@pytest.mark.parametrize("form", FRAMES)
def test_every_layout_gives_one_result(form, convert):
    frame, settings = FRAMES[form]
    assert sets(convert(frame), **settings) == list(map(set, FOUR))


@pytest.mark.parametrize(
    "table",
    [
        MARKS.astype(pd.SparseDtype(bool, False)),
        MARKS.astype(pd.SparseDtype(bool, True)),
        MARKS.astype("boolean").mask(~MARKS),
        pd.crosstab(ROWS["order"], ROWS["product"]),
        ROWS.groupby("order")["product"].apply(set),
        pd.DataFrame({"x": pd.array(FOUR, pd.ArrowDtype(pa.list_(pa.string())))}),
        pa.table({"x": pa.array([["other"], *FOUR], pa.large_list(pa.large_string()))}).slice(1),
        pa.chunked_array([FOUR[:1], FOUR[1:]]),
        pl.from_pandas(ROWS).group_by("order", maintain_order=True).agg("product"),
        pl.DataFrame({"x": FOUR}, {"x": pl.List(pl.Enum(NAMES))}),
        pl.DataFrame({"x": FOUR}, {"x": pl.List(pl.Categorical)}),
        pl.Series(FOUR),
    ],
)
def test_other_kinds_of_table(table):
    assert sets(table) == list(map(set, FOUR))


def test_mine_takes_a_polars_frame():
    result = mine(pl.from_pandas(ROWS), **LONG, min_support=0.6)
    assert {(*itemset.items, itemset.count) for itemset in result.itemsets} == {("cheese", 3), ("fruit", 3)}


def test_a_null_is_no_item_and_no_basket_but_an_empty_list_is_one():
    assert sets(pa.table({"x": [[1, None, 2], None, [], [2]]})) == [{"1", "2"}, set(), {"2"}]
    assert sets(pa.table({"x": [[], []]})) == [set(), set()]
    assert sets(pd.DataFrame({"x": [[1, "A"], None, ["1", " A", ""]]})) == [{"1", "A"}, {"1", "A"}]
    assert sets(pd.DataFrame({"order": [1, "1", 2], "product": [7, 8, np.nan]}), **LONG) == [
        {"7", "8"},
        set(),
    ]
    assert sets(ROWS.iloc[:0], **LONG) == []


def test_ids_and_times():
    at = (
        pd.to_datetime(["1970-01-01 01:02", None, "1970-01-01 01:01"])
        .tz_localize("Europe/Paris")
        .as_unit("ns")
    )
    frame = pd.DataFrame(
        {"order": [9, 3, 9], "product": list("abc"), "at": at, "day": [date(1970, 1, 2)] * 3}
    )
    events = read_table(frame.set_index("order"), load(LONG | {"time_field": "at"}))
    assert (events.ids, events.times_us.tolist()) == (["9", "3"], [60_000_000, NO_TIME])
    events = read_table(frame, load(LONG | {"time_field": "day"}))
    assert (events.ids, events.times_us.tolist()) == (["9", "3"], [86_400_000_000] * 2)


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (ROWS, {}, "set id_field and items_field"),
        (pd.DataFrame(ROWS.to_numpy()), {}, "looks like ids"),
        (ROWS, LONG | {"items_field": "sku"}, "no column is called 'sku'"),
        (ROWS.assign(product=2.5), LONG, "'2.5' under 'product' is neither text nor an integer"),
        (pa.table({"x": [[{"sku": 1}]]}), {}, "cannot read struct"),
        (pd.DataFrame({"x": [["a"], "bc"]}), {}, "'bc' is in a column of lists"),
        (MARKS.assign(salad=[0, 3, 0, 0]), {}, "row 1: '3' under 'salad'"),
    ],
)
def test_what_would_be_a_guess_is_refused(table, settings, message):
    with pytest.raises(InputError, match=message):
        read_table(table, load(settings))
