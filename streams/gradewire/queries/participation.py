"""One player's part in a result of any type."""

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import islice
from typing import assert_never

from gradewire.engine.participants import participants_of
from gradewire.events.results import Game, Match, Result, Session
from gradewire.queries import limits
from gradewire.queries.answers import MatchParticipation, Participation
from gradewire.queries.view import PoolView

Shown = Callable[[Iterable[str | None]], Sequence[str | None]]
"""Gives each id as the viewer may see it: None for a guest or a private player."""


def participation(result: Result, own: Container[str | None], shown: Shown) -> Participation:
    """`own` has the player's id, and all that are merged into it."""
    match result:
        case Game():
            return _in_game(result, own, shown)
        case Match():
            return _in_match(result, own, shown)
        case Session():
            return _in_session(result, own, shown)
    assert_never(result)


def as_rated(view: PoolView, match: Match) -> Match:
    """The match without the sides that an exclusion or a merge has left out."""
    if not view.pool_state.meta.has_identities:
        return match
    view.fetch_players(match.players)
    rated: Match = participants_of(view.pool_state, match).result
    return rated


def _in_game(game: Game, own: Container[str | None], shown: Shown) -> Participation:
    score, other = (game.score, game.b) if game.a in own else (1 - game.score, game.a)
    return Participation(event=game.event, score=score, opponent=shown([other])[0])


def _in_match(match: Match, own: Container[str | None], shown: Shown) -> Participation:
    placed = sorted(zip(match.places, match.sides, strict=True), key=lambda pair: pair[0])
    place, own_side = next(pair for pair in placed if any(player in own for player in pair[1].players))
    opponents = (player for _, side in placed if side is not own_side for player in side.players)
    return MatchParticipation(
        event=match.event,
        score=None,
        place=place,
        sides=len(placed),
        tied=sum(other == place for other, _ in placed) > 1,
        teammates=list(shown(player for player in own_side.players if player not in own)),
        opponents=list(shown(islice(opponents, limits.OPPONENTS))),
    )


def _in_session(session: Session, own: Container[str | None], shown: Shown) -> Participation:
    pairs = [pair for pair in session.pairs if any(player in own for player in pair.players)]
    partners = {player for pair in pairs for player in pair.players if player not in own}
    return Participation(
        event=session.event,
        score=pairs[0].score if len(pairs) == 1 else None,
        partner=shown(partners)[0] if len(partners) == 1 else None,
    )
