"""The interface through which a delivery sends events and reads pools."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from gradewire.events.fields import Kind
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.progress import Progress
from gradewire.queries.view import PoolView


class Destination(Protocol):
    """Where events are sent: the running service, or an engine in memory."""

    caveats: list[str]
    """Notes for the report about what could not be checked or done."""
    token: str | None
    """The name of the sender's API token, if there is one."""

    @property
    def readable(self) -> bool:
        """Whether the pools' tables can be read, so that `view` works."""

    def kind(self, pool: str) -> Kind | None:
        """Return the pool's kind, or None if the pool has had no events."""

    def catch_up(self, pool: str, kind: Kind) -> bool:
        """Wait until the pool has processed the events already sent to it.

        Returns False on a timeout, or if the tables cannot be read.
        """

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        """Open the pool for reading, or return None if it cannot be found.

        `ids` are the event ids that the caller will look up. A worker may be storing them at this moment.
        """

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None:
        """Send events. `kinds` maps each of their pools to its kind."""

    def settle(self, progress: Progress) -> bool:
        """Wait until the events sent so far have had their whole effect.

        Returns False if it gave up waiting.
        """

    def rejections(self) -> Mapping[bytes, str]:
        """Return the reason for each event that was rejected before the last `settle`, by its payload."""
