"""The connection to Redis, and its errors in our terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis

from stream_miner.errors import InputError, UnavailableError


def connect(url: str) -> Any:
    try:
        # A client made from a URL never repeats a command by itself.
        return redis.Redis.from_url(url, socket_timeout=15, socket_connect_timeout=5)
    except ValueError:
        # The URL may hold a password, so it is not repeated.
        raise InputError("redis must be a URL such as redis://localhost:6379") from None


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
        raise InputError(f"Redis refused access: {error}") from None
    except redis.RedisError as error:
        raise UnavailableError(f"Redis is unavailable: {error}") from error
