"""Works out what one file does to its pools, from what they hold.

JSON events carry their own ids and revisions, and go as they are. Any other file is the whole truth about
its results: one that differs goes in as the next revision, and one that is gone is withdrawn.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePath

from gradewire.engine.partition import kind_of
from gradewire.engine.state.schema import IdRecord, StoredEvent, StoredInstruction
from gradewire.events.models import PlayerEvent
from gradewire.events.results import Game, Result, Session, same_content
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent, chunks_of, ids_of, now, outgoing_event
from gradewire.ingest.delivery.players import Described, PoolSpellings, plan_players
from gradewire.ingest.delivery.pools import PoolSetup
from gradewire.ingest.delivery.report import FileReport, Receipt
from gradewire.ingest.delivery.withdrawals import WITHDRAWN, Withdrawals, is_made
from gradewire.ingest.formats.ids import same_session, session_ids
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.queries.view import PoolView

_SECOND_SESSION = (
    "session {} has the same date and title but other pairs, so this one counts beside it, as {}: "
    "if it was meant as a correction, void the first"
)
_EXCERPT = (
    "it begins like an earlier file of {:,} results, but is under half as long, so it withdraws "
    "none of them: void any that should go"
)


class Planner:
    """Plans one command's files in turn."""

    def __init__(self, to: Destination, options: SendOptions) -> None:
        self.pools = PoolSetup(to, options)
        self._described: Described = set()
        self._in_flight: set[str] | None = set()  # The ids and sources since the last wait. None: any.

    def plan(self, reading: ParsedFile, report: FileReport) -> tuple[bool, Iterator[list[OutgoingEvent]]]:
        """Whether earlier files must be answered for first; and the events to send, some at a time.

        Small files that share no result go together: out of order they then cost one re-rate in all.
        Events that need not go are closed in the report.
        """
        chunks = chunks_of(reading, report)
        first = list(islice(chunks, 2))
        is_json = reading.format in ("jsonl", "json")
        names = None
        if len(first) < 2 and reading.kind and not is_json:
            names = {*ids_of(chain(*first)), reading.source or ""} - {""}
        if names is None or self._in_flight is None or not names.isdisjoint(self._in_flight):
            waits, self._in_flight = True, names
        else:
            waits = False
            self._in_flight |= names
        chunks = chain(first, chunks)
        return waits, map(self.pools.admit, chunks) if is_json else self._compare(reading, report, chunks)

    def _compare(
        self, reading: ParsedFile, report: FileReport, chunks: Iterator[list[OutgoingEvent]]
    ) -> Iterator[list[OutgoingEvent]]:
        plans: dict[str, _PoolPlan] = {}
        unfit: set[str] = set()
        for mixed in chunks:
            for pool, chunk in by_pool(mixed).items():
                if pool in unfit:
                    continue
                if pool not in plans:
                    if reason := self._wrong_kind(pool, reading, chunk):
                        report.add(Receipt(0, "refused", reason, pool))
                        unfit.add(pool)
                        continue
                    plans[pool] = _PoolPlan(pool, reading, self.pools.destination, self.pools.options)
                    yield self.pools.meet(pool, report, reading.system)
                yield self.pools.admit(plans[pool].take(chunk, self._described))
        if reading.whole:
            for pool_plan in plans.values():
                yield list(pool_plan.withdrawals(report))

    def _wrong_kind(self, pool: str, reading: ParsedFile, chunk: list[OutgoingEvent]) -> str | None:
        """Why none of a file goes in. The worker would refuse its results, and take its players."""
        if not pool or reading.kind is None:
            return None
        kind = self.pools.kinds.get(pool) or self.pools.destination.kind(pool)
        if kind in (None, reading.kind) or any(kind_of(outgoing.record.item) == kind for outgoing in chunk):
            return None
        return f"pool {pool} is rated by {kind}, and this file holds {reading.kind}: give another --pool"


def by_pool(chunk: list[OutgoingEvent]) -> dict[str, list[OutgoingEvent]]:
    if len(pools := {outgoing.record.pool for outgoing in chunk}) == 1:
        return {pools.pop(): chunk}
    groups = defaultdict(list)
    for outgoing in chunk:
        groups[outgoing.record.pool].append(outgoing)
    return groups


class _PoolPlan:
    def __init__(self, pool: str, reading: ParsedFile, to: Destination, options: SendOptions) -> None:
        self._pool, self._reading, self._to, self._running = pool, reading, to, options.running
        # With the tables behind or out of sight, the clock gives a revision above any that was sent before.
        is_current = not pool or to.catch_up(pool, reading.kind or "games")
        self._first_revision = 0 if is_current else now() // 1_000
        self._is_new = not pool or to.view(pool) is None
        self._spellings = PoolSpellings()
        self._withdrawals = Withdrawals()
        self._revisions: dict[str, int] = {}

    def take(self, chunk: list[OutgoingEvent], described: Described) -> list[OutgoingEvent]:
        view = None if self._is_new else self._to.view(self._pool, ids_of(chunk))
        if view:
            self._spellings.apply(view, chunk)
        players = [outgoing for outgoing in chunk if type(outgoing.record.item) is PlayerEvent]
        if players:
            chunk = [outgoing for outgoing in chunk if type(outgoing.record.item) is not PlayerEvent]
            sheet = PurePath(self._reading.name).stem if self._reading.kind is None else None
            players = plan_players(view, players, sheet, described)
        if view or self._running or self._first_revision:
            chunk = list(self._revise(view, chunk))
        return players + chunk

    def withdrawals(self, report: FileReport) -> Iterator[OutgoingEvent]:
        view = None if self._is_new else self._to.view(self._pool)
        for result in (
            self._withdrawals.gone(view, self._reading.source, self._reading.options.id) if view else ()
        ):
            void = {"type": "void", "pool": self._pool, "id": result.id, "revision": result.revision}
            yield outgoing_event(report, 0, void | {"reason": WITHDRAWN}, "withdrawn")
        if size := self._withdrawals.excerpt_of:
            report.add(Receipt(0, "warning", _EXCERPT.format(size)))

    def _revise(self, view: PoolView | None, chunk: list[OutgoingEvent]) -> Iterator[OutgoingEvent]:
        for outgoing in chunk if self._reading.options.id is None else ():
            _set_apart(view, outgoing)
        for outgoing, (old, id_record) in zip(chunk, look_up(view, chunk), strict=True):
            item = outgoing.record.item
            result = item if isinstance(item, Game | Session) else None
            stored = None if isinstance(old, StoredInstruction) else old
            self._withdrawals.see(item.id or "", result, stored)
            if result is None or stored is not old or self._goes(outgoing, result, stored, id_record):
                yield outgoing

    def _goes(self, outgoing: OutgoingEvent, result: Result, old: Result | None, id_record: IdRecord) -> bool:
        assert isinstance(outgoing.content, dict)
        standing = None if old is None or old.voided else old
        was_final = isinstance(standing, Session) and standing.final
        if self._running and isinstance(result, Session) and not was_final:
            outgoing.content["final"] = result.final = False
        if result.id not in self._revisions:
            if not standing and id_record.voided_through >= 0 and id_record.void_reason != WITHDRAWN:
                outgoing.close("voided", id_record.void_reason)
                return False
            if standing and not self._first_revision and same_content(standing, result):
                self._revisions[result.id] = standing.revision
                outgoing.close("duplicate")
                return False
            above = max(id_record.voided_through, old.revision if old else -1) + 1
            self._revisions[result.id] = max(self._first_revision, above)
        # An id that the file repeats keeps its revision, so that other content under it is a conflict.
        if revision := self._revisions[result.id]:
            outgoing.content["revision"] = result.revision = revision
        return True


def _set_apart(view: PoolView | None, outgoing: OutgoingEvent) -> None:
    """Two sessions of one day may have nothing but their pairs to tell them apart. The second is ID-2."""
    session = outgoing.record.item
    if view is None or not isinstance(session, Session) or not is_made(session.id):
        return
    for id_ in session_ids(session.id):
        ((old, _),) = view.lookup([id_])
        if not isinstance(old, Session) or not old.final or same_session(old.pairs, session.pairs):
            if id_ != session.id:
                outgoing.amend(id=id_, source=id_)
                if old is None:
                    outgoing.report.add(
                        Receipt(outgoing.line, "warning", _SECOND_SESSION.format(session.id, id_))
                    )
            return


def look_up(view: PoolView | None, chunk: list[OutgoingEvent]) -> list[tuple[StoredEvent | None, IdRecord]]:
    return view.lookup(ids_of(chunk)) if view else [(None, IdRecord())] * len(chunk)
