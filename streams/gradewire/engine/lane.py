"""The short way to rate a game: both players are themselves, and neither has a later row.

Nearly every game is such a one, when it arrives and when a correction rates it again. This loop does for
them what `seating` does for any result, with no detours, and hands back the first game that needs one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from gradewire.engine import keys
from gradewire.engine.books import Books
from gradewire.engine.seating import Seating, starting_states
from gradewire.engine.stored import AnyHead, Cause
from gradewire.events.results import Game
from gradewire.systems.base import AnySystem, Subject

Queued = tuple[Game, int, int]
"""A game, its arrival number and the version to show it at."""

Show = Callable[[Sequence[AnyHead], AnySystem, Game, int], None]


def rate_in_order(
    books: Books, queue: Iterator[Queued], since: int, until: int, show: Show | None = None
) -> Queued | None:
    """Rate games for as long as they fall between two times, over which one rule must hold."""
    rule, meta, roster = books.rulebook.at(since), books.meta, books.roster
    find, rate, append, key_of = roster.heads.get, rule.rate, books.timelines.append, keys.of_result
    has_identities, date = meta.has_identities, books.horizon()
    for game, arrival, version in queue:
        at, key = game.at, key_of(game, arrival)
        a, b = find(game.a) or roster.head(game.a), find(game.b) or roster.head(game.b)
        if not (since <= at < until and game.rated and a.last < key > b.last) or (
            has_identities and not (_is_plain(a) and _is_plain(b))
        ):
            return game, arrival, version
        before_a, before_b = a.state, b.state
        if before_a is None or before_b is None:
            seating = Seating(game, [a, b])
            before_a, before_b = starting_states(books, seating, key, rule, [before_a, before_b])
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


def rate_without_history(books: Books, games: Iterable[Game]) -> dict[Subject, Cause]:
    """Leave only each player's last state, in a pool with no rows, one rule and no merges or exclusions.

    `games` are in order of arrival. Gives the game that last moved each player.
    """
    rule, roster = books.rulebook.base, books.roster
    rate, add = rule.rate, rule.add
    moves: dict[str, tuple[Any, Any, Game]] = {}  # The states after and before a player's last game.

    starts: dict[str, Any] = {}

    def first_state(player: str, rating: float | None) -> Any:
        if player not in starts:
            starts[player] = books.start_of(roster.head(player), rule, rating)
        return starts[player]

    for game in sorted(sorted(games, key=attrgetter("sequence")), key=attrgetter("at")):
        a, b = game.a, game.b
        before_a = moves[a][0] if a in moves else first_state(a, game.rating_a)
        before_b = moves[b][0] if b in moves else first_state(b, game.rating_b)
        if game.rated and type(entries := rate(game, (before_a, before_b))) is not str:
            if entries[0] is not None:
                moves[a] = add(before_a, entries[0]), before_a, game
            if entries[1] is not None:
                moves[b] = add(before_b, entries[1]), before_b, game
    for player, (state, _, game) in moves.items():
        head = roster.change(player)
        head.state, head.at = state, game.at
    books.timelines.before = {player: move[1] for player, move in moves.items()}
    return {player: Cause("game", move[2].id) for player, move in moves.items()}


def _is_plain(head: AnyHead) -> bool:
    return head.into is None and head.barred_since is None
