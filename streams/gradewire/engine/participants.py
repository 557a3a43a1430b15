"""Whose result it is, once merges and exclusions are taken into account, and what it does to them."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from msgspec import Struct, structs

from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead
from gradewire.events.results import Game, Result, Session, players_of
from gradewire.systems.base import AnySystem


class Participants(Struct, gc=False):
    result: Any  # As the rule sees it.
    heads: list[AnyHead]  # The rule's subjects.
    unrated: str | None = None  # Why the result counts for nobody.
    # Players left out of the rating. They get an empty row, by which an undo finds the result.
    benched: Sequence[AnyHead] = ()


def seat(pool_state: PoolState, result: Result) -> Participants:
    benched: Sequence[AnyHead] = ()
    if pool_state.meta.has_identities:
        roots = {player: pool_state.players.root(player) for player in players_of(result)}
        if any(root.subject != player or _is_barred(root, result) for player, root in roots.items()):
            if isinstance(result, Game):
                if reason := _why_game_is_unrated(result, roots):
                    return Participants(result, [], reason, _distinct(roots))
                result = structs.replace(result, a=roots[result.a].subject, b=roots[result.b].subject)
            else:
                result = _session_of_roots(result, roots)
                rated = set(players_of(result))
                benched = [root for root in _distinct(roots) if root.subject not in rated]
    heads = list(map(pool_state.players.head, pool_state.rulebook.base.subjects(result)))
    return Participants(
        result, heads, None if result.rated else result.reason or "it was sent as unrated", benched
    )


def starting_states(
    pool_state: PoolState, seating: Participants, key: bytes, rule: AnySystem, states: list[Any]
) -> list[Any]:
    """Fill in a starting state for each subject who has none before the result with this key."""
    return [
        state or pool_state.start_of(head, rule, _first_rating(pool_state, head, seating.result, key))
        for head, state in zip(seating.heads, states, strict=True)
    ]


def _first_rating(pool_state: PoolState, head: AnyHead, result: Result, key: bytes) -> float | None:
    """The rating in a player's earliest standing game, whether or not that game counted."""
    if not isinstance(result, Game):
        return None
    for earlier in takewhile(key.__gt__, pool_state.timelines.keys_of(head)):
        arrival = keys.unpack(earlier)[1]
        if arrival is not None and isinstance(game := pool_state.journal[arrival], Game):
            return game.rating_a if pool_state.players.root(game.a) is head else game.rating_b
    return result.rating_a if result.a == head.subject else result.rating_b


def entries_for(seating: Participants, rule: AnySystem, before: list[Any]) -> Sequence[Any]:
    entries = seating.unrated or rule.rate(seating.result, before)
    return [None] * len(before) if isinstance(entries, str) else entries


def _is_barred(root: AnyHead, result: Result) -> bool:
    return root.barred_since is not None and result.at >= root.barred_since


def _distinct(roots: dict[str, AnyHead]) -> list[AnyHead]:
    return list({root.subject: root for root in roots.values()}.values())


def _why_game_is_unrated(game: Game, roots: dict[str, AnyHead]) -> str | None:
    # The reasons name nobody, as they are shown to readers who may not see a private player.
    if roots[game.a] is roots[game.b]:
        return "its two players are merged into one"
    return (
        "one of its players is excluded" if any(_is_barred(root, game) for root in roots.values()) else None
    )


def _session_of_roots(session: Session, roots: dict[str, AnyHead]) -> Session:
    """A pair plays as two guests if it has an excluded player, or one whom a merge has seated twice."""
    seats = Counter(
        (roots[player].subject, pair.round) for pair in session.pairs for player in pair.players if player
    )
    pairs = []
    for pair in session.pairs:
        heads = [roots[player] if player else None for player in pair.players]
        out = any(
            head and (_is_barred(head, session) or seats[head.subject, pair.round] > 1) for head in heads
        )
        pairs.append(
            structs.replace(pair, players=tuple(h.subject if h and not out else None for h in heads))
        )
    exempt = tuple(roots[player].subject for player in session.exempt)
    return structs.replace(session, pairs=tuple(pairs), exempt=exempt)
