import pytest

from tests.deployment import Deployment
from tests.servers import real_servers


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
