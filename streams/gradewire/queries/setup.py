"""How a pool and its players are set up, for those who may see the whole pool."""

from itertools import islice
from typing import Any

from gradewire.engine.config import standing_pool_events
from gradewire.engine.state.id_index import id_of
from gradewire.events.models import PoolEvent
from gradewire.events.times import EARLIEST, format_date
from gradewire.queries.answers import Answer
from gradewire.queries.view import Player, PoolView

_INSTRUCTIONS_LISTED = 20


class StandingChange(Answer):
    """A change that `undo` can take back by its id."""

    id: str
    type: str
    event: dict[str, Any]
    """Its other fields."""


def pool_setup(view: PoolView) -> dict[str, Any]:
    config, editions = view.config, view.editions()
    return {
        "pool": view.name,
        "title": config.title,
        "system": config.system,
        "settings": config.settings,
        "settings_from": [{"from": format_date(at), "settings": some} for at, some in config.changes] or None,
        "hidden": config.hidden,
        "hide_provisional": config.hide_provisional,
        "monthly_lists": config.monthly_lists,
        "day_first": config.day_first,
        "keep_days": config.keep_days,
        "sealed_until": None if view.status.sealed_until is None else format_date(view.status.sealed_until),
        "inactive_days": config.inactive_days,
        "season": len(view.status.seasons) + 1 if view.status.seasons else None,
        "date": None if view.status.date is None else format_date(view.status.date),
        "events": view.status.arrivals,
        "running": [session.id for session in view.running()] or None,
        "last_list": format_date(editions[-1].until) if editions else None,
    }


def dated_settings_events(view: PoolView) -> list[tuple[str, PoolEvent]]:
    """The standing events behind the pool's dated settings, each with its id."""
    events = standing_pool_events(view.pool_state) if view.config.changes else {}
    return [
        (id_of(view.pool_state.journal[arrival], arrival), event)
        for arrival, event in events.items()
        if (event.effective_at, event.settings) in view.config.changes
    ]


def player_setup(player: Player) -> dict[str, Any]:
    profile, current, official = player.profile, player.current, player.official
    since = profile.excluded_since
    return {
        "player": player.id,
        "name": profile.name,
        "club": profile.club,
        "born": profile.start.born,
        "private": profile.private,
        "starting_grade": profile.start.grade,
        "grade": current and current.grade,
        "status": current and current.status,
        "official_grade": official and official.grade,
        "played": current and current.played,
        "merged_into": player.merged_into,
        "excluded_since": None if since is None else "the start" if since == EARLIEST else format_date(since),
    }


def standing_changes(view: PoolView, skipped_ids: tuple[str, ...]) -> list[StandingChange]:
    """The latest changes still in force, except those whose id starts with one of `skipped_ids`."""
    naming = {"type", "id", "pool", "revision"}
    changes = (
        StandingChange(
            id=event.id,
            type=event.type,
            event=event.model_dump(mode="json", exclude=naming, exclude_unset=True),
        )
        for event in view.instructions()
        if event.id and event.type not in ("withdraw", "resend") and not event.id.startswith(skipped_ids)
    )
    return list(islice(changes, _INSTRUCTIONS_LISTED))
