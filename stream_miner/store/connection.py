"""The connection to one Redis server, a Sentinel's master or a Cluster, and its errors in our terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from stream_miner.errors import InputError, StreamMinerError, UnavailableError
from stream_miner.settings.credentials import addresses
from stream_miner.settings.tls import tls_refusal

_TIMEOUTS: dict[str, Any] = {"socket_timeout": 15, "socket_connect_timeout": 5}
# The daemon does its own waiting, and says that it does.
_NO_RETRY: dict[str, Any] = {"retry": Retry(NoBackoff(), 0)}
_UNAVAILABLE = "Redis is unavailable: "
_PORT, _SENTINEL_PORT = 6379, 26379
FOREIGN_KEYS = "Redis holds another program's keys under this name: set another name"
# Replies that trying again cannot change, and what to do about each.
_LASTING = {
    "DB index is out of range": "Redis has no database of that number",
    "SELECT is not allowed in cluster mode": "a Redis Cluster has only database 0",
    "cluster support disabled": "this Redis is not a Cluster: leave +cluster out of its URL",
    "unknown command 'SENTINEL'": "this Redis is not a Sentinel: leave +sentinel out of its URL",
    "unknown command": "this server lacks a command of Redis 7; for a Sentinel, use a redis+sentinel:// URL",
    # How Redis 6 answers the daemon's first write.
    "syntax error": "this Redis is too old: use version 7 or newer",
    "WRONGTYPE": FOREIGN_KEYS,
    "ACL failure in script": "Redis refused access: this user may not run a command of our scripts",
    "protocol must be": "protocol in the redis URL must be 2 or 3",
    "Invalid SSL Certificate Requirements": "ssl_cert_reqs in the redis URL must be required or none",
}


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
        raise _in_our_terms(error) from None


def _in_our_terms(error: Exception) -> StreamMinerError:
    # A Cluster wraps what its nodes said.
    cause = error.__cause__ if isinstance(error.__cause__, redis.RedisError) else error
    if isinstance(cause, redis.AuthenticationError):
        return InputError("Redis refused the login: check the user in its URL, and the password")
    if isinstance(cause, redis.exceptions.NoPermissionError):
        return InputError(f"Redis refused access: {cause}")
    if isinstance(cause, redis.exceptions.MovedError):
        return InputError("this Redis is a Cluster: begin its URL with redis+cluster://")
    # Redis repeats the arguments of an unknown command, which may be a login, so only our words are shown.
    for reply, advice in _LASTING.items():
        if reply in str(error):
            return InputError(advice)
    closed = any(sign in str(error) for sign in ("reset by peer", "closed by server", "EOF", "Broken pipe"))
    hint = " (if this lasts, check whether it needs TLS or a client certificate)" if closed else ""
    return tls_refusal("Redis", error) or UnavailableError(f"{_UNAVAILABLE}{error}{hint}")


@redis_errors()
def connect(url: str) -> Any:
    """Clients may repeat a command whose reply was lost. Each of our writes recognises its own replay.

    The URL is one that `load` has checked.
    """
    parts = urlsplit(url)
    scheme, _, topology = parts.scheme.partition("+")
    if topology == "sentinel":
        return _through_sentinels(parts, scheme)
    if topology == "cluster":
        return _to_cluster(parts, scheme)
    return redis.Redis.from_pool(redis.ConnectionPool(**_TIMEOUTS | _parse(url)))


def _parse(url: str) -> dict[str, Any]:
    try:
        return dict(parse_url(url))  # type: ignore[no-untyped-call]
    except ValueError as error:
        # It names the option, and not its value.
        raise InputError(f"redis: {error}") from None


def _options(url: SplitResult, scheme: str) -> dict[str, Any]:
    """The user, the password and the options, which hold for each of the URL's hosts."""
    login = url.netloc.rpartition("@")[0]
    return _TIMEOUTS | _parse(f"redis://{login}@?{url.query}") | {"ssl": scheme == "rediss"}


def _why_not(hosts: list[tuple[str, int]], options: dict[str, Any], *command: str) -> str:
    """Asks each host by itself: given several, the client takes one that refuses it for one that is down."""
    causes = []
    for host, port in hosts:
        try:
            with redis_errors(), redis.Redis(host, port, **options | _NO_RETRY) as client:
                client.execute_command(*command)
        except UnavailableError as error:
            causes.append(str(error).removeprefix(_UNAVAILABLE))
    return "".join(f"; {cause.rstrip('.')}" for cause in causes)


def _to_cluster(url: SplitResult, scheme: str) -> Any:
    hosts, options = [(host, port or _PORT) for host, port in addresses(url)], _options(url, scheme)
    node: Any = ClusterNode
    try:
        return redis.RedisCluster(startup_nodes=[node(*host) for host in hosts], **options)
    except redis.exceptions.RedisClusterException as error:
        causes = _why_not(hosts, options, "CLUSTER SLOTS") or f"; {error}"
        raise UnavailableError(f"{_UNAVAILABLE}the Cluster is not ready{causes}") from None


class _Sentinels(redis.Sentinel):
    def __init__(self, hosts: list[tuple[str, int]], options: dict[str, Any]) -> None:
        super().__init__(hosts, sentinel_kwargs=options)
        self._hosts, self._options = hosts, options

    def discover_master(self, service_name: str) -> Any:
        try:
            return super().discover_master(service_name)
        except MasterNotFoundError:
            try:
                causes = _why_not(self._hosts, self._options, "SENTINEL", "MASTERS")
            except InputError as error:
                raise InputError(
                    f"asking a Sentinel (which takes redis_sentinel_password): {error}"
                ) from None
            raise UnavailableError(
                f"{_UNAVAILABLE}no Sentinel names a master {service_name}{causes}"
            ) from None


def _through_sentinels(url: SplitResult, scheme: str) -> Any:
    master, _, database = url.path.strip("/").partition("/")
    options = {"db": int(database or 0)} | _NO_RETRY | _options(url, scheme)
    login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    hosts = [(host, port or _SENTINEL_PORT) for host, port in addresses(url)]
    sentinels: Any = _Sentinels(hosts, options | login | {"db": 0})
    return sentinels.master_for(unquote(master), **options)
