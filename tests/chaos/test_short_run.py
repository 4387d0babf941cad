from tests.chaos.checks import check_everything
from tests.chaos.run import start_run


def test_a_few_faults_in_a_row_lose_nothing_and_count_nothing_twice():
    with start_run(seed=0) as run:
        run.inject(["kill before the commit", "reply lost after the append", "Redis wiped"])
        check_everything(run)
