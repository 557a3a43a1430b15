"""The partitions whose tables Redis should hold. Only Kafka still knows them once Redis has been wiped."""

import threading
import time
from math import inf

from gradewire.errors import ServiceError
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Homes
from gradewire.settings import Home, Settings

REFRESH_SECONDS = 1
RETRY_SECONDS = 30  # Reads go on while Kafka is away, so few of them should wait for it.

_KAFKA_SECONDS = 2


class KnownPartitions:
    """Thread-safe. It asks Kafka only when it is used."""

    def __init__(self, settings: Settings) -> None:
        self._kafka = KafkaCluster(settings, sends=False, timeout_seconds=_KAFKA_SECONDS)
        self._homes = Homes(self._kafka)
        self._refreshing = threading.Lock()
        self._refresh_at = -inf

    def close(self) -> None:
        self._kafka.close()

    def with_changelogs(self) -> list[Home]:
        """The partitions that a worker has started. While Kafka is away, the last answer stands."""
        with self._refreshing:
            if time.monotonic() >= self._refresh_at:
                try:
                    self._homes.refresh()
                    self._refresh_at = time.monotonic() + REFRESH_SECONDS
                except ServiceError:
                    self._refresh_at = time.monotonic() + RETRY_SECONDS
            return list(self._homes.complete_changelogs)
