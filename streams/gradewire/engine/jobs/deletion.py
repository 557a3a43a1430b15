"""Deletes a pool: first a tombstone for each of its grades, and then each of its rows.

The changelog cannot remove a range of keys, so the rows are removed one by one. Records that arrive meanwhile
wait. They belong to the next pool of the same name, whose versions continue from the old pool's.
"""

from collections.abc import Callable
from typing import Any

from gradewire import limits
from gradewire.engine import lists
from gradewire.engine.context import Context
from gradewire.engine.state import inherited_privacy
from gradewire.engine.state.players import is_nameless
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import fields_left
from gradewire.engine.state.schema import Deletion, EventRef, Meta
from gradewire.engine.tables import PARTS, Part
from gradewire.events.parse import Item

_SUBJECTS_A_STEP = 256
_FIELDS_A_READ = 10_000
# META and CONFIG are needed to open the pool, so they are replaced last. The next pool inherits the others.
_SPARED_ROWS = {META, CONFIG, *inherited_privacy.FIELDS}


class DeletionJob:
    def __init__(self, context: Context, reopen: Callable[[PoolState], None]) -> None:
        self._context = context
        self._pool = context.pool
        self._reopen = reopen
        # Fields that were found, and are still to be removed.
        self._found: tuple[Part, list[Any]] = ("pool", [])

    def has_work(self) -> bool:
        return self._pool.meta.deletion is not None

    def blocks(self, item: Item) -> bool:
        return True

    def step(self, budget: float) -> int:
        deletion = self._pool.meta.deletion
        assert deletion is not None
        if deletion.visited < self._pool.meta.subjects:
            return self._withdraw_grades(deletion, budget)
        return self._remove_rows(int(min(budget, limits.EVENTS)) or 1) or self._finish(deletion)

    def _withdraw_grades(self, deletion: Deletion, budget: float) -> int:
        heads = self._pool.players.listed(deletion.visited, int(min(budget, _SUBJECTS_A_STEP)) or 1)
        self._context.updates.withdraw(heads)
        private = (str(head.subject) for head in heads if head.hidden)
        self._pool.players.inherited_privacy.add(player for player in private if not is_nameless(player))
        deletion.visited += len(heads)
        return len(heads)

    def _remove_rows(self, most: int) -> int:
        if not self._found[1]:
            self._found = self._find_fields(max(most, _FIELDS_A_READ))
        part, fields = self._found
        removed = fields[-most:]
        del fields[-most:]
        self._pool.rows.changes.remove(part, removed)
        return len(removed)

    def _find_fields(self, count: int) -> tuple[Part, list[Any]]:
        pool, store = self._pool, self._context.store
        self._context.flush()
        for part in PARTS:
            if part != "waiting":
                fields = fields_left(store, pool.name, part, count, pool.rows.changes.of(part))
                if fields := [one for one in fields if part != "pool" or one not in _SPARED_ROWS]:
                    return part, fields
        return "pool", []

    def _finish(self, deletion: Deletion) -> int:
        """Replace the pool with an empty one, which keeps the waiting records and the deletion's outcome."""
        pool, old = self._pool, self._pool.meta
        meta = Meta(old.kind, epoch=old.epoch + 1, deletion_id=deletion.id, removed_at=old.removed_at)
        meta.version = meta.deleted_at = old.version + 1
        meta.last_deletion, meta.forwarded = old.last_deletion, old.forwarded
        # One late result would otherwise bring a hidden pool, or a private player, back for all to see.
        meta.has_private_players = old.has_private_players
        meta.starts_hidden, meta.starts_hiding_provisional = pool.config.hidden, pool.config.hide_provisional
        if old.waiting_from < old.waiting_until:
            meta.waiting_from, meta.waiting_until = old.waiting_from, old.waiting_until
            meta.unfinished = old.unfinished
        pool.rows.put("pool", CONFIG, None)
        pool.rows.save("pool", META, meta)
        pool.rows.forget_reads()
        emptied = PoolState(pool.rows, pool.kind, writing=True)
        if deletion.sender:
            emptied.outcomes.add(deletion.sender, "applied", None)
        self._reopen(emptied)
        return 1


def start_deletion(context: Context, deletion: Deletion) -> None:
    """Hide the pool from readers, and withdraw its lists so that no notice on the topic names a player."""
    pool, meta = context.pool, context.pool.meta
    context.updates.take_pending()
    context.updates.announce_withdrawal(lists.editions(pool), EventRef("delete", deletion.id))
    while meta.awaits_rule and context.waiting:  # The deletion has overtaken these records of the old pool.
        context.waiting.remove_first()
    meta.awaits_rule = False
    meta.exists, meta.set_aside, meta.deletion = False, None, deletion
