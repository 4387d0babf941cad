"""The live page and the report, in headless Chromium."""

# ruff: noqa: RUF001

import json
import random
import re
from itertools import combinations

import pandas
import pytest
from playwright.sync_api import expect

from stream_miner import mine
from stream_miner.engine.recommend import Recommender
from stream_miner.errors import InputError
from stream_miner.web.report import write_report
from tests import oracle
from tests.deployment import START, event, stream_miner

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "color_scheme": "dark"}
AWKWARD = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<!--<script>",
    "$script ${data} &amp; \"'`\\",
    "__proto__",
    "\u202eשלום 🍺",
    "a&item=b#c+d%20",
    "long" * 80,
]


def cells(page, column):
    return page.locator(f"tbody td:nth-child({column})")


def changes(page, kind):
    return page.locator(f"#{kind} li > span")


def add_to_cart(page, item):
    page.get_by_label("Item to add to the cart").fill(item)
    page.keyboard.press("Enter")


@pytest.fixture
def report(visit, tmp_path):
    def opened(result, **options):
        write_report(path := tmp_path / "report.html", result.snapshot(), result.catalogue)
        return visit(path.as_uri(), **options)

    return opened


def test_the_page_follows_a_real_daemon(shop, visit):
    shop.create(shop.input)
    process, probes = shop.start_with_probes(window=4, slide=4, min_count=2, http_token="sesame")
    page = visit(probes.url, http_credentials={"username": "anyone", "password": "sesame"})
    expect(page.locator("#notice")).to_contain_text("No rules yet")
    shop.send([event(second, ["tea", "milk"]) for second in range(4)])
    expect(cells(page, 1)).to_have_count(2)
    shop.send([event(second, ["gin", "lime"]) for second in range(4, 8)])
    expect(changes(page, "vanished")).to_have_count(2)
    assert set(changes(page, "vanished").all_inner_texts()) == {"milk → tea", "tea → milk"}
    assert set(changes(page, "appeared").all_inner_texts()) == {"gin → lime", "lime → gin"}
    add_to_cart(page, "gin")
    expect(page.locator("#offers li")).to_have_text(["lime+In 4 of 4 baskets with gin"])
    shop.stop(process)
    expect(page.locator("#stale")).to_have_text("These rules may be stale: the server does not answer.")
    expect(cells(page, 1)).to_have_count(2)


def test_changes_flow_pausing_and_staleness(site, visit):
    one_way = {"consequent_allows": ["b", "d", "f", "h"]}
    site.publish(oracle.baskets_of("ab*4, cd*8, ef*4, x*4"), **one_way)
    site.publish(oracle.baskets_of("ab*6, cd*6, gh*4, x*4"), **one_way)
    page = visit(site.url)
    expected = {"appeared": "g → h", "vanished": "e → f", "rose": "a → b+50%", "fell": "c → d-25%"}
    for kind, text in expected.items():
        expect(page.locator(f"#{kind} li")).to_contain_text([text])
    expect(page.locator(".figures dd")).to_have_text(["3", "20", "1,234", "56", "3 s ago"])
    page.get_by_role("button", name="Since").click()
    expect(cells(page, 7)).to_have_text(["Jan 1, 2020"] * 3)
    expect(cells(page, 1).first).to_have_text("g")

    page.get_by_role("button", name="Pause").click()
    site.publish(oracle.baskets_of("ef*3"), **one_way)
    site.worker.age_s = 7200
    expect(page.locator("#stale")).to_contain_text("no update has come for a while")
    expect(cells(page, 1)).to_have_count(3)
    site.worker.age_s = 0
    page.get_by_role("button", name="Resume").click()
    expect(changes(page, "appeared")).to_have_text(["e → f"])
    expect(changes(page, "vanished")).to_have_count(3)
    expect(page.locator("#state")).to_have_text("Live")
    site.publish([["a"], ["b"]])
    expect(page.locator("#notice")).to_contain_text("No rules")


def test_the_keyboard_reaches_every_view_and_keeps_its_place(site, visit):
    baskets = oracle.baskets_of("ab*9, a, cd*2, c*2, x*6")
    site.publish(baskets)
    page = visit(site.url)
    expect(page.locator("#graph g")).to_have_count(4)
    press = page.keyboard.press

    def tab_to(control):
        for _ in range(60):
            press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {control}")

    tab_to(sort := page.get_by_role("button", name="Confidence"))
    press("Enter")
    press("Enter")
    expect(cells(page, 5)).to_have_text(["50.0%", "90.0%", "100%", "100%"])
    site.publish(baskets * 2)
    expect(cells(page, 3).first).to_have_text("4")
    expect(sort).to_be_focused()
    tab_to(page.get_by_role("button", name="Add a"))
    press("Enter")
    expect(page.locator("#offers li").first).to_contain_text("In 18 of 20 baskets with a")
    tab_to(page.locator("#scatter"))
    press("ArrowRight")
    expect(page.locator("#pointed")).to_have_text(
        "c → d4 baskets, support 10.0%, confidence 50.0%, lift 5.00×"
    )
    tab_to(page.locator("#graph g[data-key=a]"))
    press("Enter")
    expect(cells(page, 1)).to_have_text(["a", "b"])


@pytest.mark.parametrize("is_live", [True, False])
def test_names_stay_text_and_fit_a_phone(is_live, site, visit, report):
    """Each serves as an item, and as a segment."""
    rows = [(name, [name, "tea"]) for name in AWKWARD for _ in range(2)]
    table, settings = pandas.DataFrame(rows, columns=["store", "items"]), {"segment_field": "store"}
    if is_live:
        site.publish([["tea"]])
        site.publish(table, **settings)
    page = visit(site.url, **PHONE) if is_live else report(mine(table, min_count=2, **settings), **PHONE)
    expect(page.locator("#segment option")).to_have_count(len(AWKWARD) + 1)
    for name in AWKWARD:
        page.locator("#segment").select_option(value=name)
        expect(page.locator("tbody .if").filter(has_text=name)).to_have_text([name])
        add_to_cart(page, name)
        expect(page.locator("#offers li")).to_have_text([f"tea+In 2 of 2 baskets with {name}"])
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.locator("#cart button").click()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_display_names_categories_and_trends(report, tmp_path):
    (catalogue := tmp_path / "items.csv").write_text(
        "sku,name,aisle\na,Crème,dairy\nb,Berries,fruit\n", "utf-8"
    )
    early, late = oracle.baskets_of("ab*10, cd*90"), oracle.baskets_of("ab*60, cd*40")
    rows = [(START + 3600 * hour, basket) for hour, part in ((0, early), (5, late)) for basket in part]
    table = pandas.DataFrame(rows, columns=["timestamp", "items"])
    settings = {"catalogue": str(catalogue), "catalogue_name": "name", "level": ["aisle"], "trend": "1h"}
    page = report(mine(table, time_field="timestamp", antecedent_allows=["aisle=dairy", "c"], **settings))
    expect(page.locator("#rose li").filter(has_text="Berries")).to_have_text(["aisle=dairy → Berries6.00×"])
    expect(page.locator("#fell li")).to_have_text(["c → d-56%"])
    expect(page.locator("#appeared")).to_be_hidden()
    page.get_by_label("Search items").fill("BERR dairy")
    expect(cells(page, 7)).to_have_text(["↑ 6.00×"])
    add_to_cart(page, "creme")
    expect(page.locator("#cart")).to_have_text("Crème")
    expect(page.locator("#offers li").first).to_have_text("Berries+In 70 of 70 baskets with aisle=dairy")


def test_the_command_writes_a_report_in_which_long_names_get_wider_lists(visit, tmp_path):
    def width_of_a_list(*names):
        (file := tmp_path / "baskets.jsonl").write_text(f"{json.dumps(names)}\n" * 10)
        stream_miner("mine", file, "--trend=5", "--report", path := tmp_path / "report.html")
        page = visit(path.as_uri(), viewport={"width": 900, "height": 700})
        expect(cells(page, 1)).to_have_text(list(names))
        return page.locator("#rose").bounding_box()["width"]

    long = ("GREEN REGENCY TEACUP AND SAUCER", "ROUND SNACK BOXES SET OF 4 FRUITS")
    assert width_of_a_list(*long) > 1.5 * width_of_a_list("jam", "tea")


def test_the_reports_cart_agrees_with_the_recommender(report):
    result = mine(oracle.random_baskets(random.Random(2), 300, 12), min_count=4, min_confidence=0.4)
    page, recommender, cart = report(result), Recommender(result.snapshot()), []
    for item in ("i7", "unknown", "i2", "i0", "i9", "i4"):
        add_to_cart(page, item)
        cart.append(item)
        offers = recommender.recommend(cart)
        expect(page.locator("#offers b")).to_have_text([offer.item for offer in offers])
        reasons = [f"In {offer.rule.count} of" if offer.rule else "Popular" for offer in offers]
        expect(page.locator("#offers small")).to_contain_text(reasons)


def test_a_hundred_thousand_rules_make_a_small_document(report):
    pairs = [[f"i{a}", f"i{b}"] for a, b in combinations(range(320), 2)]
    page = report(mine([*pairs, *[["rare", "gem"]] * 2], min_count=1, min_confidence=0))
    expect(page.locator("#shown")).to_have_text("1–10 of 102,082 rules")
    expect(cells(page, 6).first).to_have_text("25,500×")
    expect(page.locator("#graph g").first).to_be_visible()
    assert page.locator("*").count() < 600
    page.get_by_role("button", name="Baskets with").click()
    page.get_by_label("Search items").fill("i319")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#shown")).to_have_text("11–20 of 638 rules")
    expect(cells(page, 1)).to_have_text([f"i{number}" for number in range(10, 20)])
    page.get_by_label("Search items").fill("gem")
    expect(page.locator("#graph g")).to_have_count(2)
    page.locator("#scatter").press("ArrowRight")
    page.locator("#marker").hover(force=True)
    expect(page.locator("#pointed")).to_contain_text("2 baskets")


def test_the_policy_allows_nothing_but_the_pages_own_script_and_style(site):
    policy = site.client.get("").headers["content-security-policy"]
    sources = set(re.findall(r" ([^ ;]+)", policy.replace("; ", ";")))
    assert {each for each in sources if "sha256" not in each} == {"'none'", "'self'", "data:", "'script'"}
    assert policy.startswith("default-src 'none'")


def test_a_report_that_cannot_be_written_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="no such file or directory"):
        write_report(tmp_path / "missing" / "report.html", mine([["a"]]).snapshot())
