"""The live page and the report, in headless Firefox, and in Chromium too where it is installed."""

# ruff: noqa: RUF001

import json
import random
import re
from itertools import combinations

import pandas
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from stream_miner import mine
from stream_miner.errors import InputError
from stream_miner.recommend.recommender import Recommender
from stream_miner.web.report import write_report
from tests import oracle
from tests.deployment import START, event, stream_miner
from tests.web.tab import containing, counting, starting_with

PHONE = {"width": 360, "height": 740}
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


def cells(column):
    return f"tbody td:nth-child({column})"


def changes(kind):
    return f"#{kind} li > span"


def add_to_cart(page, item):
    page.fill("[aria-label='Item to add to the cart']", item)
    page.press(Keys.ENTER)


def search(page, text):
    page.fill("[aria-label='Search items']", text)


@pytest.fixture
def report(visit, tmp_path):
    def opened(result, **options):
        write_report(path := tmp_path / "report.html", result.snapshot(), result.catalogue)
        return visit(path.as_uri(), **options)

    return opened


def test_the_page_follows_a_real_daemon(shop, visit):
    shop.create(shop.input)
    process, probes = shop.start_with_probes(window=4, slide=4, min_count=2, http_token="sesame")
    # The browser remembers the login, as it does after its own dialog.
    page = visit(probes.url.replace("//", "//anyone:sesame@"))
    page.open(probes.url)
    page.expect("#notice", containing("No rules yet"))
    shop.send([event(second, ["tea", "milk"]) for second in range(4)])
    page.expect(cells(1), counting(2))
    shop.send([event(second, ["gin", "lime"]) for second in range(4, 8)])
    page.expect(changes("vanished"), counting(2))
    assert set(page.texts(changes("vanished"))) == {"milk → tea", "tea → milk"}
    assert set(page.texts(changes("appeared"))) == {"gin → lime", "lime → gin"}
    add_to_cart(page, "gin")
    page.expect("#offers li", ["lime+In 4 of 4 baskets with gin"])
    shop.stop(process)
    page.expect("#stale", ["These rules may be stale: the server does not answer."])
    page.expect(cells(1), counting(2))


def test_changes_flow_pausing_and_staleness(site, visit):
    one_way = {"consequent_allows": ["b", "d", "f", "h"]}
    site.publish(oracle.baskets_of("ab*4, cd*8, ef*4, x*4"), **one_way)
    site.publish(oracle.baskets_of("ab*6, cd*6, gh*4, x*4"), **one_way)
    page = visit(site.url)
    expected = {"appeared": "g → h", "vanished": "e → f", "rose": "a → b+50%", "fell": "c → d-25%"}
    for kind, text in expected.items():
        page.expect(f"#{kind} li", containing(text))
    page.expect(".figures dd", ["3", "20", "1,234", "56", "3 s ago"])
    page.click("button", "Since")
    page.expect(cells(7), ["Jan 1, 2020"] * 3)
    page.expect(cells(1), starting_with("g"))

    page.click("button", "Pause")
    site.publish(oracle.baskets_of("ef*3"), **one_way)
    site.worker.age_s = 7200
    page.expect("#stale", containing("no update has come for a while"))
    page.expect(cells(1), counting(3))
    site.worker.age_s = 0
    page.click("button", "Resume")
    page.expect(changes("appeared"), ["e → f"])
    page.expect(changes("vanished"), counting(3))
    page.expect("#state", ["Live"])
    site.publish([["a"], ["b"]])
    page.expect("#notice", containing("No rules"))


def test_the_keyboard_reaches_every_view_and_keeps_its_place(site, visit):
    baskets = oracle.baskets_of("ab*9, a, cd*2, c*2, x*6")
    site.publish(baskets)
    page = visit(site.url)
    page.expect("#graph g", counting(4))
    press = page.press

    def tab_to(control):
        for _ in range(60):
            press(Keys.TAB)
            if page.has_focus_on(control):
                return
        pytest.fail(f"Tab never reaches {control}")

    tab_to(sort := "th button[data-key=confidence]")
    press(Keys.ENTER)
    press(Keys.ENTER)
    page.expect(cells(5), ["50.0%", "90.0%", "100%", "100%"])
    site.publish(baskets * 2)
    page.expect(cells(3), starting_with("4"))
    assert page.has_focus_on(sort)
    tab_to("button[aria-label='Add a']")
    press(Keys.ENTER)
    page.expect("#offers li", containing("In 18 of 20 baskets with a"))
    tab_to("#scatter")
    press(Keys.ARROW_RIGHT)
    page.expect("#pointed", ["c → d4 baskets, support 10.0%, confidence 50.0%, lift 5.00×"])
    tab_to("#graph g[data-key=a]")
    press(Keys.ENTER)
    page.expect(cells(1), ["a", "b"])


@pytest.mark.parametrize("is_live", [True, False])
def test_names_stay_text_and_fit_a_phone(is_live, site, visit, report):
    """Each serves as an item, and as a segment."""
    rows = [(name, [name, "tea"]) for name in AWKWARD for _ in range(2)]
    table, settings = pandas.DataFrame(rows, columns=["store", "items"]), {"segment_field": "store"}
    if is_live:
        site.publish([["tea"]])
        site.publish(table, **settings)
    page = visit(site.url, **PHONE) if is_live else report(mine(table, min_count=2, **settings), **PHONE)
    page.expect("#segment option", counting(len(AWKWARD) + 1))
    for name in AWKWARD:
        page.use(
            "#segment",
            lambda menu, name=name: Select(menu).select_by_index(page.texts("#segment option").index(name)),
        )
        page.expect("tbody .if", lambda texts, name=name: sorted(texts) == sorted([name, "tea"]))
        add_to_cart(page, name)
        page.expect("#offers li", [f"tea+In 2 of 2 baskets with {name}"])
        assert page.evaluate("innerWidth") == 360
        assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
        page.click("#cart button")
    assert (len(page.texts("img")), len(page.texts("script"))) == (0, 2)


def test_display_names_categories_and_trends(report, tmp_path):
    (catalogue := tmp_path / "items.csv").write_text(
        "sku,name,aisle\na,Crème,dairy\nb,Berries,fruit\n", "utf-8"
    )
    early, late = oracle.baskets_of("ab*10, cd*90"), oracle.baskets_of("ab*60, cd*40")
    rows = [(START + 3600 * hour, basket) for hour, part in ((0, early), (5, late)) for basket in part]
    table = pandas.DataFrame(rows, columns=["timestamp", "items"])
    settings = {"catalogue": str(catalogue), "catalogue_name": "name", "level": ["aisle"], "trend": "1h"}
    page = report(mine(table, time_field="timestamp", antecedent_allows=["aisle=dairy", "c"], **settings))
    page.expect(
        "#rose li",
        lambda texts: [text for text in texts if "Berries" in text] == ["aisle=dairy → Berries6.00×"],
    )
    page.expect("#fell li", ["c → d-56%"])
    assert not page.evaluate("document.querySelector('#appeared').checkVisibility()")
    search(page, "BERR dairy")
    page.expect(cells(7), ["↑ 6.00×"])
    add_to_cart(page, "creme")
    page.expect("#cart", ["Crème"])
    page.expect("#offers li", starting_with("Berries+In 70 of 70 baskets with aisle=dairy"))


def test_the_command_writes_a_report_in_which_long_names_get_wider_lists(visit, tmp_path):
    def width_of_a_list(*names):
        (file := tmp_path / "baskets.jsonl").write_text(f"{json.dumps(names)}\n" * 10)
        stream_miner("mine", file, "--trend=5", "--report", path := tmp_path / "report.html")
        page = visit(path.as_uri(), width=900, height=700)
        page.expect(cells(1), list(names))
        return page.use("#rose", lambda element: element.rect["width"])

    long = ("GREEN REGENCY TEACUP AND SAUCER", "ROUND SNACK BOXES SET OF 4 FRUITS")
    assert width_of_a_list(*long) > 1.5 * width_of_a_list("jam", "tea")


def test_the_reports_cart_agrees_with_the_recommender(report):
    result = mine(oracle.random_baskets(random.Random(2), 300, 12), min_count=4, min_confidence=0.4)
    page, recommender, cart = report(result), Recommender(result.snapshot()), []
    for item in ("i7", "unknown", "i2", "i0", "i9", "i4"):
        add_to_cart(page, item)
        cart.append(item)
        offers = recommender.recommend(cart)
        page.expect("#offers b", [offer.item for offer in offers])
        reasons = [f"In {offer.rule.count} of" if offer.rule else "Popular" for offer in offers]
        page.expect("#offers small", containing(*reasons))


def test_a_hundred_thousand_rules_make_a_small_document(report):
    pairs = [[f"i{a}", f"i{b}"] for a, b in combinations(range(320), 2)]
    page = report(mine([*pairs, *[["rare", "gem"]] * 2], min_count=1, min_confidence=0))
    page.expect("#shown", ["1–10 of 102,082 rules"])
    page.expect(cells(6), starting_with("25,500×"))
    assert page.use("#graph g", lambda node: node.rect["width"]) > 0
    assert page.evaluate("document.querySelectorAll('*').length") < 600
    page.click("button", "Baskets with")
    search(page, "i319")
    page.click("button", "Next")
    page.expect("#shown", ["11–20 of 638 rules"])
    page.expect(cells(1), [f"i{number}" for number in range(10, 20)])
    search(page, "gem")
    page.expect("#graph g", counting(2))
    page.use("#scatter", lambda plot: plot.send_keys(Keys.ARROW_RIGHT))
    page.hover("#marker")
    page.expect("#pointed", containing("2 baskets"))


def test_the_policy_allows_nothing_but_the_pages_own_script_and_style(site):
    policy = site.client.get("").headers["content-security-policy"]
    sources = set(re.findall(r" ([^ ;]+)", policy.replace("; ", ";")))
    assert {each for each in sources if "sha256" not in each} == {"'none'", "'self'", "data:", "'script'"}
    assert policy.startswith("default-src 'none'")


def test_a_report_that_cannot_be_written_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="no such file or directory"):
        write_report(tmp_path / "missing" / "report.html", mine([["a"]]).snapshot())
