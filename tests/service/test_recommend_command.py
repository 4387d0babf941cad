import csv
import io

import msgspec
import pytest

from stream_miner import StreamMinerError, recommender, subscribe
from tests.deployment import event

FORMULA = '=é"x,y'


def test_the_command_redis_and_a_subscriber_give_one_answer(shop):
    assert "holds no window" in shop.command("recommend", "A", expect=1).stderr
    with pytest.raises(StreamMinerError, match="holds no window"):
        recommender(**shop.settings)
    baskets = ["AB"] * 5 + ["ABC"] * 4 + ["AC"] + [[FORMULA]] * 20
    shop.create(shop.input)
    shop.send(event(second, basket) for second, basket in enumerate(baskets))
    shop.run_until_idle(min_count=2)

    printed = shop.json("recommend", "A")
    assert [(each["item"], each["rule"] and each["rule"]["count"]) for each in printed] == [
        ("B", 9),
        ("C", 5),
        (FORMULA, None),
    ]
    current, update = recommender(**shop.settings), next(subscribe(**shop.settings))
    assert current.version == update.version
    assert msgspec.json.decode(msgspec.json.encode(current.recommend(["A"]))) == printed
    assert update.recommend(["A"], popular=False) == current.recommend(["A"], popular=False)

    assert shop.json("recommend", "A", "--exclude=B", "--limit=1") == printed[1:2]
    done = shop.command("recommend", "A", "--no-popular", "--segment=nowhere")
    assert [line.split()[:3] for line in done.stdout.splitlines()[1:]] == [
        ["B", "0.300", "A"],
        ["C", "0.167", "A"],
    ]
    assert "using those of all baskets" in done.stderr
    rows = csv.DictReader(io.StringIO(shop.command("recommend", "A", "--output=csv").stdout))
    assert [(row["item"], row["count"]) for row in rows] == [("B", "9"), ("C", "5"), (f"'{FORMULA}", "")]


def test_the_miners_segments_and_catalogue_serve_without_being_named_again(shop):
    catalogue = shop.folder / "catalogue.csv"
    catalogue.write_text("item,name,category\nlager,,beer\nstout,,beer\nale,,beer\nnuts,Salted nuts,snack\n")
    baskets = {"north": [["lager", "nuts"], ["stout", "nuts"]], "south": [["lager", "lime"]] * 3}
    shop.create(shop.input)
    shop.send(event(0, basket) | {"store": store} for store in baskets for basket in baskets[store])
    shop.run_until_idle(min_count=2, segment_field="store", catalogue=catalogue, level="category")

    (found,) = shop.json("recommend", "ale", "--segment=north", "--no-popular")
    assert (found["item"], found["name"]) == ("nuts", "Salted nuts")
    assert (found["rule"]["segment"], found["rule"]["antecedent"]) == ("north", ["category=beer"])
    moved = catalogue.rename(shop.folder / "moved.csv")
    assert "catalogue.csv" in shop.command("recommend", "ale", expect=2).stderr
    of_all = recommender(**shop.settings, catalogue=moved).recommend(["ale"], popular=False)
    assert [each.item for each in of_all] == ["lime", "nuts"]
    update = next(subscribe(**shop.settings))
    assert [each.item for each in update.recommend(["nuts"], segment="north")] == []
    assert {each.item for each in update.recommend(["lime"], segment="south")} == {"lager"}
