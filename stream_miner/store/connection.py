"""The connection to one Redis server, a Sentinel's master or a Cluster, and its errors in our terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from stream_miner.errors import InputError, UnavailableError

_TIMEOUTS: dict[str, Any] = {"socket_timeout": 15, "socket_connect_timeout": 5}


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
        raise InputError(f"Redis refused access: {error}") from None
    except redis.exceptions.MovedError:
        raise InputError("this Redis is a Cluster: begin its URL with redis+cluster://") from None
    except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
        raise UnavailableError(f"Redis is unavailable: {error}") from error


@redis_errors()
def connect(url: str) -> Any:
    """Clients may repeat a command whose reply was lost. Each of our writes recognises its own replay."""
    scheme, _, rest = url.partition("://")
    try:
        if scheme == "redis+sentinel":
            return _through_sentinels(url)
        if scheme in ("redis+cluster", "rediss+cluster"):
            return redis.RedisCluster.from_url(f"{scheme.removesuffix('+cluster')}://{rest}", **_TIMEOUTS)
        return redis.Redis.from_url(url, **_TIMEOUTS)
    except ValueError:
        # The URL may hold a password, so it is not repeated.
        raise InputError(
            "redis must be a URL such as redis://localhost:6379, redis+cluster://host:6379 "
            "or redis+sentinel://host:26379,host:26379/master-name"
        ) from None


def _through_sentinels(url: str) -> Any:
    parts = urlsplit(url.replace(",", "%2C"))
    hosts = [urlsplit(f"//{host}") for host in parts.netloc.rpartition("@")[2].split("%2C")]
    master, _, database = parts.path.strip("/").partition("/")
    if not master:
        raise ValueError("no master")
    # The daemon does its own waiting, and says that it does.
    options = _TIMEOUTS | {"retry": Retry(NoBackoff(), 0)}
    sentinel: Any = redis.Sentinel
    return sentinel(
        [(host.hostname, host.port or 26379) for host in hosts], sentinel_kwargs=options
    ).master_for(
        unquote(master),
        db=int(database or 0),
        username=unquote(parts.username or "") or None,
        password=unquote(parts.password or "") or None,
        **options,
    )
