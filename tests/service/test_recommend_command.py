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
