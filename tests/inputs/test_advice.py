"""Each refusal that names a flag, with the baskets that following its advice gives."""

import pytest

from stream_miner.errors import InputError
from stream_miner.inputs.files import read_file
from stream_miner.settings import load
from stream_miner.times import format_time
from tests.inputs.test_read_formats import workbook

LONG = {"id_field": "order", "items_field": "sku"}
TWO = [["a", "b"], ["a"]]
ROWS = "order,sku\n1,a\n1,b\n2,a\n"
SHEET = [["a", "b"], ["a"]]

# The file, the first settings, the settings that the refusal advises, and the right baskets.
CASES = [
    (ROWS, {}, LONG, TWO),
    ("Beleg,Ware\n1,a\n1,b\n2,a\n", {}, {"id_field": "Beleg", "items_field": "Ware"}, TWO),
    ("1,a\n1,b\n2,a\n", {}, {"id_field": "1", "items_field": "2"}, TWO),
    ("T1,a,b\nT2,a\nT3,b\n", {}, {"id_field": "1"}, [*TWO, ["b"]]),
    ("1,a\n1,b\n2,a\n", {}, {"layout": "lines"}, [["1", "a"], ["1", "b"], ["2", "a"]]),
    (ROWS, {"items_field": "sku"}, {"layout": "long", "id_field": "order"}, TWO),
    (ROWS, {"id_field": "order"}, {"items_field": "sku"}, TWO),
    (ROWS, {"layout": "long"}, LONG, TWO),
    ('order,sku\n1,"a,b"\n2,a\n', LONG, {"layout": "lines"}, TWO),
    ("order,sku\n1,a,b\n2,a\n", LONG, {"layout": "lines"}, TWO),
    ("row,order,sku\n1,1,a\n2,1,b\n3,2,a\n", LONG | {"id_field": "row"}, {"id_field": "order"}, TWO),
    ("order,sku,n\n1,a,1\n2,b,1\n", LONG, {"layout": "long"}, [["a"], ["b"]]),
    ("order,sku,name\n1,,a\n1,,b\n2,,a\n", LONG, {"items_field": "name"}, TWO),
    ("order,sku,qty\n1,a,1\n1,b,lots\n2,a,1\n", LONG, {"quantity_field": "none"}, TWO),
    (
        "order,sku,n\n1,a,1\n1,b,1\n2,a,1\n",
        {"quantity_field": "n", "layout": "lines"},
        LONG | {"layout": None},
        TWO,
    ),
    ("order,sku,s\n1,a,x\n1,b,x\n1,a,y\n", LONG | {"segment_field": "s"}, {"id_field": ["order", "s"]}, TWO),
    ("order,sku,s\n1,a,x\n1,b,x\n2,a,x\n", LONG | {"keep_if": "s=X"}, {"keep_if": "s=x"}, TWO),
    ("a,b\n1,1\n1,0\n", {"layout": "onehot", "items_field": "a"}, {"items_field": None}, TWO),
    ("a,b,c\n1,1,0\n2,0,0\n", {}, {"layout": "onehot"}, TWO),
    ("a,b,c\n2,1,0\n3,0,0\n0,2,4\n", {}, {"layout": "onehot"}, [*TWO, ["b", "c"]]),
    ("a,b,who\n1,1,ann\n1,0,bob\n", {}, {"id_field": "who"}, TWO),
    ("no,a,b\n1,1,2\n2,3,0\n3,0,1\n", {"layout": "onehot"}, {"id_field": "no"}, [*TWO, ["b"]]),
    (
        "a,b,cup\n1,0,S\n0,1,S\n1,1,L\n",
        {},
        {"dimension_field": "cup"},
        [["a", "cup=S"], ["b", "cup=S"], ["a", "b", "cup=L"]],
    ),
    (
        "Tier,Paper\nfree,Yes\npro,No\nfree,No\n",
        {},
        {"dimension_field": ["Tier", "Paper"]},
        [["Paper=Yes", "Tier=free"], ["Paper=No", "Tier=pro"], ["Paper=No", "Tier=free"]],
    ),
    ("1,0,1\n1,1,1\n", {}, {"layout": "lines"}, [["0", "1"], ["1"]]),
    ("green tea\n\na,b\na,c\n", {}, {"layout": "lines"}, [["green tea"], ["a", "b"], ["a", "c"]]),
    ("a,a=2\na\n", {}, {"layout": "lines"}, [["a", "a=2"], ["a"]]),
    ("green tea\nbun\n", {"name": "b.txt"}, {"layout": "lines"}, [["green tea"], ["bun"]]),
    ("a b\na\n", {"name": "b.dat", "layout": "onehot"}, {"layout": None}, TWO),
    ("a,b\na\n", {"sheet": "1"}, {"sheet": None}, TWO),
    (workbook(Old=[["x"]], New=SHEET), {"name": "b.xlsx"}, {"sheet": "New"}, TWO),
    ("yoğurt,fındık".encode("cp1254"), {}, {"encoding": "cp1254"}, [["fındık", "yoğurt"]]),  # noqa: RUF001
    ("Käse".encode("cp850"), {"encoding": "ascii"}, {"encoding": "cp850"}, [["Käse"]]),
]


@pytest.mark.parametrize(("text", "settings", "advised", "baskets"), CASES, ids=range(len(CASES)))
def test_following_the_advice_gives_the_right_baskets(baskets_of, text, settings, advised, baskets):
    with pytest.raises(InputError) as refusal:
        baskets_of(text, **settings)
    for name, value in advised.items():
        if name == "layout" and value:
            assert f"--layout {value}" in str(refusal.value)
        elif name != "layout":
            assert f"--{name.replace('_', '-')}" in str(refusal.value)
    assert baskets_of(text, **settings | advised) == baskets


def test_a_column_of_labels_is_never_advised_as_the_id(baskets_of):
    with pytest.raises(InputError) as refusal:
        baskets_of("a,b,cup\n1,0,S\n0,1,S\n1,1,L\n")
    assert "--id-field" not in str(refusal.value)


@pytest.mark.parametrize(
    ("time", "time_format"),
    [
        ("04/03/2026", "day-first"),
        ("03/04/2026", "month-first"),
        ("46085", "excel"),
        ("26-03-04\nb,26-03-05", "%y-%m-%d"),
    ],
)
def test_following_the_advice_gives_the_right_time(tmp_path, time, time_format):
    (file := tmp_path / "b.csv").write_text(f"items,timestamp\na,{time}\n")
    with pytest.raises(InputError, match=f"--time-format.*{time_format}"):
        read_file(file, load({}))
    events = read_file(file, load({"time_format": time_format}))
    assert format_time(events.times_us.tolist()[0]) == "2026-03-04T00:00:00Z"
