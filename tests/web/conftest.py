import gc
import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from stream_miner.local.ports import ANY_PORT, available_ports
from stream_miner.local.redis_server import RedisServer
from tests.web.site import Site

_NO_OUTSIDE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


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


# Not for the session: while Playwright runs, no other event loop can start on this thread.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "these tests need chromium on PATH, as from `apt-get install chromium`"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_NO_OUTSIDE)


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on any error, breach of the policy, dialog or request elsewhere."""
    contexts, faults = [], []

    def opened(url, **options):
        contexts.append(browser.new_context(locale="en-US", timezone_id="UTC", **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        # Some tests stop the server.
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults
