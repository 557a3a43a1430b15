"""What a file may say about players whom a pool already knows."""

import json
from hashlib import blake2b
from typing import Any

from gradewire.engine.profiles import drops_name
from gradewire.engine.state.instructions import to_instruction, to_note
from gradewire.engine.state.schema import Profile, StoredInstruction
from gradewire.events.models import PlayerEvent
from gradewire.events.results import Game, Session, players_of
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.formats.players import fold
from gradewire.queries.view import Player, PoolView

FROM_FILES = ("details-", "start-")
"""How the ids of player events from files begin."""

Described = set[tuple[str, str, str]]
"""The pool, player and field of each detail that a command has sent, and the tables may lack so far."""

_DETAILS = ("name", "club", "born", "private")
_NAMING = ("type", "pool", "player")


class PoolSpellings:
    """Keeps each name as the pool first spelled it."""

    def __init__(self) -> None:
        self._by_fold: dict[str, str] | None = None
        self._settled: dict[str, str] = {}

    def apply(self, view: PoolView, chunk: list[OutgoingEvent]) -> None:
        named = [(outgoing, _players_in(outgoing)) for outgoing in chunk]
        self._learn(view, {player for _, players in named for player in players} - self._settled.keys())
        for outgoing, players in named:
            if any(self._settled[player] != player for player in players):
                assert isinstance(outgoing.content, dict)
                outgoing.amend(**self._respelled(outgoing.content))

    def _learn(self, view: PoolView, players: set[str]) -> None:
        known = {player.id for player in view.players(players)}
        for player in players:
            if player in known or player.isdigit():
                self._settled[player] = player
                continue
            if self._by_fold is None:
                self._by_fold = {fold(other.id): other.id for other in reversed(view.players())}
            self._settled[player] = self._by_fold.get(fold(player), player)

    def _respelled(self, fields: dict[str, Any]) -> dict[str, Any]:
        spell = self._settled.get
        changes: dict[str, Any] = {
            name: spell(fields[name]) for name in ("player", "player_a", "player_b") if name in fields
        }
        if "pairs" in fields:
            changes["pairs"] = [
                pair | {"players": [*map(spell, pair["players"])]} for pair in fields["pairs"]
            ]
            changes["exempt"] = [*map(spell, fields.get("exempt", ()))]
        return changes


def _players_in(outgoing: OutgoingEvent) -> list[str]:
    item = outgoing.record.item
    if isinstance(item, PlayerEvent):
        return [item.player] if item.state is None else []  # An export's ids are exact.
    return players_of(item) if isinstance(item, Game | Session) else []


def plan_players(
    view: PoolView | None, chunk: list[OutgoingEvent], sheet: str | None, described: Described
) -> list[OutgoingEvent]:
    """The player events that change something, each with an id.

    `sheet` names a sheet of players, whose details replace the pool's. Other files only fill gaps.
    """
    events = [(outgoing, item) for outgoing in chunk if isinstance(item := outgoing.record.item, PlayerEvent)]
    known = {one.id: one for one in view.players(e.player for _, e in events)} if view else {}
    counted = _already_counted(known, [event for _, event in events]) if sheet is not None else set()
    if view and sheet:
        view.lookup([_start_id(sheet, event) for _, event in events])
    planned = []
    for outgoing, event in events:
        profile = known[event.player].profile if event.player in known else Profile()
        if event.grade is not None and event.player in counted:
            outgoing.close("kept", f"{event.player} has results here that this grade already counts")
        elif event.grade is not None and sheet is not None and _starts(view, outgoing, profile, sheet):
            planned.append(outgoing)
            continue
        details = _new_details(view, event, profile, replacing=sheet is not None)
        if sheet is None:
            details = {k: v for k, v in details.items() if (event.pool, event.player, k) not in described}
            described.update((event.pool, event.player, name) for name in details)
        if details:
            id_ = f"details-{_digest(event.player, details, len(profile.notes))}"
            outgoing.content = {name: getattr(event, name) for name in _NAMING}
            outgoing.amend(id=id_, **details)
            planned.append(outgoing)
    return planned


def _already_counted(known: dict[str, Player], events: list[PlayerEvent]) -> set[str]:
    """The players who have played here, if the sheet is the pool's own export.

    It is, if most of them are given the very grade that their results gave them.
    """
    played = {id_ for id_, player in known.items() if player.last_played is not None}
    earned = [_has_earned(known[event.player], event) for event in events if event.player in played]
    return played if 2 * sum(earned) > len(earned) else set()


def _has_earned(player: Player, event: PlayerEvent) -> bool:
    if not event.played or event.grade is None or event.grade == player.profile.start.grade:
        return False
    now = player.current
    return now is not None and now.played == event.played and abs(now.grade - event.grade) < 0.01


def _start_id(sheet: str, event: PlayerEvent) -> str:
    return f"start-{_digest(sheet, event.player)}"


def _digest(*parts: object) -> str:
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()


def _starts(view: PoolView | None, outgoing: OutgoingEvent, profile: Profile, sheet: str) -> bool:
    """Whether a starting grade goes in: to a player with none, or with one from this same sheet."""
    event = outgoing.record.item
    assert isinstance(event, PlayerEvent) and isinstance(outgoing.content, dict)
    id_ = _start_id(sheet, event)
    old = view.lookup([id_])[0][0] if view else None
    if isinstance(old, StoredInstruction):
        if old.voided or old.digest == to_note(event).digest:
            outgoing.close("voided" if old.voided else "duplicate")
            return False
        outgoing.status = "replaced"
    elif profile.start.grade is not None:
        if profile.start.grade != event.grade:
            kept = f"{event.player} keeps the starting grade {profile.start.grade:g}"
            outgoing.close("kept", f"{kept}: `gradewire player` changes it")
        return False
    if view and _name_was_dropped(view, profile):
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
    if "name" in details and view and _name_was_dropped(view, profile):
        del details["name"]
    return details


def _name_was_dropped(view: PoolView, profile: Profile) -> bool:
    """Then no file brings it back."""
    seen = [arrival for arrival in profile.notes if arrival < view.meta.arrivals]
    notes = map(view.pool_state.journal.note, seen if profile.name is None else ())
    return any(drops_name(to_instruction(note)) for note in notes if not note.voided)
