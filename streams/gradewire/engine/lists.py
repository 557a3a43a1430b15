"""Published lists. An edition is a snapshot, and only an erased player's id ever changes in it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec import Raw, Struct, structs

from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import decoder, encode
from gradewire.engine.state.schema import AnyHead, Edition, Standing, WithdrawnEdition
from gradewire.engine.steps import Steps, chunks
from gradewire.events.models import WithdrawEvent
from gradewire.events.times import to_datetime

PAGE = 256
"""How many standings are stored together. The stored editions depend on this number."""

_INDEX = b"lists"
_WITHDRAWN = b"withdrawn-lists"
_PAGES_A_READ = 8

# What the work on a list costs, in timeline rows.
_READ_STANDINGS_A_ROW = 8
_STORED_BYTES_A_ROW = 50  # Storing is quick in the engine, but the whole batch waits for Kafka and Redis.

Difference = tuple[str, float | None, float | None]
"""A player, and their grades in the edition before and in this one."""

PackedRow = tuple[float, str, bytes]
"""A negated grade, a player, and their encoded `Standing`. It is small, and sorts in a list's order."""


class _StandingStart(Struct, array_like=True, gc=False):
    """The first fields of a `Standing`, which are decoded without the rest."""

    player: str
    grade: float


class OfficialGrades(Mapping[str, Standing]):
    """A list system's official grades, by player: the latest edition of the newest list.

    The mapping is empty if another system made that edition.
    """

    def __init__(self, rows: dict[str, bytes]) -> None:
        self._rows = rows

    def __getitem__(self, player: str) -> Standing:
        return _unpacked(self._rows[player])

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def official_grades(pool: PoolState) -> Steps[OfficialGrades]:
    rows: dict[str, bytes] = {}
    for edition in editions(pool)[-1:]:
        for page in pages_of(pool, edition) if edition.system == pool.config.system else ():
            rows.update((player, standing) for _, player, standing in page)
            yield len(page) // _READ_STANDINGS_A_ROW
    return OfficialGrades(rows)


def packed(standing: Standing) -> PackedRow:
    return -standing.grade, standing.player, encode(standing)


def standings_at(pool: PoolState, until: int) -> list[Standing]:
    """Return every player's standing over the results played before a time, highest grade first."""
    return sorted(
        standings_of(pool, pool.players.everyone(), until), key=lambda one: (-one.grade, one.player)
    )


def standings_of(pool: PoolState, subjects: Iterable[AnyHead], until: int) -> Iterator[Standing]:
    """Yield the subjects' standings at a time. Partnerships, and players with no grade then, are left out."""
    cut = keys.before_results_at(until)
    heads = [head for head in subjects if isinstance(head.subject, str)]
    pool.timelines.fetch((head, cut) for head in heads)
    for head in heads:
        place = pool.timelines.place(head, cut)
        if state := pool.graded_state(head, place.state, until):
            yield pool.standing(str(head.subject), state, place.at, until)


def editions(pool: PoolState) -> list[Edition]:
    """The published editions, in order of date and then of edition number."""
    return pool.rows.load("pool", _INDEX, list[Edition], [])


def list_dates(pool: PoolState) -> list[int]:
    """The dates of the lists that are published or due."""
    return [one.until for one in editions(pool)] + [due.until for due in pool.meta.due_lists]


def rows_of(pool: PoolState, edition: Edition, start: int = 0, end: int | None = None) -> list[Standing]:
    end = edition.players if end is None else min(end, edition.players)
    fields = [_field(edition, number) for number in range(start // PAGE, -(-end // PAGE))]
    pool.rows.fetch("pool", fields)
    rows: list[Standing] = []
    for field in fields:
        rows += pool.rows.load("pool", field, list[Standing], [])
    return rows[start % PAGE :][: max(0, end - start)]


def pages_of(pool: PoolState, edition: Edition) -> Iterator[list[PackedRow]]:
    """Yield an edition's pages, reading a few at a time."""
    numbers = _page_numbers(edition)
    for number in numbers:
        if not pool.rows.has("pool", _field(edition, number)):
            pool.rows.fetch("pool", (_field(edition, ahead) for ahead in numbers[number:][:_PAGES_A_READ]))
        yield _page(pool, edition, number)


def save_page(pool: PoolState, edition: Edition, number: int, page: Sequence[PackedRow]) -> int:
    """Store one page of an edition, and return the cost in timeline rows."""
    value = encode([Raw(standing) for _, _, standing in page])
    pool.rows.put("pool", _field(edition, number), value)
    return len(value) // _STORED_BYTES_A_ROW


def remove_pages(pool: PoolState, edition: Edition) -> None:
    for number in _page_numbers(edition):
        pool.rows.put("pool", _field(edition, number), None)


def add_edition(pool: PoolState, edition: Edition) -> None:
    index = sorted([*editions(pool), edition], key=lambda one: (one.until, one.edition))
    pool.rows.save("pool", _INDEX, index)


def differences(
    before: Iterable[list[PackedRow]], after: Iterable[list[PackedRow]]
) -> Steps[list[Difference]]:
    """Compare two editions' pages.

    Differences come in the later edition's order, then the removed players.
    """
    old: dict[str, bytes] = {}
    for page in before:
        old.update((player, standing) for _, player, standing in page)
        yield len(page) // _READ_STANDINGS_A_ROW
    changes: list[Difference] = []
    for page in after:
        for negated_grade, player, standing in page:
            if (was := old.pop(player, None)) is None:
                changes.append((player, None, -negated_grade))
            elif was != standing and (old_standing := _unpacked(was)) != _unpacked(standing):
                changes.append((player, old_standing.grade, -negated_grade))
        yield len(page) // 2
    for gone in chunks(old.values(), PAGE):
        changes += ((one.player, one.grade, None) for one in map(_unpacked, gone))
        yield len(gone) // 2
    return changes


def changes_in(pool: PoolState, edition: Edition) -> Steps[list[Difference]]:
    """Return the differences between an edition and the previous edition of the same list."""
    earlier = [one for one in editions(pool) if one.until == edition.until and one.edition < edition.edition]
    if not (edition.changed and earlier):
        return []
    return (yield from differences(pages_of(pool, earlier[-1]), pages_of(pool, edition)))


def rename_player(pool: PoolState, edition: Edition, old: str, new: str) -> Steps[None]:
    """Replace a player's id in an edition.

    Equal grades are in order of id, so the renamed row may have to move, which it does one page at a time.
    Every step leaves each player listed once. After a crash, the row is found under either id and moved on.
    """
    for number, page in enumerate(pages_of(pool, edition)):  # noqa: B007
        if found := next((row for row in page if row[1] in (old, new)), None):
            break
        yield len(page) // _READ_STANDINGS_A_ROW
    else:
        return
    row = packed(structs.replace(_unpacked(found[2]), player=new))
    page = sorted(row if one is found else one for one in page)
    yield save_page(pool, edition, number, page)
    for direction in 1, -1:
        while number + direction in _page_numbers(edition):
            first, neighbour = min(number, number + direction), _page(pool, edition, number + direction)
            rows = page + neighbour if direction == 1 else neighbour + page
            if (in_order := sorted(rows)) == rows:
                break
            halves = in_order[:PAGE], in_order[PAGE:]
            number, page = (first, halves[0]) if row in halves[0] else (first + 1, halves[1])
            yield save_page(pool, edition, first, halves[0]) + save_page(pool, edition, first + 1, halves[1])


def withdrawn_editions(pool: PoolState) -> list[WithdrawnEdition]:
    """The withdrawn editions, in the order in which they were withdrawn."""
    return pool.rows.load("pool", _WITHDRAWN, list[WithdrawnEdition], [])


def drop_reasons(pool: PoolState, must_go: Callable[[str | None], bool]) -> None:
    """Remove from the records of withdrawals each reason for which `must_go` returns True."""
    if records := withdrawn_editions(pool):
        kept = [structs.replace(one, reason=None) if must_go(one.reason) else one for one in records]
        pool.rows.save("pool", _WITHDRAWN, kept)


def withdraw(pool: PoolState, event: WithdrawEvent) -> list[Edition]:
    """Remove the editions that the event covers, keep a record of them, and return them."""
    index = editions(pool)
    covered = [edition for edition in index if event.covers(edition.until)]
    for edition in covered:
        remove_pages(pool, edition)
    records = [WithdrawnEdition(edition, event.id, event.reason) for edition in covered]
    pool.rows.save("pool", _WITHDRAWN, withdrawn_editions(pool) + records)
    pool.rows.save("pool", _INDEX, [edition for edition in index if not event.covers(edition.until)])
    return covered


def notice(pool: str, edition: Edition, changes: list[Difference]) -> dict[str, object]:
    """Return the fields of an `events.outputs.ListNotice`."""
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


def _unpacked(standing: bytes) -> Standing:
    unpacked: Standing = decoder(Standing).decode(standing)
    return unpacked


def _page(pool: PoolState, edition: Edition, number: int) -> list[PackedRow]:
    field = _field(edition, number)
    starts: list[_StandingStart] = pool.rows.load("pool", field, list[_StandingStart], [])
    standings: list[Raw] = pool.rows.load("pool", field, list[Raw], [])
    return [(-one.grade, one.player, bytes(raw)) for one, raw in zip(starts, standings, strict=True)]


def _page_numbers(edition: Edition) -> range:
    return range(-(-edition.players // PAGE))


def _field(edition: Edition, page: int) -> bytes:
    return b"list/%d/%d/%d" % (edition.until, edition.edition, page)
