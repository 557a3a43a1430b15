"""Published lists. An edition is a snapshot, and only an erased player's id ever changes in it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec import Raw, Struct, structs

from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import decoder, encode
from gradewire.engine.state.schema import AnyHead, Edition, EventRef, Standing, WithdrawnEdition
from gradewire.events.models import WithdrawEvent
from gradewire.events.times import to_datetime

_INDEX = b"lists"
_WITHDRAWN = b"withdrawn-lists"
_PAGE = 256

_Row = TypeVar("_Row")

Difference = tuple[str, float | None, float | None]
"""A player, and their grades in the edition before and in this one."""


class PackedStanding(Struct, array_like=True, gc=False):
    """A `Standing` whose details are not decoded, so that a whole list is quick to read and small."""

    player: str
    grade: float
    played: int
    at: int | None
    official: bool
    details: Raw


class OfficialGrades(Mapping[str, Standing]):
    """In a list system: the newest list's latest edition, by player, unless another system made it."""

    def __init__(self, pool: PoolState) -> None:
        self._rows = {
            row.player: row
            for edition in editions(pool)[-1:]
            if edition.system == pool.config.system
            for row in _read_rows(pool, edition, PackedStanding, 0, edition.players)
        }

    def __getitem__(self, player: str) -> Standing:
        return _unpacked([self._rows[player]])[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def packed(standings: list[Standing]) -> list[PackedStanding]:
    rows: list[PackedStanding] = decoder(list[PackedStanding]).decode(encode(standings))
    return rows


def standings_at(pool: PoolState, until: int) -> list[Standing]:
    """Every player's grade over the results played before a time, highest first."""
    return sorted(standings_of(pool, pool.players.everyone(), until), key=_highest_first)


def standings_of(pool: PoolState, subjects: Iterable[AnyHead], until: int) -> Iterator[Standing]:
    """Partnerships, and players who had no grade at that time, are left out."""
    cut = keys.before_results_at(until)
    heads = [head for head in subjects if isinstance(head.subject, str)]
    pool.timelines.fetch((head, cut) for head in heads)
    for head in heads:
        place = pool.timelines.place(head, cut)
        if state := pool.graded_state(head, place.state, until):
            yield pool.standing(str(head.subject), state, place.at, until)


def editions(pool: PoolState) -> list[Edition]:
    """In order of date, then of edition."""
    return pool.rows.load("pool", _INDEX, list[Edition], [])


def list_dates(pool: PoolState) -> list[int]:
    """Of the lists that are published or due."""
    return [one.until for one in editions(pool)] + [due.until for due in pool.meta.due_lists]


def rows_of(pool: PoolState, edition: Edition, start: int = 0, end: int | None = None) -> list[Standing]:
    end = edition.players if end is None else min(end, edition.players)
    return _read_rows(pool, edition, Standing, start, end)


def differences(before: list[Standing], after: list[Standing]) -> list[Difference]:
    old, new = ({row.player: row for row in rows} for rows in (before, after))
    return [
        (player, old[player].grade if player in old else None, new[player].grade if player in new else None)
        for player in new | old
        if old.get(player) != new.get(player)
    ]


def freeze(
    pool: PoolState, until: int, rows: list[PackedStanding], version: int, cause: EventRef
) -> tuple[Edition, list[Difference]] | None:
    """Store a new edition of the list for a date. Returns None if its latest edition says the same."""
    rows.sort(key=_highest_first)
    index = editions(pool)
    last = next((edition for edition in reversed(index) if edition.until == until), None)
    changes = differences(rows_of(pool, last), _unpacked(rows)) if last else []
    if last and not changes and last.system == pool.config.system:
        return None
    earlier = [*index, *(one.edition for one in withdrawn_editions(pool))]
    number = 1 + max((one.edition for one in earlier if one.until == until), default=0)
    edition = Edition(until, number, pool.config.system, len(rows), len(changes), version, cause)
    _save_rows(pool, edition, rows)
    pool.rows.save("pool", _INDEX, sorted([*index, edition], key=lambda one: (one.until, one.edition)))
    return edition, changes


def changes_in(pool: PoolState, edition: Edition) -> list[Difference]:
    """How an edition differs from the one before it."""
    if not edition.changed:
        return []
    earlier = [one for one in editions(pool) if one.until == edition.until and one.edition < edition.edition]
    return differences(rows_of(pool, earlier[-1]), rows_of(pool, edition)) if earlier else []


def rename_player(pool: PoolState, edition: Edition, old: str, new: str) -> None:
    rows = rows_of(pool, edition)
    if any(row.player == old for row in rows):
        renamed = (structs.replace(row, player=new) if row.player == old else row for row in rows)
        _save_rows(pool, edition, sorted(renamed, key=_highest_first))


def withdrawn_editions(pool: PoolState) -> list[WithdrawnEdition]:
    """In the order that they were withdrawn."""
    return pool.rows.load("pool", _WITHDRAWN, list[WithdrawnEdition], [])


def drop_reasons(pool: PoolState, must_go: Callable[[str | None], bool]) -> None:
    """Of withdrawals."""
    if records := withdrawn_editions(pool):
        kept = [structs.replace(one, reason=None) if must_go(one.reason) else one for one in records]
        pool.rows.save("pool", _WITHDRAWN, kept)


def withdraw(pool: PoolState, event: WithdrawEvent) -> list[Edition]:
    """Remove the editions that the event covers, keep a record of them, and return them."""
    index = editions(pool)
    covered = [edition for edition in index if event.covers(edition.until)]
    for edition in covered:
        for page in range(-(-edition.players // _PAGE)):
            pool.rows.put("pool", _field(edition, page), None)
    records = [WithdrawnEdition(edition, event.id, event.reason) for edition in covered]
    pool.rows.save("pool", _WITHDRAWN, withdrawn_editions(pool) + records)
    pool.rows.save("pool", _INDEX, [edition for edition in index if not event.covers(edition.until)])
    return covered


def notice(pool: str, edition: Edition, changes: list[Difference]) -> dict[str, object]:
    """The fields of `events.outputs.ListNotice`."""
    return {
        "pool": pool,
        "system": edition.system,
        "until": to_datetime(edition.until),
        "edition": edition.edition,
        "players": edition.players,
        "changed": edition.changed,
        "differences": [{"player": player, "before": old, "after": new} for player, old, new in changes],
        "version": edition.version,
        "cause": {"type": edition.cause.type, "id": edition.cause.id},
    }


def _unpacked(rows: list[PackedStanding]) -> list[Standing]:
    standings: list[Standing] = decoder(list[Standing]).decode(encode(rows))
    return standings


def _read_rows(pool: PoolState, edition: Edition, shape: type[_Row], start: int, end: int) -> list[_Row]:
    fields = [_field(edition, page) for page in range(start // _PAGE, -(-end // _PAGE))]
    pool.rows.fetch("pool", fields)
    rows: list[_Row] = []
    for field in fields:
        rows += pool.rows.load("pool", field, list[shape], [])  # type: ignore[valid-type]
    return rows[start % _PAGE :][: max(0, end - start)]


def _highest_first(standing: Standing | PackedStanding) -> tuple[float, str]:
    return -standing.grade, standing.player


def _save_rows(pool: PoolState, edition: Edition, rows: Sequence[Standing | PackedStanding]) -> None:
    for page, start in enumerate(range(0, len(rows), _PAGE)):
        pool.rows.save("pool", _field(edition, page), rows[start : start + _PAGE])


def _field(edition: Edition, page: int) -> bytes:
    return b"list/%d/%d/%d" % (edition.until, edition.edition, page)
