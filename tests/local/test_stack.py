import os
import signal
import socket
import subprocess
import sys

import pytest
import redis
from confluent_kafka.admin import AdminClient, NewTopic

from stream_miner.errors import InputError, StreamMinerError
from stream_miner.local.kafka_server import KafkaServer, kafka_answers
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from stream_miner.local.redis_server import RedisServer, redis_answers
from stream_miner.local.stack import Stack
from tests.servers import wait_until


def store_something(stack):
    admin = AdminClient({"bootstrap.servers": stack.kafka})
    admin.create_topics([NewTopic("kept")])["kept"].result()
    with redis.from_url(stack.redis) as client:
        client.set("kept", "yes")


def assert_still_stored(stack):
    topics = AdminClient({"bootstrap.servers": stack.kafka}).list_topics(timeout=30).topics
    assert len(topics["kept"].partitions) == 3
    with redis.from_url(stack.redis) as client:
        assert client.get("kept") == b"yes"


def test_a_data_folder_serves_one_stack_at_a_time_and_outlives_it(tmp_path):
    data = tmp_path / "my data, café"
    with Stack(data, free_ports=True) as first:
        store_something(first)
        with pytest.raises(InputError, match="another stack is using"), Stack(data, free_ports=True):
            pass
    assert not first.kafka_server.answers()
    assert not first.redis_server.answers()
    with Stack(data, free_ports=True) as second:
        assert_still_stored(second)


def test_servers_come_back_after_an_outage_and_only_an_unplanned_one_is_an_error():
    with Stack(free_ports=True) as stack:
        store_something(stack)
        stack.kafka_server.stop()
        stack.check_alive()
        os.kill(stack.redis_server.pid, signal.SIGKILL)
        with pytest.raises(StreamMinerError, match="Redis was ended by signal 9"):
            wait_until(stack.check_alive)
        stack.kafka_server.start()
        stack.redis_server.start()
        assert_still_stored(stack)
    assert not stack.kafka_server.folder.parent.exists()


_OWNER = """
import pathlib, signal, sys, time
from stream_miner.local.stack import Stack

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit "ignore"
with Stack(pathlib.Path(sys.argv[1]), free_ports=True) as stack:
    try:
        print(stack.kafka_server.port, stack.redis_server.port, flush=True)
        while True: time.sleep(0.1)
    except KeyboardInterrupt:
        print(stack.kafka_server.answers(), stack.redis_server.answers(), flush=True)
        while True: time.sleep(0.1)
"""


def test_servers_outlast_ctrl_c_but_not_their_killed_owner(tmp_path):
    command = [sys.executable, "-c", _OWNER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as owner:
        try:
            kafka_port, redis_port = map(int, owner.stdout.readline().split())
            os.killpg(owner.pid, signal.SIGINT)
            assert owner.stdout.readline() == "True True\n"
        finally:
            owner.kill()
    wait_until(lambda: not kafka_answers(kafka_port) and not redis_answers(redis_port))


def test_a_port_in_use_points_to_free_ports(monkeypatch):
    with socket.create_server((LOOPBACK, ANY_PORT)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("stream_miner.local.stack.KAFKA_PORT", port)
        with pytest.raises(InputError, match=f"port {port} .*in use.*--free-ports"), Stack():
            pass


def test_a_file_is_no_data_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot keep data in"), Stack(tmp_path / "file", free_ports=True):
        pass


def test_kafka_dying_at_start_up_names_the_cause(tmp_path):
    with socket.create_server((LOOPBACK, ANY_PORT)) as taken:
        server = KafkaServer(tmp_path, *available_ports(ANY_PORT), controller_port=taken.getsockname()[1])
        with pytest.raises(StreamMinerError, match=r"^Kafka exited .*Address already in use$"):
            server.start()


def test_redis_dying_at_start_up_names_the_cause(tmp_path):
    (tmp_path / "appendonly.aof").write_text("not an append-only file")
    with pytest.raises(StreamMinerError, match=r"^Redis exited .*Bad file format"):
        RedisServer(tmp_path, *available_ports(ANY_PORT)).start()
