"""Ten thousand windows of an ever-changing catalogue leave the daemon and Redis no larger."""

from random import Random
from statistics import median

import psutil

from tests.chaos.service import own_service
from tests.chaos.traffic import PARTITIONS
from tests.deployment import event

_ROUNDS, _WINDOWS_A_ROUND, _BASKETS_A_WINDOW = 41, 250, 12
# The allocators' noise. A leak of one name for each item that has passed would be several times this.
_ALLOWED_GROWTH_MB = {"daemon": 8, "Redis": 0.5}


def soak():
    random, sizes = Random(0), []
    settings = {"window": "5s", "slide": "1s", "grace": "0s", "min_count": 10, "skip_backlog": False}
    with own_service(settings) as service:
        pid = service.workers.start()
        for number in range(_ROUNDS):
            seconds = range(number * _WINDOWS_A_ROUND, (number + 1) * _WINDOWS_A_ROUND)
            service.shop.send([each for second in seconds for each in _events(random, second)], PARTITIONS)
            # The last few close only with the next round.
            service.wait_until(lambda wanted=seconds.stop - 5: len(service.summaries.records) >= wanted)
            redis_mb = service.shop.redis.info("memory")["used_memory"] / 1e6
            sizes.append({"daemon": _resident_mb(pid), "Redis": redis_mb})
        windows = sum(summary["final"] for summary in service.shop.summaries())
        service.workers.check_no_traceback()
    assert windows >= 10_000
    for name, allowed_mb in _ALLOWED_GROWTH_MB.items():
        early, late = (median(size[name] for size in part) for part in (sizes[5:10], sizes[-5:]))
        print(f"{name}: {early:.1f} MB after 2,000 windows, {late:.1f} MB after {windows:,}")
        assert late < early + allowed_mb


def _events(random, second):
    """A pair that sells for ten seconds, among items that are never seen again."""
    pair = [f"bread-{second // 10}", f"butter-{second // 10}"]
    for number in range(_BASKETS_A_WINDOW):
        novelties = [f"novelty-{random.getrandbits(64)}" for _ in range(4)]
        yield event(second, pair + novelties, f"order-{second}-{number}")


def _resident_mb(pid):
    worker = psutil.Process(pid)
    return sum(each.memory_info().rss for each in (worker, *worker.children(recursive=True))) / 1e6
