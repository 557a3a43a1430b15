"""The end of an ECF season: estimate starting grades for the new players, then grade everyone's games."""

from collections.abc import Iterator

from msgspec import msgpack

from gradewire.systems.base import Closing
from gradewire.systems.ecf.estimate import EstimateGames, Estimates
from gradewire.systems.ecf.regulation import EcfRegulation
from gradewire.systems.ecf.state import EcfEntry, EcfState, GamesAgainst, OpenSeason

_GAMES_A_STEP = 512
_COST_OF_LINKING_A_GAME = 4


class SeasonClosing(Closing[EcfState, EcfEntry]):
    def __init__(self, regulation: EcfRegulation, end: int) -> None:
        self._regulation = regulation
        self._end = end
        self._listed: dict[str, float] = {}  # The grades in force, of the players who are not new.
        self._new: dict[str, int] = {}  # The players who need an estimate, and their numbers in it.
        self._new_players_games: list[bytes] = []  # Packed, since a season may have millions.
        self._estimates = Estimates(0)

    def add(self, player: str, state: EcfState) -> None:
        if not (season := self._season(state)):
            return
        if season.met and self._regulation.is_new(state.born, season.grade, self._end):
            self._new[player] = len(self._new)
            self._new_players_games.append(msgpack.encode(season.met))
        elif season.grade is not None:
            self._listed[player] = season.grade

    def solve(self) -> Iterator[int]:
        self._estimates, linked = Estimates(len(self._new)), 0
        for number, packed in enumerate(self._new_players_games):
            games = [self._for_estimate(GamesAgainst(*met)) for met in msgpack.decode(packed)]
            self._estimates.add(number, games)
            linked += len(games)
            if linked >= _GAMES_A_STEP:
                yield linked * _COST_OF_LINKING_A_GAME
                linked = 0
        self._new_players_games.clear()
        yield from self._estimates.solve(self._regulation.rules.anchor, self._regulation.rules.iterations)

    def entry(self, player: str, state: EcfState) -> EcfEntry | None:
        if not (season := self._season(state)):
            return None
        against = [(self._opponents_grade(met), met) for met in season.met]
        graded = self._regulation.season(season, self._grade_of(player), against)
        if player in self._new:
            found = self._estimates[self._new[player]]
            graded = graded._replace(starting=found.grade, unanchored=found.unanchored, settled=found.settled)
        return EcfEntry(self._end, season=graded)

    def _season(self, state: EcfState) -> OpenSeason | None:
        return state.open if state.open and state.open.end == self._end else None

    def _for_estimate(self, met: GamesAgainst) -> EstimateGames:
        if met.opponent is not None and met.opponent in self._new:
            return EstimateGames(self._new[met.opponent], met.games, self._regulation.points(0, met))
        return EstimateGames(None, met.games, self._regulation.points(self._opponents_grade(met), met))

    def _grade_of(self, player: str) -> float | None:
        return self._estimates.grade(self._new[player]) if player in self._new else self._listed.get(player)

    def _opponents_grade(self, met: GamesAgainst) -> float:
        """An ungraded opponent who was left behind when a player moved in counts at the anchor."""
        grade = None if met.opponent is None else self._grade_of(met.opponent)
        grade = met.grade if grade is None else grade
        return self._regulation.rules.anchor if grade is None else grade
