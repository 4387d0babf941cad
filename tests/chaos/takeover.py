"""How long a service with a million baskets in its window stays silent after kill -9."""

import time
from random import Random

from tests.chaos.service import own_service
from tests.chaos.traffic import PARTITIONS
from tests.deployment import event

_BASKETS = 1_000_000
_TARGET_S = 15


def measure_takeover():
    with own_service({"window": "1d", "slide": "1h", "min_support": 0.005}) as service:
        workers = service.workers
        miner = workers.start()
        service.shop.send(_events(_BASKETS), PARTITIONS)
        _wait_for_baskets(service, _BASKETS)
        standby = workers.start()
        service.wait_until(lambda: "standing by" in workers.log(standby))
        seconds = [
            _time("a standby", service, miner, restart=False),
            _time("a restarted process", service, standby, restart=True),
        ]
        workers.check_no_traceback()
    assert max(seconds) <= _TARGET_S


def _time(successor, service, miner, restart):
    baskets, began = service.summaries.last()["baskets"], time.monotonic()
    service.workers.kill(miner)
    if restart:
        service.workers.start()
    service.shop.send(_events(len(PARTITIONS)), PARTITIONS)
    _wait_for_baskets(service, baskets + len(PARTITIONS))
    seconds = time.monotonic() - began
    print(
        f"{successor} publishes {seconds:.1f} s after kill -9, on {baskets:,} baskets (target {_TARGET_S} s)"
    )
    return seconds


def _wait_for_baskets(service, baskets):
    service.wait_until(lambda: (last := service.summaries.last()) and last["baskets"] == baskets, 300)


def _events(number):
    """Ten skewed items from 10,000 in each basket, all within one slide."""
    random = Random(number)
    for place in range(number):
        yield event(place / _BASKETS * 3000, [f"item-{int(10_000 ** random.random())}" for _ in range(10)])
