"""The short way to rate a game: both players are themselves, and neither has a later row.

Nearly every game is such a one, when it arrives and when a correction rates it again. This loop does for
them what `seating` does for any result, with no detours, and hands back the first game that needs one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Struct

from gradewire.engine.participants import Participants, starting_states
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Cause
from gradewire.events.results import Game
from gradewire.systems.base import AnySystem, Subject

Queued = tuple[Game, int, int]
"""A game, its arrival number and the version to show it at."""

Show = Callable[[Sequence[AnyHead], AnySystem, Game, int], None]


class _Move(Struct, gc=False):
    """A player's last game, and their states on each side of it."""

    after: Any
    before: Any = None
    game: Game | None = None


def rate_in_order(
    pool_state: PoolState, queue: Iterator[Queued], since: int, until: int, show: Show | None = None
) -> Queued | None:
    """Rate games for as long as they fall between two times, over which one rule must hold."""
    rule, meta, roster = pool_state.rulebook.at(since), pool_state.meta, pool_state.players
    find, rate, append, key_of = roster.heads.get, rule.rate, pool_state.timelines.append, keys.of_result
    has_identities, date = meta.has_identities, pool_state.horizon()
    for game, arrival, version in queue:
        at, key = game.at, key_of(game, arrival)
        a, b = find(game.a) or roster.head(game.a), find(game.b) or roster.head(game.b)
        if not (since <= at < until and game.rated and a.last < key > b.last) or (
            has_identities and not (_is_plain(a) and _is_plain(b))
        ):
            return game, arrival, version
        before_a, before_b = a.state, b.state
        if before_a is None or before_b is None:
            seating = Participants(game, [a, b])
            before_a, before_b = starting_states(pool_state, seating, key, rule, [before_a, before_b])
        entries = rate(game, (before_a, before_b))
        if type(entries) is str or entries[0] is None or entries[1] is None:
            return game, arrival, version
        append(a, key, at, rule, before_a, entries[0])
        append(b, key, at, rule, before_b, entries[1])
        if at > date:
            meta.date = date = at
        if show:
            show((a, b), rule, game, version)
    return None


def rate_without_history(pool_state: PoolState, games: Iterable[Game]) -> dict[Subject, Cause]:
    """Leave only each player's last state, in a pool with no rows, one rule and no merges or exclusions.

    `games` are in order of arrival. Gives the game that last moved each player.
    """
    rule, roster = pool_state.rulebook.base, pool_state.players
    moves: dict[str, _Move] = {}
    find, rate, add = moves.get, rule.rate, rule.add

    def enrol(player: str, rating: float | None) -> _Move:
        moves[player] = _Move(pool_state.start_of(roster.head(player), rule, rating))
        return moves[player]

    for game in sorted(sorted(games, key=attrgetter("sequence")), key=attrgetter("at")):
        a, b = find(game.a) or enrol(game.a, game.rating_a), find(game.b) or enrol(game.b, game.rating_b)
        if game.rated and type(entries := rate(game, (a.after, b.after))) is not str:
            if entries[0] is not None:
                a.before, a.after, a.game = a.after, add(a.after, entries[0]), game
            if entries[1] is not None:
                b.before, b.after, b.game = b.after, add(b.after, entries[1]), game
    causes: dict[Subject, Cause] = {}
    pool_state.timelines.before = {}
    for player, move in moves.items():
        if move.game:
            head = roster.change(player)
            head.state, head.at = move.after, move.game.at
            pool_state.timelines.before[player], causes[player] = move.before, Cause("game", move.game.id)
    return causes


def _is_plain(head: AnyHead) -> bool:
    return head.into is None and head.barred_since is None
