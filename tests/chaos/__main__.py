"""The long runs of `make chaos`."""

import logging
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import click

from stream_miner.engine.replay import warm_up
from tests.chaos import campaign
from tests.chaos.faults import FAULTS
from tests.chaos.soak import soak
from tests.chaos.takeover import measure_takeover

PARTS = ("faults", "safeguards", "soak", "takeover")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2, 3), help="Repeat for several.")
@click.option("--faults", default=50, help="How many each seed draws.")
@click.option("--fault", "names", type=click.Choice(FAULTS), multiple=True, help="These, in place of a draw.")
def main(parts, seeds, faults, names):
    sys.stdout.reconfigure(line_buffering=True)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("tests").setLevel(logging.INFO)
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
    # Once, or every worker of every seed compiles the kernels at the same time.
    warm_up()
    jobs = {
        "faults": lambda: campaign.run_seeds(seeds, faults, names),
        "safeguards": campaign.run_without_safeguards,
        "soak": soak,
        "takeover": measure_takeover,
    }
    # The soak mostly waits for commits, so it shares its time. The takeover is timed, so it runs alone.
    with ThreadPoolExecutor() as pool:
        outcomes = []
        for together in (("faults", "soak"), ("safeguards",), ("takeover",)):
            outcomes += [pool.submit(jobs[part]) for part in together if part in (parts or PARTS)]
            wait(outcomes)
    for outcome in outcomes:
        outcome.result()


main()
