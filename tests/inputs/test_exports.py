"""Files as shops and other mining tools write them."""

import pytest

from stream_miner.errors import InputError

SHOPIFY = """Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Cancelled at,Location
#1001,paid,2026-03-01 10:00:00 +0100,1,pot,,Leeds
#1001,,2026-03-01 10:00:00 +0100,1,cup,,
#1002,paid,2026-03-01 11:00:00 +0100,0,lid,,York
#1002,,2026-03-01 11:00:00 +0100,2,cup,,
#1002,,2026-03-01 11:00:00 +0100,1,pot,,
#1003,refunded,2026-03-02 09:00:00 +0100,1,jug,2026-03-03 09:00:00 +0100,York
#1003,,2026-03-02 09:00:00 +0100,1,mat,,
#1004,paid,2026-03-02 12:00:00 +0100,1,cup,,Leeds
"""
COLUMNS = {"id_field": "Name", "items_field": "Lineitem name", "quantity_field": "Lineitem quantity"}
PAID = [["cup", "pot"], ["cup", "pot"], ["cup"]]


@pytest.mark.parametrize(
    "settings",
    [
        COLUMNS | {"keep_if": "Financial Status=paid"},
        COLUMNS | {"keep_if": "Financial Status!=refunded"},
        COLUMNS | {"cancel_if": "Financial Status!=paid"},
        COLUMNS | {"keep_if": "Cancelled at="},
        {"preset": "shopify"},
        {"preset": "shopify", "cancel_if": "none", "keep_if": "Financial Status=paid"},
    ],
)
def test_a_status_on_the_first_row_holds_for_the_whole_order(baskets_of, settings):
    assert baskets_of(SHOPIFY, **settings) == PAID
    # Two exports of the same days, joined end to end.
    assert baskets_of(SHOPIFY * 2, **settings) == PAID


def test_an_order_keeps_its_columns_when_its_first_row_is_a_return(baskets_of):
    assert baskets_of(SHOPIFY, preset="shopify", dimension_field="Location")[1] == [
        "Location=York",
        "cup",
        "pot",
    ]


def test_a_column_of_lines_keeps_its_blanks(baskets_of):
    text = "order,sku,aisle\n1,a,x\n1,b,y\n1,postage,\n2,a,x\n2,c,x\n2,postage,\n"
    assert baskets_of(text, id_field="order", items_field="sku", keep_if="aisle!=") == [
        ["a", "b"],
        ["a", "c"],
    ]


def test_a_preset_reads_an_export_with_few_columns_and_yields_to_the_user(baskets_of):
    text = "Name,Lineitem name,Lineitem sku\n#1,pot,P\n#1,cup,C\n"
    assert baskets_of(text, preset="shopify") == [["cup", "pot"]]
    assert baskets_of(text, preset="shopify", items_field="Lineitem sku") == [["C", "P"]]
    assert len(baskets_of(SHOPIFY, preset="shopify", cancel_if="none")) == 4


def test_the_items_export_of_square(baskets_of):
    rows = ["08:00:00,Latte,2.0,T1,Payment", "08:00:00,Bun,1.0,T1,Payment", "09:00:00,Bun,-1.0,T2,Refund"]
    text = "Date,Time,Item,Qty,Transaction ID,Event Type\n" + "".join(f"2026-03-01,{row}\n" for row in rows)
    assert baskets_of(text, preset="square") == [["Bun", "Latte"]]


@pytest.mark.parametrize(
    ("text", "name", "settings"),
    [
        (",itemList\n1,a,b\n2,a,b\n3,b\n", "r.csv", {}),
        (",itemList\n1.0,a,b\n2.0,a,b\n3.0,b\n", "r.csv", {}),
        ("a,b,c\n2,1,0\n1,3,0\n0,2,0\n", "quantities.csv", {"layout": "onehot"}),
        (",Sales\n,a,b\n1,1,1\n2,1,1\n3,0,1\n", "titled.csv", {}),
        ('"","Einkauf"\n"1","a,b"\n"2","a,b"\n"3","b"\n', "r.csv", {}),
        ("a,b,c\n2,1,0\n0.5,4,\n-1,3,0\n", "quantities.csv", {"layout": "onehot"}),
        *(
            (text.replace("\n", end), name, {})
            for text in (
                "@CONVERTED_FROM_TEXT\n@ITEM=1=a\n@ITEM=2=b\n@ITEM=3=c, d\n1 2\n% A comment\n1 2\n2\n",
                "@ITEM=1=a\n@ITEM=2=b\n1 2:7:3 4\n1 2:9.5:3 6.5\n2:4:4",
            )
            for name, end in (("spmf.dat", "\n"), ("spmf.txt", "\r\n"), ("spmf.csv", "\n"))
        ),
    ],
)
def test_markup_is_no_item(baskets_of, text, name, settings):
    assert baskets_of(text, name, **settings) == [["a", "b"], ["a", "b"], ["b"]]


@pytest.mark.parametrize("name", ["utility.dat", "utility.txt"])
def test_utilities_are_no_items(baskets_of, name):
    assert baskets_of("# Two baskets\n1 2:7:3 4\n2:4:4\n", name) == [["1", "2"], ["2"]]


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("% A shop\n@RELATION shop\n@attribute a {t}\n@attribute b {t}\n@data\nt,t\nt,?\n", ".arff", "ARFF"),
        ("a\tb\nd\td\n\t\n1\t1\n1\t\n", ".tab", r"Orange's \.tab"),
        ("a\tb\r\ndiscrete\tyes no\r\n\tclass\r\n1\tyes\r\n", ".tab", r"Orange's \.tab"),
        ("a, b\na=2, b\na\n", ".basket", r"Orange's \.basket"),
        ("1 2 -1 3 -1 -2\n1 -1 -2\n", ".dat", "SPMF's sequence"),
    ],
)
def test_a_format_that_is_not_read_is_named(baskets_of, text, suffix, message):
    for name in (f"shop{suffix}", "shop.csv", "shop.txt"):
        with pytest.raises(InputError, match=message):
            baskets_of(text, name)


def test_items_may_look_like_markup(baskets_of):
    assert baskets_of("size=2,tea\nsize=3,jam\n") == [["size=2", "tea"], ["jam", "size=3"]]
    assert baskets_of("@ann #10\n#10 50%\n", "b.dat") == [["#10", "@ann"], ["#10", "50%"]]
    assert baskets_of("a\tb\nc\td\na\tc\n", "b.tsv") == [["a", "b"], ["c", "d"], ["a", "c"]]
