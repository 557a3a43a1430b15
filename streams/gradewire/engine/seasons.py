"""Each season's final table: the grades, just before the next season starts, of those who played in it.

A player's final standing is written whenever their timeline's row for the next season's start is written, so
the table follows corrections. The table is stored apart from the timelines, so sealing does not remove it.
This module identifies a season by its `end`, which is the key of the event that starts the next season.
"""

from bisect import bisect_left
from struct import pack
from typing import Any

from msgspec import structs

from gradewire.engine.activity import last_played
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import Standing
from gradewire.engine.state.timelines import Place
from gradewire.events.times import EARLIEST

PLACE_CHARS = 2 * (keys.SIZE + 8)
"""A member of the "seasons" board has this many characters before its player's id."""

_SIGN_BIT = 1 << 63


def board_member(end: bytes, standing: Standing) -> str:
    """Return a standing's member of the "seasons" board. Members sort by season, falling grade and player."""
    bits = int.from_bytes(pack(">d", standing.grade + 0.0))
    return f"{end.hex()}{bits if bits >= _SIGN_BIT else _SIGN_BIT - 1 - bits:016x}{standing.player}"


def final_field(end: bytes, player: str) -> bytes:
    return b"final/%b/%b" % (end.hex().encode(), player.encode())


def final_standing(pool: PoolState, end: bytes, player: str) -> Standing | None:
    return pool.rows.load("pages", final_field(end, player), Standing, None)


def keep_final_standing(pool: PoolState, place: Place, state: Any) -> None:
    """Store or remove a player's final standing.

    `place` is at a season's key. `state` is the player's state just before that key, or None if the player
    has no row there.
    """
    end, player, standing = place.key, place.head.subject, None
    if not isinstance(player, str):
        return
    if state is not None:
        played = last_played(pool, place.head, before=end)
        if played is not None and played >= _start_before(pool, end):
            standing = pool.standing(player, state, place.at, keys.unpack(end)[0])
    _store(pool, end, player, standing)


def rename_player(pool: PoolState, old: str, new: str) -> None:
    pool.rows.fetch("pages", (final_field(end, one) for end in pool.meta.seasons for one in (old, new)))
    for end in pool.meta.seasons:
        if standing := final_standing(pool, end, old):
            _store(pool, end, old, None)
            _store(pool, end, new, structs.replace(standing, player=new))


def _store(pool: PoolState, end: bytes, player: str, standing: Standing | None) -> None:
    board = pool.rows.changes.boards["seasons"]
    if old := final_standing(pool, end, player):
        board[board_member(end, old)] = None
        pool.rows.put("pages", final_field(end, player), None)
    if standing:
        board[board_member(end, standing)] = 0.0
        pool.rows.save("pages", final_field(end, player), standing)


def _start_before(pool: PoolState, end: bytes) -> int:
    earlier = bisect_left(pool.meta.seasons, end)
    return keys.unpack(pool.meta.seasons[earlier - 1])[0] if earlier else EARLIEST
