"""Brings one partition's records to its owner, a fetch at a time."""

import asyncio
import time
import zlib

from aiokafka import TopicPartition

from gradewire.errors import Halt, Surprise
from gradewire.kafka.brokers import Brokers
from gradewire.kafka.fetching import Fetch, Message, fetch
from gradewire.store.writer import Cursor, Fingerprint

POLL_MS = 500
UNWATCHED_SECONDS = 0.75

_REMEDY = "Restore the topic, or send the events again under a new prefix"


class Feed:
    """Each partition has its own, so a slow or idle partition never holds up another's fetch."""

    def __init__(self, brokers: Brokers, place: TopicPartition) -> None:
        self._brokers = brokers
        self._place = place
        self._name = f"partition {place.partition} of {place.topic}"
        self._ahead: asyncio.Task[Fetch] | None = None
        self._offset = 0
        self._last: Fingerprint | None = None
        self._answered = (0.0, 0)  # When the last fetch came, and the brokers' upsets until then.
        self.stable_end = 0

    async def seek(self, cursor: Cursor, committed: int) -> None:
        """Start at the cursor, if Kafka still has the log that the tables were made from."""
        start = await self._brokers.offset(self._place, end=False)
        end = await self._brokers.offset(self._place, end=True)
        if cursor.offset < start:
            raise Halt(
                f"{self._name} starts at offset {start}, but Redis needs it from {cursor.offset}. Restore a "
                "newer copy of Redis, or send the events again under a new prefix"
            )
        if (reached := max(cursor.offset, committed)) > end:
            raise Halt(
                f"{self._name} ends at offset {end}, but had been read up to {reached}: it was cut short or "
                f"made anew. {_REMEDY}"
            )
        if cursor.last and cursor.last.offset >= start:
            self._last = cursor.last
        await self._check_log()
        self._offset = cursor.offset
        self.stable_end = max(cursor.offset, committed)

    async def next(self) -> Fetch:
        """Idle, that is one record as soon as it comes. Under load it is all that has gathered."""
        ahead, self._ahead = self._ahead, None
        fetched = await (ahead or self._fetch())
        if fetched.end < fetched.stable_end:
            self._ahead = asyncio.create_task(self._fetch())
        return fetched

    def close(self) -> None:
        if self._ahead and not self._ahead.cancel() and not self._ahead.cancelled():
            self._ahead.exception()  # Nobody wants it any more.

    async def _fetch(self) -> Fetch:
        while True:
            fetched = await fetch(self._brokers, self._place, self._offset, POLL_MS)
            await self._check_log()
            self.stable_end = fetched.stable_end
            if fetched.end > fetched.start:
                self._offset = fetched.end
                self._last = fingerprint(fetched.messages[-1]) if fetched.messages else self._last
                return fetched

    async def _check_log(self) -> None:
        """A fetch names its topic, so after any pause or upset it may have come from one made anew."""
        (then, upsets), self._answered = self._answered, (time.monotonic(), self._brokers.upsets)
        if not self._last or (upsets == self._brokers.upsets and time.monotonic() - then < UNWATCHED_SECONDS):
            return
        found = await fetch(self._brokers, self._place, self._last.offset, most_bytes=1)
        if found.end == found.start:
            raise Surprise(f"{self._name} cannot yet be read at offset {self._last.offset}")
        if not found.messages or fingerprint(found.messages[0]) != self._last:
            raise Halt(
                f"{self._name} has another record at offset {self._last.offset} than the one that was "
                f"rated: it was made anew. {_REMEDY}"
            )


def fingerprint(message: Message) -> Fingerprint:
    return Fingerprint(message.offset, message.timestamp, zlib.crc32(message.value or b""))
