"""The broker built into librdkafka, for a machine without Java.

It keeps a few megabytes of each partition in memory, forgets the offsets of transactions and shows aborted
records. So it can carry a demo, but never keep data or test the guarantees.
"""

from typing import Self

from confluent_kafka import Producer


class MockKafka:
    """Serves from a thread of this process while the `with` block lasts."""

    address: str

    def __enter__(self) -> Self:
        self._owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._owner.list_topics(timeout=30).brokers.values()
        self.address = f"{broker.host}:{broker.port}"
        return self

    def __exit__(self, *exception: object) -> None:
        del self._owner
