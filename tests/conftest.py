import gc

import pytest

from stream_miner.engine.playback import warm_up
from tests.deployment import Deployment
from tests.servers import real_servers, spare_the_brokers_compiler


def pytest_configure(config):
    # The audits keep millions of objects, which the collector would walk again and again.
    gc.set_threshold(50_000)
    spare_the_brokers_compiler()
    if config.getoption("numprocesses", None) and not hasattr(config, "workerinput"):
        # Once, or each worker would compile the same kernels.
        warm_up()


@pytest.fixture(scope="session")
def servers():
    """A real Kafka (`.kafka`) and Redis (`.redis`), shared by all tests: use names of your own on them."""
    with real_servers() as running:
        yield running


@pytest.fixture
def shop(servers, tmp_path):
    deployment = Deployment(servers, tmp_path)
    yield deployment
    deployment.close()
