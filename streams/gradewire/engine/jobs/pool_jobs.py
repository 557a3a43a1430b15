"""One pool's background jobs, in the order in which they run."""

from collections.abc import Callable

from gradewire.engine.context import Context
from gradewire.engine.jobs.base import Job
from gradewire.engine.jobs.closing import ClosingJob
from gradewire.engine.jobs.deletion import DeletionJob
from gradewire.engine.jobs.erasure import ErasureJob
from gradewire.engine.jobs.lists import ListJob
from gradewire.engine.jobs.sealing import SealingJob
from gradewire.engine.state.pool import PoolState
from gradewire.events.models import DeleteEvent
from gradewire.events.parse import Item, Record

_ROWS_FOR_A_WAITING_RECORD = 2
_SEALING_SHARE = 4  # Sealing gets one row for this many of the other jobs' rows, so it cannot starve.


class PoolJobs:
    def __init__(
        self,
        context: Context,
        take_waiting: Callable[[Record, bytes], None],
        reopen: Callable[[PoolState], None],
    ) -> None:
        """`take_waiting` applies a record whose wait is over. `reopen` is given what a deletion leaves."""
        self._context = context
        self._take_waiting = take_waiting
        self._sealing = SealingJob(context)
        self._rows_since_sealing = 0
        erasure, lists, closing = ErasureJob(context), ListJob(context), ClosingJob(context)
        self._tasks = erasure.task, lists.task, context.scans.task, closing.task
        self._jobs: tuple[Job, ...] = (
            DeletionJob(context, reopen),
            erasure,
            lists,
            context.scans,
            closing,
            context.corrections,
            self._sealing,
        )

    def has_progress_in_memory(self) -> bool:
        """Whether a job would have to start again if the pool left the cache."""
        return any(task.is_under_way for task in self._tasks) or self._context.scans.holds_a_list

    def has_work(self) -> bool:
        meta = self._context.pool.meta
        return (meta.has_corrections() or self._sealing.has_work()) and not meta.awaits_rule

    def blocks(self, item: Item) -> bool:
        """Whether a new record must wait. Records keep their order, so a waiting one blocks the rest."""
        if self._context.pool.meta.awaits_rule:
            return type(item) is not DeleteEvent
        return bool(self._context.waiting) or self._any_blocks(item)

    def step(self, budget: float) -> int:
        """Run one step of the most urgent job. Returns the rows processed, or 0 if nothing can be done."""
        meta, owed = self._context.pool.meta, self._rows_since_sealing // _SEALING_SHARE
        if not self.has_work():
            return 0
        meta.epoch += 1
        if self._context.pool.missing_rule and not meta.deletion:  # Another version's states must go first.
            return self._track_progress(lambda: self._context.scans.step(budget))
        if owed >= min(budget, 100) and self._sealing.has_work():
            self._rows_since_sealing = 0
            if rows := self._sealing.step(min(budget, owed)):
                return rows
        return self._track_progress(lambda: self._release_waiting_record() or self._step_first_job(budget))

    def _any_blocks(self, item: Item) -> bool:
        return any(job.has_work() and job.blocks(item) for job in self._jobs)

    def _step_first_job(self, budget: float) -> int:
        return next((rows for job in self._jobs if job.has_work() and (rows := job.step(budget))), 0)

    def _release_waiting_record(self) -> int:
        waiting = self._context.waiting
        if not waiting:
            return 0
        record, event = waiting.first()
        if self._any_blocks(record.item):
            return 0
        waiting.remove_first()
        self._take_waiting(record, event)
        return _ROWS_FOR_A_WAITING_RECORD

    def _track_progress(self, step: Callable[[], int]) -> int:
        """Run a step, and update `Meta.unfinished`, from which senders learn that their records are done."""
        meta = self._context.pool.meta
        unfinished, pass_number = meta.unfinished, meta.worklist.pass_number
        if unfinished is None:
            return step()
        if not (meta.worklist.reached or meta.scans or meta.due_lists or self._context.waiting):
            unfinished.next_start = unfinished.latest  # The pass that starts here covers every record so far.
        rows = step()
        if meta.worklist.pass_number != pass_number and unfinished.next_start:
            (unfinished.offset, unfinished.sent), unfinished.next_start = unfinished.next_start, None
        unfinished.rows += rows
        meta.corrected_rows += rows
        self._rows_since_sealing += rows
        if not meta.has_corrections():
            meta.unfinished = None
        return rows
