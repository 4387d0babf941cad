"""The Redis URL, checked, and with the password and certificates that were given beside it."""

import re
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode

from stream_miner.errors import InputError
from stream_miner.settings.credentials import Secret, addresses, split_url

# What the path may be: a database, after the master's name for a Sentinel. A Cluster has only one.
_PATHS = {
    "unix": r"/.+",
    **dict.fromkeys(("redis", "rediss"), r"(/\d*)?/?"),
    **dict.fromkeys(("redis+cluster", "rediss+cluster"), r"(/0?)?"),
    **dict.fromkeys(("redis+sentinel", "rediss+sentinel"), r"/[^/]+(/\d*)?"),
}
_EXAMPLES = "redis://host:6379/0, redis+cluster://host:6379 or redis+sentinel://host:26379,host:26379/master"

# Settings, and the options of the URL that they become.
_BESIDE = {
    "redis_password": "password",
    "redis_sentinel_password": "sentinel_password",
    "redis_ca": "ssl_ca_certs",
    "redis_cert": "ssl_certfile",
    "redis_key": "ssl_keyfile",
    "redis_key_password": "ssl_password",
}
# The client's other options would change the replies that the store reads.
OPTIONS = (
    *_BESIDE.values(),
    *("db", "username", "sentinel_username", "client_name", "protocol", "health_check_interval"),
    *("socket_timeout", "socket_connect_timeout", "socket_keepalive"),
    *("ssl_ca_path", "ssl_check_hostname", "ssl_cert_reqs", "ssl_ciphers", "ssl_min_version"),
)
# The client takes only the numbers that the protocol has for its versions.
_TLS_VERSIONS = {"1.2": str(ssl.TLSVersion.TLSv1_2.value), "1.3": str(ssl.TLSVersion.TLSv1_3.value)}
_LONGEST_TIMEOUT_S = 86_400


def complete(url: str, given: dict[str, Any]) -> Secret:
    parts = split_url("redis", url, _PATHS, _EXAMPLES)
    several = parts.scheme != "unix" and len(addresses(parts)) > 1
    if not re.fullmatch(_PATHS[parts.scheme], parts.path) or (several and "+" not in parts.scheme):
        raise InputError(f"redis must be a URL such as {_EXAMPLES}")
    if parts.password and given.get("redis_password"):
        raise InputError("set a password in the redis URL or in redis_password, not both")
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    options |= {option: given[name] for name, option in _BESIDE.items() if given.get(name)}
    if version := options.get("ssl_min_version"):
        options["ssl_min_version"] = _TLS_VERSIONS.get(
            version.removeprefix("TLSv").replace("_", "."), version
        )
    _check_options(parts, options)
    _check_values(options)
    return Secret(f"{parts.scheme}://{parts.netloc}{parts.path}?{urlencode(options)}".removesuffix("?"))


def certificates(url: str) -> dict[str, str]:
    """What the URL's options give, under the names of the settings."""
    options = dict(parse_qsl(url.partition("?")[2]))
    return {name: options[option] for name, option in _BESIDE.items() if option in options}


def _check_options(url: SplitResult, options: dict[str, str]) -> None:
    for option in options:
        if option not in OPTIONS:
            # Its name may be the end of a password that has an & in it.
            raise InputError(f"the redis URL has an unknown option; it takes {', '.join(sorted(OPTIONS))}")
        if option.startswith("ssl_") and not url.scheme.startswith("rediss"):
            raise InputError("Redis's certificates and ssl_ options need TLS: begin its URL with rediss")
        if option.startswith("sentinel_") and not url.scheme.endswith("+sentinel"):
            raise InputError("a Sentinel's user and password need a URL that begins with redis+sentinel://")


def _check_values(options: dict[str, str]) -> None:
    """The client meets these only as it connects, where a wrong one would pass for an outage."""
    seconds = (_is_timeout, f"a number of seconds, above 0 and at most {_LONGEST_TIMEOUT_S:,}")
    rules: dict[str, tuple[Callable[[str], object], str]] = {
        "socket_timeout": seconds,
        "socket_connect_timeout": seconds,
        "client_name": (re.compile("[!-~]+").fullmatch, "ASCII, with no spaces"),
        "ssl_min_version": (lambda version: version in _TLS_VERSIONS.values(), " or ".join(_TLS_VERSIONS)),
        "ssl_ciphers": (_selects_a_cipher, "a list of ciphers that OpenSSL knows"),
    }
    for option, (fits, expected) in rules.items():
        if options.get(option) and not fits(options[option]):
            raise InputError(f"{option} in the redis URL must be {expected}")


def _is_timeout(seconds: str) -> bool:
    try:
        return 0 < float(seconds) <= _LONGEST_TIMEOUT_S
    except ValueError:
        return False


def _selects_a_cipher(ciphers: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers(ciphers)
    except ssl.SSLError, ValueError:
        return False
    return True
