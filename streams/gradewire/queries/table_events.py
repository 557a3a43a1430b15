"""A pool's events as its tables hold them, for an export when Kafka no longer has all of the pool's input.

They give the same grades. Each player with sealed results starts from their state at the seal, and each list
is published from the results as they stand now.
"""

import json
from collections.abc import Container, Iterator
from typing import Any

from gradewire.engine import lists
from gradewire.engine.config import fold_config, standing_pool_events
from gradewire.engine.nameless import nameless_id
from gradewire.engine.profiles import GRADE_FIELDS, fold_profile
from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.events.results import to_event
from gradewire.events.times import EARLIEST, format_time
from gradewire.queries.view import PoolView

Event = dict[str, Any]

# These would act before the results that come after them in the export, and are given last.
_LAST_SETTINGS = ("keep_days", "monthly_lists")
_NOT_STATE = ("publish", "withdraw", "resend")


def events_in_tables(view: PoolView) -> Iterator[Event]:
    pool = view.pool_state
    since = EARLIEST if pool.meta.sealed_until is None else pool.meta.sealed_until
    events = list(_settings(pool))
    starts = list(_states_at_seal(pool, since))
    started = {start["player"]: start["state"] for start in starts}
    for event in (*events, *starts):
        yield event | {"pool": pool.name}
    for _, stored in pool.journal.events():
        if stored is not SEALED and stored.type != "pool":
            yield from (one | {"pool": pool.name} for one in _as_events(pool, stored, since, started))
    for player, state in started.items():
        if "born" in state:  # A year that was given after the seal did not reach the sealed state.
            yield {"type": "player", "pool": pool.name, "player": player, "born": state["born"]}
    yield from (event | {"pool": pool.name} for event in _closing_events(pool, since))
    yield from lasting_hiding(pool)


def lasting_hiding(pool: PoolState) -> Iterator[Event]:
    """Events for what the pool still hides, though the event that hid it was voided or deleted."""
    for head in pool.players.everyone() if pool.meta.has_private_players else ():
        if head.profile and head.profile.private and not fold_profile(pool, head.profile.events).private:
            yield {"type": "player", "pool": pool.name, "player": head.subject, "private": True}
    said = fold_config(pool.kind, standing_pool_events(pool).values())
    flags = ("hidden", "hide_provisional")
    if lasting := {flag: True for flag in flags if getattr(pool.config, flag) and not getattr(said, flag)}:
        yield {"type": "pool", "pool": pool.name, **lasting}


def _fields(stored: StoredInstruction) -> Event:
    named = {} if stored.id is None else {"id": stored.id, "revision": stored.revision}
    return {"type": stored.type, **named, **json.loads(stored.body)}


def _settings(pool: PoolState) -> Iterator[Event]:
    """The pool's settings. They come first, so that players' states are read by the right system."""
    for stored in map(pool.journal.instruction, pool.config.events):
        if not stored.voided:
            yield {name: value for name, value in _fields(stored).items() if name not in _LAST_SETTINGS}


def _states_at_seal(pool: PoolState, since: int) -> Iterator[Event]:
    rule, key = pool.rulebook.at(since), pool.first_open_key()
    for head in pool.players.everyone() if pool.meta.sealed_until is not None else ():
        if isinstance(head.subject, str) and (place := pool.timelines.place(head, key)).state is not None:
            reading = rule.read(place.state, since)
            start = {"grade": reading.grade, "played": reading.played, "state": rule.carry(place.state)}
            yield {"type": "player", "player": head.subject, **start}


def _as_events(pool: PoolState, stored: StoredEvent, since: int, started: Container[str]) -> Iterator[Event]:
    is_sealed = stored.at is not None and stored.at < since and stored.type != "tick"
    if stored.voided:
        if stored.id is not None and not is_sealed:  # So that a repeat of the event stays void.
            yield {"type": "void", "id": stored.id, "revision": stored.revision}
    elif not isinstance(stored, StoredInstruction):
        if not (is_sealed and stored.final) and not pool.rulebook.at(stored.at).why_refused(stored):
            yield to_event(stored, pool.name)
    elif stored.type == "player" and (is_sealed or stored.at is None):
        fields = _fields(stored)
        in_the_state = (*GRADE_FIELDS, "scale", "effective_at") if fields["player"] in started else ()
        yield {name: value for name, value in fields.items() if name not in in_the_state}
    elif stored.type not in _NOT_STATE and not is_sealed:
        yield _fields(stored)


def _closing_events(pool: PoolState, since: int) -> Iterator[Event]:
    if pool.meta.date is not None:
        yield {"type": "tick", "at": format_time(max(pool.meta.date, since))}
    editions = (
        one for one in lists.editions(pool) if one.until >= since and one.system == pool.config.system
    )
    for until in dict.fromkeys(edition.until for edition in editions):
        yield {"type": "publish", "until": format_time(until)}
    if last := {name: value for name in _LAST_SETTINGS if (value := getattr(pool.config, name))}:
        yield {"type": "pool", **last}
    if pool.meta.erased:  # From here on, a repeat of an old result must not name those who were erased.
        yield {"type": "erase", "player": nameless_id(pool.meta.erased)}
