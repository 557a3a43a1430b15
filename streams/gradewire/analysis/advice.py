"""What results that have not been played would do to a grade, and the score that a target needs.

The pool's own rule rates the results, on copies of the players' states. Nothing is stored.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal, NamedTuple

from gradewire.events.results import Game, Pair, Result, Session
from gradewire.systems.base import AnySystem, Reading, SessionSystem, Start, Subject
from gradewire.systems.loop import RatingLoop
from gradewire.systems.rulebook import Rulebook

MOST_GAMES = 100
_ESTABLISHED_PLAYED = 2000

Ground = Literal["home", "away"]
_EVENT = "what if"
_NOISE = 1e-9


class ProspectivePlayer(NamedTuple):
    id: str
    state: Any
    # True for an opponent who is given only as a grade. Each game is then against a new such opponent.
    stranger: bool = False


class Projection(NamedTuple):
    """A score, and the grade that it would give."""

    score: float
    after: Reading


@dataclass(frozen=True)
class Prospect(ABC):
    """A player, and what they are about to play."""

    rule: AnySystem
    at: int
    player: ProspectivePlayer

    @property
    @abstractmethod
    def opposition(self) -> float:
        """The mean grade of the opponents, or of the field."""

    @abstractmethod
    def outcome(self, scores: Sequence[float]) -> Projection:
        """Return the grade that these scores would give. Raises ValueError for impossible scores."""

    @abstractmethod
    def outcomes(self) -> list[Projection]:
        """Return the projections for a range of scores, from poor to good."""

    @abstractmethod
    def needed(self, target: float) -> Projection:
        """Return the lowest score that reaches the target grade, or the highest score if none does."""

    @property
    def before(self) -> Reading:
        return self.rule.read(self.player.state, self.at)

    @property
    def seeks_a_rating(self) -> bool:
        before = self.before
        return not before.official and self.rule.tuning.games_toward_first_rating(before.details) is not None

    def grade_of(self, person: ProspectivePlayer) -> float:
        return self.rule.read(person.state, self.at).grade

    def usual_target(self) -> float:
        """Return the default target: the lowest rating for an unrated player, or else the current grade."""
        floor = self.rule.tuning.lowest_grade
        return float(floor) if self.seeks_a_rating and floor is not None else self.before.grade

    def reaches(self, outcome: Projection, target: float) -> bool:
        """Return whether an outcome reaches the target.

        It cannot if none of the games counts toward a first rating, as with a zero in a first event.
        """
        counted = self.rule.tuning.games_toward_first_rating(outcome.after.details)
        return counted != 0 and outcome.after.grade >= target - _NOISE

    def _after(self, results: Sequence[Result], states: dict[Subject, Any]) -> Reading:
        loop = RatingLoop(Rulebook.of(self.rule), states=states)
        for *_, entries in loop.run(results):
            if isinstance(entries, str):
                raise ValueError(f"that would not be rated: {entries}")
        return self.rule.read(loop.states[_key(self.player, "player")], self.at)


@dataclass(frozen=True)
class GamesAhead(Prospect):
    """One event, with an opponent for each game."""

    opponents: Sequence[ProspectivePlayer]
    side: Ground | None = None
    advantage: float = 0  # The player's advantage in each game.

    def __post_init__(self) -> None:
        if not 0 < len(self.opponents) <= MOST_GAMES:
            raise ValueError(f"there must be from 1 to {MOST_GAMES} games")
        _check_not_among(self.player, self.opponents)

    @property
    def opposition(self) -> float:
        return fmean(map(self.grade_of, self.opponents))

    def outcome(self, scores: Sequence[float]) -> Projection:
        """Return the grade that these scores would give. Pass a score for each game, or one total."""
        own = _key(self.player, "player")
        states: dict[Subject, Any] = {own: self.player.state}
        games = []
        for number, (opponent, score) in enumerate(
            zip(self.opponents, self._score_per_game(scores), strict=True)
        ):
            other = _key(opponent, number)
            states[other] = opponent.state
            sides = (other, own, 1 - score) if self.side == "away" else (own, other, score)
            advantage = (-self.advantage if self.side == "away" else self.advantage) or None
            games.append(
                Game(_EVENT, self.at, *sides, neutral=self.side is None, event=_EVENT, advantage=advantage)
            )
        return Projection(sum(scores), self._after(games, states))

    def _score_per_game(self, scores: Sequence[float]) -> Sequence[float]:
        """Return a score for each game.

        A total is spread as evenly as possible, because a per-game system depends a little on the order.
        """
        games = len(self.opponents)
        if len(scores) not in (1, games):
            raise ValueError(f"give one total score, or one score for each of the {games} games")
        most = games // len(scores)
        for score in scores:
            if not 0 <= score <= most or score % 0.5:
                raise ValueError(f"a score of {score:g} cannot happen: give 0 to {most}, in steps of 0.5")
        if len(scores) == games:
            return scores
        halves = round(2 * scores[0])
        return [(halves * (game + 1) // games - halves * game // games) / 2 for game in range(games)]

    def outcomes(self) -> list[Projection]:
        return [self.outcome([halves / 2]) for halves in range(2 * len(self.opponents) + 1)]

    def needed(self, target: float) -> Projection:
        for halves in range(2 * len(self.opponents) + 1):
            if self.reaches(outcome := self.outcome([halves / 2]), target):
                break
        return outcome


@dataclass(frozen=True)
class SessionAhead(Prospect):
    """One session of bridge, scored as a percentage."""

    rule: SessionSystem[Any, Any]
    partner: ProspectivePlayer
    field: Sequence[ProspectivePlayer]
    boards: int

    def __post_init__(self) -> None:
        _check_not_among(self.player, [self.partner, *self.field])
        _check_not_among(self.partner, self.field)

    @property
    def opposition(self) -> float:
        return fmean(map(self.grade_of, self.field)) if self.field else self.rule.average

    @property
    def par(self) -> float:
        return self.rule.par([self.before.grade, self.grade_of(self.partner)], self.opposition)

    def outcome(self, scores: Sequence[float]) -> Projection:
        if len(scores) != 1 or not 0 <= scores[0] <= 100:
            raise ValueError("give one score, as a percentage from 0 to 100")
        ours = _key(self.player, "player"), _key(self.partner, "partner")
        states: dict[Subject, Any] = {ours[0]: self.player.state, ours[1]: self.partner.state}
        pairs = [Pair(ours, scores[0], self.boards)]
        typical = self.rule.start(established(self.rule, self.opposition))
        for number in range(self.rule.fewest_pairs):
            others = f"north {number}", f"south {number}"
            states |= dict.fromkeys(others, typical)
            pairs.append(Pair(others, 50.0, self.boards))
        return Projection(scores[0], self._after([Session(_EVENT, self.at, tuple(pairs))], states))

    def outcomes(self) -> list[Projection]:
        return [self.outcome([float(score)]) for score in range(35, 75, 5)]

    def needed(self, target: float) -> Projection:
        """Return the lowest percentage that reaches the target grade, to two decimal places."""
        least = bisect_left(range(100_00), True, key=lambda n: self.reaches(self.outcome([n / 100]), target))
        return self.outcome([least / 100])


def established(rule: AnySystem, grade: float) -> Start:
    """Return the starting state that is assumed for an opponent who is given only as a grade."""
    return Start(grade, _ESTABLISHED_PLAYED, deviation=rule.tuning.established_deviation)


def _key(person: ProspectivePlayer, place: object) -> str:
    """Return the id to give the rule. The prefixes keep made-up players apart from real ones."""
    return f"stranger {place}" if person.stranger else f"player {person.id}"


def _check_not_among(person: ProspectivePlayer, others: Sequence[ProspectivePlayer]) -> None:
    if not person.stranger and any(other.id == person.id and not other.stranger for other in others):
        raise ValueError(f"{person.id!r} cannot be in two seats")
