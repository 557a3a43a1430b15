"""Which events a token may send. Everything is checked before anything is sent."""

from collections import defaultdict
from collections.abc import Iterable

from gradewire.errors import ServiceError
from gradewire.events.models import PlayerEvent, VoidEvent
from gradewire.events.parse import Record, Refusal
from gradewire.events.results import Result
from gradewire.ingest.delivery.chunks import FileChunks
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.report import FileReport
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.queries.stored import StoredInstruction
from gradewire.rights import Rights


def is_unlimited(rights: Rights) -> bool:
    return rights.role == "officer" and not rights.pools


def require_for_records(rights: Rights, records: Iterable[Record]) -> dict[str, list[str]]:
    """Check each record's own pool and type. Raises `Forbidden`.

    Returns the ids that a scorer wants to void, by pool, for `require_for_voids`.
    """
    voids = defaultdict(list)
    for record in records:
        item = record.item
        if not record.pool:  # It names no valid pool, and is refused before it is sent.
            continue
        rights.require("scorer", record.pool, "send results")
        if isinstance(item, VoidEvent):
            if not rights.has("officer", record.pool):
                voids[record.pool].append(item.id)
        elif not isinstance(item, Result | Refusal):
            rights.require("officer", record.pool, f"send {item.type} events")
    return voids


def require_for_voids(rights: Rights, pool: str, ids: list[str], service: Destination) -> None:
    """A scorer may void results, but not what an officer did. Raises `Forbidden` and `ServiceError`."""
    kind = service.kind(pool)
    if not service.catch_up(pool, kind or "games"):
        raise ServiceError(f"pool {pool} is behind, so a scorer's void cannot be checked: try again shortly")
    view = service.view(pool, ids)
    for event, _ in view.lookup(ids) if view else ():
        if isinstance(event, StoredInstruction):
            rights.require("officer", pool, f"void {event.type} events")


def require_for_file(rights: Rights, file: ParsedFile, options: SendOptions, service: Destination) -> None:
    """Read a file through, and check all that it would send. Raises `Forbidden` and `ServiceError`."""
    if file.options.pool:  # Its order of dates may be set, even by a file that has no event for it.
        rights.require("scorer", file.options.pool, "send results")
    holds_results = file.kind is not None and file.format not in ("json", "jsonl")
    pools: set[str] = set()
    for chunk in FileChunks(file, FileReport(file.name)):
        records = [event.record for event in chunk]
        for pool in {record.pool for record in records} - pools - {""}:
            rights.require("scorer", pool, "send results")
            _require_for_settings(rights, pool, options, service)
            pools.add(pool)
        if holds_results:  # Such a file only fills gaps in its players' details, which a scorer may do.
            records = [record for record in records if not isinstance(record.item, PlayerEvent)]
        for pool, ids in require_for_records(rights, records).items():
            require_for_voids(rights, pool, ids, service)


def _require_for_settings(rights: Rights, pool: str, options: SendOptions, service: Destination) -> None:
    """A scorer may name the system and the settings that the pool has already."""
    if rights.has("officer", pool) or (options.system is None and not options.settings):
        return
    view = service.view(pool) if service.catch_up(pool, service.kind(pool) or "games") else None
    config = view.config if view and view.meta.exists else None
    same_system = config is not None and options.system in (None, config.system)
    if not (config and same_system and config.settings | dict(options.settings) == config.settings):
        rights.require("officer", pool, "change the system or its settings")
