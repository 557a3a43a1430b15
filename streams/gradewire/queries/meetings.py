"""The results in which two players were opponents, and the score between them."""

from collections.abc import Container
from typing import NamedTuple

from gradewire.events.results import Game, Match
from gradewire.queries import limits, timeline
from gradewire.queries.answers import HeadToHead
from gradewire.queries.errors import BadQuery
from gradewire.queries.privacy import Privacy
from gradewire.queries.view import PoolView


class Meetings(NamedTuple):
    scores: dict[int, float]
    """The player's score in each meeting, by the number of its row in their history. Newest first."""
    next: int | None
    """The `before` with which to go on, if the search stopped at its limit."""
    both_have_sealed_results: bool = False
    """If so, the two players may also have met before the seal, where no search can tell."""

    def head_to_head(self, starts_before_seal: bool) -> HeadToHead:
        scores = list(self.scores.values())
        complete = self.next is None and not (starts_before_seal and self.both_have_sealed_results)
        return HeadToHead(
            wins=scores.count(1), draws=scores.count(0.5), losses=scores.count(0), complete=complete
        )


def find_meetings(
    view: PoolView, privacy: Privacy, player: str, opponent: str, after: int, before: int
) -> Meetings:
    """Search the player's rows between two numbers. A private opponent is treated as an unknown one."""
    if view.kind == "sessions":
        raise BadQuery(f"pool {view.name} is graded by sessions, in which a player has no single opponent")
    if not privacy.players([opponent]) or view.identity(opponent) == view.identity(player):
        return Meetings({}, None)
    own_head, their_head = view.head(player), view.head(opponent)
    shared = timeline.shared_rows(view.pool_state, own_head, their_head, after, before, limits.COMPARED_ROWS)
    numbers = list(shared.numbers)[: limits.MEETINGS]
    results = view.events_at([shared.numbers[number] for number in numbers])
    own, theirs = view.aliases(player), view.aliases(opponent)
    scores = {
        number: score
        for number, result in zip(numbers, results, strict=True)
        if (score := _score(result, own, theirs)) is not None
    }
    return Meetings(
        scores,
        next=numbers[-1] if len(numbers) < len(shared.numbers) else shared.next,
        both_have_sealed_results=all(
            view.pool_state.sealed_history(head).has_result for head in (own_head, their_head)
        ),
    )


def _score(result: object, own: Container[str], theirs: Container[str]) -> float | None:
    """None if the two players were team-mates."""
    if isinstance(result, Game):
        return result.score if result.a in own else 1 - result.score
    assert isinstance(result, Match)
    own_side, their_side = (
        next(index for index, side in enumerate(result.sides) if any(id_ in ids for id_ in side.players))
        for ids in (own, theirs)
    )
    if own_side == their_side:
        return None
    own_place, their_place = result.places[own_side], result.places[their_side]
    return 0.5 if own_place == their_place else float(own_place < their_place)
