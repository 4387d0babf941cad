"""Makes the topics that are missing, checks those that exist, and says where the input ends."""

import logging
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple, Self

from kafka import IsolationLevel, OffsetSpec, TopicPartition
from kafka import errors as kafka
from kafka.admin import ConfigResource

from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import Settings, Span
from stream_miner.times import DAY_US, MILLISECOND_US
from stream_miner.topics.clients import TIMEOUT_S, admin_client, kafka_errors

log = logging.getLogger(__name__)
# The topics are checked again each time a loop starts over.
_warn_once = cache(log.warning)

MAX_REJECTED_BYTES = 16 * 2**20
# The active segment is never compacted, and a new subscriber reads all of it.
_COMPACTED = {"cleanup.policy": "compact", "segment.ms": "600000", "segment.bytes": str(32 * 2**20)}
# How long records escape compaction, so that a subscriber this far behind still sees every update.
_RULES_HISTORY_MS, _SUMMARIES_HISTORY_MS = 600_000, DAY_US // MILLISECOND_US
_DEFAULT_REPLICAS = 3
_NEVER_CREATED = (
    kafka.InvalidConfigurationError,
    kafka.InvalidTopicError,
    kafka.PolicyViolationError,
    kafka.TopicAuthorizationFailedError,
)


class Topic(NamedTuple):
    id: str
    partitions: list[int]


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = admin_client(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @kafka_errors()
    def ensure_input(self) -> Topic:
        topic, window = self._settings.input_topic, self._settings.window
        # A window by count may reach back any time.
        wanted_ms = 2 * window.size // MILLISECOND_US if window.timed else -1
        found, configs = self._ensure(topic, -1, {"retention.ms": str(wanted_ms)})
        if "delete" in configs["cleanup.policy"] and 0 <= int(configs["retention.ms"]) < wanted_ms:
            kept = Span(int(configs["retention.ms"]) * MILLISECOND_US)
            _warn_once(f"topic {topic} keeps {kept}, under twice the window: a rebuild may be incomplete")
        if "compact" in configs["cleanup.policy"]:
            _warn_once(f"topic {topic} is compacted: a rebuild may find only the last event of each key")
        return found

    @kafka_errors()
    def ensure_outputs(self) -> None:
        settings = self._settings
        self._ensure(settings.rejected_topic, 1, {"max.message.bytes": str(MAX_REJECTED_BYTES + 2**20)})
        histories_ms = {
            settings.output_topic: _RULES_HISTORY_MS,
            settings.summaries_topic: _SUMMARIES_HISTORY_MS,
        }
        for topic, history_ms in histories_ms.items():
            found, configs = self._ensure(topic, 1, _COMPACTED | {"min.compaction.lag.ms": str(history_ms)})
            policy, partitions = configs["cleanup.policy"], len(found.partitions)
            if policy != "compact" or partitions != 1:
                raise InputError(
                    f"topic {topic} has cleanup.policy={policy} and {partitions} partition(s), but needs "
                    "compact and one: delete it so that it is made anew, or set another output_topic"
                )

    def _ensure(self, topic: str, partitions: int, configs: dict[str, str]) -> tuple[Topic, dict[str, str]]:
        """The topic and its settings, once it exists. -1 partitions leaves their number to the broker."""
        if self._describe(topic) is None:
            self._create(topic, partitions, configs)
        # Any broker may answer, and some hear of a new topic later than others.
        if (about := self._describe(topic)) is None:
            raise UnavailableError(f"a broker does not know topic {topic} yet")
        resource = ConfigResource("topic", topic, ["cleanup.policy", "retention.ms"])
        described = self._client.describe_configs([resource], config_filter="all")
        # The client passes over the reply's error code, and gives no settings.
        if not (found := described["topic"][topic]):
            allowed = about.get("authorized_operations")
            if allowed and "DESCRIBE_CONFIGS" not in allowed:
                raise InputError(f"Kafka refused access: this user needs DescribeConfigs on topic {topic}")
            raise UnavailableError(f"Kafka did not give the settings of topic {topic}")
        self._check_replicas(topic, min(len(each["replica_nodes"]) for each in about["partitions"]))
        return _as_topic(about), {name: config["value"] for name, config in found.items()}

    def _check_replicas(self, topic: str, replicas: int) -> None:
        """Only warns, since adding replicas copies data between brokers and needs an operator's rights."""
        chosen = self._settings.replication_factor
        wanted = chosen or min(_DEFAULT_REPLICAS, len(self._client.describe_cluster()["brokers"]))
        if replicas < wanted:
            _warn_once(
                f"topic {topic} has {replicas} replica(s), not {wanted}: add more with "
                f"kafka-reassign-partitions.sh, or set replication_factor to {replicas}"
            )

    def _create(self, topic: str, partitions: int, configs: dict[str, str]) -> None:
        chosen = self._settings.replication_factor
        # Kafka can place a replica on a broker that is down, but before version 4 it lists only those that
        # are up. So the default asks for fewer replicas only when Kafka says that it has too few brokers.
        for replicas in [chosen] if chosen else range(_DEFAULT_REPLICAS, 0, -1):
            wanted = {"num_partitions": partitions, "replication_factor": replicas, "configs": configs}
            error_kind, cause = self._ask_to_create(topic, wanted)
            if error_kind is not kafka.InvalidReplicationFactorError:
                break
        if error_kind is kafka.NoError:
            log.info("created topic %s with %d replica(s)", topic, replicas)
        elif error_kind is kafka.InvalidReplicationFactorError and chosen:
            raise InputError(f"Kafka will not create topic {topic} with replication_factor {chosen}: {cause}")
        elif error_kind is not kafka.TopicAlreadyExistsError:
            kind = InputError if error_kind in _NEVER_CREATED else UnavailableError
            raise kind(f"Kafka will not create topic {topic}: {cause}")
        self._client.wait_for_topics([topic])

    def _ask_to_create(self, topic: str, wanted: dict[str, Any]) -> tuple[Any, str]:
        """The kind of error that Kafka answers with, which may be `NoError`, and its message."""
        try:
            # The client's own errors quote the whole request and reply.
            (reply,) = self._client.create_topics({topic: wanted}, raise_errors=False)["topics"]
        except RuntimeError as error:  # how it says that the controller has moved twice
            raise UnavailableError(f"Kafka did not create topic {topic}: {error}") from None
        error_kind = kafka.for_code(reply["error_code"])
        return error_kind, reply["error_message"] or error_kind.__name__

    def _describe(self, topic: str) -> dict[str, Any] | None:
        (described,) = self._client.describe_topics([topic])
        error = kafka.for_code(described["error_code"])
        if error not in (kafka.NoError, kafka.UnknownTopicOrPartitionError):
            raise error(topic)
        return described if error is kafka.NoError and described["partitions"] else None

    @kafka_errors()
    def exists(self, topic: str) -> bool:
        return self._describe(topic) is not None

    @kafka_errors()
    def input_topic(self) -> Topic | None:
        described = self._describe(self._settings.input_topic)
        return _as_topic(described) if described else None

    @kafka_errors()
    def input_ends(self, partitions: Iterable[int], committed: bool = True) -> dict[int, int]:
        """The offset that a reader of each partition reaches once it has all that is there."""
        isolation = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        return self._input_offsets(partitions, OffsetSpec.LATEST, isolation)

    @kafka_errors()
    def input_offsets_since(self, partitions: Iterable[int], time_us: int) -> dict[int, int]:
        """The offset of the first record that was written at this time or later, where there is one."""
        found = self._input_offsets(partitions, time_us // MILLISECOND_US, IsolationLevel.READ_UNCOMMITTED)
        return {partition: offset for partition, offset in found.items() if offset >= 0}

    def _input_offsets(self, partitions: Iterable[int], spec: int, isolation: int) -> dict[int, int]:
        specs = {TopicPartition(self._settings.input_topic, partition): spec for partition in partitions}
        offsets = self._client.list_partition_offsets(specs, isolation, timeout_ms=TIMEOUT_S * 1000)
        return {found.partition: each.offset for found, each in offsets.items()}

    @kafka_errors()
    def output_ids(self) -> dict[str, str | None]:
        """The id of the rules topic and of the summaries topic. A topic that is made again has a new one."""
        topics = self._settings.output_topic, self._settings.summaries_topic
        return {topic: _as_topic(about).id if (about := self._describe(topic)) else None for topic in topics}


def _as_topic(described: dict[str, Any]) -> Topic:
    return Topic(str(described["topic_id"]), sorted(p["partition_index"] for p in described["partitions"]))
