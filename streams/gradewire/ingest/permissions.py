"""Checks which events a token may send. All events are checked before any is sent.

The rule is that a scorer may do only what an officer can undo.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.errors import ServiceError
from gradewire.events.models import PlayerEvent, VoidEvent
from gradewire.events.parse import Record, Refusal
from gradewire.events.results import Result
from gradewire.ingest.delivery.chunks import FileChunks
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.report import FileReport
from gradewire.ingest.formats.reading import JSON_FORMATS, ParsedFile
from gradewire.queries.sent import whose_starting_grade_changes
from gradewire.queries.view import PoolView
from gradewire.rights import Rights

HIGHEST_SCORER_REVISION = 3 * 2**51
"""This is above any timestamp in microseconds, but low enough that an officer can always go higher."""

Correction = VoidEvent | Result


def is_unlimited(rights: Rights) -> bool:
    return rights.role == "officer" and not rights.pools


def require_for_records(rights: Rights, records: Iterable[Record]) -> dict[str, list[Correction]]:
    """Check that the token may send each record's type of event to its pool. Raises `Forbidden`.

    Returns a scorer's voids and results, by pool, for the pools that also need `require_for_voids`.
    """
    sent, to_check = defaultdict[str, list[Correction]](list), set()
    for record in records:
        item, pool = record.item, record.pool
        if not pool:  # The record names no valid pool, and is refused before it is sent.
            continue
        rights.require("scorer", pool, "send results")
        if isinstance(item, Refusal) or rights.has("officer", pool):
            continue
        if not isinstance(item, Correction):
            rights.require("officer", pool, f"send {item.type} events")
            continue
        if item.revision is None:
            rights.require("officer", pool, f"void {item.id!r} for good, with no revision,")
        elif item.revision > HIGHEST_SCORER_REVISION:
            rights.require("officer", pool, f"use a revision above {HIGHEST_SCORER_REVISION}")
        sent[pool].append(item)
        if isinstance(item, VoidEvent) or any(item.rating_of(player) is not None for player in item.players):
            to_check.add(pool)
    return {pool: sent[pool] for pool in to_check}


def require_for_voids(rights: Rights, pool: str, items: list[Correction], service: Destination) -> None:
    """Make the checks that need the pool's tables. Raises `Forbidden` and `ServiceError`.

    A scorer may void only a result that has arrived, and may not change an established player's starting
    grade.
    """
    view = _current_view(pool, [item.id for item in items], service)
    if view:
        view.fetch_players(player for item in items if isinstance(item, Result) for player in item.players)
    arriving = set()
    for item, stored in zip(items, _stored(view, [item.id for item in items]), strict=True):
        if isinstance(item, Result):
            arriving.add(item.id)
            if view and (player := whose_starting_grade_changes(view, item)):
                action = f"send {item.id!r}, whose rating would replace the starting grade of {player!r},"
                rights.require("officer", pool, action)
        elif isinstance(stored, StoredInstruction):
            rights.require("officer", pool, f"void {stored.type} events")
        elif stored is None and item.id not in arriving:
            rights.require("officer", pool, f"void {item.id!r}, which names no result,")


def revisions_to_void(
    rights: Rights, records: Sequence[Record], connect: Callable[[], Destination]
) -> dict[int, int]:
    """Return a revision for each of a scorer's voids that gives none, by the void's index in `records`.

    A void with no revision is permanent. With the result's current revision, the void cancels the same result
    but can be undone.
    """
    voids = defaultdict(list)
    for index, record in enumerate(records):
        is_for_good = isinstance(record.item, VoidEvent) and record.item.revision is None
        if is_for_good and rights.role == "scorer" and rights.has("scorer", record.pool):
            voids[record.pool].append(index)
    revisions = {}
    for pool, indexes in voids.items():
        ids = [records[index].item.id or "" for index in indexes]
        stored = _stored(_current_view(pool, ids, connect()), ids)
        highest = {id_: event.revision if event else 0 for id_, event in zip(ids, stored, strict=True)}
        wanted = set(indexes)
        for index, record in enumerate(records):
            item = record.item
            if index in wanted:
                revisions[index] = highest[item.id or ""]
            elif record.pool == pool and isinstance(item, Result) and item.id in highest:
                highest[item.id] = max(highest[item.id], item.revision)
    return revisions


def _current_view(pool: str, ids: list[str], service: Destination) -> PoolView | None:
    if not service.catch_up(pool, service.kind(pool) or "games"):
        raise ServiceError(
            f"pool {pool} is behind, so a scorer's events cannot be checked: try again shortly"
        )
    return service.view(pool, ids)


def _stored(view: PoolView | None, ids: list[str]) -> list[StoredEvent | None]:
    return [event for event, _ in view.lookup(ids)] if view else [None] * len(ids)


def require_for_file(rights: Rights, file: ParsedFile, options: SendOptions, service: Destination) -> None:
    """Read the whole file, and check that the token may send it. Raises `Forbidden` and `ServiceError`."""
    if file.options.pool:  # Even a file with no event for this pool may set the pool's order of dates.
        rights.require("scorer", file.options.pool, "send results")
    holds_results = file.kind is not None and file.format not in JSON_FORMATS
    pools: set[str] = set()
    for chunk in FileChunks(file, FileReport(file.name)):
        records = [event.record for event in chunk]
        for pool in {record.pool for record in records} - pools - {""}:
            rights.require("scorer", pool, "send results")
            _require_for_settings(rights, pool, options, service)
            pools.add(pool)
        if holds_results:  # Such a file only fills gaps in its players' details, which a scorer may do.
            records = [record for record in records if not isinstance(record.item, PlayerEvent)]
        for pool, items in require_for_records(rights, records).items():
            require_for_voids(rights, pool, items, service)


def _require_for_settings(rights: Rights, pool: str, options: SendOptions, service: Destination) -> None:
    """Require an officer, unless the options only repeat the pool's current system and settings."""
    if rights.has("officer", pool) or (options.system is None and not options.settings):
        return
    view = service.view(pool) if service.catch_up(pool, service.kind(pool) or "games") else None
    config = view.config if view and view.status.exists else None
    same_system = config is not None and options.system in (None, config.system)
    if not (config and same_system and config.settings | dict(options.settings) == config.settings):
        rights.require("officer", pool, "change the system or its settings")
