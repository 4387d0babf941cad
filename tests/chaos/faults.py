"""Each fault, by name. It returns once it has really happened and whatever it broke is back."""

import os
import shutil
import signal
import time
from contextlib import contextmanager
from functools import partial

import psutil

from tests.chaos.cleaning import compact_outputs, delete_input
from tests.chaos.sentinel import fail_over
from tests.chaos.traps import PUBLISHING, STORING, WRITES
from tests.servers import wait_until


def _any_worker(run):
    return run.random.choice(list(run.workers.running))


def _trapped_worker(run, step, action):
    caught = []
    run.workers.traps.set(step, action)
    wait_until(lambda: caught.append(run.workers.traps.caught()) or caught[-1], 120)
    return caught[-1]


def _hold(run, longest_s=3):
    time.sleep(run.random.uniform(0.2, longest_s))


@contextmanager
def _frozen(group):
    os.killpg(group, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(group, signal.SIGCONT)


def kill(run, step=None):
    if not step:
        _hold(run, 1)
    run.workers.kill(_trapped_worker(run, step, "kill") if step else _any_worker(run))
    run.workers.start()
    run.seconds_after_kills.append(run.wait_for_fresh_update())


def freeze(run, step=None):
    worker = _trapped_worker(run, step, "freeze") if step else _any_worker(run)
    if step:
        # Frozen from here first, it would freeze itself on waking, and for good.
        wait_until(lambda: psutil.Process(worker).status() == psutil.STATUS_STOPPED)
    with _frozen(worker):
        run.wait_for_fresh_update()


def lose_reply(run, step):
    _trapped_worker(run, step, "lose the reply")


def join_and_leave(run):
    """The service goes from two workers to three, or back."""
    if len(run.workers.running) > 2:
        run.workers.stop(_any_worker(run))
    else:
        pid = run.workers.start()
        run.service.wait_until(lambda: run.workers.log(pid))


def restart(run, server, how):
    server = getattr(run.stack, server)
    getattr(server, how)()
    _hold(run)
    server.start()


def cut_off(run, server):
    # At times for longer than a session, and than the clients' timeouts.
    with _frozen(getattr(run.stack, server).pid):
        _hold(run, 18)


def fill_redis(run):
    redis = run.shop.redis
    redis.config_resetstat()
    redis.config_set("maxmemory", 1)
    run.service.wait_until(lambda: "errorstat_OOM" in redis.info("errorstats"))
    _hold(run)
    redis.config_set("maxmemory", 0)


def drop_key(run):
    run.service.wait_until(lambda: run.shop.redis.delete(run.random.choice(run.shop.redis_keys())))


def drop_batch(run):
    def drop_one():
        fields = [field for key in run.shop.redis_keys() if b":batches:" in key for field in batches_in(key)]
        return fields and run.shop.redis.hdel(*run.random.choice(fields))

    def batches_in(key):
        return [(key, field) for field in sorted(run.shop.redis.hkeys(key)) if field.isdigit()]

    run.service.wait_until(drop_one)
    # The miner has that batch in memory. Only the next one can miss it.
    kill(run, "before the transaction")


def wipe_redis(run):
    run.shop.redis.flushall()


def roll_redis_back(run):
    server = run.stack.redis_server
    files, snapshot = server.folder / "appendonlydir", server.folder / "snapshot"
    with _frozen(server.pid):
        shutil.copytree(files, snapshot)
    run.wait_for_fresh_update()
    _hold(run)
    server.kill()
    shutil.rmtree(files)
    snapshot.rename(files)
    server.start()


_FREEZING_STEPS = (
    "before the append",
    "before the transaction",
    "amid the records",
    "before the commit",
    "after the commit",
    "before a trim",
    "before a merge",
)

FAILOVERS = {
    "Sentinel replaces a dead master": partial(fail_over, master_dies=True),
    "Sentinel replaces a live master": partial(fail_over, master_dies=False),
}

FAULTS = {
    "kill at random": kill,
    **{f"kill {step}": partial(kill, step=step) for step in STORING + PUBLISHING},
    "freeze at random": freeze,
    **{f"freeze {step}": partial(freeze, step=step) for step in _FREEZING_STEPS},
    **{f"reply lost {step}": partial(lose_reply, step=step) for step in WRITES},
    "a worker joins or leaves": join_and_leave,
    "Kafka killed": partial(restart, server="kafka_server", how="kill"),
    "Kafka restarted": partial(restart, server="kafka_server", how="stop"),
    "Kafka unreachable": partial(cut_off, server="kafka_server"),
    "Redis killed": partial(restart, server="redis_server", how="kill"),
    "Redis restarted": partial(restart, server="redis_server", how="stop"),
    "Redis unreachable": partial(cut_off, server="redis_server"),
    "Redis full": fill_redis,
    "Redis lacks a key": drop_key,
    "Redis lacks a batch": drop_batch,
    "Redis wiped": wipe_redis,
    "Redis rolled back": roll_redis_back,
    "the outputs compacted": compact_outputs,
    "retention deletes unread input": partial(delete_input, wipe_redis=False),
    "retention cuts a rebuild short": partial(delete_input, wipe_redis=True),
    **FAILOVERS,
}


def draw(random, number, with_sentinel):
    """Dealt like cards, so that every kind comes up before any comes twice."""
    kinds, names = [name for name in FAULTS if with_sentinel or name not in FAILOVERS], []
    while len(names) < number:
        names += random.sample(kinds, len(kinds))
    return names[:number]
