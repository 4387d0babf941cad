"""Many faults over several seeds, and the proof that the checks notice a missing safeguard."""

import logging
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

from tests.chaos.checks import check_everything, check_updates
from tests.chaos.cleaning import input_made_again
from tests.chaos.faults import FAILOVERS, draw
from tests.chaos.run import start_run
from tests.chaos.traffic import LiveTraffic

_EXPOSED_BY = {"fencing": "freeze before the transaction", "the offset check": "Redis wiped"}
# A stale write can lose its race with the worker's other checks.
_MOST_TRIES = 15
# Recovery is mostly waiting for a session to time out.
_SEEDS_AT_ONCE = 3


def set_up_output():
    sys.stdout.reconfigure(line_buffering=True)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("tests").setLevel(logging.INFO)
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)


def run_seeds(seeds, faults_each, names=()):
    """Each in a process of its own, since one's audit would starve another's listeners."""
    with ProcessPoolExecutor(_SEEDS_AT_ONCE, initializer=set_up_output, max_tasks_per_child=1) as pool:
        outcomes = list(pool.map(partial(_run_seed, faults=faults_each, names=names), seeds))
    runs = list(filter(None, outcomes))
    fired = sum((of_run for of_run, _ in runs), Counter())
    for name, number in sorted(fired.items()):
        print(f"{number:5}  {name}")
    print(f"{fired.total():5}  faults in the {len(runs)} of {len(seeds)} runs that passed")
    if waits := [seconds for _, of_run in runs for seconds in of_run]:
        print(f"longest from a kill to an update with newer input: {max(waits):.1f} s")
    assert all(outcomes)


def _run_seed(seed, faults, names):
    # Of four seeds in a row, one with each kind of window reaches Redis through Sentinel.
    with_sentinel = bool(FAILOVERS.keys() & names) if names else seed % 4 in (1, 2)
    try:
        with start_run(seed, with_sentinel=with_sentinel) as run:
            # The two live seeds share one seed's number of faults, to keep the whole run short.
            number = faults // 2 if isinstance(run.traffic, LiveTraffic) else faults
            run.inject(names or draw(run.random, number, with_sentinel))
            print(f"seed {seed}: all {check_everything(run)} updates are right")
            with input_made_again(run):
                print(f"seed {seed}: so are all {check_everything(run)} from an input that was made again")
    except Exception:
        # At once, since the other seeds may have minutes to go.
        print(f"seed {seed} failed:\n{traceback.format_exc()}")
        return None
    return run.fired, run.seconds_after_kills


def run_without_safeguards():
    with ThreadPoolExecutor() as pool:
        list(pool.map(_run_without, _EXPOSED_BY))


def _run_without(safeguard):
    with start_run(0, without=safeguard) as run:
        for _ in range(_MOST_TRIES):
            run.inject([_EXPOSED_BY[safeguard]])
            run.wait_for_fresh_update()
            try:
                check_updates(run)
            except AssertionError as error:
                check = traceback.extract_tb(error.__traceback__)[-1].line
                print(f"without {safeguard} the audit fails, as it must: {check}")
                return
        raise AssertionError(f"the audit passes without {safeguard}")
