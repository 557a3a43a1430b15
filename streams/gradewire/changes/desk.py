"""Plans, previews and sends changes on behalf of one token."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import structs
from pydantic import BaseModel, ConfigDict

from gradewire.changes.base import BaseChange, ChangeError, ChangePlan, find_player
from gradewire.changes.deleting import EraseChange
from gradewire.changes.undo import log_for
from gradewire.errors import ServiceError
from gradewire.events.odd_dates import date_warning
from gradewire.events.parse import check_all
from gradewire.events.times import EARLIEST
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.effects import PlayerMove, new_lists, player_moves
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.outgoing import now
from gradewire.ingest.delivery.players import FROM_FILES
from gradewire.ingest.delivery.pools import new_id
from gradewire.ingest.delivery.report import DeliveryReport, Receipt, Status
from gradewire.ingest.permissions import require_for_records, require_for_voids
from gradewire.ingest.progress import Progress, no_progress
from gradewire.limits import POOLS
from gradewire.queries.affected import Affected, affected_by
from gradewire.queries.answers import Paged
from gradewire.queries.change_log import LogEntry
from gradewire.queries.errors import NoSuchPool
from gradewire.queries.events import EventDetail, event_detail
from gradewire.queries.mistakes import withdrawing_lists_after
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService
from gradewire.queries.setup import StandingChange, player_setup, pool_setup, standing_changes
from gradewire.queries.shadows import is_shadow_of, linked_shadows
from gradewire.queries.snapshot import consistently
from gradewire.queries.view import PoolView
from gradewire.rights import ADMIN, Rights

if TYPE_CHECKING:
    from gradewire.ingest.delivery.live import LiveService

T = TypeVar("T")

_CORRECTIONS = ("void", "exclude", "merge")
_CORRECTIONS_REPORTED = 100
_SETTING_TYPES = ("pool", "player", "exclude", "publish", "tick")
"""The types of event that are accepted even when they change nothing."""


class SentEvent(BaseModel):
    type: str | None
    id: str | None
    status: Status


class ChangeReport(BaseModel):
    """What a change did, or with dry_run what it would do."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    summary: list[str]
    notes: list[str]
    events: list[SentEvent] = []
    """Empty in a dry run."""
    affected: dict[str, Affected] = {}
    """By id, for the first 100 voids, exclusions and merges. Empty in a dry run."""
    moves: list[PlayerMove] = []
    """Only in a dry run."""
    lists: list[str] = []
    """Only in a dry run: a sentence for each edition that would be published."""
    changes_nothing: bool = False
    """Only in a dry run: the pool is already as the change asks."""


class Desk:
    """Plans, previews and sends changes with one token's rights.

    Its methods raise `Forbidden`, `NoSuchPool`, `ChangeError` and `ServiceError`. `connect` opens a delivery
    to the service, and is called only when Kafka is needed.
    """

    def __init__(self, queries: QueryService, connect: Callable[[], "LiveService"], rights: Rights) -> None:
        self._queries = queries
        self._connect = connect
        self._rights = rights

    def change(
        self, pool: str, change: BaseChange, dry_run: bool, progress: Progress = no_progress
    ) -> ChangeReport:
        plan = self.plan(pool, change)
        return self.preview(pool, plan) if dry_run else self.send(pool, plan, change.label, progress)

    def plan(self, pool: str, change: BaseChange) -> ChangePlan:
        self._rights.require("scorer" if change.is_for_scorers else "officer", pool, "make this change")

        def plan_in(visible: VisiblePool) -> ChangePlan | None:
            view = visible.view
            if not view.status.exists:
                return change.plan_for_new_pool(pool, view.kind)
            plan = change.plan(view)
            if not self._rights.has("officer", pool):
                self._require_only_results(pool, plan._replace(events=change.events_to_check(view, plan)))
            return plan

        try:
            plan = self._queries.read(pool, self._rights, plan_in, unmade=True)
        except NoSuchPool:
            plan = change.plan_for_new_pool(pool, "games")
        if plan is None:
            raise NoSuchPool(pool)
        if isinstance(change, EraseChange):
            plan = self._erasing_in_shadows(pool, plan)
        return plan._replace(notes=[*filter(None, [date_warning(change, now())]), *plan.notes])

    def preview(self, pool: str, plan: ChangePlan) -> ChangeReport:
        """Return what the plan would do, by running the engine in memory on the live tables.

        Nothing is sent.
        """
        reader = self._queries.reader
        tables = reader.pool(pool)

        def rehearse() -> ChangeReport:
            rehearsal = OfflineService(tables or reader)
            events = [event for event in _addressed(pool, plan) if event["pool"] == pool]
            receipts = _accepted(deliver_events(events, rehearsal))
            before, after = PoolView.open(reader, pool), rehearsal.view(pool)
            assert after is not None
            moves, lists = player_moves(before, after, rehearsal), new_lists(before, after)
            nothing = not moves and _changes_nothing(plan, receipts, before, after)
            return ChangeReport(
                summary=plan.summary,
                notes=list(plan.notes),
                moves=moves,
                lists=lists,
                changes_nothing=nothing,
            )

        return consistently(tables, rehearse) if tables else rehearse()

    def send(self, pool: str, plan: ChangePlan, label: str, progress: Progress = no_progress) -> ChangeReport:
        """Send the events, and wait for all their effects. `label` names them in the pool's log."""
        report = deliver_events(_addressed(pool, plan), self._connect(), label, progress)
        events = [SentEvent(type=one.type, id=one.id, status=one.status) for one in _accepted(report)]
        notes, affected = [*plan.notes, *report.caveats], dict[str, Affected]()
        corrections = [one.id for one in events if one.id and one.type in _CORRECTIONS]
        refunded = [event["refund_of"] for event in plan.events if "refund_of" in event]
        if ids := list(dict.fromkeys([*corrections, *refunded]))[:_CORRECTIONS_REPORTED]:
            with suppress(NoSuchPool, ServiceError):  # The change succeeded even if this read fails.
                affected, more = self._queries.read(pool, self._rights, partial(_effects_of, ids))
                notes += more
        return ChangeReport(summary=plan.summary, notes=notes, events=events, affected=affected)

    def event(self, pool: str, id_: str) -> EventDetail:
        return self._read(pool, lambda view: event_detail(view, id_))

    def setup(self, pool: str, player: str | None = None) -> dict[str, Any]:
        """Return the set-up of a pool, or of one of its players."""
        if player is None:
            return self._read(pool, pool_setup)
        return self._read(pool, lambda view: player_setup(find_player(view, player)))

    def standing_changes(self, pool: str) -> list[StandingChange]:
        """Return the changes in force, without the player events from files, which would swamp the rest."""
        return self._read(pool, lambda view: standing_changes(view, FROM_FILES))

    def log(self, pool: str, limit: int, before: int | None = None) -> Paged[LogEntry]:
        return self._read(pool, lambda view: log_for(view, self._rights, limit, before))

    def pools_with(self, player: str) -> list[str]:
        """Return the pools that have this player id, among the pools in which the token is an officer.

        A shadow of an earlier pool in the list is left out, because an erasure in that pool also erases in
        its shadows.
        """
        self._rights.require("officer", None, "look for a player in every pool")

        def name_if_known(visible: VisiblePool) -> str | None:
            is_known = self._rights.has("officer", visible.name) and visible.view.enrolled([player])
            return visible.name if is_known else None

        pools = list(filter(None, self._queries.read_each(self._rights, name_if_known, POOLS).items))
        reached, left = set[str](), []
        for pool in pools:
            if pool not in reached:
                left.append(pool)
                reached.update(self._known_in_shadows(pool, [player]))
        return left

    def _erasing_in_shadows(self, pool: str, plan: ChangePlan) -> ChangePlan:
        shadows = self._known_in_shadows(pool, [event["player"] for event in plan.events])
        copies = [{"type": "erase", "pool": name, "player": id_} for name in shadows for id_ in shadows[name]]
        notes = [f"the player is erased in the shadow pool {name} too" for name in shadows]
        return plan._replace(events=[*plan.events, *copies], notes=[*notes, *plan.notes])

    def _known_in_shadows(self, pool: str, players: list[str]) -> dict[str, list[str]]:
        """Return the ids that each of the pool's shadows has, for the shadows that have any.

        Shadows of shadows are included.

        A shadow holds the pool's own data, so the token needs no right in the shadow.
        """

        def look_into(source: str, visible: VisiblePool) -> None:
            if is_shadow_of(view := visible.view, source):
                found[view.name] = sorted(view.enrolled(players))
                links.extend((view.name, shadow) for shadow in linked_shadows(view))

        found: dict[str, list[str]] = {pool: []}
        links = [(pool, shadow) for shadow in self._read(pool, linked_shadows)]
        while links:
            source, shadow = links.pop()
            if shadow not in found:
                with suppress(NoSuchPool):
                    self._queries.read(shadow, ADMIN, partial(look_into, source))
        return {shadow: ids for shadow, ids in found.items() if ids}

    def _read(self, pool: str, work: Callable[[PoolView], T]) -> T:
        self._rights.require("reader", pool, "see the changes")
        return self._queries.read(pool, self._rights, lambda visible: work(visible.view))

    def _require_only_results(self, pool: str, plan: ChangePlan) -> None:
        events = _addressed(pool, plan)
        for ids in require_for_records(self._rights, check_all(events, "games", now())).values():
            require_for_voids(self._rights, pool, ids, self._connect())


def _changes_nothing(
    plan: ChangePlan, receipts: list[Receipt], before: PoolView | None, after: PoolView
) -> bool:
    """Whether a dry run that moved no grade also left everything else as it was."""
    if all(receipt.status in ("duplicate", "voided") for receipt in receipts):
        return True
    events = [event for event in plan.events if event.get("by") != 0]
    if before is None or not before.status.exists or any(one["type"] not in _SETTING_TYPES for one in events):
        return False
    players = [event["player"] for event in plan.events if "player" in event]
    sets_a_dated_grade = any(event["type"] == "player" and event.get("effective_at") for event in plan.events)
    return not sets_a_dated_grade and _setup_of(before, players) == _setup_of(after, players)


def _setup_of(view: PoolView, players: list[str]) -> list[object]:
    """Return everything that `_SETTING_TYPES` can change, without the references to the events themselves."""
    profiles = [structs.replace(player.profile, events=[]) for player in view.players(players)]
    return [structs.replace(view.config, events=[]), view.status.date, view.editions(), profiles]


def _effects_of(ids: list[str], visible: VisiblePool) -> tuple[dict[str, Affected], list[str]]:
    """Return the players whom each correction affected, and a note if a list is now dated after the pool.

    That can happen when a tick is voided.
    """
    view = visible.view
    has_tick = any(event and event.type == "tick" for event, _ in view.lookup(ids))
    remedy = withdrawing_lists_after(view, view.status.date or EARLIEST) if has_tick else None
    return affected_by(view, ids), [f"a list after the pool's date still stands: {remedy}"] if remedy else []


def _addressed(pool: str, plan: ChangePlan) -> list[dict[str, Any]]:
    return [{"pool": pool, "id": new_id(event["type"])} | event for event in plan.events]


def _accepted(report: DeliveryReport) -> list[Receipt]:
    receipts = report.files[0].receipts
    if refused := [receipt for receipt in receipts if receipt.status == "refused"]:
        reasons = "; ".join(list(dict.fromkeys(str(receipt.reason) for receipt in refused))[:10])
        accepted = len(receipts) - len(refused)
        raise ChangeError(reasons + (f" (the other {accepted} were accepted)" if accepted else ""))
    return receipts
