"""Plans what one file does to one pool: new results, revisions and withdrawals."""

from collections.abc import Iterator
from itertools import count
from pathlib import PurePath

from gradewire.engine.state.schema import IdRecord, StoredEvent
from gradewire.events.made_ids import is_made_id
from gradewire.events.models import PlayerEvent
from gradewire.events.reasons import WITHDRAWN
from gradewire.events.results import Result, Session, same_content
from gradewire.events.times import format_time, midnight
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.earlier_files import EarlierFile, EarlierFiles, stays_void
from gradewire.ingest.delivery.identities import PlayerIdentities
from gradewire.ingest.delivery.links import NewFile, day_contents
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent, ids_of, now, outgoing_event, results_of
from gradewire.ingest.delivery.players import SentDetails, plan_players
from gradewire.ingest.delivery.report import FileReport
from gradewire.ingest.delivery.starting_grades import StartingGradeChecks
from gradewire.ingest.delivery.typed import is_typed, typed_near
from gradewire.ingest.delivery.verdict import Verdict, compare, compare_with_typed
from gradewire.ingest.formats.describe import describe
from gradewire.ingest.formats.ids import digest, source_from
from gradewire.ingest.formats.items import Answer, Question, UnreadableError
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.queries.view import PoolView

_NAMES_LISTED = 5
CANNOT_COMPARE = (
    "this file cannot be compared with the pool's earlier files, because no worker has caught up or Redis "
    "cannot be read. Send it again when the service is running, unless all its results are new"
)


class PoolKnowledge:
    """What a command has learned about one pool from its files, which may not be in the tables yet."""

    def __init__(self, pool: str) -> None:
        self.identities = PlayerIdentities(pool)
        self.earlier_files = EarlierFiles()
        self.grade_checks = StartingGradeChecks()
        self.sent_details: SentDetails = set()


class PoolPlan:
    """Plans one file's events for one pool.

    Call `identify` on each chunk. If `must_compare` is true, call `decide` with all the events. Then call
    `take` on each chunk, and `finish` last.
    """

    def __init__(
        self, pool: str, file: ParsedFile, to: Destination, options: SendOptions, knowledge: PoolKnowledge
    ) -> None:
        self._pool, self._file, self._to, self._options, self._knowledge = pool, file, to, options, knowledge
        # If the tables are behind or unreadable, take the revision from the clock, so that it is higher than
        # any revision sent before.
        is_current = not pool or to.catch_up(pool, file.kind or "games")
        self._is_behind = not is_current
        self._first_revision = 0 if is_current else now() // 1_000
        view = to.view(pool) if pool else None
        self._is_new = view is None
        self._name, self._source = PurePath(file.name).name, file.source or ""
        self._withdrawn: list[Result] = []
        self._revisions: dict[str, int] = {}
        self._mirrored: set[str] = set()
        has_results = view is not None and (view.status.earliest is not None or bool(view.status.running))
        has_answer = file.options.add or file.options.replaces
        self.must_compare = bool(pool and file.kind and (has_results or has_answer or not is_current))

    def identify(self, chunk: list[OutgoingEvent]) -> None:
        self._knowledge.identities.apply(self._view(chunk), chunk)

    def decide(self, events: list[OutgoingEvent], unread: int) -> None:
        """Give each result the id and the source that it has in the pool.

        Raises `UnreadableError`, with a question if only the sender can tell what the file means.
        """
        if not (own := list(results_of(events))):
            return
        view, earlier_files, names = self._view(events), self._knowledge.earlier_files, self._names
        results = [result for _, result in own]
        file = NewFile(
            self._name, results, unread, self._file.has_exact_ids, self._file.lists_opponents, names
        )
        if self._is_behind and not self._says_what_it_corrects(file):
            answer = Answer("None of these results was sent before", {"add": True}, "adds them all")
            raise UnreadableError(CANNOT_COMPARE, answers=[answer])
        if self._file.options.add and not self._file.options.id:
            # The source follows from the content, so that the very same command can be repeated safely.
            content = [(*result.players, describe(result, {})) for result in results]
            self._source = source_from(self._source, self._name, content)
        replaces, verdict = self._replaced(view, results), Verdict()
        if view:
            near = earlier_files.near(view, file)
            if self._file.options.add:
                near = near if file.has_lasting_id(results[0]) else []
            elif self._file.options.id:  # Two ids that senders made up name two files.
                near = [one for one in near if is_made_id(one.source or "") or one.source is None]
            found = compare(file, near, replaces, bool(self._file.options.id or self._file.options.add))
            if isinstance(found, Question) and self._file.options.add:  # The sender has already answered.
                found = compare(file, [], replaces, is_named=True)
            if isinstance(found, Verdict):
                found = compare_with_typed(file, found, typed_near(view, results), self._file.options.typed)
            if isinstance(found, Question):
                raise UnreadableError(found.text, answers=found.answers)
            verdict = found
            self._source = self._own_source(view, verdict)
        self._assign_ids(view, own, verdict)

    def take(self, chunk: list[OutgoingEvent]) -> list[OutgoingEvent]:
        """Return the chunk's events that need to be sent, with their revisions set."""
        view = self._view(chunk)
        players = [outgoing for outgoing in chunk if type(outgoing.record.item) is PlayerEvent]
        if players:
            chunk = [outgoing for outgoing in chunk if type(outgoing.record.item) is not PlayerEvent]
            sheet = PurePath(self._file.name).stem if self._file.kind is None else None
            players = plan_players(view, players, sheet, self._knowledge.sent_details)
        if view or self._options.running or self._is_behind:
            chunk = list(self._revised(view, chunk))
        self._knowledge.grade_checks.see(view, players + chunk)
        return players + chunk

    def finish(self, report: FileReport) -> Iterator[OutgoingEvent]:
        """Yield a void for each result that the file withdraws."""
        if self._source:
            self._knowledge.earlier_files.remember(self._name, self._source)
        for result in self._withdrawn:
            fields = {"type": "void", "pool": self._pool, "id": result.id, "revision": result.revision}
            void = outgoing_event(report, 0, fields | {"reason": WITHDRAWN})
            void.status, void.note = "withdrawn", f"{describe(result, self._names)}: {WITHDRAWN}"
            yield void

    @property
    def _names(self) -> dict[str, str]:
        return self._knowledge.identities.names

    def _view(self, chunk: list[OutgoingEvent]) -> PoolView | None:
        return None if self._is_new else self._to.view(self._pool, ids_of(chunk))

    def _says_what_it_corrects(self, file: NewFile) -> bool:
        """Whether the file's results can safely replace any with the same ids, without reading the tables."""
        options = self._file.options
        return bool(options.id or options.add or options.replaces) or all(
            isinstance(result, Session) or file.has_lasting_id(result) for result in file.results
        )

    def _replaced(self, view: PoolView | None, results: list[Result]) -> EarlierFile | None:
        """Return the earlier file that this file is known to replace, if there is one.

        The sender may name that file, or it may hold the same session while that was still running.
        """
        files, name = self._knowledge.earlier_files, self._file.options.replaces
        if name:
            if view and not self._is_behind and (named := files.named(view, name)):
                return named
            latest = ", ".join(files.latest_names(view)[:_NAMES_LISTED] if view else ())
            why = f"it has no earlier file {name!r}" + (f". Its latest are {latest}" if latest else "")
            why = "its tables are behind or cannot be read: try again" if self._is_behind else why
            raise UnreadableError(f"nothing can be replaced in pool {self._pool}, as {why}")
        if view and (self._file.options.id or self._file.options.add):
            ((holder, _),) = view.lookup([self._source])  # A session's id also identifies its file.
            source = holder.source if isinstance(holder, Session) and len(results) == 1 else None
            return files.with_source(view, source or self._source)
        if view and view.status.running and (named := files.named(view, self._name)):
            is_same_day = midnight(named.results[0].at) == midnight(results[0].at)
            is_redated = day_contents(named.results).keys() == day_contents(results).keys()
            return named if not named.results[0].final and (is_same_day or is_redated) else None
        return None

    def _own_source(self, view: PoolView, verdict: Verdict) -> str:
        """Return the source to store with this file's results.

        A source is derived from a file's first result. If another file already has that source, a numbered
        variant is used.
        """
        if self._file.options.id:
            return self._source
        if verdict.continues and verdict.continues.source:
            return verdict.continues.source
        sources = (self._source if n == 1 else source_from(self._source, n) for n in count(1))
        return next(one for one in sources if not self._knowledge.earlier_files.with_source(view, one))

    def _assign_ids(
        self, view: PoolView | None, own: list[tuple[OutgoingEvent, Result]], verdict: Verdict
    ) -> None:
        """Set each result's id and source.

        A linked result keeps the id that it has in the pool, and so keeps its order within its day.
        """
        ids: dict[str, str] = {}
        withdrawn = {old.id: old for old in verdict.withdrawn}
        for link in verdict.links:
            new = own[link.place][1]
            has_better_id = self._file.has_exact_ids and link.likeness == "changed" and not link.is_certain
            if link.old.voided or (link.old.type == new.type and not has_better_id):
                ids[new.id] = link.old.id
            else:
                withdrawn[link.old.id] = link.old
            if link.likeness == "mirrored":
                self._mirrored.add(link.old.id)
        for outgoing, new in own:
            if new.id not in ids:
                is_reused = new.id in withdrawn and withdrawn[new.id].type == new.type
                ids[new.id] = withdrawn.pop(new.id).id if is_reused else self._free_id(view, new)
            if (ids[new.id], self._source) != (new.id, new.source):
                outgoing.amend(id=ids[new.id], source=self._source)
        self._withdrawn = list(withdrawn.values())

    def _free_id(self, view: PoolView | None, new: Result) -> str:
        """Return the result's own id, or ID@TAG if the pool has another result under that id."""

        def is_taken(id_: str) -> bool:
            old, record = view.lookup([id_])[0] if view else (None, IdRecord())
            return isinstance(old, Result) and (old.type != new.type or not old.voided or stays_void(record))

        may_be_taken_unseen = self._file.options.add and self._is_behind
        if not (may_be_taken_unseen or is_taken(new.id)):
            return new.id
        by_day = f"{new.id}@{format_time(new.at)[:10]}"
        if new.dated and not (may_be_taken_unseen or is_made_id(new.id) or is_taken(by_day)):
            return by_day
        return next(id_ for n in count() if not is_taken(id_ := f"{new.id}@{digest(self._source, n)[:6]}"))

    def _revised(self, view: PoolView | None, chunk: list[OutgoingEvent]) -> Iterator[OutgoingEvent]:
        nothing: tuple[StoredEvent | None, IdRecord] = None, IdRecord()
        found = view.lookup(ids_of(chunk)) if view else [nothing] * len(chunk)
        for outgoing, (old, record) in zip(chunk, found, strict=True):
            item = outgoing.record.item
            stored = old if isinstance(old, Result) else None
            if (
                not isinstance(item, Result)
                or stored is not old
                or self._revise(outgoing, item, stored, record)
            ):
                yield outgoing

    def _revise(self, outgoing: OutgoingEvent, result: Result, old: Result | None, record: IdRecord) -> bool:
        """Give a result a revision above any stored one. Returns False if the result should not be sent."""
        assert isinstance(outgoing.content, dict)
        standing = None if old is None or old.voided else old
        if self._options.running and isinstance(result, Session) and not (standing and standing.final):
            outgoing.content["final"] = result.final = False
        if result.id not in self._revisions:
            if not standing and stays_void(record):
                outgoing.close("voided", record.void_reason)
                return False
            is_repeat = standing and not self._is_behind and same_content(standing, result)
            # A typed result is revised even by an equal result, so that it then belongs to the file.
            if standing and not is_typed(standing) and (is_repeat or result.id in self._mirrored):
                self._revisions[result.id] = standing.revision
                outgoing.close("duplicate")
                return False
            above = max(record.voided_through, old.revision if old else -1) + 1
            self._revisions[result.id] = max(self._first_revision, above)
            if standing:
                was, is_now = describe(standing, self._names), describe(result, self._names)
                outgoing.note = (
                    f"{was}: its details changed" if was == is_now else f"was {was}, and is now {is_now}"
                )
        # If the file repeats an id, reuse its revision, so that different content is reported as a conflict.
        if revision := self._revisions[result.id]:
            outgoing.content["revision"] = result.revision = revision
        return True
