import json
from fractions import Fraction

import pandas as pd
import pytest

from stream_miner import mine
from stream_miner.data.catalogue import Catalogue
from stream_miner.errors import InputError
from stream_miner.inputs.catalogue_file import read_catalogue
from stream_miner.settings import load
from tests import oracle

PRODUCTS = pd.DataFrame(
    [
        ("007", "Milk", "dairy", "milk", "Acme", 1.1, 5),
        ("7", "Brie", "dairy", "cheese", "Lys", 12.35, 5),
        ("NA", None, "drinks", "beer", "Acme", None, 9),
        ("x", "Gouda", "dairy", "cheese", None, 3.0, 9),
    ],
    columns=["sku", "Product Name", "Department", "sub_category", "brand", "price", "reorder_level"],
)
SAVERS = {
    "c.csv": lambda path: PRODUCTS.to_csv(path),
    "c.csv.gz": lambda path: PRODUCTS.to_csv(path, index=False, sep=";", decimal=","),
    "c.jsonl": lambda path: PRODUCTS.to_json(path, orient="records", lines=True),
    "c.parquet": lambda path: PRODUCTS.astype({"price": "float32"}).to_parquet(path),
    "c.xlsx": lambda path: PRODUCTS.to_excel(path, index=False, startrow=2, startcol=1),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "c.csv").write_text(text, "utf-8")
        return read_catalogue(load({"catalogue": tmp_path / "c.csv", **settings}))

    return read


def test_a_first_column_of_numbers_or_categories_does_not_hold_the_items(read):
    assert read("brand,SKU\nAcme,7\n", level="brand").ancestors == {"7": ("brand=Acme",)}
    assert read("price,sku\n2,7\n", antecedent_sum="price<5").numbers == {"price": {"7": 2}}


def test_no_catalogue_is_an_empty_one():
    assert read_catalogue(load({})) == Catalogue()


@pytest.mark.parametrize("name", SAVERS)
def test_every_kind_of_file_gives_one_catalogue(name, tmp_path):
    SAVERS[name](tmp_path / name)
    levels = ["Department", "sub_category", "brand"]
    found = read_catalogue(load({"catalogue": tmp_path / name, "level": levels, "antecedent_sum": "Price<5"}))
    assert found.names == {"007": "Milk", "7": "Brie", "x": "Gouda"}
    assert found.levels == ("Department", "sub_category", "brand")
    assert found.numbers == {"Price": {"007": Fraction(11, 10), "7": Fraction(1235, 100), "x": 3}}
    assert found.ancestors == {
        "007": ("Department=dairy", "sub_category=milk", "brand=Acme"),
        "7": ("Department=dairy", "sub_category=cheese", "brand=Lys"),
        "NA": ("Department=drinks", "sub_category=beer", "brand=Acme"),
        "x": ("Department=dairy", "sub_category=cheese"),
        "sub_category=milk": ("Department=dairy", "brand=Acme"),
        "sub_category=cheese": ("Department=dairy",),
        "sub_category=beer": ("Department=drinks", "brand=Acme"),
        "Department=drinks": ("sub_category=beer", "brand=Acme"),
        "brand=Lys": ("Department=dairy", "sub_category=cheese"),
    }


def test_a_catalogue_given_for_its_names_changes_no_rule(tmp_path):
    PRODUCTS.to_csv(path := tmp_path / "c.csv", index=False)
    baskets = [["007", "7"]] * 6 + [["007", "x", "NA"]] * 5
    named = mine(baskets, catalogue=path).rules
    assert oracle.as_integers(named) == oracle.rules(baskets, 5, 0.1)
    assert {rule.names["7"] for rule in named if "7" in rule.antecedent} == {"Brie"}


def test_named_columns_replace_the_plain_ones(read):
    text = "Range\n\nname,label,aisle,brand,code\nx,Milk,4,Acme,m\nx,,4,Lys,m\n"
    found = read(text, catalogue_item="code", catalogue_name="label", level="aisle")
    assert found == Catalogue({"m": "Milk"}, {"m": ("aisle=4",)}, ("aisle",))


def priced(*prices):
    return "sku;price\n" + "".join(f"{n};{price}\n" for n, price in enumerate(prices))


@pytest.mark.parametrize(
    ("prices", "expected"),
    [
        (["$1,299.50", "US$ 2,000", "-$.5", "(3)"], ["1299.5", "2000", "-0.5", "-3"]),
        (["1.299,50 €", "2.000", "EUR 0,1", "1\u00a0000 kr"], ["1299.5", "2000", "0.1", "1000"]),
        (["0,299", "1,299"], ["0.299", "1.299"]),
        (["1,234,567", "₹1,23,456", "CHF 1'000", "1e3"], ["1234567", "123456", "1000", "1000"]),
    ],
)
def test_numbers_are_exact_however_they_are_written(read, prices, expected):
    found = read(priced(*prices), consequent_sum="price>1").numbers["price"]
    assert list(found.values()) == list(map(Fraction, expected))


def test_rows_that_agree_may_repeat(read):
    found = read("sku,name,price\na,A,2.5\na,A,2.50\n a,,\n", antecedent_sum="price<9")
    assert (found.names, found.numbers) == ({"a": "A"}, {"price": {"a": Fraction(5, 2)}})


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("sku,name\na,A\nb,B\na,C\n", {}, "line 2 and line 4 give the item 'a' two values under 'name'"),
        ("sku,name\na,A\n", {"level": "aisle"}, "no header has the column 'aisle'; name one of 'sku'"),
        ("sku,name\na,A\n", {"catalogue_item": "sku", "antecedent_sum": "cost<1"}, "called 'cost'"),
        ("a,Milk\nb,Brie\n", {}, "set --catalogue-name, or .* --level"),
        ("sku,department\na,dairy\n", {}, "name a column of categories with --level"),
        ("price,thing\n1,a\n", {"antecedent_sum": "price<1"}, "name theirs with --catalogue-item"),
        ("sku,name\n", {}, "is empty"),
        (priced(1, "free"), {"antecedent_sum": "price<1"}, "line 3: 'free' under 'price' is not a number"),
        (priced("1.2.3"), {"antecedent_sum": "price<1"}, "is not a number"),
        (priced(5, "1.299"), {"antecedent_sum": "price<1"}, "line 3: '1.299' .* decimals or thousands"),
        (priced("1,5", "2.5"), {"antecedent_sum": "price<1"}, "write them one way"),
    ],
)
def test_what_would_be_a_guess_is_refused(read, text, settings, message):
    with pytest.raises(InputError, match=rf"c\.csv: .*{message}"):
        read(text, **settings)


def test_a_bad_line_of_json_is_named(tmp_path):
    (tmp_path / "c.jsonl").write_text(json.dumps({"sku": 1, "name": "A"}) + "\n\n[]\n")
    with pytest.raises(InputError, match=r"line 3: .*one object"):
        read_catalogue(load({"catalogue": tmp_path / "c.jsonl"}))
