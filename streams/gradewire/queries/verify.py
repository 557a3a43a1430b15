"""Recomputes a pool from its standing events by the fast loop, and names what differs from its tables.

It holds each player's state and a checksum of their rows, and never a whole history.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from gradewire.engine import lists
from gradewire.engine.activity import last_played
from gradewire.engine.agenda import Agenda
from gradewire.engine.config import fold_config, standing_pool_events
from gradewire.engine.grades import from_json
from gradewire.engine.loop_input import counted_results, given_grades, results_in_order
from gradewire.engine.participants import participants_of
from gradewire.engine.profiles import fold_profile
from gradewire.engine.running import RunningSessions
from gradewire.engine.seasons import board_member, final_field, final_standing
from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import date_of
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import AnyHead, EventRef, Profile, StoredInstruction
from gradewire.engine.state.search import search_entries
from gradewire.engine.state.timeline_pages import page_numbers
from gradewire.engine.state.timelines import applied
from gradewire.engine.steps import at_once
from gradewire.engine.tables import Board, Output, Request, Source
from gradewire.engine.updates import Updates
from gradewire.events.models import ExcludeEvent, MergeEvent, PlayerEvent
from gradewire.queries.view import PoolView
from gradewire.systems.base import Subject
from gradewire.systems.changes import GradeChange
from gradewire.systems.loop import GivenGrades, RatingLoop

_HEADS_A_READ = 256
_CAUSE = EventRef("verify", None)


@dataclass
class Indexes:
    """What a pool's boards and tally should hold."""

    boards: Mapping[Board, Mapping[str, float | None]] = field(default_factory=dict)
    tally: dict[str, int] = field(default_factory=dict)


@dataclass
class Verdict:
    events: int = 0
    subjects: int = 0
    rows: int = 0
    differences: list[str] = field(default_factory=list)
    # Players who played on while the pool was being read. Their history is compared, but not their grade.
    moved_on: set[Subject] = field(default_factory=set)
    # What the pool's boards and counters should hold, for a caller that can read those.
    expected: Indexes = field(default_factory=Indexes)
    has_counters: bool = True  # Sealed results stay in the counters, and cannot be counted again.


@dataclass(slots=True)
class _RowSum:
    """The count and a checksum of the rows that count in a timeline."""

    rows: int = 0
    checksum: int = 0

    def add(self, at: int, entry: Any) -> None:
        what = None if isinstance(entry, bytes | GradeChange) else entry  # A change shows in the states.
        self.rows, self.checksum = self.rows + 1, hash((self.checksum, at, what))


class _JournalOnly:
    """A pool's journal and lists, with no player in it."""

    def __init__(self, rows: Rows) -> None:
        self._source: Source = rows.source

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        return [
            [None] * len(request[2]) if request[1] == "heads" else self._source.read([request])[0]
            for request in requests
        ]


def verify(view: PoolView) -> Verdict:
    """The pool must have no unfinished correction. What is sealed is taken as it stands."""
    stored, verdict = view.pool_state, Verdict(events=view.status.arrivals)
    fresh = _without_players(stored)
    verdict.differences += _fold_instructions(stored, fresh)
    sums = _rate_again(stored, fresh, _note_play(stored, fresh))
    if stored.meta.has_private_players or stored.meta.erased:  # Hiding outlasts the events that began it.
        stored.players.fetch(list(fresh.players.heads))
        for subject, head in fresh.players.heads.items():
            head.hidden = stored.players.find_or_blank(subject).hidden
    _publish(fresh)
    for start in range(0, stored.meta.subjects, _HEADS_A_READ):
        heads = stored.players.listed(start, _HEADS_A_READ)
        pages = [(head, slot) for head in heads for slot in range(min(16, len(page_numbers(head))))]
        stored.timelines.pages.fetch(pages)
        for head in heads:
            _compare(stored, head, fresh.players.find_or_add(head.subject), sums[head.subject], verdict)
        _expect_sealed_final_tables(stored, fresh, heads)
        stored.forget_history()
    for right in fresh.players.heads.values():
        if stored.players.find(right.subject) is None and right.state is not None:
            verdict.differences.append(f"{right.subject!r}: is missing")
        if isinstance(right.subject, str):
            entries = search_entries(right.subject, right.profile)
            fresh.rows.changes.boards["names"].update(dict.fromkeys(entries, 0.0))
    verdict.has_counters = stored.meta.sealed_until is None
    verdict.expected = Indexes(boards=fresh.rows.changes.boards, tally=fresh.stats.flush())
    return verdict


def _without_players(stored: PoolState) -> PoolState:
    rows = Rows(stored.name, _JournalOnly(stored.rows))
    rows.save("pool", META, structs.replace(stored.meta, subjects=0))
    rows.save("pool", CONFIG, stored.config)
    return PoolState(rows, stored.kind, writing=True)


def _fold_instructions(stored: PoolState, fresh: PoolState) -> Iterator[str]:
    """Give the fresh pool its players' details, merges and exclusions. Yields what is wrong with the pool."""
    date, described = stored.meta.latest_removed, defaultdict[str, list[int]](list)
    pool_events = []
    for arrival, event in fresh.journal.events():
        if (at := date_of(event)) is not None and (date is None or at > date):
            date = at
        if isinstance(event, StoredInstruction) and not event.voided:
            instruction = to_instruction(event)
            if isinstance(instruction, PlayerEvent | ExcludeEvent):
                described[instruction.player].append(arrival)
            elif isinstance(instruction, MergeEvent):
                fresh.players.find_or_add(instruction.player).into = instruction.into
                fresh.players.find_or_add(instruction.into).merged += (instruction.player,)
            elif event.type == "pool":
                pool_events.append(arrival)
    for player, arrivals in described.items():
        fresh.players.find_or_add(player).profile = profile = fold_profile(fresh, arrivals)
        survivor = fresh.players.find_or_add(fresh.players.survivor(player))
        dates = [one for one in (profile.excluded_since, survivor.excluded_since) if one is not None]
        survivor.excluded_since = min(dates, default=None)
    if date != stored.meta.date:
        yield "the pool's date is not that of its latest standing result"
    fresh.config.events = pool_events
    config = fold_config(stored.kind, standing_pool_events(fresh).values())
    config.hidden |= stored.config.hidden
    config.hide_provisional |= stored.config.hide_provisional
    if stored.config != structs.replace(config, events=stored.config.events):
        yield "the pool's settings are not those of its pool events"


def _note_play(stored: PoolState, fresh: PoolState) -> defaultdict[int, set[Subject]]:
    """Tell the fresh pool when each player last played. Gives who played in each season, numbered from 0."""
    played_in = defaultdict[int, set[Subject]](set)
    if not (stored.meta.seasons or stored.config.inactive_days):
        return played_in
    starts = [keys.unpack(key)[0] for key in stored.meta.seasons]

    def note(subject: Subject, at: int) -> None:
        fresh.players.find_or_add(subject).last = keys.before_results_at(at)
        played_in[bisect_right(starts, at)].add(subject)

    for head, _, _ in _sealed_states(stored) if stored.meta.sealed_until is not None else ():
        if (at := last_played(stored, head, before=stored.first_open_key())) is not None:
            note(head.subject, at)
    for *_, result in results_in_order(fresh):
        participants = participants_of(fresh, result)
        for subject in *participants.subjects, *participants.left_out:
            note(subject, result.at)
    return played_in


def _expect_sealed_final_tables(stored: PoolState, fresh: PoolState, heads: Sequence[AnyHead]) -> None:
    ends = [key for key in stored.meta.seasons if key < stored.first_open_key()]
    entries = [(end, head.subject) for end in ends for head in heads if isinstance(head.subject, str)]
    stored.rows.fetch("pages", (final_field(*entry) for entry in entries))
    for end, player in entries:
        if standing := final_standing(stored, end, player):
            fresh.rows.changes.boards["seasons"][board_member(end, standing)] = 0.0


def _rate_again(
    stored: PoolState, fresh: PoolState, played_in: Mapping[int, set[Subject]]
) -> defaultdict[Subject, _RowSum]:
    given, states = given_grades(fresh), {}
    ratings = dict(given.first_ratings)
    if stored.meta.sealed_until is not None:
        for head, state, at in _sealed_states(stored):
            fresh.players.find_or_add(head.subject).at = at
            if state is not None:
                states[head.subject] = state
            elif (sealed := stored.sealed_history(head)).has_result:
                ratings[head.subject] = sealed.first_rating
    starts = {subject: start for subject, start in given.starts.items() if subject not in states}
    merged = {head.subject for head in fresh.players.heads.values() if head.into}
    loop = RatingLoop(
        fresh.rulebook,
        GivenGrades(starts, given.changes, ratings),
        {subject: state for subject, state in states.items() if subject not in merged},
    )
    sums = defaultdict[Subject, _RowSum](_RowSum)
    ends = ((season, key) for season, key in enumerate(stored.meta.seasons) if key >= stored.first_open_key())
    for rule, event, subjects, before, entries in loop.run(counted_results(fresh), fresh.horizon()):
        if isinstance(entries, str):
            continue
        if event.type == "season":
            season, end = next(ends)
            for subject, state in zip(subjects, before, strict=True):
                if isinstance(subject, str) and subject in played_in[season]:
                    member = board_member(end, fresh.standing(subject, state, None, event.at))
                    fresh.rows.changes.boards["seasons"][member] = 0.0
        for subject, entry in zip(subjects, entries, strict=True):
            if entry is not None:
                sums[subject].add(event.at, entry)
                fresh.players.find_or_add(subject).at = event.at
                if not isinstance(entry, GradeChange) and (forecast := rule.forecast(entry)):
                    fresh.stats.count(forecast, event.at, 1)
    for subject, state in (states | loop.states).items():
        fresh.players.find_or_add(subject).state = state
    return sums


def _sealed_states(stored: PoolState) -> Iterator[tuple[AnyHead, Any, int | None]]:
    key = stored.first_open_key()
    for start in range(0, stored.meta.subjects, _HEADS_A_READ):
        heads = stored.players.listed(start, _HEADS_A_READ)
        stored.timelines.fetch((head, key) for head in heads)
        for head in heads:
            place = stored.timelines.place(head, key)
            yield head, place.state, place.at
        stored.forget_history()


def _publish(fresh: PoolState) -> None:
    updates = Updates(fresh, Agenda(fresh), running := RunningSessions(fresh), Output())
    official = at_once(lists.official_grades(fresh))
    updates.follow_newest_list([*fresh.players.heads, *running.players(), *official], official, _CAUSE)
    updates.publish_pending()


def _compare(stored: PoolState, head: AnyHead, right: AnyHead, right_sum: _RowSum, verdict: Verdict) -> None:
    verdict.subjects += bool(right_sum.rows or right.grade is not None)
    verdict.rows += right_sum.rows
    try:
        found, has_moved_on, problems = _read_timeline(stored, head)
    except LookupError as error:
        found, has_moved_on, problems = right_sum, False, [str(error)]
    if found != right_sum:
        problems.append(f"the history differs ({found.rows} rows stored, {right_sum.rows} recomputed)")
    if has_moved_on:
        verdict.moved_on.add(head.subject)
    else:
        problems += _compare_heads(head, right)
    verdict.differences += [f"{head.subject!r}: {problem}" for problem in problems]


def _read_timeline(stored: PoolState, head: AnyHead) -> tuple[_RowSum, bool, list[str]]:
    """The open rows that the pool had when it was opened, whether more have come, and faults in its pages."""
    found, has_moved_on, problems = _RowSum(), False, []
    since, index = stored.first_open_key(), head.sealed_rows
    first = stored.timelines.pages.get(head, 0)
    state, at = (first.state, first.at) if head.sealed_rows else (None, None)
    for page, rows in stored.timelines.paged_rows(head):
        if (page.state, page.at, page.index) != (state, at, index):
            problems = [f"the checkpoint before row {index + 1} is not what the rows before it come to"]
        index += len(rows)
        for key, entry in rows:
            time, arrival = keys.unpack(key)
            has_moved_on = has_moved_on or (arrival or 0) >= stored.meta.arrivals
            if entry is not None:
                state, at = applied(stored.rulebook.at(time), state or head.origin, entry, time), time
                if key >= since and not has_moved_on:
                    found.add(time, entry)
    if (state, at) != (head.state, head.at):
        problems.append("the stored state is not what its rows come to")
    return found, has_moved_on, problems


def _compare_heads(head: AnyHead, right: AnyHead) -> Iterator[str]:
    if head.state != right.state:
        yield "the stored state is not the recomputed one"
    if head.is_inactive != right.is_inactive and head.grade is not None:
        yield f"is {'off' if head.is_inactive else 'on'} the leaderboards, against inactive_days"
    if _details(head) != _details(right):
        yield "the player's details are not those of their events"
    for status in "official", "provisional":
        yield from _compare_grades(status, _content(getattr(head, status)), _content(getattr(right, status)))


def _compare_grades(status: str, stored: Mapping[str, Any], right: Mapping[str, Any]) -> Iterator[str]:
    for name in stored.keys() | right.keys() if stored and right else ["grade"]:
        if stored.get(name) != right.get(name):
            yield f"{status} {name} is {stored.get(name)}, and should be {right.get(name)}"


def _content(value: bytes | None) -> dict[str, Any]:
    """A grade without the fields that describe its delivery."""
    grade = structs.asdict(from_json(value)) if value else {}
    return {name: item for name, item in grade.items() if name not in ("version", "previous", "cause")}


def _details(head: AnyHead) -> tuple[object, ...]:
    """A player's details without `private`, which outlasts the event that set it."""
    return structs.replace(head.profile or Profile(), events=[], private=False), head.into, set(head.merged)
