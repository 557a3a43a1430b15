"""What one file does to one pool: new results, revisions and withdrawals."""

from collections.abc import Iterator
from pathlib import PurePath

from msgspec import structs

from gradewire.events.models import PlayerEvent
from gradewire.events.results import Match, Result, Session, same_content
from gradewire.ingest.delivery.describe import describe
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.id_clashes import IdClashes
from gradewire.ingest.delivery.identities import PlayerIdentities
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent, ids_of, now, outgoing_event, results_of
from gradewire.ingest.delivery.players import SentDetails, plan_players
from gradewire.ingest.delivery.report import FileReport
from gradewire.ingest.delivery.resemblance import MOST_COMPARED, EarlierFiles
from gradewire.ingest.delivery.starting_grades import StartingGradeChecks
from gradewire.ingest.delivery.withdrawals import WITHDRAWN, Withdrawals, stays_void
from gradewire.ingest.formats.items import RepeatedGame
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.queries.stored import IdRecord, StoredEvent
from gradewire.queries.view import PoolView
from gradewire.systems.base import MATCH_SYSTEMS

_EXCERPT = "it begins like {earlier}, but holds too few of its results to correct it, so it withdraws none"
_RESEMBLES = "it looks like {earlier} with a date, a title or names changed, and both count"


class PoolKnowledge:
    """What a command's files have shown of one pool, some of which its tables may not hold yet."""

    def __init__(self, pool: str) -> None:
        self.identities = PlayerIdentities(pool)
        self.earlier_files = EarlierFiles(pool)
        self.grade_checks = StartingGradeChecks()
        self.sent_details: SentDetails = set()


class PoolPlan:
    def __init__(
        self, pool: str, file: ParsedFile, to: Destination, options: SendOptions, knowledge: PoolKnowledge
    ) -> None:
        self._pool, self._file, self._to, self._options, self._knowledge = pool, file, to, options, knowledge
        # With the tables behind or out of sight, the clock gives a revision above any that was sent before.
        is_current = not pool or to.catch_up(pool, file.kind or "games")
        self._first_revision = 0 if is_current else now() // 1_000
        self._is_new = not pool or to.view(pool) is None
        self._clashes = IdClashes(file.source or "", file.options.id is not None, file.may_be_reread)
        self._withdrawals = Withdrawals()
        self._revisions: dict[str, int] = {}
        self._new_results: list[Result] = []

    def take(self, chunk: list[OutgoingEvent]) -> list[OutgoingEvent]:
        """Those of the chunk's events that must be sent."""
        view = None if self._is_new else self._to.view(self._pool, ids_of(chunk))
        self._knowledge.identities.apply(view, chunk)
        players = [outgoing for outgoing in chunk if type(outgoing.record.item) is PlayerEvent]
        if players:
            chunk = [outgoing for outgoing in chunk if type(outgoing.record.item) is not PlayerEvent]
            sheet = PurePath(self._file.name).stem if self._file.kind is None else None
            players = plan_players(view, players, sheet, self._knowledge.sent_details)
        if view:
            self._clashes.resolve(view, chunk)
            chunk = self._without_former(view, chunk)
        if view or self._options.running or self._first_revision:
            chunk = list(self._revised(view, chunk))
        if len(self._new_results) <= MOST_COMPARED:
            self._new_results += [result for outgoing, result in results_of(chunk) if not outgoing.note]
        self._knowledge.grade_checks.see(view, players + chunk)
        return players + chunk

    def finish(self, report: FileReport, repeats: list[RepeatedGame]) -> list[OutgoingEvent]:
        """The voids for what the file withdraws. It warns of an earlier file that it may be meant to."""
        view = None if self._is_new else self._to.view(self._pool)
        gone = self._gone(view, repeats) if view else {}
        self._compare_with_earlier_files(view, report, {*self._withdrawals.held, *gone})
        voids = []
        for result, why in gone.values():
            fields = {"type": "void", "pool": self._pool, "id": result.id, "revision": result.revision}
            void = outgoing_event(report, 0, fields | {"reason": WITHDRAWN})
            void.status, void.note = "withdrawn", f"{self._describe(result)}: {why}"
            voids.append(void)
        return voids

    def _gone(self, view: PoolView, repeats: list[RepeatedGame]) -> dict[str, tuple[Result, str]]:
        """The results to withdraw, by id, each with the reason."""
        ids = [repeat.former.id for repeat in repeats if repeat.former and repeat.pool == self._pool]
        for old, _ in view.lookup(ids):
            if isinstance(old, Result) and not old.voided:
                self._withdrawals.see_former(old, needs_its_file=False)
        gone = {
            old.id: (old, "its row is now read differently") for old in self._withdrawals.superseded(view)
        }
        for old in self._withdrawals.lacking(view, self._file.options.id) if self._file.whole else ():
            gone.setdefault(old.id, (old, WITHDRAWN))
        return gone

    def _compare_with_earlier_files(
        self, view: PoolView | None, report: FileReport, settled: set[str]
    ) -> None:
        files, names, new = self._knowledge.earlier_files, self._knowledge.identities.names, self._new_results
        if self._file.options.id is None and self._file.whole:
            resembled = files.resembled_by(view, new, settled) if len(new) <= MOST_COMPARED else None
            excerpt = self._withdrawals.excerpt_of(view, self._file.source or "") if view else None
            if resembled:
                report.add(files.warning(resembled, _RESEMBLES, names))
            elif excerpt and any(result.id not in settled for result in excerpt.results):
                report.add(files.warning(excerpt, _EXCERPT, names))
        if self._file.lists_opponents and new:
            for warning in files.mirror_warnings(view, new, settled, names):
                report.add(warning)
        if new and len(new) <= MOST_COMPARED and new[0].source:
            files.remember(new[0].source, self._file.name, new)

    def _without_former(self, view: PoolView, chunk: list[OutgoingEvent]) -> list[OutgoingEvent]:
        """Deal with what release 1 made of the chunk's rows. Returns the events still to be planned."""
        rows = [
            (o, result, o.parsed.former) for o, result in results_of(chunk) if o.parsed and o.parsed.former
        ]
        closed = set()
        for (outgoing, result, former), (old, record) in zip(
            rows, view.lookup([row[2].id for row in rows]), strict=True
        ):
            if not isinstance(old, Result) or old.id == result.id or former.source not in (None, old.source):
                continue
            if old.voided and stays_void(record):
                outgoing.close("voided", record.void_reason)
                closed.add(id(outgoing))
            elif old.voided:
                continue
            elif same_content(old, structs.replace(result, id=old.id)):
                self._withdrawals.see(old.id, result, old)
                outgoing.close("duplicate")
                closed.add(id(outgoing))
            elif (
                isinstance(result, Match)
                and (self._options.system or view.config.system) not in MATCH_SYSTEMS
            ):
                self._withdrawals.see(old.id, result, old)  # The match will be refused, so the game stays.
            else:
                self._withdrawals.see_former(old, needs_its_file=old.type != result.type)
        return [outgoing for outgoing in chunk if id(outgoing) not in closed] if closed else chunk

    def _revised(self, view: PoolView | None, chunk: list[OutgoingEvent]) -> Iterator[OutgoingEvent]:
        nothing: tuple[StoredEvent | None, IdRecord] = None, IdRecord()
        found = view.lookup(ids_of(chunk)) if view else [nothing] * len(chunk)
        for outgoing, (old, record) in zip(chunk, found, strict=True):
            item = outgoing.record.item
            result = item if isinstance(item, Result) else None
            stored = old if isinstance(old, Result) else None
            self._withdrawals.see(item.id or "", result, stored)
            if result is None or stored is not old or self._revise(outgoing, result, stored, record):
                yield outgoing

    def _revise(self, outgoing: OutgoingEvent, result: Result, old: Result | None, record: IdRecord) -> bool:
        """Give a result the revision that makes it stand. Returns False if it is not to be sent."""
        assert isinstance(outgoing.content, dict)
        standing = None if old is None or old.voided else old
        if self._options.running and isinstance(result, Session) and not (standing and standing.final):
            outgoing.content["final"] = result.final = False
        if result.id not in self._revisions:
            if not standing and stays_void(record):
                outgoing.close("voided", record.void_reason)
                return False
            if standing and not self._first_revision and same_content(standing, result):
                self._revisions[result.id] = standing.revision
                outgoing.close("duplicate")
                return False
            above = max(record.voided_through, old.revision if old else -1) + 1
            self._revisions[result.id] = max(self._first_revision, above)
            if standing:
                was, is_now = self._describe(standing), self._describe(result)
                outgoing.note = (
                    f"{was}: its details changed" if was == is_now else f"was {was}, and is now {is_now}"
                )
        # An id that the file repeats keeps its revision, so that other content under it is a conflict.
        if revision := self._revisions[result.id]:
            outgoing.content["revision"] = result.revision = revision
        return True

    def _describe(self, result: Result) -> str:
        return describe(result, self._knowledge.identities.names)
