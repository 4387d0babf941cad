"""Starts the browsers of the page's tests. None of them can look up a host's name or use a proxy.

Each driver is given by its path. Selenium therefore never runs its Selenium Manager, which would download
drivers and report usage.
"""

import os
import shutil
import sys

from selenium import webdriver

from stream_miner.local import conda

_CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_CHROMEDRIVER = shutil.which("chromedriver")
# conda-forge's Firefox expects these from the system, but a machine with no desktop lacks them.
_LINUX_LIBRARIES = (
    *("gtk3", "alsa-lib", "dbus", "xorg-libxcomposite", "xorg-libxcursor", "xorg-libxdamage"),
    *("xorg-libxi", "xorg-libxrandr"),
)
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,  # No DNS over HTTPS either.
    "network.proxy.type": 0,
    "intl.accept_languages": "en-US",
    # Chromium shows the light colours.
    "layout.css.prefers-color-scheme.content-override": 0,
}
_CHROMIUM_FLAGS = (
    *("--headless", "--lang=en-US", "--disable-gpu", "--disable-quic", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def firefox():
    folder = conda.install("firefox", ">=157", beside=_LINUX_LIBRARIES if sys.platform == "linux" else ())
    options = webdriver.FirefoxOptions()
    # geckodriver wants the program itself, and `bin/firefox` is a script.
    options.binary_location = str(next(path for path in folder.glob("*/**/firefox") if path.is_file()))
    options.add_argument("--headless")
    for name, value in _FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(
        str(conda.install("geckodriver", ">=0.37") / "geckodriver"),
        service_args=["--host=127.0.0.1"],
        env=_environment(LD_LIBRARY_PATH=str(folder.parent / "lib")),
    )
    return _start(webdriver.Firefox, options, service)


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = _CHROMIUM
    # As root, Chromium starts only without its sandbox.
    for flag in (*_CHROMIUM_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    return _start(webdriver.Chrome, options, webdriver.ChromeService(_CHROMEDRIVER, env=_environment()))


def _environment(**variables):
    return os.environ | {"TZ": "UTC", "LC_ALL": "C.UTF-8", **variables}


def _start(kind, options, service):
    options.enable_bidi = True
    # A dialog then fails the next command.
    options.unhandled_prompt_behavior = "dismiss and notify"
    return kind(options=options, service=service)


BROWSERS = [firefox, chromium] if _CHROMIUM and _CHROMEDRIVER else [firefox]
