"""Stored events in a person's words, for those who may see the whole pool."""

import json
import re
from collections.abc import Mapping

from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.events.results import Game
from gradewire.events.times import format_date
from gradewire.queries.view import Player, PoolView

_PLAYERS_NAMED = 4
_GAME_SCORES = {1.0: "1-0", 0.5: "½-½", 0.0: "0-1"}
_FIELD_NAMES = {"effective_at": "from"}
_TIME = re.compile(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d):[\d.]+Z$")


def describe_event(view: PoolView, event: StoredEvent) -> str:
    """A noun phrase, such as "the game of 2026-01-05, Ann 1-0 Bob"."""
    if isinstance(event, StoredInstruction):
        return _describe_instruction(view, event)
    what = f"the {event.type} of {format_date(event.at)[:10]}"
    names = [_name(view, player) for player in event.players[:_PLAYERS_NAMED]]
    if isinstance(event, Game):
        return f"{what}, {names[0]} {_GAME_SCORES[event.score]} {names[1]}"
    others = len(event.players) - len(names)
    players = ", ".join(names) + (f" and {others:,} more" if others else "")
    return f"{what}, {event.event}" if event.event else f"{what}, with {players}"


def describe_fields(fields: Mapping[str, object]) -> str:
    """Such as "club North, no name"."""
    parts = []
    for field, value in fields.items():
        name = _FIELD_NAMES.get(field, field.replace("_", " "))
        if value is None:
            parts.append(f"no {name}")
        elif isinstance(value, bool):
            parts.append(f"{name} {'on' if value else 'off'}")
        elif field == "settings" and isinstance(value, dict):
            parts.append(describe_fields(value) or "default settings")
        elif field != "state":
            parts.append(f"{name} {_describe_value(value)}")
    return ", ".join(parts)


def _describe_value(value: object) -> str:
    if isinstance(value, dict):
        return f"({describe_fields(value)})"
    if isinstance(value, list):
        return " and ".join(map(_describe_value, value))
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    return _TIME.sub(r"\1 \2 UTC", value.removesuffix("T00:00:00Z"))


def name_and_id(player: Player) -> str:
    name = player.profile.name
    return f"{name} ({player.id})" if name and name != player.id else player.id


def _describe_instruction(view: PoolView, event: StoredInstruction) -> str:
    fields = json.loads(event.body)
    fields.pop("pool", None)
    who, into = (
        _name(view, fields.pop(field), True) if field in fields else None for field in ("player", "into")
    )
    what = {
        "merge": f"the merge of {who} into {into}",
        "exclude": f"the exclusion of {who}",
        "adjust": f"the adjustment of {who}",
        "player": f"the details of {who}",
        "pool": "the pool's setup",
        "publish": "the list",
        "withdraw": "the withdrawal of a list",
    }.get(event.type, f"the {event.type}" + (f" of {who}" if who else ""))
    details = describe_fields(fields)
    return f"{what} ({details})" if details else what


def _name(view: PoolView, id_: str, with_id: bool = False) -> str:
    player = view.player(id_)
    if player is None:
        return id_
    return name_and_id(player) if with_id else player.profile.name or id_
