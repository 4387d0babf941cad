import json
import random
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pandas
import pytest

from stream_miner.store.store import Store
from tests import oracle
from tests.servers import wait_until

BASKETS = oracle.baskets_of("ab*6, abc*3, c*4, d*5")


def integers(rules):
    names = ("baskets", "count", "antecedent_count", "consequent_count")
    return {(tuple(r["antecedent"]), tuple(r["consequent"])): tuple(map(r.get, names)) for r in rules}


def test_rules_are_those_of_brute_force_and_can_be_paged_and_filtered(site):
    assert site.json("rules") == {"version": None, "rules": []}
    assert site.json("recommend", item="a") == {"version": None, "items": []}
    baskets = oracle.random_baskets(random.Random(1), 400, 14)
    site.publish(baskets)
    answer = site.json("rules")
    rules = answer.pop("rules")
    assert answer == {"version": 1}
    assert len(rules) > 1000
    assert integers(rules) == oracle.rules(baskets, 2, 0.1)
    assert [rule["lift"] for rule in rules] == sorted((rule["lift"] for rule in rules), reverse=True)
    assert site.json("rules", offset=498, limit=503)["rules"] == rules[498:1001]
    assert site.json("rules", limit=0)["rules"] == site.json("rules", item="nothing")["rules"] == []
    with_both = [rule for rule in rules if {"i0", "i3"} <= {*rule["antecedent"], *rule["consequent"]}]
    assert site.json("rules", item=["i0", " i3"])["rules"] == with_both != []


def test_recommend_takes_a_cart_exclusions_and_a_limit(site):
    def offers(**query):
        return [(each["item"], bool(each["rule"])) for each in site.json("recommend", **query)["items"]]

    site.publish(BASKETS)
    assert offers(item="a") == [("b", True), ("c", True), ("d", False)]
    assert offers(item=["a", "b"], popular=False) == [("c", True)]
    assert offers(item="a", exclude="b", limit=1) == [("c", True)]
    assert offers(limit=2) == [("a", False), ("b", False)]


def test_segments_have_their_own_answers(site):
    rows = [("north", ["a", "b"])] * 3 + [("süd & co", ["a", "c"])] * 2
    site.publish(pandas.DataFrame(rows, columns=["store", "items"]), segment_field="store")
    assert site.json("status")["segments"] == ["north", "süd & co"]
    assert integers(site.json("rules", segment="süd & co")["rules"]) == oracle.rules([["a", "c"]] * 2, 2, 0.1)
    every = site.json("rules")["rules"]
    assert [rule["segment"] for rule in every] == [None] * 4 + ["north"] * 2 + ["süd & co"] * 2
    assert site.json("rules", offset=5, limit=2)["rules"] == every[5:7]
    for segment, best in (("süd & co", "c"), ("north", "b"), ("unknown", "b")):
        assert site.json("recommend", item="a", segment=segment)["items"][0]["item"] == best
    assert site.client.get("rules?segment=unknown").status_code == 404


def test_a_wrong_query_is_refused_by_name(site):
    causes = {
        "recommend?limit=0": "limit",
        "recommend?limit=1001": "limit",
        "recommend?limit=many": "limit",
        "recommend?popular=perhaps": "popular",
        "recommend?items=a": "'items'",
        "recommend?item=%ff": "UTF-8",
        "recommend?" + "item=a&" * 1001: "item",
        "rules?offset=-1": "offset",
    }
    for path, cause in causes.items():
        answer = site.client.get(path)
        assert answer.status_code == 422, path
        assert cause in answer.json()["detail"]


def test_every_answer_comes_from_one_update(site):
    """Version n has 10 + n baskets."""
    site.publish([["a", "b", "c"]] * 11)
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: [site.publish([["a", "b", "c"]] * n) for n in range(12, 17)])
        seen = [0]
        while seen[-1] < 6 and not (writing.done() and writing.exception()):
            rules, offers = site.json("rules"), site.json("recommend", item="a")
            assert {rule["baskets"] for rule in rules["rules"]} == {10 + rules["version"]}
            assert {offer["rule"]["baskets"] for offer in offers["items"]} == {10 + offers["version"]}
            seen += rules["version"], offers["version"]
        writing.result()
    assert seen == sorted(seen)


def test_updates_begin_with_the_current_one_and_end_when_the_server_stops(site):
    site.publish(BASKETS)
    with site.client.stream("GET", "updates") as stream, ThreadPoolExecutor(1) as thread:
        assert stream.headers["content-type"].startswith("text/event-stream")
        lines = (line for line in stream.iter_lines() if line and not line.startswith(":"))
        for version in (1, 2):
            assert next(lines) == f"id: {version}"
            summary = json.loads(next(lines).removeprefix("data: "))
            assert (summary["version"], summary["baskets"]) == (version, 18 * version)
            if version == 1:
                site.publish(BASKETS * 2)
        rest = thread.submit(list, lines)
        site.stop()
        assert rest.result(30) == []


def test_a_window_that_is_far_behind_the_orders_is_served_as_stale(site):
    site.publish([["a", "b"]] * 2)
    assert "stale" not in site.json("rules")
    site.worker.behind = "the window is far behind the newest orders"
    assert site.json("status")["stale"] == site.worker.behind
    assert site.json("rules")["stale"] is site.json("recommend", item="a")["stale"] is True


def test_without_redis_the_last_update_is_served_as_stale(own_redis, start_site):
    site = start_site(f"redis://127.0.0.1:{own_redis.port}")
    site.publish(BASKETS)
    before = site.json("recommend", item="a")
    own_redis.stop()
    wait_until(lambda: site.json("status")["stale"])
    assert site.json("recommend", item="a") == before | {"stale": True}
    assert site.json("rules")["stale"] is True
    late = start_site(site.settings.redis)
    assert [late.client.get(path).status_code for path in ("rules", "recommend", "healthz")] == [
        503,
        503,
        200,
    ]
    own_redis.start()
    site.publish(BASKETS)
    wait_until(lambda: "stale" not in site.json("rules"))


def test_after_a_reset_versions_may_start_again(site):
    site.publish(BASKETS)
    with Store(site.settings) as store:
        store.reset()
    wait_until(lambda: site.json("rules").get("stale"))
    site.version = 0
    site.publish([["x", "y"]] * 2)
    wait_until(lambda: len(site.json("rules")["rules"]) == 2)


@pytest.mark.parametrize("api", [True, False])
def test_probes_and_metrics_speak_for_the_worker(start_site, api):
    site = start_site(api=api)
    wait_until(lambda: site.client.get("readyz").text == "ok\n")
    site.worker.unready = "Kafka does not answer"
    assert [site.client.get(path).status_code for path in ("healthz", "readyz")] == [200, 503]
    site.worker.dead = "stuck"
    assert (site.client.get("healthz").status_code, site.client.get("healthz").text) == (503, "stuck\n")
    assert site.client.head("healthz").status_code == 503
    assert site.client.get("metrics").text == "up 1\n"
    assert site.client.get("rules").status_code == (200 if api else 404)


def test_openapi_describes_the_real_answers(site):
    site.publish(BASKETS)
    document = site.json("openapi.json")
    paths = document["paths"]
    assert {"/", "/rules", "/recommend", "/updates", "/healthz", "/readyz", "/metrics"} <= paths.keys()
    assert {each["name"] for each in paths["/recommend"]["get"]["parameters"]} >= {"item", "limit", "exclude"}
    for path, query in (("/rules", {}), ("/recommend", {"item": "a"}), ("/status", {})):
        schema = paths[path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        validator = jsonschema.Draft202012Validator(schema | {"components": document["components"]})
        validator.validate(site.json(path, **query))
        assert not validator.is_valid({})
    assert site.client.get("docs").status_code == 404
