import gzip
import subprocess
import sys

import pytest

from stream_miner.errors import InputError
from stream_miner.inputs.files import read_file
from stream_miner.settings import load
from stream_miner.times import NO_TIME, format_time

LONG = {"id_field": "order", "items_field": "product"}
TIMED = LONG | {"time_field": "at"}
FOUR = [{"cheese", "fruit"}, {"cheese", "fruit", "salad"}, {"cheese"}, {"fruit", "cereal"}]
THREE_LAYOUTS = {
    "lines": ("cheese,fruit\ncheese,fruit,salad\ncheese\nfruit,cereal\n", {}),
    "long": (
        "order,product\n1,cheese\n2,cheese\n1,fruit\n2,fruit\n2,salad\n3,cheese\n4,fruit\n4,cereal\n",
        LONG,
    ),
    "onehot": ("cheese,fruit,salad,cereal\n1,1,0,0\n1,1,1,0\n1,0,0,0\n0,1,0,1\n", {}),
}
AS_SAVED = {
    "clean": str.encode,
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "spaces": lambda text: text.replace(",", " , ").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n \n").encode(),
    "trailing commas": lambda text: text.replace("\n", ",,\n").encode(),
    "declared separator": lambda text: ("sep=|\n" + text.replace(",", "|")).encode(),
    "remarks": lambda text: (
        "# By Ann, in May\n" + text.replace("\n", "\nNote: net, no tax\n") + "(4 rows)"
    ).encode(),
    "fence": lambda text: f"```csv\n{text}```\n".encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="baskets.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(tmp_path / name, load(settings))

    return read


def sets(events):
    return [set(basket) for basket in events.baskets.to_lists()]


@pytest.mark.parametrize("save", AS_SAVED)
@pytest.mark.parametrize("layout", THREE_LAYOUTS)
def test_three_layouts_give_one_result_however_they_are_saved(read, layout, save):
    text, settings = THREE_LAYOUTS[layout]
    events = read(AS_SAVED[save](text.replace("salad", "crème €")), **settings)
    assert sets(events) == [{item.replace("salad", "crème €") for item in basket} for basket in FOUR]
    assert sorted(events.baskets.names) == ["cereal", "cheese", "crème €", "fruit"]
    assert events.times_us.tolist() == [NO_TIME] * 4


@pytest.mark.parametrize("layout", ["long", "onehot"])
def test_a_title_and_a_repeated_header_are_no_baskets(read, layout):
    text, settings = THREE_LAYOUTS[layout]
    header = text.partition("\n")[0]
    assert sets(read(f"Sales report\n\n{text}{header}\n", **settings, layout=layout)) == FOUR


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Item 1,Item 2\na,b\nc,\n", {}),
        ("Sales report\n\nItem 1,Item 2\na,b\nc,\n", {}),
        ("Item 3,Item 1\na,b\nc,\n", {}),
        ("Item(s),Item 1,Item 2\n2,a,b\n1,c,\n", {}),
        ("Item 1,Item 2,Item(s)\na,b,2\nc,,1\n", {}),
        (",0,1\n0,a,b\n1,c,\n", {}),
        ('"a,b"\nc\n', {}),
        ('items\n"a,b"\nc\n', {}),
        ("items\na,b\nc\n", {}),
        ("id,items\n1,a,b\n2,c\n", {"layout": "lines"}),
        ("id,items\n1,a|b\n2,c\n", {}),
        ('id,items\n1,"{a,b}"\n2,{c}\n', {}),
        ("id,items\n1,\"['a', 'b']\"\n2,['c']\n", {}),
        ('id,items\n1,"[""a"",""b""]"\n2,"[""c""]"\n', {}),
        ("id,items\n1,a\n1,b\n2,c\n", {}),
        ("who,bought\nann,a;b\nbob,c\n", {"items_field": "bought"}),
        ("T1,a,b\nT2,c\n", {"id_field": "1"}),
        ("1,a\n1,b\n2,c\n", {"id_field": "1", "items_field": "2"}),
        ("ORDER ID , Product\n1,a\n1,b\n2,c\n", {"id_field": "order_id", "items_field": "product"}),
        (",a,b,c\n0,TRUE,TRUE,FALSE\n1,FALSE,FALSE,TRUE\n", {}),
        ("Sales report\na,b,c\nx,x,\n,,x\n", {}),
        ("who,a,b,c\nann,yes,yes,no\nbob,no,no,yes\n", {"id_field": "who"}),
    ],
)
def test_other_ways_to_write_two_baskets(read, text, settings):
    events = read(text, **settings)
    assert sets(events) == [{"a", "b"}, {"c"}]
    assert sorted(events.baskets.names) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "text",
    [
        "A\nB\n",
        "W,X,Y,Z\n",
        "A,B\nX,Y\n",
        "X,Y,Z\nX,Y,Z\n",
        "A,B\n" * 7 + "C\n" * 18,
        "1,2\n3,4\n",
        "1,3,4\n2,3,5\n1,2,3,5\n2,5\n",
        "I1,I2,I5\nI2,I4\nI2,I3\n",
        "item1,item2\nitem3,item4\n",
        "#10,pens\npens,#9\n",
        "dates,milk\nbread,milk\nbread,eggs\n",
        "007,7,NA,null\n7,NA\n",
        "".join(f"a{n},b{n}\n" * 2 for n in range(20)),
    ],
)
def test_plain_baskets_are_not_taken_for_a_table(read, text):
    assert read(text).baskets.to_lists() == [line.split(",") for line in text.split()]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("order,product\n1,a\n1,b\n2,a\n", {}, "--id-field and --items-field"),
        ("Beleg,Ware\n1,a\n1,b\n2,a\n", {}, "looks like a header"),
        ("wer,was\nann,a\nann,b\nbob,a\nbob,b\ncy,a\n", {}, "looks like a header"),
        ("1,a\n1,b\n2,a\n", {}, "--id-field 1, with --items-field 2"),
        ("1,10\n1,11\n2,10\n2,12\n3,11\n3,12\n", {}, "looks like ids"),
        ("ann,a\nann,b\nbob,a\nbob,c\ncy,a\ncy,b\n", {}, "looks like ids"),
        ("1,0,1\n0,1,1\n", {}, "no header names the items"),
        ("Sales report\n\na,b\na,c\n", {}, "looks like a title"),
        ("order,product\n1,a\n1,b\n", {"items_field": "product"}, "--layout long with --id-field"),
        ("order,product\n1,a\n1,b\n", {"id_field": "order"}, "ids repeat"),
        ("order,product\n1,a\n1,b\n", {"layout": "long"}, "needs --id-field and --items-field"),
        ('order,product\n1,"a,b"\n2,"a,c"\n', LONG, "--layout lines"),
        ("order,sku\n1,a\n", LONG, "no column is called 'product'; the columns are 'order', 'sku'"),
        ("order,product,product\n1,a,b\n", LONG, "both called"),
        ("order,product\n1,a\n,b\n", LONG, "line 3: the id under 'order' is blank"),
        ("order,product\n1,a\n1,beer, dark\n", LONG, "line 3 has more cells than the header"),
        ("order,product,price\n1,a,2\n1,b,3\nTotal,,5\n", LONG, "line 4 looks like a row of totals"),
        ("order,product\n1,a\n1,b\nAll prices net\n", LONG, "line 4: its id looks like a remark"),
        ("order,product,qty\n1,,1\n1,,-1\n", LONG, "the column 'product' is empty"),
        ("a,b,c\n1,0,1\n0,2,1\n", {}, "line 3: '2' under 'b'"),
        ('a,b\n"c,d\ne,f\n', {}, "line 2 has a stray or unclosed quote"),
        ("PK\3\4\0\0", {}, "cannot be unpacked"),
        ("\x7fELF\2\1\1\0\0\0\0\0", {}, "not plain text"),
    ],
)
def test_what_would_be_a_guess_is_refused(read, text, settings, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(text, **settings)
    assert "baskets.csv: " in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_layout_settles_a_doubt(read):
    assert sets(read("1,a\n1,b\n2,a\n", layout="lines")) == [{"1", "a"}, {"1", "b"}, {"2", "a"}]
    assert sets(read('order,product\n1,"a,b"\n2,c\n', **LONG, layout="long")) == [{"a,b"}, {"c"}]


def test_a_long_basket_comes_where_it_first_appears_and_has_its_earliest_time(read):
    events = read(
        "order,product,at\n7,a,2026-01-05\n007,NA,\n7,b,2026-01-03\n 7,c,\n9,,2026-01-01\n", **TIMED
    )
    assert sets(events) == [{"a", "b", "c"}, {"NA"}, set()]
    assert events.ids == ["7", "007", "9"]
    assert events.times_us.tolist() == [1767398400_000000, NO_TIME, 1767225600_000000]


def test_an_id_and_a_time_may_span_columns(read):
    text = "who,day,clock,what\n1,2026-01-02,10:15,a\n1,2026-01-03,09:00,b\n1,2026-01-02,10:16,c\n"
    events = read(text, id_field=("who", "day"), items_field="what", time_field="day+clock")
    assert sets(events) == [{"a", "c"}, {"b"}]
    assert events.ids == ['["1","2026-01-02"]', '["1","2026-01-03"]']
    assert format_time(events.times_us.tolist()[0]) == "2026-01-02T10:15:00Z"


def test_an_explicitly_empty_basket_counts_and_a_repeated_id_stays(read):
    assert sets(read("a,b\n0,0\n\n1,0\n")) == [set(), {"a"}]
    assert sets(read('items\n[]\n\n"a,b"\n')) == [set(), {"a", "b"}]
    assert read('id,items\n1,"a,b"\n1,"a,b"\n2,\n').ids == ["1", "1", "2"]


def timed(times):
    return "order,product,at\n" + "".join(f'{n},a,"{time}"\n{n},b,\n' for n, time in enumerate(times))


@pytest.mark.parametrize(
    ("times", "time_format"),
    [
        (["2026-03-04T15:30:00+01:00"], None),
        (["1772634600"], None),
        (["2026-03-04 15:30 UTC+1"], None),
        (["04.03.2026 09:30 GMT-05:00", "13.03.2026 10:00"], None),
        (["Wed Mar 04 2026 15:30:00 GMT+0100 (Central European Standard Time)"], None),
        (["26-03-04 14:30", "26-03-05 14:30"], "%y-%m-%d %H:%M"),
        (["202603041430"], None),
        (["2026/03/04 14:30"], None),
        (["4 Mar 2026 14:30"], None),
        (["04-Mar-26 14:30"], None),
        (["March 4, 2026 2:30 PM"], None),
        (["04.03.2026 14:30", "13.03.2026"], None),
        (["3/4/26 2:30 PM", "3/13/26"], None),
        (["04/03/2026 14:30"], "day-first"),
        (["03/04/2026 14:30"], "month-first"),
        (["46085.6041666667"], "excel"),
        (["14h30 04 03 2026"], "%Hh%M %d %m %Y"),
    ],
)
def test_spellings_of_one_time(read, times, time_format):
    events = read(timed(times), **TIMED, time_format=time_format)
    assert format_time(events.times_us.tolist()[0]) == "2026-03-04T14:30:00Z"


@pytest.mark.parametrize(
    ("times", "time_format", "message"),
    [
        (["03/04/2026"], None, "--time-format day-first or --time-format month-first"),
        (["13/04/2026", "04/13/2026"], None, "has the day first"),
        (["04/13/2026"], "day-first", "line 2: '04/13/2026'"),
        (["46085"], None, "--time-format excel"),
        (["2026-01-01", "31/02/2026"], None, "line 4: '31/02/2026'"),
        (["09:58:11"], None, "Date\\+Time"),
        (["4 March 10:15"], None, "line 2"),
        (["March 2026"], None, "line 2"),
        (["now"], None, "line 2"),
        (["26-03-14", "26-03-15"], None, "may have the year first"),
        pytest.param(["a" * 100_000], None, "line 2", marks=pytest.mark.timeout(10), id="endless"),
    ],
)
def test_a_time_is_never_guessed(read, times, time_format, message):
    with pytest.raises(InputError, match=message):
        read(timed(times), **TIMED, time_format=time_format)


def test_json_lines_are_json_whatever_the_topic_holds(read):
    text = '{"id": 1, "timestamp": 60, "items": ["é", 7]}\n\n[]\r\n{"id": 1, "items": ["b"]}'
    events = read(text.encode("utf-16"), "events.jsonl", input_format="msgpack")
    assert sets(events) == [{"é", "7"}, set(), {"b"}]
    assert events.ids == ["1", "", "1"]
    assert events.times_us.tolist() == [60_000_000, NO_TIME, NO_TIME]
    with pytest.raises(InputError, match=r"events\.jsonl: line 3: .*items"):
        read('["a"]\n\n{"id": 2}\n', "events.jsonl")


def test_the_extension_picks_the_reader(read, tmp_path):
    assert sets(read(gzip.compress(b"1 007\t7 \n\n2\n"), "B.DAT.GZ")) == [{"1", "007", "7"}, {"2"}]
    assert sets(read("a,b\tc\na,b\n", "b.tsv")) == [{"a,b", "c"}, {"a,b"}]
    assert len(read("")) == 0
    with pytest.raises(InputError, match=r"not read; save it as \.csv"):
        read("", "b.pdf")
    with pytest.raises(InputError, match="may be cut short"):
        read(gzip.compress(b"a,b\n")[:-4], "b.csv.gz")
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_file(tmp_path / "absent.csv", load({}))


def test_a_plain_file_loads_neither_pandas_nor_arrow(tmp_path):
    (tmp_path / "b.csv").write_text('id,timestamp,items\n1,2026-01-02,"a,b"\n')
    script = (
        "import pathlib, sys; from stream_miner import settings; from stream_miner.inputs import files;"
        "files.read_file(pathlib.Path(sys.argv[1]), settings.load({}));"
        "assert not {'pandas', 'pyarrow'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "b.csv"], check=True)
