"""Kinds of file, compressions, encodings and standard input."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import pty
import subprocess
import sys
import zipfile
from compression import zstd
from datetime import date, datetime, time
from random import Random

import openpyxl
import pandas as pd
import pytest

from stream_miner.engine.window_miner import mine_batch
from stream_miner.errors import InputError
from stream_miner.inputs.files import delimited, read_file, sources
from stream_miner.settings import load
from stream_miner.times import format_time
from tests.sources import NO_SALES, ga4

LONG = {"id_field": "order", "items_field": "sku"}
ROWS = [["order", "sku"], [1, "007"], [1, 7], [2, "NA"]]
CSV = b"order,sku\n1,007\n1,7\n2,NA\n"
TWO = [["007", "7"], ["NA"]]


def zipped(data, names=("export/b.csv",)):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (*names, "__MACOSX/._b.csv", ".DS_Store"):
            archive.writestr(name, data)
    return packed.getvalue()


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd.compress,
    "zip": zipped,
}
PARQUET = pd.DataFrame({"order": [1, 1, 2], "sku": ["007", "7", "NA"]}).to_parquet()


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(name, data, **settings):
        if name == "-":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        monkeypatch.chdir(tmp_path)
        (tmp_path / name).write_bytes(data * (name != "-"))
        return read_file((tmp_path / name).relative_to(tmp_path), load(settings))

    return read


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file_is_read_whole_or_not_at_all(read, suffix, monkeypatch):
    packed = PACKERS[suffix](CSV)
    for name in (f"b.csv.{suffix}", "-"):
        assert read(name, packed, **LONG).baskets.to_lists() == TWO
    with pytest.raises(InputError, match="may be cut short"):
        read(f"b.csv.{suffix}", packed[:-3], **LONG)
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 1_000)
    with pytest.raises(InputError, match="holds over 1,000 bytes"):
        read(f"b.csv.{suffix}", PACKERS[suffix](CSV * 100), **LONG)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_packed_files_may_be_joined_end_to_end(read, suffix):
    assert len(read(f"b.dat.{suffix}", PACKERS[suffix](b"1 2\n") * 3)) == 3


@pytest.mark.parametrize(
    ("name", "data", "settings"),
    [
        ("b.parquet", PARQUET, LONG),
        ("b.xlsx", workbook(Sales=[["Report"], [], *([None, *row] for row in ROWS)], hidden=ROWS), LONG),
        ("b.xlsx", workbook(Notes=[["Read me"]], Sales=ROWS), LONG),
        ("b.xlsx", workbook(Old=ROWS[:2], New=ROWS), LONG | {"sheet": "new"}),
        ("b.xlsx", workbook(Old=ROWS[:2], New=ROWS), LONG | {"sheet": "3"}),
        ("b.xlsx", workbook("B3:B4", Sales=[[], *([None, *row] for row in ROWS)]), LONG),
        ("b.xlsx", workbook(Sales=[["007", 7], [], ["NA"]]), {}),
        ("b.xlsx", workbook(Sales=[["007", 7, "NA"], [True, True, False], [0, 0, 1]]), {}),
        ("b.2026.zip", zipped(workbook(Sales=ROWS), ["b.xlsx"]), LONG),
        ("b.txt", CSV.replace(b",", b"\t"), LONG),
        ("b.jsonl", b'{"order": 1, "sku": "007"}\n{"sku": 7.0, "order": 1}\n{"order": 2, "sku": "NA"}', LONG),
        ("b.jsonl", b'{"007": 1, "7": true}\n{"007": 0, "NA": 1}', {}),
        ("b.csv", b'order,sku\n="1",="007"\n1,="7"\r\n2,="NA"', LONG),
        ("b.csv", b"\xef\xbb\xbf" + CSV[:-5] + b"\xef\xbb\xbfOrder,SKU\n2,NA\n\x1a", LONG),
        ("b.csv", b"007;7;NA\n1,00;1,00;0,00\n0,00;0,00;1,00\n", {}),
        ("b.json", b'[\n {"items": ["007", 7]},\n ["NA"]\n]', {}),
        ("b.jsonl", b'```json\n["007", 7]\n// A remark\n["NA"]\n```', {}),
        ("b.jsonl", b'["007", 7]\n["NA"]', {}),
        ("b.jsonl", b'{"items": ["007", 7]}\n{"items": ["NA"]}', {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_kind_is_known_by_name_and_on_standard_input(read, name, data, settings):
    assert read(name, data, **settings).baskets.to_lists() == TWO
    assert read("-", data, **settings).baskets.to_lists() == TWO


@pytest.mark.parametrize("name", ["b.csv", "b.xlsx", "b.jsonl"])
def test_repeats_blanks_numbers_and_odd_names(read, name):
    baskets = [["A", "B", "B"], ["A", None, ""], [1, "A"], ["1", "A"], ["a,b", 'é"x']]
    csv.writer(text := io.StringIO()).writerows(baskets)
    saved = {
        "b.csv": text.getvalue().encode(),
        "b.xlsx": workbook(Sales=baskets),
        "b.jsonl": "\n".join(map(json.dumps, baskets)).encode(),
    }
    result = mine_batch(read(name, saved[name]).as_batch(), load({"min_count": 1}))
    counts = {"+".join(itemset.items): itemset.count for itemset in result.itemsets}
    assert result.baskets == 5
    assert counts == {"A": 4, "B": 1, "1": 2, "A+B": 1, "1+A": 2, "a,b": 1, 'é"x': 1, 'a,b+é"x': 1}


def test_events_that_the_filter_drops_are_counted(read, caplog):
    caplog.set_level("INFO", "stream_miner")
    events = read("b.jsonl", b'{"items": ["a"], "test": true}\n{"items": ["b"]}', keep_if="test!=true")
    assert events.baskets.to_lists() == [["b"]]
    assert "left out 1 event, the first because keep_if test!=true does not hold" in caplog.text


def test_a_preset_reads_an_export_in_parquet(read):
    rows = [ga4(1, 0, 0, [7, 8]), NO_SALES["ga4"], ga4(1, 0, 5, [7, 8], cancelled=True)]
    events = read("b.parquet", pd.DataFrame(rows).to_parquet(), preset="ga4")
    assert (events.ids, events.baskets.to_lists()) == (["T1", "T1"], [["7", "8"], []])
    assert events.details.cancelled.tolist() == [False, True]
    assert format_time(events.times_us.tolist()[1]) == "2020-01-01T00:00:05Z"


def test_spaces_on_standard_input_part_only_numbers(read):
    for name in ("-", "b.csv"):
        assert read(name, b"1 2\n3\n").baskets.to_lists() == [["1", "2"], ["3"]]
    assert read("-", b"whole milk\n", layout="lines").baskets.to_lists() == [["whole milk"]]
    with pytest.raises(InputError, match="standard input: cannot tell whether spaces part the items"):
        read("-", b"whole milk\n")


def test_a_workbook_keeps_dates_and_long_codes(read):
    rows = [["order", "sku", "day", "clock", "at"]]
    rows += [[1, 5412345678901, date(2026, 3, 4), time(14, 30), datetime(2026, 3, 4, 14, 30)]]
    for field in ("at", "day+clock"):
        events = read("b.xlsx", workbook(Sales=rows), **LONG, time_field=field)
        assert events.baskets.names == ["5412345678901"]
        assert format_time(events.times_us.tolist()[0]) == "2026-03-04T14:30:00Z"


@pytest.mark.parametrize(
    ("name", "data", "settings", "message"),
    [
        ("b.xlsx", workbook(A=ROWS, B=ROWS), {}, "the sheets 'A', 'B' all hold data; name one with --sheet"),
        ("b.xlsx", workbook(A=ROWS), {"sheet": "B"}, "no sheet is called 'B'"),
        ("b.xlsx", workbook(A=[[], *ROWS, [None, "x"]]), {}, "row 6: the id under 'order' is blank"),
        ("b.xlsx", workbook(A=[*ROWS, [12345678901234567, "x"]]), {}, "a spreadsheet has dropped"),
        ("b.csv", CSV + b"3,5.41235E+12\n", {}, "a spreadsheet has dropped"),
        ("b.xlsx", zipped(b"", ["[Content_Types].xml"]), {}, "cannot be read as a workbook"),
        ("b.xlsx", CSV, {}, "this is no workbook file"),
        ("b.csv", CSV, {"sheet": "A"}, "only a workbook has sheets"),
        ("b.csv", CSV + b"sku,order\nx,3\n", {}, "line 5 is the header in another order"),
        ("b.csv", CSV + b"Total,3\n", {}, "line 5 looks like a row of totals"),
        ("b.csv", CSV + "3,crème\n".encode() + b"3,p\xe2t\xe9", {}, "'crème' is in UTF-8 and other"),
        ("b.csv", CSV, {"preset": "segment"}, "this preset reads events"),
        ("b.jsonl", b'{"order": 1, "sku": "a"}\n\n{"sku": "b"}', {}, "line 3: the id under 'order' is blank"),
        ("b.parquet", PARQUET[:-9], {}, "not a whole Parquet file"),
        ("b.zip", zipped(CSV, ["a.csv", "b.csv"]), {}, "the archive holds 2 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(read, name, data, settings, message):
    with pytest.raises(InputError, match=message):
        read(name, data, **LONG, **settings)


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp1252", "crème fraîche,pâté,œufs"),
        ("cp1250", "masło,żółty ser,jabłka,śmietana"),
        ("cp1251", "молоко,хлеб,масло"),
        ("cp1253", "γάλα,ψωμί,τυρί"),
        ("cp1254", "süt,yoğurt,şeker,çay,fındık,beyaz peynir"),  # noqa: RUF001
        ("cp932", "牛乳,パン,チーズ,たまご"),
    ],
)
def test_a_code_page_is_found_however_late_its_letters_come(read, encoding, items, caplog):
    events = read("b.csv", ("milk,bread\n" * 30_000 + f"{items}\n").encode(encoding))
    assert events.baskets.names[2:] == items.split(",")
    assert f"read as {encoding}" in caplog.text


@pytest.mark.parametrize("item", ["pâté", "Gruyère", "£5 voucher", "½ loaf", "crème", "bière", "São Paulo"])
def test_one_western_word_is_never_read_as_another_language(read, item):
    data = f"milk,{item},bread\n".encode("cp1252")
    try:
        outcome = read("b.csv", data).baskets.names[1]
    except InputError as doubt:
        outcome = str(doubt)
    assert outcome == item or f"set --encoding cp1252 for {item.split()[0]!r}" in outcome


def test_the_encoding_settles_a_doubt(read, caplog):
    turkish = "yoğurt,fındık"  # noqa: RUF001
    with pytest.raises(
        InputError, match=r"--encoding cp1252 for 'yoðurt'.* or --encoding cp1254 for 'yoğurt'"
    ):
        read("b.csv", turkish.encode("cp1254"))
    for name, saved_as in [("b.csv", "cp1254"), ("-", "cp1254"), ("b.csv", "utf-8")]:
        assert read(name, turkish.encode(saved_as), encoding="cp1254").baskets.names == turkish.split(",")
    assert read("b.jsonl", '["Käse"]'.encode("cp850"), encoding="cp850").baskets.names == ["Käse"]
    assert not caplog.text
    with pytest.raises(InputError, match="encoding cannot be 'hex'"):
        load({"encoding": "hex"})


@pytest.mark.parametrize("pair", ["Tea,tea", "Kellogg's,Kellogg\u2019s", "a b,a\u00a0b"])
def test_two_spellings_are_two_items_and_are_reported(read, caplog, pair):
    assert read("b.csv", pair.encode()).baskets.names == pair.split(",")
    assert "look alike but count as two items" in caplog.text


def test_arrow_and_csv_read_alike(monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 60)
    monkeypatch.setattr(delimited, "_END_BYTES", 10)
    plain = ["a", "b", " a ", "", "007", "NA", "é", '"x,y"', '"say ""hi"""', '12" pizza', '""']
    odd = [' "x,y"', ' "a"', '"two\nlines"', '"open', '"a"b', "a,b", "\n", "\n\n# remark\n"]
    random, add, by_arrow = Random(0), delimited._add_with_arrow, []
    monkeypatch.setattr(
        delimited, "_add_with_arrow", lambda *given: by_arrow.append(add(*given)) or by_arrow[-1]
    )

    def outcome(data, least_arrow_bytes):
        monkeypatch.setattr(delimited, "_LEAST_ARROW_BYTES", least_arrow_bytes)
        try:
            sheet = delimited.read_delimited(data, ",")
        except InputError as error:
            return str(error)
        return [(sheet.place(row), sheet.row(row)) for row in range(len(sheet))]

    for _ in range(300):
        width, end = random.randint(1, 3), random.choice(["\n", "\r\n"])
        rows = [",".join(random.choices(plain * 20 + odd, k=width)) for _ in range(30)]
        data = (end.join(rows) + random.choice([end, ""])).encode()
        assert outcome(data, 0) == outcome(data, 10**9), data
    assert by_arrow.count(True) > by_arrow.count(False) > 0


def test_a_terminal_shows_progress_while_the_input_lasts():
    script = (
        "import pathlib; from stream_miner import settings; from stream_miner.inputs import files;"
        "print(len(files.read_file(pathlib.Path('-'), settings.load({}))))"
    )
    screen, terminal = pty.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"TERM": "xterm"}, **pipes
    ) as reader:
        os.close(terminal)
        shown = b""
        while b"standard input: opening" not in shown:
            shown += os.read(screen, 4096)
        assert reader.communicate(b"a,b\nc\n")[0] == b"2\n"
    os.close(screen)
