"""What topics/internals.py relies on in kafka-python, and that it leaves other clients alone."""

import ast
import hashlib
import inspect
import pkgutil
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import stream_miner

# After an upgrade, read what has changed, check that internals.py still fits it, and put the new digest here.
RELIED_ON = {
    "consumer.fetcher:Fetcher._parse_fetched_data": "6520b7cbc2",
    "consumer.fetcher:Fetcher.PartitionRecords": "3fa3bebf32",
    "consumer.group:KafkaConsumer.__init__": "f49bd3ebdd",
    "consumer.subscription_state:SubscriptionState.position": "86306676ee",
    "coordinator.base:BaseCoordinator.join_group_async": "46daa4f5e6",
    "coordinator.consumer:ConsumerCoordinator.need_rejoin": "f2842a6217",
    "net.compat:KafkaNetClient.__init__": "db56aae1a7",
    "net.compat:KafkaNetClient.close": "cef7d6665d",
    "net.connection:KafkaConnection._send_request": "968d437147",
    "net.manager:KafkaConnectionManager._build_transport": "1aebf6002d",
    "net.manager:KafkaConnectionManager._connect": "7b4ca6743b",
    "net.manager:KafkaConnectionManager.get_connection": "4295044dca",
    "net.transport:KafkaTCPTransport._read_from_sock": "29c736b7c6",
    "producer.future:FutureProduceResult": "fc74456a74",
    "producer.kafka:KafkaProducer.close": "628e93891b",
    "producer.producer_batch:ProducerBatch": "6dec7091d5",
    "producer.record_accumulator:RecordAccumulator": "6c44f3bdee",
    "producer.transaction_manager:TransactionManager.maybe_add_partition_to_transaction": "88387ced3a",
    "protocol.parser:KafkaProtocol": "3d45336e05",
    "record.default_records:DefaultRecordBatch": "3396e6cd54",
}


def digest(name):
    """Of the code alone, without comments and layout."""
    source = textwrap.dedent(inspect.getsource(pkgutil.resolve_name(f"kafka.{name}")))
    return hashlib.sha256(ast.unparse(ast.parse(source)).encode()).hexdigest()[:10]


@pytest.mark.parametrize("name", RELIED_ON)
def test_a_private_part_that_we_rely_on_is_as_it_was(name):
    assert digest(name) == RELIED_ON[name]


def test_no_other_module_touches_a_private_part():
    for path in (Path(stream_miner.__file__).parent / "topics").glob("*.py"):
        private = re.findall(r"(?<!self)\.(_(?!_|replace)\w+)", path.read_text())
        assert bool(private) == (path.name == "internals.py"), (path, private)


def test_subscribing_changes_no_class_of_the_client(shop):
    shop.create(shop.input)
    shop.send([["a", "b"]] * 5)
    shop.run_until_idle()
    program = f"""
import sys, kafka, kafka.protocol.sasl
classes = [each for name, module in list(sys.modules.items()) if name.startswith("kafka.")
           for each in vars(module).values() if isinstance(each, type)]
classes += [kafka.consumer.fetcher.Fetcher.PartitionRecords]
def methods():
    return [{{name: value for name, value in vars(each).items() if callable(value)}} for each in classes]
before = methods()
from stream_miner import subscribe
assert len(next(subscribe(kafka={shop.kafka!r}, output_topic={shop.output!r})).rules) == 2
assert methods() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=100)
