"""Keeps a deleted pool's rejected records, and any that could name an erased player, from being shown.

The rejected topic holds each record as it was sent, until its retention has passed.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gradewire.engine.state.schema import InputPlace
from gradewire.events.parse import PLAYER_FIELDS, players_in
from gradewire.events.times import to_micros
from gradewire.kafka.rejected import Rejection, fields_of
from gradewire.queries.view import PoolView
from gradewire.settings import Home, Topics
from gradewire.store.reader import Reader

WITHHELD = "this record is not shown, since it could name a player who has been erased"

_NO_FREE_TEXT = {"type", "pool", "id", "played_at", "score", "source", *PLAYER_FIELDS}


def without_the_forgotten(reader: Reader, topics: Topics, rejections: Sequence[Rejection]) -> list[Rejection]:
    """Raises `ServiceError` if Redis cannot say what has been erased or deleted."""
    shown: list[Rejection | None] = list(rejections)
    by_pool = defaultdict(list)
    for index, rejection in enumerate(rejections):
        by_pool[rejection.pool or (rejection.key or b"").decode(errors="replace")].append(index)
    homes = reader.pools()
    for pool in by_pool.keys() & homes.keys():
        if view := PoolView.open(reader.pool_at(pool, homes[pool]), pool):
            for index in by_pool[pool]:
                shown[index] = _as_shown(rejections[index], view, topics, homes[pool])
    return list(filter(None, shown))


def _as_shown(rejection: Rejection, view: PoolView, topics: Topics, home: Home) -> Rejection | None:
    def came_before(place: InputPlace | None) -> bool:
        """Offsets can be compared only within one partition."""
        partition, _, offset = rejection.origin.rpartition(":")
        if place and partition == f"{topics.input(home.kind)}:{home.partition}" and offset.isdecimal():
            return int(offset) < place.offset
        return place is not None and to_micros(rejection.sent_at or rejection.at) <= place.sent

    if came_before(view.pool_state.meta.last_deletion):
        return None
    if came_before(view.pool_state.meta.last_erasure) and not _names_only_present_players(rejection, view):
        return replace(rejection, reason=WITHHELD, origin="", key=None, value=None, id=None)
    return rejection


def _names_only_present_players(rejection: Rejection, view: PoolView) -> bool:
    """Whether a record provably names no erased player. Erased ids are not kept for comparison."""
    fields = fields_of(rejection.value) or {}
    players = set(players_in(fields))
    has_free_text = any(isinstance(fields[name], str | list | dict) for name in fields.keys() - _NO_FREE_TEXT)
    return bool(players) and not has_free_text and view.enrolled(players) == players
