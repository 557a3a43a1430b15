"""One pool, for reading. A view remembers what it has read, so open a new one for each question."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from gradewire.engine import lists
from gradewire.engine.grades import AWAITING_LIST, as_provisional, published, to_json
from gradewire.engine.profiles import line_of
from gradewire.engine.state import keys
from gradewire.engine.state.id_index import type_of
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import (
    AnyHead,
    Cause,
    Edition,
    IdRecord,
    Profile,
    Standing,
    StoredEvent,
    StoredInstruction,
)
from gradewire.engine.state.timelines import PAGE, Step
from gradewire.engine.tables import Source
from gradewire.events.models import Instruction
from gradewire.events.outputs import Grade, ListNotice
from gradewire.events.results import Result, players_of
from gradewire.queries.result_status import Fate, fate_of
from gradewire.systems.base import AnySystem, Subject


@dataclass(frozen=True)
class Player:
    """All that a pool holds on a player, short of their history."""

    id: str
    profile: Profile
    official_json: bytes | None  # Exactly as published.
    provisional_json: bytes | None
    merged_into: str | None
    last_played: int | None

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
        self.meta = pool_state.meta
        self.config = pool_state.config

    @classmethod
    def open(cls, source: Source, pool: str) -> "PoolView | None":
        """`meta.exists` is false in a pool that has seen only voids and refused records."""
        rows = Rows(pool, source)
        rows.fetch("pool", [META, CONFIG])
        return None if rows.get("pool", META) is None else cls(PoolState(rows, "games"))

    @property
    def rule(self) -> AnySystem:
        """The system, with the settings in force at the pool's date."""
        return self.pool_state.rulebook.at(self.pool_state.horizon())

    # Players

    def players(self, ids: Iterable[str] | None = None, most: int | None = None) -> list[Player]:
        """The ids that the pool knows, in their order; or everyone, or an even sample of about `most`.

        Some may have no grade.
        """
        roster = self.pool_state.players
        if ids is None:
            heads: Iterable[AnyHead | None] = roster.everyone(most)
        else:
            ids = list(ids)
            roster.fetch(ids)
            heads = map(roster.find, ids)
        return [_player(head) for head in heads if head and isinstance(head.subject, str) and _is_known(head)]

    def player(self, id_: str) -> Player | None:
        return next(iter(self.players([id_])), None)

    def identity(self, player: str) -> str:
        """The id that holds a player's results: their own, unless they are merged."""
        return list(line_of(self.pool_state.players, player))[-1]

    def state(self, player: str) -> Any:
        """The rule's state for a player now: the starting state for a newcomer."""
        head = self.pool_state.players.root(player)
        return head.state or self.pool_state.start_of(head, self.rule)

    def carried(self, player: str) -> dict[str, Any]:
        """The `state` of a `player` event that moves this player into another pool."""
        return self.rule.carry(self.state(player))

    def partnerships(self, player: str | None = None) -> list[tuple[tuple[str, str], Grade]]:
        """A player's partnerships, or all of them, highest first. A grade's `player` joins the two ids."""
        roster = self.pool_state.players
        if player is None:
            heads = list(roster.everyone())
        else:
            pairs = [(min(player, other), max(player, other)) for other in roster.head(player).partners]
            roster.fetch(pairs)
            heads = [roster.head(pair) for pair in pairs]
        found = []
        for head in heads:
            if head.state and not isinstance(head.subject, str):
                standing = self.pool_state.standing(
                    _label(head.subject), head.state, head.at, self.pool_state.horizon()
                )
                found.append((head.subject, self._grade(standing, None, head.count, self._cause(head.last))))
        return sorted(found, key=lambda item: (-item[1].grade, item[0]))

    def grades_at(self, until: int) -> list[Grade]:
        """The grades that the standing results played before a time give, highest first."""
        standings = lists.standings_at(self.pool_state, until)
        return [self._grade(self._unlisted(one), None, 0, Cause("export", None)) for one in standings]

    # History. A row's `version` is its place in the subject's timeline, from 1.

    def history(self, subject: Subject, limit: int | None = None, before: int | None = None) -> list[Grade]:
        """The grade after each row that counts, newest first; with `before`, those of lower versions."""
        head = self.pool_state.players.find(subject)
        if head is None:
            return []
        end = head.count if before is None else min(head.count, before - 1)
        limit = head.count if limit is None else limit
        steps: list[Step] = []
        while end > 0 and len(steps) < limit:
            start = max(0, end - max(limit - len(steps), PAGE))
            steps += reversed(list(self.pool_state.timelines.steps(head, start, end)))
            end = start
        return self._rows(head, steps[:limit])

    def changes(self, id_: str) -> list[Grade]:
        """The history row that a standing, final result gave each of its players."""
        dossier = self.pool_state.ids.dossier(id_)
        result = self.pool_state.ids.current(dossier)
        if result is None or isinstance(result, StoredInstruction) or dossier.arrival is None:
            return []
        key, timelines = keys.of_result(result, dossier.arrival), self.pool_state.timelines
        self.pool_state.players.fetch(players_of(result))
        heads = [
            self.pool_state.players.head(one) for one in dict.fromkeys(map(self.identity, players_of(result)))
        ]
        timelines.fetch(heads, key)
        rows = []
        for head in heads:
            if (place := timelines.place(head, key)).has_row:
                rows += self._rows(head, list(timelines.steps(head, place.index, place.index + 1)))
        return rows

    # Events

    def lookup(self, ids: list[str]) -> list[tuple[StoredEvent | None, IdRecord]]:
        """Each id's highest revision, if any arrived, and its dossier. Two round trips for them all."""
        register = self.pool_state.ids
        register.fetch(ids)
        return [(register.current(dossier), dossier) for dossier in map(register.dossier, ids)]

    def fate(self, id_: str) -> Fate | None:
        return fate_of(self.pool_state, id_)

    def slots(self, before: int | None = None) -> Iterator[tuple[int, StoredEvent]]:
        """Events with their arrival numbers, newest first, voided ones too."""
        end = self.meta.arrivals if before is None else min(before, self.meta.arrivals)
        stride = 64
        while end > 0:
            some = range(max(0, end - stride), end)
            self.pool_state.journal.fetch(some)
            yield from ((arrival, self.pool_state.journal[arrival]) for arrival in reversed(some))
            end, stride = some.start, min(stride * 2, 8192)

    def standing_results(self) -> list[Result]:
        """The final results that stand, in rating order, under the player ids that they came with."""
        found = {
            keys.of_result(slot, arrival): slot
            for arrival, slot in self.slots()
            if not isinstance(slot, StoredInstruction) and not slot.voided and getattr(slot, "final", True)
        }
        return [found[key] for key in sorted(found)]

    def instructions(self) -> Iterator[Instruction]:
        """The standing events other than results, newest first."""
        return (
            to_instruction(slot)
            for _, slot in self.slots()
            if isinstance(slot, StoredInstruction) and not slot.voided
        )

    def results_from(self, source: str) -> list[Result]:
        """The results, voided ones too, that came from a file."""
        return list(self.pool_state.journal.results_from(source))

    def running(self) -> list[StoredEvent]:
        self.pool_state.journal.fetch(self.meta.running)
        return [self.pool_state.journal[arrival] for arrival in self.meta.running]

    # Lists

    def editions(self) -> list[Edition]:
        """In order of date, then of edition."""
        return lists.editions(self.pool_state)

    def list_rows(self, edition: Edition, start: int = 0, end: int | None = None) -> list[Grade]:
        """Highest first."""
        rows = lists.rows_of(self.pool_state, edition, start, end)
        return [self._grade(row, None, edition.version, edition.cause, edition.system) for row in rows]

    def notice(self, edition: Edition) -> ListNotice:
        """With all of its differences from the edition before."""
        changes = []
        for other in self.editions():
            if (other.until, other.edition + 1) == (edition.until, edition.edition):
                changes = lists.differences(
                    *(lists.rows_of(self.pool_state, one) for one in (other, edition))
                )
        return ListNotice.model_validate(lists.notice(self.name, edition, changes))

    def _rows(self, head: AnyHead, steps: list[Step]) -> list[Grade]:
        places = [keys.unpack(step.key) for step in steps]
        self.pool_state.journal.fetch(arrival for _, arrival in places if arrival is not None)
        rows = []
        for step, (at, _) in zip(steps, places, strict=True):
            standing = self._unlisted(self.pool_state.standing(_label(head.subject), step.after, at, at))
            previous = self.pool_state.rulebook.at(at).read(step.before, at).grade
            rows.append(self._grade(standing, previous, step.index + 1, self._cause(step.key)))
        return rows

    def _unlisted(self, standing: Standing) -> Standing:
        return as_provisional(standing, AWAITING_LIST) if self.rule.calendar else standing

    def _cause(self, key: bytes) -> Cause:
        arrival = keys.unpack(key)[1]
        slot = None if arrival is None else self.pool_state.journal[arrival]
        return Cause("close", None) if slot is None else Cause(type_of(slot), slot.id)

    def _grade(
        self,
        standing: Standing,
        previous: float | None,
        version: int,
        cause: Cause,
        system: str | None = None,
    ) -> Grade:
        grade = published(self.name, system or self.config.system, standing, previous, version, cause)
        return Grade.model_validate_json(to_json(grade))


def _is_known(head: AnyHead) -> bool:
    return bool(head.count or head.profile or head.official or head.provisional or head.into or head.merged)


def _player(head: AnyHead) -> Player:
    played = keys.last_played(head.keys)
    played = head.page_at if played is None else played
    profile = head.profile or Profile()
    return Player(str(head.subject), profile, head.official, head.provisional, head.into, played)


def _label(subject: Subject) -> str:
    return subject if isinstance(subject, str) else " & ".join(subject)
