"""Publishes each list that is due, as soon as the corrections before its date are finished."""

from gradewire.engine import list_draft, lists
from gradewire.engine.context import Context
from gradewire.engine.state import keys
from gradewire.engine.state.schema import EventRef
from gradewire.engine.steps import Steps, Task
from gradewire.events.parse import Item
from gradewire.events.results import Result


class ListJob:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._pool = context.pool
        self.task = Task()

    def has_work(self) -> bool:
        return bool(self._pool.meta.due_lists or self._pool.meta.unannounced_editions)

    def blocks(self, item: Item) -> bool:
        """Block all but new results from the list's date on, because a list must not see what was sent later.

        In a pool that is set aside, any record may remove the cause. So nothing is blocked once the draft has
        been discarded.
        """
        pool, meta = self._pool, self._pool.meta
        if meta.set_aside and not meta.unannounced_editions:
            return self.task.is_under_way or list_draft.exists(pool)
        is_later = isinstance(item, Result) and all(item.at >= due.until for due in meta.due_lists)
        return not (is_later and pool.ids.find(item.id or "") is None)

    def step(self, budget: float) -> int:
        meta = self._pool.meta
        if meta.unannounced_editions:
            return self.task.step(self._announce_restored_edition)
        cut = keys.before_results_at(meta.due_lists[0].until)
        is_ready = not meta.set_aside and self._context.is_exact_before(cut)
        if not is_ready and self.task.abandon():
            return 1
        if not self.task.is_under_way and list_draft.discard(self._pool):  # Abandoned, or left by a crash.
            return 1
        return self.task.step(self._publish_next_list) if is_ready else 0

    def _publish_next_list(self) -> Steps[None]:
        pool, updates, due = self._pool, self._context.updates, self._pool.meta.due_lists[0]
        written = yield from list_draft.write(pool, due)
        del pool.meta.due_lists[0]
        if written:
            draft, changes = written
            updates.announce(list_draft.publish(pool, draft, updates.next_version()), changes)
            if due.is_newest and pool.rulebook.base.calendar:
                self._context.scans.start("relist", due.cause)

    def _announce_restored_edition(self) -> Steps[None]:
        pool = self._pool
        left = lists.editions(pool)[-pool.meta.unannounced_editions :]
        if left:
            changes = yield from lists.changes_in(pool, left[0])
            self._context.updates.announce_again(left[0], changes, EventRef("resend", None))
        pool.meta.unannounced_editions = max(0, len(left) - 1)
