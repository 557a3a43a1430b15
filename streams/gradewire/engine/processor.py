"""One pool's stream processor: takes each record through admission, its handler, and the work that follows.

In slices, what it stores and publishes is a function of the records alone, and not of where batches end. So a
replay reaches the state that was published, even half-way through a correction.
"""

from collections.abc import Callable
from math import inf

from gradewire import limits
from gradewire.engine import lists
from gradewire.engine.admission import Admitted, Change, admit
from gradewire.engine.affected import note_affected
from gradewire.engine.agenda import Agenda
from gradewire.engine.bulk import BulkLoad
from gradewire.engine.checks import Refused, RefusedAsSealed
from gradewire.engine.corrections import Corrections
from gradewire.engine.dates import PoolDate
from gradewire.engine.deleting import drop_tables, is_ready_to_drop, start_deletion, withdraw_grades
from gradewire.engine.erasing import Eraser
from gradewire.engine.handlers import Handlers
from gradewire.engine.kinds import kind_of
from gradewire.engine.live import rate_live_results
from gradewire.engine.participants import participants_of
from gradewire.engine.rating import NOT_THE_RULES_FAULT, RuleFailed
from gradewire.engine.running import RunningSessions
from gradewire.engine.scans import Scans
from gradewire.engine.sealing import advance_seal, has_rows_to_remove, remove_sealed_rows
from gradewire.engine.state import keys
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import EventRef, StoredInstruction, Unfinished
from gradewire.engine.state.waiting import WaitingQueue
from gradewire.engine.state.worklist import Worklist
from gradewire.engine.tables import Batch, LateRefusal, Outcome, PoolChanges, Request, Store
from gradewire.engine.updates import Updates, version_of
from gradewire.events import release1
from gradewire.events.models import DeleteEvent, EraseEvent, VoidEvent, WithdrawEvent
from gradewire.events.parse import Record, Refusal, Slice, clip
from gradewire.events.results import Result
from gradewire.events.times import SECOND
from gradewire.systems.base import Subject

Decision = tuple[Outcome, str | None]
"""What became of a record, and why if it was refused, is unrated, or waits in a pool that is set aside."""

Watcher = Callable[[PoolState, Record, Admitted], None]
"""Is shown each record that a pool has not refused, in the order in which they take effect."""


class PoolProcessor:
    def __init__(
        self, pool: PoolState, store: Store, in_slices: bool, watcher: Watcher | None = None
    ) -> None:
        """Without slices, each batch finishes its corrections, however long they take."""
        self._store = store
        self._in_slices = in_slices
        self._watcher = watcher
        self._open(pool)

    def _open(self, pool: PoolState) -> None:
        self.pool = pool
        self._worklist = worklist = Worklist(pool.rows, pool.meta.worklist, self._store)
        self._waiting = WaitingQueue(pool.rows, pool.meta, pool.kind)
        self._agenda, running = Agenda(pool), RunningSessions(pool)
        self._updates = updates = Updates(pool, self._agenda, running)
        self._corrections = Corrections(pool, worklist, updates)
        self._scans = Scans(pool, worklist, self._agenda, updates)
        self._date = PoolDate(pool, worklist, self._scans)
        self.handlers = Handlers(pool, worklist, self._corrections, self._scans, self._date, running, updates)
        self._bulk = BulkLoad(pool, self.handlers, worklist, updates)
        self._eraser = Eraser(pool, self._agenda, running, self._corrections, updates)
        self._must_finish = False  # Records of this batch have left work that gets no slices.

    def requests_for(self, records: list[Record]) -> list[Request]:
        """What these records are sure to read, so that one round trip can serve many pools."""
        pool, items = self.pool, [record.item for record in records]
        subjects: set[Subject] = set()
        if not pool.players.is_all_cached():
            subjects_of = pool.rulebook.base.subjects
            for item in items:
                if isinstance(item, Result):
                    subjects.update(subjects_of(item) if item.kind == pool.kind else ())
                elif player := getattr(item, "player", None):
                    subjects.add(player)
        ids = pool.ids.requests_for(item.id for item in items if item.id is not None)
        return ids + pool.players.requests_for(subjects) + pool.journal.requests_for_append()

    @property
    def has_work_left(self) -> bool:
        """Whether a slice would find something to do."""
        meta = self.pool.meta
        if meta.set_aside:
            return bool(meta.erasure or self._waiting)
        return self._is_correcting() or has_rows_to_remove(self.pool)

    def take_all(
        self, records: list[Record], declared_only: bool, batch: Batch, in_bulk: bool
    ) -> list[Outcome]:
        """`in_bulk` puts results off to the end of the batch, where they are rated in order of date."""
        outcomes: list[Outcome] = []
        queue = iter(records)
        while len(outcomes) < len(records):
            # A release 1 correction must be finished before a later record is rated.
            is_long_way = (
                in_bulk
                or self._watcher is not None
                or (self._must_finish and records[-1].format != release1.FORMAT and self._in_slices)
            )
            try:
                record = (
                    next(queue)
                    if is_long_way
                    else rate_live_results(self.pool, self._updates, queue, outcomes, batch)
                )
            except RuleFailed as failure:
                self._set_aside(failure)
                continue
            if record is not None:
                outcomes.append(self._take(record, declared_only, batch, in_bulk))
        return outcomes

    def _take(self, record: Record, declared_only: bool, batch: Batch, in_bulk: bool) -> Outcome:
        meta, version = self.pool.meta, version_of(record.offset)
        is_sliced = self._in_slices and record.format != release1.FORMAT
        if self._must_finish and (is_sliced or type(record.item) is EraseEvent):
            self._finish(version, batch)
        if isinstance(record.item, Slice):
            self._run_slice(record, record.item.rows, batch)
            outcome: Outcome = "slice"
        elif (
            meta.unfinished
            and (self._waiting or self._must_wait(record))
            and type(record.item) is not Refusal
        ):
            self._waiting.append(record, declared_only)
            outcome = "waiting"
        else:
            outcome, reason = self._apply(record, declared_only, version, batch, in_bulk)
            if outcome == "refused" and reason:
                batch.refused.append((record.offset, reason))
            if not is_sliced:
                self._must_finish = True
                if meta.due_lists or meta.next_config or meta.deletion or meta.erasure:
                    self._finish(version, batch)
                    in_bulk = False
            elif not meta.unfinished and self._is_correcting():
                self._start_correcting(record, batch)
        if not in_bulk:
            self._publish_record(version, batch, is_sliced)
        if meta.deletion and is_ready_to_drop(meta):
            self._open(drop_tables(self.pool, version))
        return outcome

    def end_batch(self, last_offset: int, batch: Batch, in_bulk: bool, keep_history: bool) -> None:
        version = version_of(last_offset) + 1
        if not keep_history and self._bulk.can_skip_history():
            causes, states_before = self._bulk.rate_without_history()
        else:
            if self._must_finish:
                self._finish(version, batch)
            causes, states_before = self._updates.take_pending(), None
            if in_bulk:
                causes, states_before = self._bulk.last_moves(causes)
        try:
            self._updates.publish(causes, version, batch, states_before)
        except RuleFailed as failure:
            self._set_aside(failure)
        self._agenda.flush()

    def take_changes(self) -> PoolChanges:
        self._worklist.flush()
        return self.pool.end_batch(with_events=not self._bulk.has_skipped_history)

    # One record

    def _apply(
        self, record: Record, declared_only: bool, version: int, batch: Batch, in_bulk: bool = False
    ) -> Decision:
        pool = self.pool
        decision: Decision
        if pool.meta.deleted_at and not pool.meta.exists and not pool.meta.deletion:
            # The event that makes a deleted pool anew decides its kind.
            pool.set_kind(kind_of(record.item) or record.kind or pool.kind)
        try:
            admitted = admit(pool, record, declared_only)
        except Refused as refused:
            id_ = None if isinstance(record.item, VoidEvent) else record.item.id
            if id_ is not None and not isinstance(refused, RefusedAsSealed):
                pool.ids.note_refusal(id_, refused.refusal, record.format)
            decision = "refused", refused.refusal.reason
        else:
            if isinstance(admitted, Change):
                decision = self._handle(record, admitted, version, batch, in_bulk)
            else:
                decision = admitted if isinstance(admitted, str) else self._remove(record, admitted), None
            if self._watcher:
                self._watcher(pool, record, admitted)
        if pool.config.keep_days and decision[0] != "refused" and not pool.meta.next_config:
            advance_seal(pool, record.sent)
        if record.sender:
            pool.outcomes.add(record.sender, *decision)
        return decision

    def _handle(self, record: Record, change: Change, version: int, batch: Batch, in_bulk: bool) -> Decision:
        pool, old, new = self.pool, change.old, change.new
        cause = EventRef("void", record.item.id) if new is None else EventRef(new.type, new.id)
        decision: Decision
        if new is not None and is_standing_result(new) and not (old and is_standing_result(old)):
            if old is not None:  # A running session has become final.
                self.handlers.replace(change.arrival, old, None, cause)
            add = self._bulk.put_off if in_bulk else self.handlers.add_result
            if pool.meta.set_aside:
                add(new, change.arrival, cause)
                decision = "waiting", f"the pool is set aside: {pool.meta.set_aside}"
            elif add(new, change.arrival, cause):
                decision = "rated", None
            else:
                decision = "unrated", participants_of(pool, new).unrated
        else:
            if pool.meta.set_aside:  # This may be the cure, so try again.
                pool.meta.set_aside = None
                self._scans.start("show", cause)
            if record.format != release1.FORMAT:
                note_affected(pool, change.arrival, old, new)
                if old is not None and is_standing_result(old):
                    self._date.forget_first_result(old.at, cause)
            if isinstance(record.item, WithdrawEvent):
                notices = self._date.withdraw_lists(record.item, version, cause)
                batch.lists += [(pool.name.encode(), notice) for notice in notices]
            self.handlers.replace(change.arrival, old, new, cause)
            if new is None or isinstance(new, StoredInstruction):
                decision = "applied", None
            else:
                decision = "replaced" if new.final else "running", None
        if (pool.rulebook.base.calendar or pool.config.monthly_lists) and not pool.meta.next_config:
            self._date.request_calendar_lists(cause)
        return decision

    def _remove(self, record: Record, event: DeleteEvent | EraseEvent) -> Outcome:
        if isinstance(event, EraseEvent):
            self._eraser.start(event)
        else:
            self._updates.take_pending()
            start_deletion(self.pool, event.id, record.sender)
        return "applied"

    def _publish_record(self, version: int, batch: Batch, with_corrected: bool) -> None:
        try:
            self._updates.end_record(version, batch, with_corrected)
        except RuleFailed as failure:
            self._set_aside(failure)

    def _must_wait(self, record: Record) -> bool:
        """Whether unfinished work would come out differently if it saw this record."""
        meta, item = self.pool.meta, record.item
        if meta.next_config or meta.deletion or (meta.erasure and not self._eraser.lets_through(item)):
            return True
        if meta.set_aside:
            return False
        if type(item) is EraseEvent:
            return bool(meta.worklist.has_marks or meta.scans or meta.due_lists)
        if meta.due_lists:
            is_new_result = isinstance(item, Result) and self.pool.ids.find(item.id) is None
            return not (is_new_result and all(item.at >= due.until for due in meta.due_lists))  # type: ignore[union-attr]
        return meta.sealed_until is not None and not isinstance(item, Result) and self._is_busy_behind_seal()

    # The work that records leave

    def _is_correcting(self) -> bool:
        meta = self.pool.meta
        is_removing = meta.deletion or meta.erasure
        return bool(meta.worklist.has_marks or meta.scans or meta.due_lists or self._waiting or is_removing)

    def _start_correcting(self, record: Record, batch: Batch) -> None:
        """A small correction is finished at once. Any more of it is left to slices."""
        meta = self.pool.meta
        if record.sent // SECOND != meta.budget_second:
            meta.budget_second, meta.budget = record.sent // SECOND, limits.ROWS_AT_ONCE
        meta.unfinished = Unfinished(record.offset, record.sent)
        meta.budget -= self._work(meta.budget, record, batch)
        self._worklist.rewind()  # Other corrections of this batch can still join the first pass.

    def _run_slice(self, record: Record, rows: int, batch: Batch) -> None:
        spent = self._work(rows, record, batch) if self._is_correcting() else 0
        if has_rows_to_remove(self.pool) and not self.pool.meta.set_aside and not self._is_busy_behind_seal():
            self.pool.meta.epoch = version_of(record.offset)
            remove_sealed_rows(self.pool, max(rows - spent, rows // 4, 2))

    def _finish(self, version: int, batch: Batch) -> None:
        self._must_finish = False
        self._bulk.rate_with_history()
        while self._is_correcting() and self._step(inf, version, batch):
            pass
        while not self._in_slices and has_rows_to_remove(self.pool) and not self._is_busy_behind_seal():
            remove_sealed_rows(self.pool, inf)
        if not self._is_correcting():
            self.pool.meta.unfinished = None

    def _work(self, budget: int, record: Record, batch: Batch) -> int:
        """Gives the rows that it took."""
        meta, spent = self.pool.meta, 0
        unfinished = meta.unfinished = meta.unfinished or Unfinished(record.offset, record.sent)
        while spent < budget:
            pass_number = meta.worklist.pass_number
            if not (meta.worklist.reached or meta.scans or meta.due_lists or self._waiting):
                unfinished.next_start = record.offset, record.sent  # This pass covers every earlier record.
            rows = self._step(budget - spent, version_of(record.offset), batch)
            if meta.worklist.pass_number != pass_number and unfinished.next_start:
                (unfinished.offset, unfinished.sent), unfinished.next_start = unfinished.next_start, None
            if not rows:
                break
            spent += rows
        unfinished.rows += spent
        meta.corrected_rows += spent
        if not self._is_correcting():
            meta.unfinished = None
        return spent

    def _step(self, budget: float, version: int, batch: Batch) -> int:
        """Do some of the most urgent work. Gives the rows that it took, and 0 if nothing can be done."""
        meta = self.pool.meta
        meta.epoch = version
        if meta.deletion:
            return withdraw_grades(self.pool, budget, version, batch)
        if meta.erasure:
            return self._eraser.run(budget, version, batch)
        try:
            if meta.due_lists and not meta.set_aside and self._is_finished_before_next_list():
                return self._publish_next_list(version, batch)
            if self._waiting and (rows := self._take_waiting_record(version, batch)):
                return rows
            if meta.scans and (rows := self._run_scans(budget)):
                return rows
            return self._corrections.run(budget) if meta.worklist.has_marks and not meta.set_aside else 0
        except RuleFailed as failure:
            self._set_aside(failure)
            return 1

    def _run_scans(self, budget: float) -> int:
        meta = self.pool.meta
        cause = meta.next_config and meta.scans[-1].cause
        rows = self._scans.run(budget)
        if cause and not meta.next_config:  # The new system may publish lists by itself.
            self._date.request_calendar_lists(cause)
        return rows

    def _take_waiting_record(self, version: int, batch: Batch) -> int:
        record, waiting = self._waiting.first()
        if self._must_wait(record):
            return 0
        self._waiting.remove_first()
        outcome, reason = self._apply(record, waiting.declared_only, version, batch)
        if outcome == "refused" and reason:
            batch.late_refusals.append(
                LateRefusal(self.pool.name, record.offset, record.sent, waiting.event, reason)
            )
        return 2

    def _publish_next_list(self, version: int, batch: Batch) -> int:
        pool, due = self.pool, self.pool.meta.due_lists[0]
        try:
            notice = lists.freeze(pool, due.until, version, due.cause)
        except NOT_THE_RULES_FAULT:
            raise
        except Exception as error:
            raise RuleFailed("the list", due.until, error) from error
        del pool.meta.due_lists[0]
        if notice:
            batch.lists.append((pool.name.encode(), notice))
            if due.is_newest and pool.rulebook.base.calendar:
                self._updates.follow_newest_list(
                    (head.subject for head in pool.players.everyone()), due.cause
                )
        return 1 + pool.meta.subjects // 16

    def _is_finished_before_next_list(self) -> bool:
        return self._is_finished_before(keys.before_results_at(self.pool.meta.due_lists[0].until))

    def _is_busy_behind_seal(self) -> bool:
        meta = self.pool.meta
        if meta.deletion or meta.erasure:
            return True
        has_old_list = meta.sealed_until is not None and any(
            due.until < meta.sealed_until for due in meta.due_lists
        )
        return has_old_list or not self._is_finished_before(self.pool.first_open_key())

    def _is_finished_before(self, key: bytes) -> bool:
        return all(
            one is None or one >= key for one in (self._worklist.earliest_key(), self._scans.earliest_key())
        )

    def _set_aside(self, failure: RuleFailed) -> None:
        self.pool.meta.set_aside = clip(str(failure))
