"""The Redis URL, checked, and with the password and certificates that were given beside it."""

import re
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


def complete(url: str, given: dict[str, Any]) -> Secret:
    parts = split_url("redis", url, _PATHS, _EXAMPLES)
    several = parts.scheme != "unix" and len(addresses(parts)) > 1
    if not re.fullmatch(_PATHS[parts.scheme], parts.path) or (several and "+" not in parts.scheme):
        raise InputError(f"redis must be a URL such as {_EXAMPLES}")
    if parts.password and given.get("redis_password"):
        raise InputError("set a password in the redis URL or in redis_password, not both")
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    options |= {option: given[name] for name, option in _BESIDE.items() if given.get(name)}
    _check_options(parts, options)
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
