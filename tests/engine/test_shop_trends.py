import pytest

from stream_miner.engine.playback import replay
from stream_miner.local.shop import HISTORY_US, Shop, shop_defaults
from stream_miner.settings import STREAM_DEFAULTS, load
from stream_miner.times import SECOND_US


@pytest.mark.parametrize("opens_us", [1000 * SECOND_US + tenths * 100_000 for tenths in range(0, 20, 3)])
def test_a_promotion_of_the_demo_shows_as_rising_within_two_slides(opens_us):
    settings, shop = load({}, {**STREAM_DEFAULTS, **shop_defaults({})}), Shop(opens_us)
    events = shop.checkouts(opens_us - HISTORY_US, opens_us + 2 * settings.slide.size + SECOND_US // 10)
    *_, update = (update for update in replay(events.as_batch(), settings) if update.summary.final)
    assert update.summary.end_us <= opens_us + 2 * settings.slide.size
    rising = update.snapshot.segments[None].rules.going(["rising"])
    assert {frozenset(left + right) for left, right in rising.keys()} == {  # noqa: SIM118
        frozenset(shop.promotion_at(opens_us).items)
    }
