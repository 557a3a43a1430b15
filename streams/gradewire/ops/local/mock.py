"""The mock broker that is built into librdkafka, for a machine without Java.

It keeps only a few megabytes of each partition, in memory. It forgets offsets that are committed in
transactions, and shows aborted records. So it is good for a demo, but not for real data or for testing the
guarantees.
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
