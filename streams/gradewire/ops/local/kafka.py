"""Apache Kafka on loopback: one node that is both broker and controller, or several."""

import base64
import json
import socket
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from gradewire.ops.local.jars import KAFKA_VERSION, find_java, kafka_jars
from gradewire.ops.local.process import LOOPBACK, Process, free_port, require_free

_JAVA = ["-Djava.awt.headless=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-XX:-UsePerfData"]
_QUICK_JAVA = ["-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
_STEADY_JAVA = ["-Xms256m", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"]
_LOG_FENCING = "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.controller.ReplicationControlManager=info"
_FENCE_SECONDS = 5
_LOSES_MARKERS = ("4.4.0",)  # The versions with KAFKA-20734 that `gradewire up` has ever used.

_CONFIG = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
    "log.index.size.max.bytes": str(1 << 20),
    # A killed node cannot register again until the controller has expired its last session.
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "6000",
}


class Kafka(Process):
    """One node, keeping its configuration, data and log in a folder.

    `quick` trades top speed for a fast start and a small heap. `config` adds or replaces broker settings.
    `listeners` gives a port to each further security protocol, such as SSL or SASL_SSL. `format_args` go to
    Kafka's storage tool, as `--add-scram` must.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        controller_port: int | None = None,
        quick: bool = True,
        config: Mapping[str, str] | None = None,
        listeners: Mapping[str, int] | None = None,
        format_args: Sequence[str] = (),
        cluster_id: str | None = None,
        version: str = KAFKA_VERSION,
    ) -> None:
        self.version = version
        self.folder = folder.absolute()
        self.port = port or free_port()
        self.controller_port = controller_port or free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self.config = {**_CONFIG, **self._placement(listeners or {}), **(config or {})}
        self._properties = self.folder / "server.properties"
        self._format_args = [f"--cluster-id={cluster_id or _new_cluster_id()}", *format_args]
        self._classpath = ["-cp", str(kafka_jars(version) / "*")]
        command = self._java(quick, "kafka.Kafka", str(self._properties))
        super().__init__("Kafka", command, self.folder / "kafka.log")

    def launch(self) -> None:
        self.kill()
        for port in (self.port, self.controller_port):
            require_free(port, self.name)
        self.folder.mkdir(parents=True, exist_ok=True)
        _write_properties(self._properties, self.config)
        data, is_alone = self.folder / "data", "," not in self.config["controller.quorum.voters"]
        if not (data / "meta.properties").exists():
            self._format()
        elif self.version in _LOSES_MARKERS and is_alone and not (data / ".kafka_cleanshutdown").exists():
            self._fence_crashed_broker()
        super().launch()

    def is_ready(self) -> bool:
        try:
            socket.create_connection((LOOPBACK, self.port), timeout=1).close()
            admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
            return int(self.config["node.id"]) in admin.list_topics(timeout=2).brokers
        except (OSError, KafkaException):
            return False

    def _placement(self, listeners: Mapping[str, int]) -> dict[str, str]:
        ports = {"PLAINTEXT": self.port, **listeners}
        public = ",".join(f"{protocol}://{LOOPBACK}:{port}" for protocol, port in ports.items())
        protocols = ",".join(f"{protocol}:{protocol}" for protocol in ports)
        return {
            "node.id": "1",
            "controller.quorum.voters": f"1@{LOOPBACK}:{self.controller_port}",
            "listeners": f"{public},CONTROLLER://{LOOPBACK}:{self.controller_port}",
            "advertised.listeners": public,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": str(self.folder / "data"),
        }

    def _java(self, quick: bool, *arguments: str) -> list[str]:
        flags = _QUICK_JAVA if quick else _STEADY_JAVA
        return [str(find_java()), *_JAVA, *flags, *self._classpath, *arguments]

    def _format(self) -> None:
        arguments = ["format", "--config", str(self._properties), *self._format_args]
        tool = Process("Kafka", self._java(True, "kafka.tools.StorageTool", *arguments), self.log)
        tool.launch()
        if tool.wait() != 0:
            raise tool.failure("could not format its folder")

    def _fence_crashed_broker(self) -> None:
        """Run the controller alone, until it has expired the crashed broker's session.

        Otherwise the session expires just as the new broker finishes the transactions that the crash
        interrupted. Kafka 4.4.0 then drops their markers, and they hang for ever (KAFKA-20734).
        """
        broker_only = ("advertised.listeners", "inter.broker.listener.name")
        config = {name: value for name, value in self.config.items() if name not in broker_only} | {
            "process.roles": "controller",
            "listeners": f"CONTROLLER://{LOOPBACK}:{self.controller_port}",
            "broker.heartbeat.interval.ms": "50",
            "broker.session.timeout.ms": "200",
        }
        properties, log = self.folder / "controller.properties", self.folder / "controller.log"
        _write_properties(properties, config)
        log.unlink(missing_ok=True)
        command = self._java(True, _LOG_FENCING, "kafka.Kafka", str(properties))
        with _Controller("Kafka's controller", command, log) as controller:
            controller.stop()


class _Controller(Process):
    _active_since: float | None = None

    def is_ready(self) -> bool:
        """Return whether the controller has fenced the broker, or has had time to and found none."""
        said = self.log.read_text(errors="replace")
        if self._active_since is None and "controller activation" in said:
            self._active_since = time.monotonic()
        has_waited = self._active_since is not None and time.monotonic() - self._active_since > _FENCE_SECONDS
        return "Fencing broker" in said or has_waited


def cluster(folder: Path, size: int = 3, config: Mapping[str, str] | None = None) -> list[Kafka]:
    """Return the nodes of a replicated cluster, not yet started.

    No node is ready until a majority runs, so launch them all before waiting for any.
    """
    controllers = {node: free_port() for node in range(1, size + 1)}
    majority = str(size // 2 + 1)
    shared = {
        "controller.quorum.voters": ",".join(f"{n}@{LOOPBACK}:{port}" for n, port in controllers.items()),
        "default.replication.factor": str(size),
        "offsets.topic.replication.factor": str(size),
        "transaction.state.log.replication.factor": str(size),
        "transaction.state.log.min.isr": majority,
        "min.insync.replicas": majority,
        **(config or {}),
    }
    cluster_id = _new_cluster_id()
    return [
        Kafka(
            folder / str(n), controller_port=port, config={**shared, "node.id": str(n)}, cluster_id=cluster_id
        )
        for n, port in controllers.items()
    ]


def _new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def _write_properties(path: Path, config: Mapping[str, str]) -> None:
    """Write a Java properties file. Java reads it as Latin-1, so other characters are escaped."""
    path.write_text("".join(f"{name}={json.dumps(value)[1:-1]}\n" for name, value in config.items()))
