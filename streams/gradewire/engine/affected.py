"""Records the results that a void, an exclusion or a merge touches, and how each had changed the grades.

This is done as the event arrives, because the correction that follows rewrites those timeline rows.
"""

from collections.abc import Iterator
from itertools import islice

from gradewire import limits
from gradewire.engine.activity import last_played
from gradewire.engine.participants import participants_of
from gradewire.engine.rating import NOT_THE_RULES_FAULT
from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.pool import PoolState, affected_field
from gradewire.engine.state.schema import AffectedRows, AnyHead, StoredEvent, StoredInstruction
from gradewire.engine.state.timeline_pages import page_numbers
from gradewire.engine.state.timelines import applied
from gradewire.events.models import ExcludeEvent, MergeEvent
from gradewire.events.results import Result
from gradewire.events.times import EARLIEST

_MOST_ROWS_READ_AHEAD = 20_000

_RowKey = tuple[str, bytes, str]
"""A player, and a result's key and id."""


def note_affected(pool: PoolState, arrival: int, old: StoredEvent | None, new: StoredEvent | None) -> None:
    """Record the results that an event affects.

    Call this before the handler runs. `new` is None for a void.
    """
    if new is None and old is not None and is_standing_result(old):
        key = keys.of_result(old, arrival)
        pool.players.fetch(old.players)
        for player in dict.fromkeys(map(pool.players.survivor, old.players)):
            head = pool.players.for_update(player)
            head.voided = b"".join(sorted({*keys.split(head.voided), key})[-limits.VOIDS_IN_HISTORY :])
        pool.rows.save("pool", affected_field(arrival), _changes(pool, _rows_of(pool, old, key)))
    elif isinstance(new, StoredInstruction) and new.type in ("exclude", "merge"):
        event = to_instruction(new)
        assert isinstance(event, ExcludeEvent | MergeEvent)
        since = event.since if isinstance(event, ExcludeEvent) else None
        pool.rows.save("pool", affected_field(arrival), affected_through(pool, event.player, since))


def fetch_for_voids(pool: PoolState, ids: list[str]) -> None:
    """Read the results with these ids, and the rows that `note_affected` will need, in few round trips."""
    pool.ids.fetch(ids)
    arrivals = (arrival for id_ in ids if (arrival := pool.ids.record(id_).arrival) is not None)
    results = ((one, arrival) for arrival in arrivals if is_standing_result(one := pool.journal[arrival]))
    rows = ((player, keys.of_result(one, arrival)) for one, arrival in results for player in one.players)
    wanted = list(islice(rows, _MOST_ROWS_READ_AHEAD))
    pool.players.fetch({player for player, _ in wanted})
    pool.timelines.fetch((head, key) for player, key in wanted if (head := pool.players.find(player)))


def affected_through(
    pool: PoolState, player: str, since: int | None, most: int | None = None
) -> AffectedRows:
    """Return how a player's results from `since` on changed the others' grades, in up to `most` rows."""
    head = pool.players.find_or_blank(pool.players.survivor(player))
    since, most = EARLIEST if since is None else since, most or limits.AFFECTED_ROWS
    affected = _changes(pool, _others_rows(pool, head, since, most), most)
    if pool.meta.sealed_until is not None:
        times = (last_played(pool, one, pool.first_open_key()) for one in pool.players.with_merged(head))
        if any(at is not None and at >= since for at in times):
            affected.sealed_until = pool.meta.sealed_until
    return affected


def grade_after(pool: PoolState, head: AnyHead, key: bytes) -> float:
    """Return a player's grade after all rows up to and including a key, as of that key's time."""
    place, at = pool.timelines.place(head, key), keys.unpack(key)[0]
    rule = pool.rulebook.at(at)
    state = place.state or head.origin or pool.start_of(head, rule)
    if place.entry is not None:
        state = applied(rule, state, place.entry, at)
    return float(rule.read(state, at).grade)


def rename_player(pool: PoolState, events: list[tuple[int, StoredEvent]], old: str, new: str) -> None:
    """Rename a player in the `AffectedRows` of these events, which are given with their arrival numbers."""
    fields = [
        affected_field(arrival)
        for arrival, event in events
        if event.voided or event.revision or isinstance(event, StoredInstruction)
    ]
    pool.rows.fetch("pool", fields)
    for field in fields:
        noted = pool.rows.load("pool", field, AffectedRows, None)
        if noted and any(row[0] == old for row in noted.rows):
            noted.rows = [
                (new if player == old else player, id_, change) for player, id_, change in noted.rows
            ]
            noted.latest = [(new if player == old else player, key, was) for player, key, was in noted.latest]
            pool.rows.save("pool", field, noted)


def _rows_of(pool: PoolState, result: Result, key: bytes) -> Iterator[_RowKey]:
    return ((one, key, result.id) for one in participants_of(pool, result).subjects if isinstance(one, str))


def _others_rows(pool: PoolState, head: AnyHead, since: int, most: int) -> Iterator[_RowKey]:
    """Yield a row key for each other player in a player's results, newest result first."""
    found = list(islice(_result_keys(pool, head, pool.first_open_key(since)), most + 1))
    for start in range(0, len(found), 128):  # A few large sessions may be all that there is room for.
        arrivals = {key: keys.unpack(key)[1] or 0 for key in found[start : start + 128]}
        pool.journal.fetch(arrivals.values())
        results = {key: one for key, at in arrivals.items() if is_standing_result(one := pool.journal[at])}
        pool.players.fetch({player for result in results.values() for player in result.players})
        for key, result in results.items():
            yield from (row for row in _rows_of(pool, result, key) if row[0] != head.subject)


def _result_keys(pool: PoolState, head: AnyHead, since: bytes) -> Iterator[bytes]:
    pages, newest = pool.timelines.pages, len(page_numbers(head))
    for slot in range(newest, -1, -1):
        if (newest - slot) % 16 == 1:
            pages.fetch((head, ahead) for ahead in range(max(0, slot - 15), slot + 1))
        for key in reversed(list(keys.split(pages.get(head, slot).keys))):
            if key < since:
                return
            if keys.is_result(key):
                yield key


def _changes(pool: PoolState, rows: Iterator[_RowKey], most: int | None = None) -> AffectedRows:
    wanted, noted = list(islice(rows, most or limits.AFFECTED_ROWS)), set[str]()
    affected = AffectedRows([], is_complete=next(rows, None) is None)
    heads = [pool.players.find_or_blank(player) for player, _, _ in wanted]
    pool.timelines.fetch(zip(heads, (key for _, key, _ in wanted), strict=True))
    for head, (player, key, id_) in zip(heads, wanted, strict=True):
        try:
            if (change := _change_at(pool, head, key)) is not None:
                affected.rows.append((player, id_, change))
                if player not in noted and head.state is not None:
                    noted.add(player)
                    at = keys.unpack(head.last)[0]
                    grade = float(pool.rulebook.at(at).read(head.state, at).grade)
                    affected.latest.append((player, head.last, grade))
        except NOT_THE_RULES_FAULT:
            raise
        except Exception:  # The rule fails on this row, and this event may be the cure.
            affected.is_complete = False
    return affected


def _change_at(pool: PoolState, head: AnyHead, key: bytes) -> float | None:
    place, at = pool.timelines.place(head, key), keys.unpack(key)[0]
    rule, before = pool.rulebook.at(at), place.state or head.origin
    if place.entry is None or before is None:
        return None
    return float(rule.read(applied(rule, before, place.entry, at), at).grade - rule.read(before, at).grade)
