"""Previews an upload, by running the engine in memory on top of the live tables."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent
from gradewire.ingest.delivery.effects import PlayerMove, new_lists, player_moves
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.delivery.upload import UploadedFile, deliver_upload
from gradewire.queries.view import PoolView
from gradewire.store.reader import Reader

_CHANGES_A_RESULT = {"rated", "unrated", "running", "replaced", "withdrawn"}


class PoolEffect(NamedTuple):
    """What a file does to one pool."""

    pool: str
    system_before: str | None
    """None if the file creates the pool."""
    system: str
    moves: list[PlayerMove]
    lists: list[str]
    replaces_pool: bool
    """True if the pool holds only an undone file of the other kind, and so is deleted and re-created."""


class UploadPreview(NamedTuple):
    report: DeliveryReport
    effects: list[PoolEffect]
    fingerprint: str
    """A hash that stays the same while the file would send the same events, with the same outcomes."""
    has_results: bool

    @property
    def is_worth_sending(self) -> bool:
        """Whether the upload would change anything.

        False if every result is refused, even if the file would add names or create a pool.
        """
        counts = self.report.counts.keys()
        all_refused = self.has_results and self.report.failed and "duplicate" not in counts
        return bool(counts & _CHANGES_A_RESULT) or ("applied" in counts and not all_refused)


class _Rehearsal(OfflineService):
    """A dry run that also hashes the events that it receives."""

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self.hash = sha256()

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None:
        for event in chunk:
            item = event.record.item
            if isinstance(item, PoolEvent):  # A pool's set-up event has a random id.
                self.hash.update(item.model_dump_json(exclude={"id"}).encode())
            else:
                self.hash.update(event.payload())
        super().put(chunk, kinds)


def preview_upload(file: UploadedFile, reader: Reader) -> UploadPreview:
    """Return what the upload would do, without changing anything.

    Raises `UnsuitableSystemError` and `ServiceError`.
    """
    rehearsal = _Rehearsal(reader)
    report = deliver_upload(file, rehearsal)
    effects = []
    for pool in report.pools:
        before, after = PoolView.open(reader, pool), rehearsal.view(pool)
        if after and after.status.exists:
            system = before.config.system if before and before.status.exists else None
            moves, lists = player_moves(before, after, rehearsal), new_lists(before, after)
            replaces_pool = before is not None and before.status.exists and before.kind != after.kind
            effects.append(PoolEffect(pool, system, after.config.system, moves, lists, replaces_pool))
    rehearsal.hash.update(repr((sorted(report.counts.items()), [one[:3] for one in effects])).encode())
    return UploadPreview(
        report, effects, rehearsal.hash.hexdigest(), report.files[0].reading.first_result is not None
    )
