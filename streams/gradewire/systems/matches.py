"""What the systems that rate matches share: sides, and predictions between them."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from statistics import fmean
from typing import Any, TypeVar

from gradewire.events.results import Game, Match
from gradewire.events.times import EARLIEST
from gradewire.systems.base import E, GameSystem, S

T = TypeVar("T")

# Each side is compared with at most this many others, so that a large field takes linear time.
_RIVALS_PREDICTED = 50


class MatchSystem(GameSystem[S, E]):
    """Rates matches as well as games. Sides must be of one size, unless a setting `unequal_sides` is true."""

    def why_match_refused(self, match: Match) -> str | None:
        size = len(match.sides[0].players)
        for side in match.sides:
            if len(side.players) != size:
                return self.why_sizes_refused([len(side.players) for side in match.sides])
        return None

    def why_sizes_refused(self, sizes: Sequence[int]) -> str | None:
        if getattr(self.settings, "unequal_sides", False) or min(sizes) == max(sizes):
            return None
        return (
            f"the sides have from {min(sizes)} to {max(sizes)} players: "
            "give them the same number, or set the pool's unequal_sides"
        )

    @abstractmethod
    def rate(self, result: Game | Match, before: Sequence[S]) -> Sequence[E]: ...

    def strengths(self, sides: Sequence[Sequence[S]]) -> list[float]:
        """Return each side's strength. The difference of two strengths is a gap, as `expect` takes it."""
        return [fmean(self.read(player, EARLIEST).grade for player in side) for side in sides]

    def predictions(self, result: Game | Match, before: Sequence[S]) -> Sequence[tuple[float, float]]:
        """Return a prediction for each pair of sides. A field of over 51 sides gives only some pairs."""
        if isinstance(result, Game):
            return super().predictions(result, before)
        sides = [
            [self.entering(player, result.at, None if number else result.advantage) for player in side]
            for number, side in enumerate(by_side(result, before))
        ]
        strengths, places = self.strengths(sides), result.places
        order = _order_of_ids(result)
        return [
            (self.expect(strengths[one] - strengths[other]), pair_score(places[one], places[other]))
            for position, one in enumerate(order, 1)
            for other in order[position : position + _RIVALS_PREDICTED]
            if _is_informative(places, one, other)
        ]


AnyMatchSystem = MatchSystem[Any, Any]


def by_side(match: Match, for_each_player: Sequence[T]) -> list[Sequence[T]]:
    """Split values that are in the order of `match.players` into a list for each side."""
    sides, end = [], 0
    for side in match.sides:
        start, end = end, end + len(side.players)
        sides.append(for_each_player[start:end])
    return sides


def weights_in(result: Game | Match) -> Iterable[float | None]:
    """Return each player's weight, in the order of `result.players`. All are None with no weight."""
    return repeat(None) if result.weight is None else map(result.weight_of, result.players)


def pair_score(place: float, rivals_place: float) -> float:
    """Return one side's score against another, as in a game: 1, 0.5 or 0."""
    return 0.5 if place == rivals_place else float(place < rivals_place)


def forecast_rivals(match: Match, places: Sequence[float]) -> dict[int, int]:
    """Choose at most one rival for each side, for the forecasts that the health report counts."""
    if len(places) == 2:
        return {0: 1}
    return {
        one: other for one, other in pairwise(_order_of_ids(match)) if _is_informative(places, one, other)
    }


def _order_of_ids(match: Match) -> list[int]:
    """Return the sides' numbers in order of player id, which is independent of how they finished."""
    firsts = [side.players[0] for side in match.sides]
    return sorted(range(len(firsts)), key=firsts.__getitem__)


def _is_informative(places: Sequence[float], one: int, other: int) -> bool:
    """Return False for a tie in a field of three or more, which usually means that neither finished."""
    return len(places) == 2 or places[one] != places[other]
