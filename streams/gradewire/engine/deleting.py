"""Deletes a pool: a tombstone for each of its grades, in slices, and then all of its tables at once.

The name keeps its partition, so a replay routes each record as it first did, and a new pool of that name goes
on from the old one's versions. Records that come meanwhile wait, and belong to the new pool.
"""

from gradewire.engine.state.pool import META, PoolState
from gradewire.engine.state.schema import AnyHead, Deletion, Meta
from gradewire.engine.tables import Batch
from gradewire.events.sender import Sender

_SUBJECTS_A_STEP = 256


def start_deletion(pool: PoolState, id_: str | None, sender: Sender | None) -> None:
    """Readers find no pool from now on."""
    meta = pool.meta
    meta.exists, meta.set_aside, meta.deletion = False, None, Deletion(id_, sender)


def withdraw_grades(pool: PoolState, budget: float, version: int, batch: Batch) -> int:
    """Gives the rows that it took, and 0 once no grade is left."""
    deletion = pool.meta.deletion
    assert deletion is not None
    heads = pool.players.listed(deletion.visited, int(min(budget, _SUBJECTS_A_STEP)))
    for head in heads:
        add_tombstones(pool.name, head, version, batch)
    deletion.visited += len(heads)
    return len(heads)


def add_tombstones(pool: str, head: AnyHead, version: int, batch: Batch) -> None:
    """For whatever the grade topics hold of a subject."""
    for topic, grade in (batch.official, head.official), (batch.provisional, head.provisional):
        if grade:
            topic.append((f"{pool}/{head.subject}".encode(), None, version))


def is_ready_to_drop(meta: Meta) -> bool:
    return meta.deletion is not None and meta.deletion.visited >= meta.subjects


def drop_tables(pool: PoolState, version: int) -> PoolState:
    """Gives what is left under the name: the records that wait, and the answer for the deletion's sender."""
    old, deletion = pool.meta, pool.meta.deletion
    assert deletion is not None
    meta = Meta(old.kind, epoch=version, deleted_at=version, deletion_id=deletion.id)
    if old.waiting_from < old.waiting_until:
        meta.waiting_from, meta.waiting_until = old.waiting_from, old.waiting_until
        meta.unfinished = old.unfinished
    pool.rows.drop_tables()
    pool.rows.save("pool", META, meta)
    emptied = PoolState(pool.rows, pool.kind, writing=True)
    if deletion.sender:
        emptied.outcomes.add(deletion.sender, "applied", None)
    return emptied
