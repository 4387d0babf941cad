import json

import pytest

from tests import sources
from tests.deployment import json_lines, stream_miner


@pytest.fixture
def orders(tmp_path):
    events = [
        *[sources.NO_SALES["shopify"]] * 30,
        sources.shopify(1, 0, 0, [7, 8]),
        sources.shopify(1, 0, 5, [7, 8], cancelled=True),
        {"id": 5, "lines": []},
    ]
    (file := tmp_path / "orders.jsonl").write_text("\n".join([*map(json.dumps, events), "", "{oops"]))
    return file


def test_each_outcome_is_shown_with_its_reason(orders):
    done = stream_miner("preview", orders, "--preset=shopify", "--limit=5", "--output=json")
    skipped, basket, cancellation, refused, malformed = json_lines(done)
    assert (skipped["kind"], skipped["reason"]) == ("skipped", "keep_if test!=true does not hold")
    assert basket == {
        "place": "line 31",
        "kind": "basket",
        "id": "820982911946154501",
        "timestamp": "2020-01-01T00:00:00Z",
        "items": ["7", "8"],
        "names": {"7": "Product 7", "8": "Product 8"},
        "segment": None,
        "reason": None,
    }
    assert (cancellation["kind"], cancellation["id"]) == ("cancellation", basket["id"])
    assert refused["reason"] == "the event lacks its list of items (line_items[].product_id)"
    assert (malformed["place"], malformed["kind"]) == ("line 35", "refused")
    assert "read 34; basket 1; cancellation 1; skipped 30; refused 2" in done.stderr


def test_with_no_basket_it_lists_the_fields_but_not_their_values(orders):
    done = stream_miner("preview", orders)
    assert "line_items[].product_id  (integer)" in done.stderr
    assert "cancelled_at  (null or text)" in done.stderr
    assert "customer.address.line" in done.stderr
    assert sources.PERSONAL not in done.stdout + done.stderr


def test_a_table_on_standard_input():
    rows = "order,item\n1,milk\n1,\x1b[2Jbeer\n2,tea\n"
    done = stream_miner("preview", "-", "--id-field=order", "--items-field=item", input=rows)
    assert [line.split(maxsplit=3)[2:] for line in map(str.strip, done.stdout.splitlines()[1:])] == [
        ["1", r"milk, '\x1b[2Jbeer'"],
        ["2", "tea"],
    ]
