"""What a delivery needs from the place that it sends events to."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from gradewire.events.fields import Kind
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.progress import Progress
from gradewire.queries.view import PoolView


class Destination(Protocol):
    """The running service, or an engine in memory."""

    caveats: list[str]

    @property
    def readable(self) -> bool:
        """Whether `view` can tell what a pool holds."""

    def kind(self, pool: str) -> Kind | None:
        """None for a pool that has had no events."""

    def catch_up(self, pool: str, kind: Kind) -> bool:
        """Wait for what others have sent. Gives whether `view` now shows all of it."""

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        """`ids` are those that will be looked up, though a worker may be storing them now."""

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None: ...

    def settle(self, progress: Progress) -> Mapping[bytes, str] | None:
        """Wait for all that was put. Gives the reasons for refusals by payload, or None if none can tell."""
