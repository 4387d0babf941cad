"""Apache Kafka on loopback: one KRaft node that is both broker and controller."""

import base64
import struct
import uuid
from pathlib import Path

from stream_miner.local import programs
from stream_miner.local.jars import kafka_jars
from stream_miner.local.ports import LOOPBACK, ask
from stream_miner.local.server import Server

_JVM_OPTIONS = [
    "-Xms256m",
    "-Xmx1g",
    "-XX:+UseParallelGC",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss.SSS",
]


def broker_environment() -> dict[str, str]:
    """The broker's settings, but for its addresses, as the apache/kafka image takes them."""
    lines = Path(__file__).with_name("broker.env").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if line.startswith("KAFKA_"))


def kafka_answers(port: int) -> bool:
    """Ask for ApiVersions. A broker reads no request until the controller has let it in."""
    correlation_id = b"ping"
    request = struct.pack(">hh4sh", 18, 0, correlation_id, -1)  # key, version, id, no client name
    return ask(port, struct.pack(">i", len(request)) + request)[4:8] == correlation_id


class KafkaServer(Server):
    name = "Kafka"
    cause_patterns = (r"^Caused by: (.+)", r"^(?:Exception in thread \S+ )?([\w.$]+(?:Exception|Error)\b.*)")

    def __init__(self, folder: Path, port: int, controller_port: int) -> None:
        super().__init__(folder, port)
        self._controller_port = controller_port
        # Used only when the folder is new. Nodes that share an id can form one cluster.
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")

    def prepare(self) -> list[str]:
        java = [str(programs.java()), *_JVM_OPTIONS, "-cp", str(kafka_jars() / "*")]
        properties = "".join(f"{name}={value}\n" for name, value in self.properties().items())
        (self.folder / "server.properties").write_text(properties)
        if not (self.folder / "data" / "meta.properties").exists():
            arguments = ["format", f"--cluster-id={self.cluster_id}", "--config=server.properties"]
            self.run_to_end([*java, "-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", *arguments])
        return [*java, "kafka.Kafka", "server.properties"]

    def answers(self) -> bool:
        return kafka_answers(self.port)

    def properties(self) -> dict[str, str]:
        clients, controller = f"{LOOPBACK}:{self.port}", f"{LOOPBACK}:{self._controller_port}"
        shared = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): value
            for name, value in broker_environment().items()
        }
        return shared | {
            "listeners": f"CLIENTS://{clients},CONTROLLER://{controller}",
            "advertised.listeners": f"CLIENTS://{clients}",
            # A static quorum is not written to disk, so the data can come back on other ports.
            "controller.quorum.voters": f"{shared['node.id']}@{controller}",
            # Relative, since a comma or a backslash in the user's path would mean something here.
            "log.dirs": "data",
            # After a crash the broker waits out its old session, which is nine seconds by default.
            "broker.session.timeout.ms": "3000",
            "broker.heartbeat.interval.ms": "500",
        }
