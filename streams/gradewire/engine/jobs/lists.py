"""Freezes each list that is due, as soon as the corrections before its date are finished."""

from gradewire.engine import list_draft, lists
from gradewire.engine.context import Context
from gradewire.engine.rating import NOT_THE_RULES_FAULT, RuleFailed
from gradewire.engine.state import keys
from gradewire.engine.state.schema import DueList, EventRef
from gradewire.events.parse import Item
from gradewire.events.results import Result

_PLAYERS_A_ROW = 4


class ListJob:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._pool = context.pool

    def has_work(self) -> bool:
        return bool(self._pool.meta.due_lists or self._pool.meta.unannounced_editions)

    def blocks(self, item: Item) -> bool:
        """A list must not see what was sent after it, so only new results from after its date pass."""
        meta = self._pool.meta
        if meta.set_aside and not meta.unannounced_editions:  # The record may be the cure.
            return False
        is_later = isinstance(item, Result) and all(item.at >= due.until for due in meta.due_lists)
        return not (is_later and self._pool.ids.find(item.id or "") is None)

    def step(self, budget: float) -> int:
        meta = self._pool.meta
        if meta.unannounced_editions:
            return self._announce_restored_edition()
        due = meta.due_lists[0]
        if meta.set_aside or not self._context.is_exact_before(keys.before_results_at(due.until)):
            list_draft.discard(self._pool)
            return 0
        try:
            rows = list_draft.extend(self._pool, due.until)
        except NOT_THE_RULES_FAULT:
            raise
        except Exception as error:
            raise RuleFailed("the list", due.until, error) from error
        if rows is None:
            return 1 + list_draft.PAGE // _PLAYERS_A_ROW
        self._freeze(due, rows)
        return 1 + meta.subjects // _PLAYERS_A_ROW

    def _freeze(self, due: DueList, rows: list[lists.PackedStanding]) -> None:
        pool, updates = self._pool, self._context.updates
        del pool.meta.due_lists[0]
        if frozen := lists.freeze(pool, due.until, rows, updates.next_version(), due.cause):
            updates.announce(*frozen)
            if due.is_newest and pool.rulebook.base.calendar:
                self._context.scans.start("relist", due.cause)

    def _announce_restored_edition(self) -> int:
        pool = self._pool
        left = lists.editions(pool)[-pool.meta.unannounced_editions :]
        pool.meta.unannounced_editions = max(0, len(left) - 1)
        if not left:
            return 1
        edition = left[0]
        changes = lists.changes_in(pool, edition)
        self._context.updates.announce_again(edition, changes, EventRef("resend", None))
        return 1 + edition.players // _PLAYERS_A_ROW
