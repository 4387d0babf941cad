"""The settings of the Kafka client that users may change. Exactness rests on none of them."""

import difflib
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, get_args

import msgspec

from stream_miner.errors import InputError
from stream_miner.settings.credentials import Secret, split_url
from stream_miner.settings.values import Count

_COUNTS = (
    *("bootstrap_timeout_ms", "request_timeout_ms", "connections_max_idle_ms", "metadata_max_age_ms"),
    *("retry_backoff_ms", "reconnect_backoff_ms", "reconnect_backoff_max_ms", "receive_message_max_bytes"),
    *("fetch_min_bytes", "fetch_max_bytes", "fetch_max_wait_ms", "max_partition_fetch_bytes"),
    *("max_poll_records", "max_poll_interval_ms", "session_timeout_ms", "heartbeat_interval_ms"),
    *("batch_size", "max_request_size", "max_block_ms", "delivery_timeout_ms", "transaction_timeout_ms"),
)
# Listed by name, so that a setting which a later client adds is not let through unread.
KINDS: dict[str, Any] = dict.fromkeys(_COUNTS, Count) | {
    "linger_ms": Annotated[int, msgspec.Meta(ge=0)],
    "client_id": str,
    "client_rack": str,
    "client_dns_lookup": Literal["use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"],
    "compression_type": Literal["none", "gzip", "snappy", "lz4", "zstd"],
    "enable_incremental_fetch_sessions": bool,
    "ssl_check_hostname": bool,
    "proxy_url": str,
}
_NEEDED = (
    *("acks", "retries", "enable_idempotence", "max_in_flight_requests_per_connection", "transactional_id"),
    *("isolation_level", "auto_offset_reset", "enable_auto_commit", "allow_auto_create_topics", "check_crcs"),
    *("group_id", "group_instance_id", "partition_assignment_strategy", "api_version"),
)


def parse(options: Iterable[str]) -> dict[str, Any]:
    """From `name=value`, where a name may have Java's dots. No message repeats a value."""
    parsed = {}
    for option in options:
        if not (found := re.fullmatch(r" *([a-z_.]+) *= *(.*?) *", option)):
            raise InputError("kafka_option must be name=value, as in client_rack=eu-west-1a")
        name = found[1].replace(".", "_")
        parsed[name] = _convert(name, found[2])
    return parsed


def _convert(name: str, text: str) -> Any:
    if name in _NEEDED:
        raise InputError(f"kafka_option cannot change {name}: exact results depend on it")
    if name not in KINDS:
        raise InputError(f"kafka_option does not take {name}{_advice(name)}")
    if name == "proxy_url":
        split_url("kafka_option proxy_url", text, ("http", "socks5", "socks5h"), "socks5://host:1080")
        return Secret(text)
    if (name, text) == ("compression_type", "none"):
        return None
    try:
        return msgspec.convert(text, KINDS[name], strict=False)
    except ValueError:
        words = ("true", "false") if KINDS[name] is bool else get_args(KINDS[name])
        expected = " or ".join(word for word in words if isinstance(word, str)) or "a whole number"
        raise InputError(f"kafka_option has a wrong value for {name}: expected {expected}") from None


def _advice(name: str) -> str:
    if name.startswith(("ssl_", "sasl_", "security_")):
        return "; TLS and SASL have settings of their own, such as kafka_ca and kafka_sasl"
    return "".join(f"; did you mean {close}?" for close in difflib.get_close_matches(name, KINDS, n=1))
