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
    """What could not be told or done, for the report."""
    token: str | None
    """The name of the token that the sender came with."""

    @property
    def readable(self) -> bool:
        """Whether `view` can tell what a pool holds."""

    def kind(self, pool: str) -> Kind | None:
        """None for a pool that has had no events."""

    def catch_up(self, pool: str, kind: Kind) -> bool:
        """Wait for what others have sent. Returns whether `view` now shows all of it."""

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        """`ids` are those that will be looked up, though a worker may be storing them now."""

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None:
        """Send events. `kinds` has the kind of each of their pools."""

    def settle(self, progress: Progress) -> bool:
        """Wait until all that was put has had its whole effect. Returns False if it gave up."""

    def rejections(self) -> Mapping[bytes, str]:
        """The reasons for the events that were rejected before the last `settle`, by payload."""
