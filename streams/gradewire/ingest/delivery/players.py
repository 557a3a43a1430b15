"""What a file may change about a pool's players: their details, and their grades."""

import json
from hashlib import blake2b
from typing import Any

from gradewire.engine.state.schema import IdRecord, Profile, StoredInstruction
from gradewire.events.models import PlayerEvent
from gradewire.events.times import DAY, format_time
from gradewire.ingest.delivery.earlier_files import stays_void
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.delivery.starting_grades import counted_until
from gradewire.queries.sent import is_stored_as, name_was_dropped
from gradewire.queries.view import Player, PoolView

FROM_FILES = ("details-", "start-")
"""The id prefixes of the player events that are made from files."""

SentDetails = set[tuple[str, str]]
"""The player and field of each detail that a command has sent, which may not be in the tables yet."""

_DETAILS = ("name", "club", "born", "private")


def plan_players(
    view: PoolView | None, chunk: list[OutgoingEvent], sheet: str | None, sent: SentDetails
) -> list[OutgoingEvent]:
    """Return the player events that would change something, and give each an id.

    `sheet` is the file's name if the file is a sheet of players. Such a sheet overwrites the details that the
    pool has. Any other file only fills in missing details.
    """
    events = [(outgoing, item) for outgoing in chunk if isinstance(item := outgoing.record.item, PlayerEvent)]
    known = {one.id: one for one in view.players(event.player for _, event in events)} if view else {}
    is_own_export = sheet is not None and _is_own_export(known, [event for _, event in events])
    if view and sheet:
        view.lookup([_grade_id(sheet, event) for _, event in events])  # In one round trip.
    planned = []
    for outgoing, event in events:
        player = known.get(event.player)
        profile = player.profile if player else Profile()
        if event.grade is not None and sheet is not None:
            if is_own_export and event.effective_at is None and player and player.last_played is not None:
                outgoing.close("kept", f"{event.player} has results here that this grade already counts")
            elif _plan_grade(view, outgoing, event, player, sheet):
                planned.append(outgoing)
                continue
        details = _new_details(view, event, profile, replacing=sheet is not None)
        if sheet is None:
            details = {name: value for name, value in details.items() if (event.player, name) not in sent}
            sent.update((event.player, name) for name in details)
        if details:
            outgoing.content = {"type": "player", "pool": event.pool, "player": event.player}
            outgoing.amend(id=f"details-{_digest(event.player, details, len(profile.events))}", **details)
            planned.append(outgoing)
    return planned


def _is_own_export(known: dict[str, Player], events: list[PlayerEvent]) -> bool:
    """Whether the sheet looks like this pool's own export.

    It does if it gives most of the players who have results here the grade that those results already gave
    them.
    """
    played = {id_ for id_, player in known.items() if player.last_played is not None}
    earned = [_has_earned(known[event.player], event) for event in events if event.player in played]
    return 2 * sum(earned) > len(earned)


def _has_earned(player: Player, event: PlayerEvent) -> bool:
    if not event.played or event.grade is None or event.grade == player.profile.start.grade:
        return False
    now = player.current
    return now is not None and now.played == event.played and abs(now.grade - event.grade) < 0.01


def _plan_grade(
    view: PoolView | None, outgoing: OutgoingEvent, event: PlayerEvent, player: Player | None, sheet: str
) -> bool:
    """Prepare an event that sets a grade, and return whether to send it.

    A player keeps an existing starting grade, unless that grade came from this same sheet.
    """
    assert isinstance(outgoing.content, dict)
    id_, profile = _grade_id(sheet, event), player.profile if player else Profile()
    old, record = view.lookup([id_])[0] if view else (None, IdRecord())
    standing = None if old is None or old.voided else old
    if isinstance(old, StoredInstruction) and (
        stays_void(record) if old.voided else is_stored_as(old, event)
    ):
        outgoing.close("voided" if old.voided else "duplicate")
        return False
    if event.effective_at is None and standing is None and profile.start.grade is not None:
        if profile.start.grade != event.grade:
            kept = f"{event.player} keeps the starting grade {profile.start.grade:g}"
            outgoing.close("kept", f"{kept}: an officer can change it by editing the player")
        return False
    until, earliest = counted_until(outgoing), view.status.earliest if view else None
    has_results = player is not None and player.last_played is not None and earliest is not None
    if has_results and event.effective_at is None and until is not None and until >= (earliest or 0):
        last_day, next_day = (format_time(time)[:10] for time in (until, until + DAY))
        reason = (
            f"the grade of {event.player!r} includes results up to {last_day}, and the pool's would count "
            "again on top of it: give the date that the grades hold from"
        )
        outgoing.close("refused", reason, {"as_of": next_day})
        return False
    if standing is not None:
        outgoing.status, outgoing.note = "replaced", f"the grade that this sheet gave {event.player}"
    if view and name_was_dropped(view, profile):
        outgoing.content.pop("name", None)
    outgoing.amend(id=id_, revision=old.revision + 1 if old else 0)
    return True


def _new_details(
    view: PoolView | None, event: PlayerEvent, profile: Profile, replacing: bool
) -> dict[str, Any]:
    held = {
        "name": profile.name,
        "club": profile.club,
        "born": profile.start.born,
        "private": profile.private,
    }
    given = {name: value for name in _DETAILS if (value := getattr(event, name)) not in (None, held[name])}
    details = {name: value for name, value in given.items() if replacing or held[name] is None}
    # No file may restore a name that was removed.
    if "name" in details and view and name_was_dropped(view, profile):
        del details["name"]
    return details


def _grade_id(sheet: str, event: PlayerEvent) -> str:
    return f"start-{_digest(sheet, event.player)}"


def _digest(*parts: object) -> str:
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()
