"""Turns the fields of an old event into the event that its release understood.

Releases 1 and 2 ignored each field that they did not know, and refused types, systems and settings that were
added later. The tables below describe those releases, and never change.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from gradewire.events.fields import Kind

_RESULT = {"id", "pool", "type", "revision", "played_at", "sequence", "rated", "reason", "event", "source"}
_INSTRUCTION = {"id", "pool", "type", "revision"}
_GRADE = {"grade", "effective_at", "scale", "played", "peak", "deviation", "volatility", "state"}

_FIELDS_1 = {
    "game": _RESULT
    | {"player_a", "player_b", "score", "margin", "neutral", "event_start", "rating_a", "rating_b"},
    "session": _RESULT | {"pairs", "boards", "scoring", "final", "exempt"},
    "void": _INSTRUCTION | {"reason"},
    "pool": _INSTRUCTION | {"system", "settings", "effective_at", "title", "hidden", "hide_provisional"},
    "player": _INSTRUCTION | _GRADE | {"player", "name", "club", "born", "private"},
    "merge": _INSTRUCTION | {"player", "into"},
    "exclude": _INSTRUCTION | {"player", "since", "reason"},
    "publish": _INSTRUCTION | {"until"},
    "tick": _INSTRUCTION | {"at"},
    "resend": _INSTRUCTION | {"players"},
}
_FIELDS_2 = _FIELDS_1 | {
    "pool": _FIELDS_1["pool"] | {"keep_days", "monthly_lists", "day_first", "inactive_days"},
    "match": _RESULT | {"sides"},
    "adjust": _INSTRUCTION | {"player", "by", "at", "reason"},
    "season": _INSTRUCTION | {"at", "keep"},
    "withdraw": _INSTRUCTION | {"until", "since", "reason"},
    "erase": _INSTRUCTION | {"player"},
    "delete": _INSTRUCTION,
}
_FIELDS = {1: _FIELDS_1, 2: _FIELDS_2}
_NESTED_FIELDS = {
    "sides": {"players", "place", "points"},
    "pairs": {"players", "score", "field", "boards", "round"},
}

_SYSTEMS_1 = (
    "elo",
    "glicko2",
    "elo-season",
    "fide",
    "fide-2001",
    "ecf",
    "ngs",
    "ngs-ebu",
    "performance-grade",
)
_SYSTEMS = {1: _SYSTEMS_1, 2: (*_SYSTEMS_1, "weng-lin")}

_SETTINGS_NEW_IN_2 = {"precision", "unequal_sides"}
_SETTINGS_NEW_IN_3 = {
    "elo": {"decay"},
    "glicko2": {"decay", "floor", "official_games"},
    "weng-lin": {"decay", "floor"},
}

_TIME_FIELDS = {"played_at", "event_start", "effective_at", "since", "until", "at"}
_LEAST_MICROSECONDS = 10**14


def as_understood(fields: Mapping[str, Any], kind: Kind, format_: int, system: str) -> dict[str, Any]:
    """Return the event as the release with this storage format read it.

    Raises ValueError if that release refused an event that this release would accept. `kind` is the kind of
    the record's topic, and `system` is the pool's system when the record arrived.
    """
    type_ = fields.get("type")
    if type_ is None:
        type_ = "match" if format_ > 1 and fields.get("sides") is not None else kind.removesuffix("s")
    if not isinstance(type_, str) or type_ not in _FIELDS[format_]:
        raise ValueError(f"type: {type_!r:.60} is not one of {', '.join(_FIELDS[format_])}")
    event = {name: value for name, value in fields.items() if name in _FIELDS[format_][type_]}
    for name in event.keys() & _NESTED_FIELDS.keys():
        if isinstance(event[name], list):
            event[name] = [_only(_NESTED_FIELDS[name], one) for one in event[name]]
    for name in event.keys() & _TIME_FIELDS:
        event[name] = _as_time(name, event[name], format_)
    if type_ == "pool":
        _check_pool_event(event, format_, system)
    return event


def _only(names: set[str], value: Any) -> Any:
    return {name: one for name, one in value.items() if name in names} if isinstance(value, dict) else value


def _as_time(name: str, value: Any, format_: int) -> Any:
    """Return a time as the old release read it, or raise ValueError if that release refused it.

    Release 1 accepted no number as a time, and release 2 accepted no number of microseconds.
    """
    if type(value) in (int, float):
        if format_ > 1 and value < _LEAST_MICROSECONDS:
            return value
    elif type(value) is not str or not value.isdecimal() or (format_ > 1 and len(value) in (9, 10, 13)):
        return value
    try:
        return datetime.fromisoformat(value).isoformat()  # Digits in quotes can spell a time in ISO 8601.
    except (TypeError, ValueError):
        raise ValueError(f"{name}: write an ISO 8601 date or time, such as 2026-01-05T19:00:00Z") from None


def _check_pool_event(event: Mapping[str, Any], format_: int, system: str) -> None:
    named, settings = event.get("system"), event.get("settings")
    if named is not None and named not in _SYSTEMS[format_]:
        raise ValueError(f"there is no system {named!r:.60}; the systems are {', '.join(_SYSTEMS[format_])}")
    later = _SETTINGS_NEW_IN_3.get(named or system, set()) | (_SETTINGS_NEW_IN_2 if format_ == 1 else set())
    if isinstance(settings, dict) and (unknown := sorted(later & settings.keys())):
        raise ValueError(f"the system has no setting {unknown[0]!r}")
