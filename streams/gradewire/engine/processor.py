"""One pool's stream processor. Every record takes the same path through it:

1. The record waits if a background job blocks it.
2. Admission decides whether it is new, a repeat, a revision or refused.
3. The handler for its type applies it, and leaves any large consequence to a background job.
4. The grades that changed are published.

How much background work is done between two records depends on timing. Verdicts, final grades and published
lists do not, because a job blocks each record that could tell the difference.
"""

from gradewire.engine.admission import Admitted, admit
from gradewire.engine.affected import fetch_for_voids
from gradewire.engine.checks import Refused, RefusedAsSealed
from gradewire.engine.context import Context
from gradewire.engine.handlers import Decision, handle
from gradewire.engine.jobs.pool_jobs import PoolJobs
from gradewire.engine.jobs.scheduler import Budget
from gradewire.engine.kinds import kind_of
from gradewire.engine.plug_ins import follow_installed_rule
from gradewire.engine.rating import RuleFailed
from gradewire.engine.sealing import advance_seal
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import Unfinished
from gradewire.engine.tables import Batch, LateRefusal, Outcome, Output, Request, Store
from gradewire.events.models import VoidEvent
from gradewire.events.parse import Record, Refusal, clip
from gradewire.events.results import Result
from gradewire.systems.base import Subject


def refuse_without_pool(record: Record, batch: Batch) -> Outcome:
    """Refuse a record that names no valid pool, and so has no processor."""
    assert isinstance(record.item, Refusal)
    batch.refused.append((record.offset, record.item.reason))
    return "refused"


class PoolProcessor:
    def __init__(self, pool: PoolState, store: Store) -> None:
        self._store = store
        self._output = Output()
        self._open(pool)

    def _open(self, pool: PoolState) -> None:
        self.pool = pool
        self.context = Context(pool, self._store, self._output)
        self._jobs = PoolJobs(self.context, self._take_waiting_record, self._open)
        self._has_unsaved_status = follow_installed_rule(self.context)

    def requests_for(self, records: list[Record]) -> list[Request]:
        """Return the reads that these records will need, so that one round trip can serve many pools."""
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

    def read_ahead(self, voided_ids: list[str]) -> None:
        """Read the results and timeline pages that the batch's voids need, in a few shared round trips."""
        if len(voided_ids) > 1 and not (self.pool.missing_rule or self.pool.meta.deletion):
            fetch_for_voids(self.pool, voided_ids)

    def take(self, record: Record, budget: Budget) -> Outcome:
        """Apply a record or queue it, and return its outcome.

        If a job blocks the record, `budget` is first spent on the jobs, so that the record may not have to
        wait.
        """
        pool = self.pool
        meta = pool.meta
        if record.forwarded_from and meta.is_second_copy(*record.forwarded_from, record.sent):
            return "duplicate"
        if (meta.unfinished or pool.missing_rule) and self._must_wait(record, budget):
            self.context.waiting.append(record)
            outcome: Outcome = "waiting"
        else:
            outcome, reason = self._apply(record)
            if reason and outcome == "refused":
                self._output.refused.append((record.offset, reason))
            self._publish()
        meta = self.pool.meta  # A deletion may have finished, and left a new pool.
        if not meta.has_corrections():
            meta.unfinished = None
        elif meta.unfinished:
            meta.unfinished.latest = record.offset + 1, record.sent
        else:
            meta.unfinished = Unfinished(record.offset, record.sent, latest=(record.offset + 1, record.sent))
            meta.epoch += 1
            if budget.rows_for_a_late_result and isinstance(record.item, Result):
                self.run_jobs(budget.rows_for_a_late_result)
        return outcome

    @property
    def has_work(self) -> bool:
        return self._has_unsaved_status or self._jobs.has_work()

    @property
    def has_progress_in_memory(self) -> bool:
        return self._jobs.has_progress_in_memory()

    @property
    def rows_on_open_pages(self) -> int:
        return self.pool.timelines.rows_on_open_pages

    def run_jobs(self, budget: float) -> int:
        """Run background jobs until `budget` rows are processed. Returns the number processed."""
        rows = 0
        while rows < budget:
            try:
                step_rows = self._jobs.step(budget - rows)
            except RuleFailed as failure:
                self._set_aside(failure)
                step_rows = 1
            if not step_rows:
                break
            rows += step_rows
        self._publish()
        return rows

    def end_batch(self, batch: Batch) -> None:
        """Move the pool's output and its changed rows to the batch."""
        meta = self.pool.meta
        if meta.removed_at is not None and not (
            meta.unfinished and meta.unfinished.offset <= meta.removed_at
        ):
            meta.removed_at = None
            batch.removals += 1
        self._has_unsaved_status = False
        self._output.move_to(batch)
        self.context.flush()
        batch.changes[self.pool.name] = self.pool.rows.end_batch()

    def _must_wait(self, record: Record, budget: Budget) -> bool:
        if type(record.item) is Refusal or not self._jobs.blocks(record.item):
            return False
        if budget.rows > 0:
            budget.spend(self.run_jobs(budget.rows))
        return self._jobs.blocks(record.item)

    def _apply(self, record: Record) -> Decision:
        pool, meta = self.pool, self.pool.meta
        decision: Decision
        if meta.deleted_at and not meta.exists and not meta.deletion:
            # The event that makes a deleted pool anew decides its kind.
            pool.set_kind(kind_of(record.item) or record.kind or pool.kind)
        try:
            admitted = admit(pool, record)
        except Refused as refused:
            id_ = None if isinstance(record.item, VoidEvent) or meta.deletion else record.item.id
            if id_ is not None and not isinstance(refused, RefusedAsSealed):
                pool.ids.note_refusal(id_, refused.refusal)
            decision = "refused", refused.refusal.reason
        else:
            decision = self._handle(record, admitted)
            if pool.config.keep_days and not meta.next_config:
                advance_seal(pool, record.sent)
        if record.sender:
            pool.outcomes.add(record.sender, *decision)
        return decision

    def _handle(self, record: Record, admitted: Admitted) -> Decision:
        return handle(self.context, record, admitted)

    def _take_waiting_record(self, record: Record, event: bytes) -> None:
        outcome, reason = self._apply(record)
        if outcome == "refused" and reason:
            refusal = LateRefusal(self.pool.name, record.offset, record.sent, event, reason)
            self._output.late_refusals.append(refusal)

    def _publish(self) -> None:
        try:
            self.context.updates.publish_pending()
        except RuleFailed as failure:
            self._set_aside(failure)

    def _set_aside(self, failure: RuleFailed) -> None:
        self.pool.meta.set_aside = clip(str(failure))
