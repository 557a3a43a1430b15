"""Proposed matches in one pool: the chances of line-ups, and the fairest two sides."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gradewire.queries import limits
from gradewire.queries.answers import Answer
from gradewire.queries.errors import BadQuery
from gradewire.queries.privacy import Privacy
from gradewire.queries.view import PoolView
from gradewire.systems.base import MATCH_SYSTEMS, GameSystem, Start
from gradewire.systems.matches import MatchSystem
from gradewire.systems.matchmaking import chances, fairest_split

Sides = Sequence[Sequence[str]]


class LineUp(Answer):
    """A proposed match."""

    sides: list[list[str]]
    chances: list[float]
    """Each side's chance of finishing first. Between two sides, a draw counts as half."""
    newcomers: list[str]
    """The players with no grade that the caller may see. They count at the starting grade."""


class Contender(NamedTuple):
    identity: str  # The same for ids that are merged.
    state: Any
    is_newcomer: bool


def contenders(view: PoolView, privacy: Privacy, ids: Iterable[str]) -> dict[str, Contender]:
    """A prediction would reveal a hidden grade, so a player with a hidden grade is treated as unknown."""
    wanted = set(ids)
    identities = {player.id: view.identity(player.id) for player in privacy.players(wanted)}
    graded = {player.id for player in privacy.players(set(identities.values())) if privacy.grade_json(player)}
    newcomer = view.rule.start(Start())
    return {
        id_: Contender(identities[id_], _state_today(view, id_), False)
        if identities.get(id_) in graded
        else Contender(id_, newcomer, True)
        for id_ in wanted
    }


def _state_today(view: PoolView, player: str) -> Any:
    rule, state = view.rule, view.state(player)
    return rule.entering(state, view.date) if isinstance(rule, GameSystem) else state


def line_ups(view: PoolView, privacy: Privacy, proposed: Sequence[Sides]) -> list[LineUp]:
    ids = [id_ for sides in proposed for side in sides for id_ in side]
    if len(ids) > limits.LINE_UP_PLAYERS:
        raise BadQuery(f"the line-ups list {len(ids):,} players, and the limit is {limits.LINE_UP_PLAYERS:,}")
    players = contenders(view, privacy, ids)
    answers = []
    for number, sides in enumerate(proposed):
        try:
            answers.append(_line_up(view, sides, players))
        except ValueError as error:
            raise BadQuery(f"lineup.{number}: {error}") from None
    return answers


def fairest_line_up(view: PoolView, privacy: Privacy, parties: Sides) -> LineUp:
    rule, ids = view.rule, [id_ for party in parties for id_ in party]
    if not isinstance(rule, MatchSystem):
        raise BadQuery(_cannot_rate_matches(view))
    if len(parties) < 2 or len(ids) > limits.SPLIT_PLAYERS:
        raise BadQuery(
            f"give at least two players or parties, and at most {limits.SPLIT_PLAYERS} players in all"
        )
    players = contenders(view, privacy, ids)
    try:
        is_first = fairest_split(rule, [[players[id_].state for id_ in party] for party in parties])
        sides: tuple[list[str], list[str]] = [], []
        for party, first in zip(parties, is_first, strict=True):
            sides[0 if first else 1].extend(party)
        return _line_up(view, sides, players)
    except ValueError as error:
        raise BadQuery(str(error)) from None


def _line_up(view: PoolView, sides: Sides, players: Mapping[str, Contender]) -> LineUp:
    rule, ids = view.rule, [id_ for side in sides for id_ in side]
    ((player, listings),) = Counter(players[id_].identity for id_ in ids).most_common(1)
    if listings > 1:
        raise ValueError(f"player {player!r} is listed twice")
    states = [[players[id_].state for id_ in side] for side in sides]
    if isinstance(rule, MatchSystem):
        found = chances(rule, states)
    elif isinstance(rule, GameSystem) and len(ids) == 2:
        expected = rule.expect(rule.gap(states[0][0], states[1][0], view.date, neutral=True))
        found = [expected, 1 - expected]
    else:
        raise ValueError(_cannot_rate_matches(view))
    newcomers = [id_ for id_ in ids if players[id_].is_newcomer]
    return LineUp(sides=list(map(list, sides)), chances=found, newcomers=newcomers)


def _cannot_rate_matches(view: PoolView) -> str:
    return f"pool {view.name} uses {view.rule.name}, and only {' and '.join(MATCH_SYSTEMS)} rate matches"
