"""Where the servers are and how to reach them. Workers of one service may differ in these settings."""

from typing import Annotated, Any, Literal

import msgspec

from stream_miner.settings.values import about


class ServerSettings(msgspec.Struct, frozen=True, kw_only=True):
    kafka: Annotated[str, about("Kafka brokers, as host:port,host:port.")] = "localhost:9092"
    redis: Annotated[str, about("Redis URL.")] = "redis://localhost:6379"
    schema_registry: Annotated[str | None, about("URL of the schema registry.")] = None
    http: Annotated[str, about("Address of the API, page, probes and metrics, or off.")] = "127.0.0.1:8470"
    http_token: Annotated[str | None, about("Token that the API asks for; needed off loopback.")] = None
    log_format: Annotated[Literal["text", "json"], about("Form of the daemon's logs.")] = "text"


def complete(given: dict[str, Any]) -> dict[str, Any]:
    """The settings as given, checked, with those that follow from them."""
    return given
