import gc
import sys

import pytest

from stream_miner.local.ports import ANY_PORT, available_ports
from stream_miner.local.redis_server import RedisServer
from tests.web.browsers import BROWSERS
from tests.web.site import Site
from tests.web.tab import Tab


@pytest.fixture
def start_site(servers):
    sites, interval_s = [], sys.getswitchinterval()

    def start(redis=servers.redis, **options):
        sites.append(Site(redis, **options))
        return sites[-1]

    yield start
    for each in sites:
        each.close()
    # The server tunes the interpreter, which it usually has to itself.
    sys.setswitchinterval(interval_s)
    gc.unfreeze()


@pytest.fixture
def site(start_site):
    return start_site()


@pytest.fixture
def own_redis(tmp_path):
    server = RedisServer(tmp_path / "redis", *available_ports(ANY_PORT))
    server.start()
    yield server
    server.kill()


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with request.param() as driver:
        yield driver


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on any error, breach of the policy, dialog or request elsewhere."""
    tabs = []

    def opened(url, width=1280, height=720):
        tabs.append(Tab(browser, width, height))
        tabs[-1].open(url)
        return tabs[-1]

    yield opened
    assert [fault for tab in tabs for fault in tab.close()] == []
