"""One pool, for reading. A view caches the rows that it reads, so open a new view for each query."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from gradewire.engine import activity, lists
from gradewire.engine.grades import AWAITING_LIST, as_provisional, from_json, published, to_json
from gradewire.engine.loop_input import counted_results, given_grades
from gradewire.engine.participants import Participants, participants_of
from gradewire.engine.profiles import moves_in
from gradewire.engine.state import keys
from gradewire.engine.state.id_index import id_of
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import PAGE, SEALED
from gradewire.engine.state.players import field_of, partnerships_of
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows, decoder
from gradewire.engine.state.schema import (
    AnyHead,
    Edition,
    EventRef,
    Head,
    IdRecord,
    Profile,
    Standing,
    StoredEvent,
    StoredInstruction,
)
from gradewire.engine.steps import at_once
from gradewire.engine.tables import Source
from gradewire.events.fields import Kind
from gradewire.events.models import Instruction
from gradewire.events.outputs import Grade, ListNotice
from gradewire.events.results import Result
from gradewire.events.times import DAY, EARLIEST, format_date
from gradewire.queries import timeline
from gradewire.queries.errors import BadQuery
from gradewire.queries.pool_status import PoolStatus
from gradewire.queries.progress import Correcting, correcting
from gradewire.queries.result_status import ResultStatus, status_of
from gradewire.systems.base import AnySystem, Subject
from gradewire.systems.loop import GivenGrades

_NO_PROFILE = Profile()


@dataclass(slots=True)
class Player:
    """All that a pool stores about a player, except their history."""

    id: str
    profile: Profile
    _head: AnyHead
    _pool_state: PoolState

    @property
    def official_json(self) -> bytes | None:
        """The official grade, exactly as it was published."""
        return self._head.official

    @property
    def provisional_json(self) -> bytes | None:
        return self._head.provisional

    @property
    def merged_into(self) -> str | None:
        return self._head.into

    @property
    def is_private(self) -> bool:
        return self._pool_state.players.is_private(self.id)

    @property
    def is_inactive(self) -> bool:
        return self._head.is_inactive

    @property
    def last_played(self) -> int | None:
        """The time of their latest final result. It may read an older page of their timeline."""
        return activity.last_played(self._pool_state, self._head)

    @property
    def last_moved(self) -> int | None:
        """The time of the newest row of their history."""
        return self._head.at

    @property
    def current_json(self) -> bytes | None:
        return self.provisional_json or self.official_json

    @property
    def current(self) -> Grade | None:
        return Grade.model_validate_json(self.current_json) if self.current_json else None

    @property
    def official(self) -> Grade | None:
        return Grade.model_validate_json(self.official_json) if self.official_json else None


class PoolView:
    def __init__(self, pool_state: PoolState) -> None:
        self.pool_state = pool_state
        self.name = pool_state.name
        self.kind = pool_state.kind
        self.status: PoolStatus = pool_state.meta
        self.config = pool_state.config

    @classmethod
    def open(cls, source: Source, pool: str) -> "PoolView | None":
        """None if the pool has no rows. If it has had only voids and refusals, `status.exists` is false."""
        ((meta, config),) = source.read([(pool, "pool", [META, CONFIG])])
        return cls.from_rows(source, pool, meta, config)

    @classmethod
    def from_rows(
        cls, source: Source, pool: str, meta: bytes | None, config: bytes | None
    ) -> "PoolView | None":
        """As `open`, for a caller that has read the pool's own two rows."""
        rows = Rows(pool, source)
        rows.learn((pool, "pool", [META, CONFIG]), [meta, config])
        return None if meta is None else cls(PoolState(rows, "games"))

    @property
    def date(self) -> int:
        """The time that grades are shown as of. It is `EARLIEST` before any result."""
        return self.pool_state.horizon()

    @property
    def latest_time(self) -> int:
        """An upper bound on the time of every row in every player's history."""
        return max(self.date, self.status.date or EARLIEST)

    @property
    def rule(self) -> AnySystem:
        """The system, with the settings in force at the pool's date."""
        return self.rule_at(self.date)

    @property
    def settled_kind(self) -> Kind | None:
        """The pool's kind, or None if the pool has been deleted and not yet created again."""
        is_free = self.pool_state.meta.deletion or (self.status.deleted_at and not self.status.exists)
        return None if is_free else self.kind

    @property
    def correcting(self) -> Correcting | None:
        return correcting(self.pool_state.meta)

    @property
    def has_background_work(self) -> bool:
        """Whether a correction, or the removal of sealed rows, is under way."""
        return self.status.unfinished is not None or self.pool_state.meta.sealing is not None

    @property
    def season_start(self) -> int:
        """When the current season began."""
        return keys.unpack(self.status.seasons[-1])[0] if self.status.seasons else EARLIEST

    def rule_at(self, time: int) -> AnySystem:
        return self.pool_state.rulebook.at(time)

    # Players

    def players(self, ids: Iterable[str] | None = None, most: int | None = None) -> list[Player]:
        """The given players that the pool knows, in the order given. Some may have no grade.

        With no `ids` it returns every player, or an even sample of about `most` players.
        """
        players = self.pool_state.players
        if ids is None:
            heads: Iterable[AnyHead | None] = players.everyone(most)
        else:
            ids = list(ids)
            players.fetch(ids)
            heads = map(players.find, ids)
        return _players(self.pool_state, heads)

    def players_from(self, ids: Sequence[str], rows: Sequence[bytes | None]) -> list[Player]:
        """Like `players`, for a caller that has read the players' rows. These rows replace cached ones."""
        decode = decoder(Head[self.pool_state.rulebook.base.state_type]).decode  # type: ignore[name-defined]
        found = {id_: decode(row) for id_, row in zip(ids, rows, strict=True) if row}
        self.pool_state.players.heads.update(found)
        missing = [field_of(id_) for id_ in ids if id_ not in found]
        self.pool_state.rows.learn((self.name, "heads", missing), [None] * len(missing))
        return _players(self.pool_state, found.values())

    def fetch_players(self, ids: Iterable[str]) -> None:
        """Prefetch these players in one round trip."""
        self.pool_state.players.fetch(set(ids))

    def player(self, id_: str) -> Player | None:
        return next(iter(self.players([id_])), None)

    def identity(self, player: str) -> str:
        """The id that holds a player's results: their own, unless they are merged."""
        return self.pool_state.players.survivor(player)

    def enrolled(self, ids: Collection[str]) -> set[str]:
        """The ids that have a row in the pool. Unlike `players`, it keeps those with only voided results."""
        self.fetch_players(ids)
        return {id_ for id_ in ids if self.pool_state.players.find(id_)}

    def aged(self, player: Player, grade: bytes) -> bytes:
        """Update a current grade's details to the pool's date. Any other grade is returned unchanged."""
        rule, state = self.rule, player._head.state
        details = rule.aged_details(state, self.date) if rule.ages and state else None
        if not details or grade != player.current_json:
            return grade
        stored = from_json(grade)
        return to_json(structs.replace(stored, details=stored.details | details))

    def aliases(self, player: str) -> set[str]:
        """Every id whose results count as this player's, their own among them."""
        head = self.pool_state.players.find(self.identity(player))
        return {str(one.subject) for one in self.pool_state.players.with_merged(head)} if head else {player}

    def private(self, ids: Iterable[str]) -> set[str]:
        """The given ids that belong to private players."""
        ids, players = set(ids), self.pool_state.players
        players.fetch(ids)
        return set(filter(players.is_private, ids))

    def state(self, player: str) -> Any:
        """The rule's state for a player now: the starting state for a newcomer."""
        head = self.pool_state.players.find_or_blank(self.identity(player))
        return head.state or self.pool_state.start_of(head, self.rule)

    def carried(self, player: str) -> dict[str, Any]:
        """The `state` of a `player` event that moves this player into another pool."""
        return self.rule.carry(self.state(player))

    def partnerships(self, player: str | None = None) -> list[tuple[tuple[str, str], Grade]]:
        """A player's partnerships, or all of them, highest first. A grade's `player` joins the two ids."""
        players = self.pool_state.players
        if player is None:
            heads = list(players.everyone())
        else:
            pairs = partnerships_of(players.find_or_blank(self.identity(player)))
            players.fetch(pairs)
            heads = [players.find_or_blank(pair) for pair in pairs]
        found = []
        for head in heads:
            if head.state and not isinstance(head.subject, str):
                standing = self.pool_state.standing(_label(head.subject), head.state, head.at, self.date)
                cause = self._cause(timeline.last_arrival(head)) if head.last else EventRef(SEALED.type, None)
                found.append((head.subject, self._grade(standing, None, head.count, cause)))
        return sorted(found, key=lambda item: (-item[1].grade, item[0]))

    def grades_at(self, until: int) -> list[Grade]:
        """The grades that the standing results played before a time give, highest first."""
        return self.grades_of(self.standings_at(until), "export")

    def grades_of(self, standings: Iterable[Standing], cause_type: str) -> list[Grade]:
        """Turn standings that were never published into grades. Their version is 0."""
        return [self._grade(self._unlisted(one), None, 0, EventRef(cause_type, None)) for one in standings]

    def standings_at(self, until: int) -> list[Standing]:
        """As `grades_at`, in the compact form that lists are stored in."""
        self.require_unsealed(until)
        return lists.standings_at(self.pool_state, until)

    def require_unsealed(self, time: int) -> None:
        """Raise `BadQuery` if this time is before the seal, where grades can no longer be calculated."""
        sealed = self.status.sealed_until
        if sealed is not None and time < sealed:
            raise BadQuery(
                f"pool {self.name} is sealed up to {format_date(sealed)}: ask for a later date, or a list"
            )

    # History. A row's `version` is its place in the subject's timeline, from 1.

    def history(self, subject: Subject, limit: int | None = None, before: int | None = None) -> list[Grade]:
        """The grade after each row that counts, newest first; with `before`, those of lower versions.

        A merged id's history is that of the id which it is merged into.
        """
        head = self.pool_state.players.find(self.identity(subject) if isinstance(subject, str) else subject)
        if head is None:
            return []
        return self.history_rows(head, timeline.latest_rows(self.pool_state, head, limit, before))

    def history_rows(self, head: AnyHead, rows: Iterable[timeline.TimelineRow]) -> list[Grade]:
        return self._grades([(head, row) for row in rows])

    def head(self, player: str) -> AnyHead:
        """The record that holds a player's timeline, for the functions of `timeline`."""
        return self.pool_state.players.find_or_blank(self.identity(player))

    def sealed_points(self, player: str, official_only: bool = False) -> list[tuple[int, float, int]]:
        """A time, a grade and a count for each week or quarter in which the player's rows are sealed."""
        kept = self.pool_state.sealed_history(self.pool_state.players.find_or_blank(player))
        if not official_only:
            return kept.points
        # Under a rule with a calendar, only a published list makes a grade official.
        since = None if self.rule.calendar else kept.official_since
        return [point for point in kept.points if since is not None and point[0] >= since]

    def changes(self, id_: str) -> list[Grade]:
        """The history row that a standing, final result gave each of its players."""
        ((result, record),) = self.lookup([id_])
        if result is None or isinstance(result, StoredInstruction) or record.arrival is None:
            return []
        self.fetch_players(result.players)
        found = map(self.pool_state.players.find, dict.fromkeys(map(self.identity, result.players)))
        heads = [head for head in found if head]
        return self._grades(timeline.rows_of_result(self.pool_state, heads, result, record.arrival))

    def meetings(self, one: str, other: str) -> list[StoredEvent]:
        """The results that count for both players, newest first."""
        mine, theirs = (self.pool_state.players.find(self.identity(id_)) for id_ in (one, other))
        return (
            self.events_at(timeline.shared_arrivals(self.pool_state, mine, theirs)) if mine and theirs else []
        )

    def has_played_since(self, player: str, since: int) -> bool:
        head = self.pool_state.players.find(player)
        played = activity.last_played(self.pool_state, head) if head else None
        return played is not None and played >= since

    # Events

    def lookup(self, ids: list[str]) -> list[tuple[StoredEvent | None, IdRecord]]:
        """Each id's highest revision, if any arrived, and its record. It takes two round trips in all."""
        index = self.pool_state.ids
        index.fetch(ids)
        return [(index.current(record), record) for record in map(index.record, ids)]

    def result_status(self, id_: str) -> ResultStatus | None:
        return status_of(self.pool_state, id_)

    def participants(self, result: Result) -> Participants:
        """Whose result it is, once merges and exclusions are taken into account."""
        return participants_of(self.pool_state, result)

    def events_at(self, arrivals: Sequence[int]) -> list[StoredEvent]:
        """The events with these arrival numbers, voided ones too."""
        self.pool_state.journal.fetch(arrivals)
        return [self.pool_state.journal[arrival] for arrival in arrivals]

    def slots(
        self, before: int | None = None, since: int = 0, read_ahead: bool = True
    ) -> Iterator[tuple[int, StoredEvent]]:
        """Events with their arrival numbers, newest first: voided ones too, but not sealed ones.

        Reading ahead saves round trips, but may decode many pages of large results that are never used.
        """
        end = self.status.arrivals if before is None else min(before, self.status.arrivals)
        stride = 64
        while end > since:
            some = range(max(since, end - stride if read_ahead else (end - 1) // PAGE * PAGE), end)
            self.pool_state.journal.fetch(some)
            events = ((arrival, self.pool_state.journal[arrival]) for arrival in reversed(some))
            yield from (placed for placed in events if placed[1] is not SEALED)
            end, stride = some.start, min(stride * 2, 8192)

    def latest_results(self) -> list[Result]:
        """The standing, final results of the latest day of play and perhaps more, in order of arrival."""
        end, days = self.date + 1, 1
        while True:  # A tick may have moved the pool's date on.
            start = end - days * DAY
            found = list(self.pool_state.journal.results_between(max(start, EARLIEST), end))
            if found or start <= EARLIEST:
                return found
            days *= 4

    def loop_input(self) -> tuple[GivenGrades, list[Result]]:
        """All that `RatingLoop` needs to rate the results that are not sealed."""
        return given_grades(self.pool_state), self.results_to_rate()

    def results_to_rate(self) -> list[Result]:
        """The unsealed results in rating order, with merges and exclusions applied."""
        return list(counted_results(self.pool_state, in_memory=True))

    def instructions(self) -> Iterator[Instruction]:
        """The standing events other than results, newest first. Each has an id."""
        return (event for _, event in _standing_instructions(self.slots()))

    def profile_events(self, player: str) -> list[tuple[int, Instruction]]:
        """The standing `player` and `exclude` events of a player and their aliases, by arrival number."""
        members = self.players(self.aliases(player))
        arrivals = sorted(arrival for member in members for arrival in member.profile.events)
        return list(_standing_instructions(zip(arrivals, self.events_at(arrivals), strict=True)))

    def results_from(self, source: str) -> list[Result]:
        """The results, voided ones too, that came from a file."""
        return list(self.pool_state.journal.results_from(source))

    def running(self) -> list[StoredEvent]:
        return self.events_at(self.status.running)

    # Lists

    def editions(self) -> list[Edition]:
        """Every edition of every list, ordered by date and then by edition."""
        return lists.editions(self.pool_state)

    def list_rows(self, edition: Edition, start: int = 0, end: int | None = None) -> list[Grade]:
        """An edition's rows from `start` up to `end`, the highest grade first."""
        return [self.listed(edition, row) for row in lists.rows_of(self.pool_state, edition, start, end)]

    def listed(self, edition: Edition, row: Standing) -> Grade:
        return self._grade(row, None, edition.version, edition.cause, edition.system)

    def notice(self, edition: Edition) -> ListNotice:
        """An edition's notice, with all of its differences from the previous edition."""
        changes = at_once(lists.changes_in(self.pool_state, edition))
        return ListNotice.model_validate(lists.notice(self.name, edition, changes))

    def _grades(self, rows: list[tuple[AnyHead, timeline.TimelineRow]]) -> list[Grade]:
        self.pool_state.journal.fetch(row.arrival for _, row in rows if row.arrival is not None)
        grades = []
        for head, row in rows:
            standing = self.pool_state.standing(_label(head.subject), row.after, row.at, row.at)
            is_moving_in = moves_in(self.pool_state, head, row.arrival, row.number == 1)
            previous = None if is_moving_in else self.rule_at(row.at).read(row.before, row.at).grade
            grades.append(
                self._grade(self._unlisted(standing), previous, row.number, self._cause(row.arrival))
            )
        return grades

    def _unlisted(self, standing: Standing) -> Standing:
        return as_provisional(standing, AWAITING_LIST) if self.rule.calendar else standing

    def _cause(self, arrival: int | None) -> EventRef:
        slot = None if arrival is None else self.pool_state.journal[arrival]
        return EventRef("close", None) if slot is None else EventRef(slot.type, slot.id)

    def _grade(
        self,
        standing: Standing,
        previous: float | None,
        version: int,
        cause: EventRef,
        system: str | None = None,
    ) -> Grade:
        grade = published(self.name, system or self.config.system, standing, previous, version, cause)
        return Grade.model_validate_json(to_json(grade))


def _players(pool_state: PoolState, heads: Iterable[AnyHead | None]) -> list[Player]:
    return [
        Player(head.subject, head.profile or _NO_PROFILE, head, pool_state)
        for head in heads
        if head and isinstance(head.subject, str) and _is_known(head)
    ]


def _standing_instructions(events: Iterable[tuple[int, StoredEvent]]) -> Iterator[tuple[int, Instruction]]:
    for arrival, stored in events:
        if isinstance(stored, StoredInstruction) and not stored.voided:
            yield arrival, to_instruction(structs.replace(stored, id=id_of(stored, arrival)))


def _is_known(head: AnyHead) -> bool:
    return bool(head.count or head.profile or head.official or head.provisional or head.into or head.merged)


def _label(subject: Subject) -> str:
    return subject if isinstance(subject, str) else " & ".join(subject)
