"""Erases a player: a nameless id replaces their id in every row, and their details are dropped.

Voided results and replaced revisions are in no timeline, so the job goes through the whole journal in steps.
The player's own head and timeline move to the nameless id in the last step. An erasure starts only when no
correction is unfinished, and no correction runs until it ends, so no rating meets a half-renamed player.
"""

import json
from collections.abc import Callable

from msgspec import structs

from gradewire import limits
from gradewire.engine import affected, lists, seasons
from gradewire.engine.context import Context
from gradewire.engine.grades import from_json, to_json
from gradewire.engine.hiding import follow_privacy
from gradewire.engine.nameless import (
    erase_from_fields,
    erase_from_result,
    mentions,
    nameless_id,
    reason_left,
    with_nameless_id,
)
from gradewire.engine.profiles import fold_profile
from gradewire.engine.state import journal
from gradewire.engine.state.change_log import UNDOING
from gradewire.engine.state.players import partnerships_of
from gradewire.engine.state.pool import PoolState, sealed_field
from gradewire.engine.state.schema import AnyHead, Erasure, EventRef, StoredInstruction
from gradewire.engine.state.search import search_entries
from gradewire.engine.steps import Steps, Task
from gradewire.events.models import EraseEvent
from gradewire.events.parse import Item
from gradewire.events.results import Result
from gradewire.events.times import EARLIEST
from gradewire.systems import SYSTEMS, system_type
from gradewire.systems.base import Subject

ERASED_REASON = "the reason concerned a player who has been erased"
ERASED_FILE_NAME = "a file that was named after an erased player"

_PAGES_A_STEP = 16
_ROWS_A_STEP = 100  # The cost of one part of a stage, in timeline rows.
_REFUSALS_A_STEP = 256
_LOG_ENTRIES_A_STEP = 256
_FORMER_NAMES = 20


def birth_years_count(pool: PoolState) -> bool:
    """Whether the pool's system, or that of one of its lists, rates by age."""
    systems = {pool.config.system, *(edition.system for edition in lists.editions(pool))}
    return any("born" in system_type(one).state_type.__struct_fields__ for one in systems if one in SYSTEMS)


def erased_a_public_player(pool: PoolState, version: int) -> bool:
    """Whether the public may see the tombstones of an erasure that ended at this version."""
    return pool.rows.load("pool", _public_field(version), bool, False)


def start_erasure(pool: PoolState, event: EraseEvent) -> None:
    meta = pool.meta
    meta.erased += 1
    while pool.players.find(nameless_id(meta.erased)):
        meta.erased += 1
    pool.outcomes.flush()  # So that every page of outcomes is counted below.
    profile = pool.players.find_or_blank(event.player).profile
    meta.erasure = Erasure(
        event.player,
        nameless_id(meta.erased),
        profile.name if profile else None,
        birth_years_count(pool),
        EventRef(event.type, event.id),
        steps_left=[
            _steps(meta.arrivals, _PAGES_A_STEP * journal.PAGE),
            _steps(meta.refused_ids, _REFUSALS_A_STEP),
            _steps(min(meta.outcome_pages, limits.OUTCOME_PAGES), _PAGES_A_STEP),
            *[len(lists.editions(pool))] * 2,
            _steps(pool.log.size(), _LOG_ENTRIES_A_STEP),
        ],
        former_names=_names_given(pool, profile.events if profile else []),
    )


def _names_given(pool: PoolState, arrivals: list[int]) -> list[str]:
    pool.journal.fetch(arrivals)
    names = (json.loads(pool.journal.instruction(arrival).body).get("name") for arrival in arrivals)
    return list(dict.fromkeys(filter(None, names)))[-_FORMER_NAMES:]


class ErasureJob:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._pool = context.pool
        self._agenda = context.agenda
        self._running = context.running
        self._corrections = context.corrections
        self._updates = context.updates
        self.task = Task()

    def has_work(self) -> bool:
        return self._pool.meta.erasure is not None

    def blocks(self, item: Item) -> bool:
        """Block every record except other players' new, final results."""
        pool, erasure = self._pool, self._pool.meta.erasure
        assert erasure is not None
        if not isinstance(item, Result) or not item.final or pool.ids.find(item.id):
            return True
        ids = {id_ for player in item.players for id_ in pool.players.merge_chain(player)}
        return not ids.isdisjoint((erasure.player, erasure.nameless))

    def step(self, budget: float) -> int:
        return self.task.step(self._erase)

    def _erase(self) -> Steps[None]:
        """Run the remaining stages. `Erasure.steps_left` stores the progress, so a crash repeats one part."""
        erasure = self._pool.meta.erasure
        assert erasure is not None
        stages: list[Callable[[Erasure, int], Steps[None] | None]] = [
            self._clean_journal,
            self._clean_refusals,
            self._clean_outcomes,
            self._clean_edition,
            self._replace_notice,
            self._clean_log,
        ]
        for index, stage in enumerate(stages[: len(erasure.steps_left)]):
            while parts_left := erasure.steps_left[index]:
                long_part = stage(erasure, parts_left - 1)
                yield from long_part or ()
                erasure.steps_left[index] -= 1
                yield 1 if long_part else _ROWS_A_STEP
        self._move_to_nameless_id(erasure)
        self._pool.meta.erasure = None

    # The stages. Each call does one numbered part. A part that covers a whole edition returns `Steps`.

    def _clean_journal(self, erasure: Erasure, part: int) -> None:
        pool, running = self._pool, set(self._pool.meta.running)
        events = list(pool.journal.events_in(range(part * _PAGES_A_STEP, (part + 1) * _PAGES_A_STEP)))
        for arrival, event in events:
            if isinstance(event, StoredInstruction):
                self._clean_instruction(erasure, arrival, event)
            elif arrival not in running:  # A running session may be rated at any time, so it is renamed last.
                self._clean_result(erasure, arrival, event)
        affected.rename_player(pool, events, erasure.player, erasure.nameless)
        self._clean_ids(erasure, [event.id for _, event in events if event.id is not None])

    def _clean_refusals(self, erasure: Erasure, part: int) -> None:
        numbers = range(part * _REFUSALS_A_STEP, (part + 1) * _REFUSALS_A_STEP)
        self._clean_ids(erasure, self._pool.ids.refused_ids(numbers))

    def _clean_outcomes(self, erasure: Erasure, part: int) -> None:
        numbers = range(part * _PAGES_A_STEP, (part + 1) * _PAGES_A_STEP)
        self._pool.outcomes.reword(numbers, lambda text: ERASED_REASON if mentions(erasure, text) else text)

    def _clean_edition(self, erasure: Erasure, part: int) -> Steps[None]:
        self._context.scans.forget_list()
        edition = lists.editions(self._pool)[part]
        return lists.rename_player(self._pool, edition, erasure.player, erasure.nameless)

    def _replace_notice(self, erasure: Erasure, part: int) -> Steps[None]:
        """Publish a notice again if it named the player, so that compaction removes the old one."""
        edition = lists.editions(self._pool)[part]
        changes = yield from lists.changes_in(self._pool, edition)
        if any(player == erasure.nameless for player, _, _ in changes):
            self._updates.announce_again(edition, changes, erasure.cause)

    def _clean_log(self, erasure: Erasure, part: int) -> None:
        places = range(part * _LOG_ENTRIES_A_STEP, (part + 1) * _LOG_ENTRIES_A_STEP)
        self._pool.log.relabel(
            places, lambda label: ERASED_FILE_NAME if _names_file(erasure, label) else label
        )

    def _clean_result(self, erasure: Erasure, arrival: int, result: Result) -> None:
        if (erased := erase_from_result(erasure, result)) is not result:
            self._pool.journal.replace(arrival, erased)

    def _clean_instruction(self, erasure: Erasure, arrival: int, stored: StoredInstruction) -> None:
        """Erase the player from an instruction.

        The digest is kept, so a repeat of the event is a duplicate and cannot bring the name back.
        """
        fields = json.loads(stored.body)
        if (erased := erase_from_fields(erasure, fields)) == fields:
            return
        self._pool.journal.replace(arrival, structs.replace(stored, body=json.dumps(erased).encode()))
        if erased.get("state") != fields.get("state") and fields["player"] != erasure.player:
            opponent = self._pool.players.for_update(fields["player"])
            if profile := opponent.profile:
                state = with_nameless_id(erasure, profile.start.state)
                opponent.profile = structs.replace(profile, start=structs.replace(profile.start, state=state))
            self._corrections.mark_timelines(opponent, EARLIEST, erasure.cause)

    def _clean_ids(self, erasure: Erasure, ids: list[str]) -> None:
        for id_, record in self._pool.ids.with_a_past(ids):
            erased = structs.replace(
                record, earlier=[erase_from_result(erasure, one) for one in record.earlier]
            )
            results = (
                one for one in (self._pool.ids.current(record), *record.earlier) if isinstance(one, Result)
            )
            is_theirs = any(not {erasure.player, erasure.nameless}.isdisjoint(one.players) for one in results)
            erased.void_reason = reason_left(erasure, record.void_reason, is_theirs)
            if erasure.player in (record.refusal_players or ()) or mentions(erasure, record.refusal):
                erased.refusal, erased.refusal_players = ERASED_REASON, ()
            if erased != record:
                self._pool.ids.save(id_, erased)

    # The last step

    def _move_to_nameless_id(self, erasure: Erasure) -> None:
        pool, old, new = self._pool, erasure.player, erasure.nameless
        self._updates.publish_pending()  # While the old id still names a player.
        for arrival in pool.meta.running:
            session = pool.journal[arrival]
            assert not isinstance(session, StoredInstruction)
            self._clean_result(erasure, arrival, session)
        self._running.forget()

        head = pool.players.for_update(old)
        version = self._updates.withdraw([head])
        if not head.hidden:
            pool.rows.save("pool", _public_field(version), True)
        self._updates.rank(head, ranked=False)
        names = pool.rows.changes.boards["names"]
        names |= dict.fromkeys(search_entries(old, head.profile)) | dict.fromkeys(
            search_entries(new, None), 0.0
        )
        self._rename_in_other_heads(erasure, head)
        self._rename_subjects(erasure, head)
        self._agenda.rename(old, new)
        seasons.rename_player(pool, old, new)
        lists.drop_reasons(pool, lambda reason: mentions(erasure, reason))

        if head.profile:
            head.profile = structs.replace(
                fold_profile(pool, head.profile.events), private=head.profile.private
            )
        head.official, head.provisional = (
            grade and to_json(structs.replace(from_json(grade), player=new))
            for grade in (head.official, head.provisional)
        )
        self._updates.rank(head)
        follow_privacy(self._context, new)
        self._updates.repeat(head, erasure.cause)
        # No grade comes out differently, but an entry may name an opponent, or depend on the order of ids.
        self._corrections.mark_timelines(head, EARLIEST, erasure.cause)

    def _rename_in_other_heads(self, erasure: Erasure, head: AnyHead) -> None:
        others = [*head.partners, *head.merged, *filter(None, [head.into])]
        self._pool.players.fetch(others)
        for other in map(self._pool.players.for_update, others):
            other.into = with_nameless_id(erasure, other.into)
            other.merged = tuple(with_nameless_id(erasure, list(other.merged)))
            other.partners = tuple(with_nameless_id(erasure, list(other.partners)))

    def _rename_subjects(self, erasure: Erasure, head: AnyHead) -> None:
        """Move the heads and timelines of the player and of their partnerships to the nameless id."""
        pool, partnerships = self._pool, partnerships_of(structs.replace(head, subject=erasure.nameless))
        subjects: dict[Subject, Subject] = {erasure.player: erasure.nameless}
        subjects.update(zip(partnerships_of(head), partnerships, strict=True))
        pool.players.fetch(subjects)
        pool.timelines.forget_bookmarks()
        for old, new in subjects.items():
            own = pool.players.find_or_add(old)
            renamed = structs.replace(own, subject=new)
            pool.timelines.pages.move(own, renamed)
            if own.sealed_rows:
                pool.rows.save("pages", sealed_field(renamed), pool.sealed_history(own))
                pool.rows.put("pages", sealed_field(own), None)
        pool.players.rename(subjects)


def _names_file(erasure: Erasure, label: str) -> bool:
    """Whether a log label is a file name that mentions the player. Labels in `UNDOING` must not change."""
    return label not in UNDOING and mentions(erasure, label)


def _steps(count: int, per_step: int) -> int:
    return -(-count // per_step)


def _public_field(version: int) -> bytes:
    return b"erased-in-public/%d" % version
