"""The long runs of `make chaos`."""

import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import click

from stream_miner.engine.playback import warm_up
from tests.chaos import campaign
from tests.chaos.faults import FAULTS
from tests.chaos.soak import soak
from tests.chaos.takeover import measure_takeover
from tests.servers import spare_the_brokers_compiler

PARTS = ("faults", "safeguards", "soak", "takeover")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--seed", "seeds", type=int, multiple=True, default=range(8), help="Repeat for several.")
@click.option("--faults", default=len(FAULTS), help="How many each seed draws.")
@click.option("--fault", "names", type=click.Choice(FAULTS), multiple=True, help="These, in place of a draw.")
def main(parts, seeds, faults, names):
    campaign.set_up_output()
    spare_the_brokers_compiler()
    # Once, or every worker of every seed compiles the kernels at the same time.
    warm_up()
    jobs = {
        "faults": lambda: campaign.run_seeds(seeds, faults, names),
        "safeguards": campaign.run_without_safeguards,
        "soak": soak,
        "takeover": measure_takeover,
    }

    def passes(part):
        began = time.monotonic()
        try:
            jobs[part]()
        except Exception:
            print(f"{part} FAILED:\n{traceback.format_exc()}")
            return False
        print(f"{part} passed in {time.monotonic() - began:.0f} s")
        return True

    def in_turn(*lane):
        return [passes(part) for part in lane if part in (parts or PARTS)]

    # The faults mostly wait for timeouts, so others share their time. The timed takeover runs alone.
    with ThreadPoolExecutor() as pool:
        faults_passed = pool.submit(in_turn, "faults")
        outcomes = in_turn("soak", "safeguards") + faults_passed.result()
    sys.exit(not all(outcomes + in_turn("takeover")))


main()
