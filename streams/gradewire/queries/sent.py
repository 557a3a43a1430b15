"""What a sender asks of a pool, before it sends events and after."""

from collections.abc import Sequence

from gradewire import limits
from gradewire.engine.config import standing_pool_events
from gradewire.engine.participants import rating_given_for
from gradewire.engine.profiles import drops_name
from gradewire.engine.state import keys
from gradewire.engine.state.change_log import UNDOING, ChangeLog
from gradewire.engine.state.instructions import to_instruction, to_stored
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import Profile, StoredInstruction, StoredLogEntry
from gradewire.engine.tables import Outcome, Source
from gradewire.events.models import Instruction
from gradewire.events.results import Result
from gradewire.events.times import DAY
from gradewire.queries.change_log import CORRECTED_BY_HAND
from gradewire.queries.view import PoolView


def open_for_ids(source: Source, pool: str, ids: Sequence[str]) -> PoolView | None:
    """Open a view in which these ids can be looked up safely while a worker stores their events."""
    rows = Rows(pool, source)
    rows.fetch("ids", map(str.encode, ids))  # Before `Meta`, so that `arrivals` covers their events.
    rows.fetch("pool", [META, CONFIG])
    return None if rows.get("pool", META) is None else PoolView(PoolState(rows, "games"))


def outcomes_of(view: PoolView, delivery: str, indexes: list[int]) -> dict[int, tuple[Outcome, str | None]]:
    """The outcome and reason of each of a delivery's events. Events not yet processed are left out."""
    return view.pool_state.outcomes.of(delivery, indexes)


def is_stored_as(stored: StoredInstruction, event: Instruction) -> bool:
    """Whether an event says the same as a stored one, whatever their ids and revisions."""
    return stored.digest == to_stored(event).digest


def name_was_dropped(view: PoolView, profile: Profile) -> bool:
    arrivals = [arrival for arrival in profile.events if arrival < view.status.arrivals]
    events = view.events_at(arrivals if profile.name is None else [])
    standing = (event for event in events if isinstance(event, StoredInstruction) and not event.voided)
    return any(drops_name(to_instruction(event)) for event in standing)


def whose_starting_grade_changes(view: PoolView, result: Result) -> str | None:
    """An established player who would start from the rating in this result, and not from their present one.

    A provisional player's first results may still arrive in any order, within a day of each other.
    """
    pool_state = view.pool_state
    ((stored, record),) = view.lookup([result.id])
    key = keys.of_result(result, view.status.arrivals if record.arrival is None else record.arrival)
    for player in result.players:
        rating = result.rating_of(player)
        head = pool_state.players.find_or_blank(view.identity(player))
        has_own_start = head.profile is not None and head.profile.start.grade is not None
        if rating is None or not head.count or has_own_start or pool_state.sealed_history(head).has_result:
            continue
        if isinstance(stored, Result) and _place_and_rating(stored, player) == _place_and_rating(
            result, player
        ):
            continue  # A repeat, a restoration or a corrected score.
        first = next((one for one, _ in pool_state.timelines.rows(head) if keys.is_result(one)), None)
        if first is None or key > first:
            continue
        first_at, arrival = keys.unpack(first)
        is_established = head.official is not None or first_at - result.at > DAY
        if is_established and rating != rating_given_for(
            pool_state, head.subject, pool_state.journal[arrival or 0]
        ):
            return player
    return None


def _place_and_rating(result: Result, player: str) -> tuple[int, int, float | None]:
    return result.at, result.sequence, result.rating_of(player) if player in result.players else None


def latest_files(view: PoolView, entries: int) -> list[tuple[str, str]]:
    """The name and the source of each file among the latest entries of the pool's log, the latest first."""
    last_results = [
        (entry.label, arrivals[0])
        for entry in ChangeLog(view.pool_state.rows).entries(entries)
        if entry.label and entry.label not in (*UNDOING, CORRECTED_BY_HAND)
        if (arrivals := _written_by(entry))
    ]
    events = view.events_at([arrival for _, arrival in last_results])
    return [
        (name, event.source)
        for (name, _), event in zip(last_results, events, strict=True)
        if isinstance(event, Result) and event.source
    ]


def _written_by(entry: StoredLogEntry) -> list[int]:
    """Arrival numbers, beginning with a result's: a file sends its players' details before its results."""
    revised = [step.arrival for step in entry.replaced if step.new_revision is not None]
    return revised[::-1] + [end - 1 for _, end in reversed(entry.added)]


def remembered_mappings(view: PoolView) -> dict[str, str]:
    """How to read each layout of sheet, by the key of its headings. Only the latest are kept."""
    mappings: dict[str, str] = {}
    for event in reversed(standing_pool_events(view.pool_state).values()):
        mappings = (event.mappings or {}) | mappings
        if len(mappings) >= limits.MAPPINGS:
            break
    return mappings
