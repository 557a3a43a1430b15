"""Checks the events that arrive over HTTP, and sends them to Kafka. Synchronous and thread-safe."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from msgspec import DecodeError, json, structs
from pydantic import Field
from starlette.exceptions import HTTPException

from gradewire.changes.desk import Desk
from gradewire.engine.kinds import kind_of
from gradewire.errors import ServiceError
from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent, VoidEvent
from gradewire.events.odd_dates import date_warning
from gradewire.events.outputs import Grade
from gradewire.events.parse import Item, Record, Refusal, default_type, parse
from gradewire.events.results import Result
from gradewire.events.sender import SENDER_HEADER, Sender
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.kafka_client import KafkaClient
from gradewire.ingest.delivery.live import LiveService
from gradewire.ingest.delivery.outgoing import now
from gradewire.ingest.delivery.pools import new_id
from gradewire.ingest.delivery.report import FileReport, Status
from gradewire.ingest.delivery.upload import Upload, UploadedFile
from gradewire.ingest.permissions import (
    is_unlimited,
    require_for_file,
    require_for_records,
    require_for_voids,
    revisions_to_void,
)
from gradewire.kafka.rejected import refused_row
from gradewire.kafka.routing import kind_header
from gradewire.limits import POOLS
from gradewire.queries.affected import Affected, affected_by
from gradewire.queries.answers import Answer, ResultChange
from gradewire.queries.errors import NotFound
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService
from gradewire.queries.view import PoolView
from gradewire.rights import ADMIN, Rights
from gradewire.settings import Settings
from gradewire.systems import make_system
from gradewire.web import limits
from gradewire.web.problems import EventFault, Invalid

_FAULTS_SHOWN = 100
_CORRECTIONS_TOLD = 100
_REFUSED_ROWS_LISTED = 20


class Outcome(Answer):
    """What became of one event."""

    pool: str | None
    type: str | None
    id: str | None
    status: Status
    reason: str | None
    changes: list[ResultChange] | None = None
    """What this result alone did to its players' grades. Null for any other event, and for a refused one."""
    affected: Affected | None = None
    """For a void, an exclusion or a merge: whose results it touched."""


class Accepted(Answer):
    accepted: int
    """How many events Kafka now has."""
    results: list[Outcome] | None = None
    """One for each event, in order. Null unless they were waited for, and answered."""
    grades: list[Grade] | None = None
    """The current grade of each player whom the events concern."""
    warnings: list[EventFault] = Field(default_factory=list)
    """For the first 100 events that were accepted with a date that looks mistyped."""
    ignored_fields: list[str] = Field(default_factory=list)
    """The first 100 names of the sender's own fields. They are allowed, and have no effect."""


class _CheckedEvent(NamedTuple):
    fields: dict[str, Any]
    payload: bytes
    record: Record


class Writer:
    def __init__(self, settings: Settings, queries: QueryService) -> None:
        self._queries = queries
        self._client = KafkaClient(settings)
        # Until a worker has seen a new pool, this keeps its next events on the same topic.
        self._unclaimed: dict[str, Kind] = {}

    def close(self) -> None:
        self._client.close()

    def live(self, rights: Rights) -> LiveService:
        """A destination for one file. Its plan needs the tables, so this raises `RedisAway`."""
        self._queries.ping()
        return LiveService(self._client, self._queries.reader, limits.WAIT_SECONDS, rights.name)

    def catch_up(self, pools: Iterable[str]) -> None:
        """Wait until the tables hold all that was sent to these pools, or the workers stop advancing."""
        live = self.live(ADMIN)
        for pool in pools:
            if kind := live.kind(pool):
                live.catch_up(pool, kind)

    def desk(self, rights: Rights) -> Desk:
        return Desk(self._queries, partial(self.live, rights), rights)

    def checked_file(self, rights: Rights, asked: Upload, data: bytes) -> UploadedFile:
        """Raises `Forbidden` unless the token may send all that the file holds."""
        live = self.live(rights)
        file = UploadedFile(data, asked, live)
        if not is_unlimited(rights):
            require_for_file(rights, file.read(), file.sending, live)
        return file

    def list_refused_rows(self, pool: str, file: FileReport) -> None:
        """Put an upload's unreadable rows among the rejected records, one for each cause."""
        unsent = (one for one in file.remarks() if one.first.status == "refused" and one.first.pool is None)
        values = [
            refused_row(pool, file.place(one.first), "; ".join(filter(None, (one.first.reason, one.others))))
            for one in islice(unsent, _REFUSED_ROWS_LISTED)
        ]
        with suppress(ServiceError):  # The upload's own page has already said what was refused.
            if values and (claim := self._client.claim(pool)):
                self._client.send({claim.home: [(pool.encode(), value) for value in values]})

    def post(self, rights: Rights, body: bytes, wait: bool) -> Accepted:
        """If any event is invalid, or beyond the token's rights, none is sent."""
        events = list(map(_checked, _decoded(body)))
        records, connect = [event.record for event in events], partial(self.live, rights)
        for index, revision in revisions_to_void(rights, records, connect).items():
            events[index] = _checked(events[index].fields | {"revision": revision})
        for pool, items in require_for_records(rights, (event.record for event in events)).items():
            require_for_voids(rights, pool, items, connect())
        _refuse([_flaw(event.record.item) for event in events])
        kinds = self._kinds([event.record for event in events])
        texts = (date_warning(event.record.item, event.record.sent) for event in events)
        warnings = [EventFault(index=index, detail=text) for index, text in enumerate(texts) if text][
            :_FAULTS_SHOWN
        ]
        ignored = list(dict.fromkeys(name for event in events for name in event.record.extra_fields))
        remarks = {"warnings": warnings, "ignored_fields": ignored[:_FAULTS_SHOWN]}
        if wait:
            return self._send_and_wait(rights, events, kinds).model_copy(update=remarks)
        homes = {pool: self._client.home(pool, kind) for pool, kind in kinds.items()}
        by_home, delivery = defaultdict(list), new_id("delivery")
        for index, (_, payload, record) in enumerate(events):
            header = SENDER_HEADER, Sender(delivery, index, rights.name).to_header()
            home = homes[record.pool]
            by_home[home].append(
                (record.pool.encode(), payload, [header, *kind_header(kinds[record.pool], home)])
            )
        self._client.forward_strays(records, homes)
        self._client.send(by_home)
        return Accepted(accepted=len(events)).model_copy(update=remarks)

    def _kinds(self, records: list[Record]) -> dict[str, Kind]:
        """Each pool's kind. Raises `Invalid` if a game is for a pool of sessions, or the reverse."""
        needs = [(record.pool, kind_of(record.item)) for record in records]
        first_needs = {pool: kind for pool, kind in reversed(needs) if kind}
        kinds = {pool: self._kind(pool, first_needs.get(pool)) for pool in dict(needs)}
        _refuse([_mismatch(pool, kind, kinds[pool]) for pool, kind in needs])
        if len(self._unclaimed) > POOLS:
            self._unclaimed.clear()
        self._unclaimed |= kinds
        return kinds

    def _kind(self, pool: str, needed: Kind | None) -> Kind:
        claim = self._client.claim(pool)
        if claim is None:
            return self._unclaimed.get(pool) or needed or self._client.kind(pool) or "games"
        if needed is None or needed == claim.kind:
            return claim.kind
        view = PoolView.open(self._queries.reader, pool)  # The pool may have been deleted since its claim.
        return (view.settled_kind or needed) if view else claim.kind

    def _send_and_wait(self, rights: Rights, events: list[_CheckedEvent], kinds: dict[str, Kind]) -> Accepted:
        self._queries.ping()
        to = _RoutedService(self._client, self._queries, kinds, rights.name)
        receipts = deliver_events([event.fields for event in events], to).files[0].receipts
        with suppress(ServiceError):
            if all(receipt.status != "sent" for receipt in receipts):
                results = [Outcome.model_validate(structs.asdict(receipt)) for receipt in receipts]
                results = self._with_affected(self._with_changes(events, results))
                return Accepted(accepted=len(events), results=results, grades=list(self._grades(events)))
        return Accepted(accepted=len(events))

    def _with_changes(self, events: list[_CheckedEvent], outcomes: list[Outcome]) -> list[Outcome]:
        ids: defaultdict[str, dict[int, str]] = defaultdict(dict)  # By pool, and by place in the request.
        for index, ((_, _, record), outcome) in enumerate(zip(events, outcomes, strict=True)):
            if isinstance(record.item, Result) and outcome.status != "refused":
                ids[record.pool][index] = record.item.id
        changes: dict[int, list[ResultChange]] = {}
        for pool, some in ids.items():
            found = self._queries.read(pool, ADMIN, partial(_changes_of, list(some.values())), unmade=True)
            changes |= {index: found.get(id_, []) for index, id_ in some.items()}
        return [one.model_copy(update={"changes": changes.get(index)}) for index, one in enumerate(outcomes)]

    def _with_affected(self, outcomes: list[Outcome]) -> list[Outcome]:
        ids: defaultdict[str, dict[int, str]] = defaultdict(dict)  # By pool, and by place in the request.
        corrections = (
            (index, one)
            for index, one in enumerate(outcomes)
            if one.type in ("void", "exclude", "merge") and one.status != "refused"
        )
        for index, one in islice(corrections, _CORRECTIONS_TOLD):
            if one.pool and one.id:
                ids[one.pool][index] = one.id
        affected: dict[int, Affected] = {}
        for pool, some in ids.items():
            found = self._queries.read(pool, ADMIN, partial(_affected_by, list(some.values())), unmade=True)
            affected |= {index: found[id_] for index, id_ in some.items() if id_ in found}
        return [
            one.model_copy(update={"affected": affected.get(index)}) for index, one in enumerate(outcomes)
        ]

    def _grades(self, events: list[_CheckedEvent]) -> Iterator[Grade]:
        items = defaultdict(list)
        for event in events:
            items[event.record.pool].append(event.record.item)
        for pool, some in items.items():
            with suppress(NotFound):
                yield from self._queries.read(pool, ADMIN, partial(_grades_of, some))


class _RoutedService(LiveService):
    """A `LiveService` that uses the kinds which `Writer._kinds` has already chosen for the pools."""

    def __init__(
        self, client: KafkaClient, queries: QueryService, kinds: dict[str, Kind], token: str | None
    ) -> None:
        super().__init__(client, queries.reader, limits.WAIT_SECONDS, token)
        self._chosen = kinds

    def kind(self, pool: str) -> Kind:
        return self._chosen[pool]


def _decoded(body: bytes) -> list[Any]:
    try:
        value = json.decode(body.removeprefix(BOM_UTF8))
    except (DecodeError, ValueError, RecursionError) as error:
        raise HTTPException(
            400, f"the body must be one event or an array, as JSON in UTF-8: {error}"
        ) from None
    events = value if isinstance(value, list) else [value]
    if len(events) > limits.EVENTS:
        raise HTTPException(413, f"the body has {len(events):,} events, and the limit is {limits.EVENTS:,}")
    return events


def _checked(fields: Any) -> _CheckedEvent:
    if isinstance(fields, dict) and fields.get("type") is None:
        fields["type"] = default_type(fields)
    payload = json.encode(fields)
    return _CheckedEvent(fields, payload, parse(payload, "games", now()))


def _flaw(item: Item) -> str | None:
    """Why an event is invalid in any pool, or None."""
    if isinstance(item, PoolEvent) and item.system is not None:
        try:
            make_system(item.system, item.settings or {} if item.effective_at is None else {})
        except ValueError as error:
            return str(error)
    return item.reason if isinstance(item, Refusal) else None


def _mismatch(pool: str, needed: Kind | None, kind: Kind) -> str | None:
    return None if needed in (None, kind) else f"pool {pool} is rated by {kind}, and this is for {needed}"


def _refuse(flaws: list[str | None]) -> None:
    if faults := [EventFault(index=index, detail=flaw) for index, flaw in enumerate(flaws) if flaw]:
        count = f"{len(faults):,} of {len(flaws):,} events cannot be used, so none was sent"
        raise Invalid(f"{count}. Event {faults[0].index}: {faults[0].detail}", faults[:_FAULTS_SHOWN])


def _affected_by(ids: list[str], pool: VisiblePool) -> dict[str, Affected]:
    return affected_by(pool.view, ids)


def _changes_of(ids: list[str], pool: VisiblePool) -> dict[str, list[ResultChange]]:
    return pool.results.changes(ids)


def _grades_of(items: list[Item], pool: VisiblePool) -> list[Grade]:
    view = pool.view
    voided = [slot for slot, _ in view.lookup([item.id for item in items if isinstance(item, VoidEvent)])]
    ids: list[str] = []
    for one in *items, *voided:
        if isinstance(one, Result):
            ids += one.players
        elif player := getattr(one, "player", None):
            ids.append(player)
    view.fetch_players(ids)
    players = view.players(dict.fromkeys(map(view.identity, ids)))
    return [grade for player in players if (grade := player.current)]
