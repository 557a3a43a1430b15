"""A result in plain words, such as "Ann beat Bob on 2 March 2026"."""

from collections.abc import Mapping, Sequence

from gradewire.events.results import Game, Match, Result, Session
from gradewire.events.times import format_time
from gradewire.ingest.formats.summary import date_in_words

_PLAYERS_NAMED = 4


def describe(result: Result, names: Mapping[str, str]) -> str:
    """Return a sentence that describes the result. `names` maps player ids to the names to show."""

    def side(players: Sequence[str | None]) -> str:
        shown = [
            names.get(player, player)[:60] if player else "a guest" for player in players[:_PLAYERS_NAMED]
        ]
        return " and ".join(shown + ["others"] * (len(players) > _PLAYERS_NAMED))

    when = f" on {date_in_words(format_time(result.at))}" if result.dated else ""
    unrated = "" if result.rated else f" (not rated{f': {result.reason}' if result.reason else ''})"
    if isinstance(result, Session):
        best = max(result.pairs, key=lambda pair: (pair.boards > 0, pair.score))
        score = f"{best.score:.2f}{'%' if result.scoring == 'matchpoints' else ' IMPs'}"
        return f"{side(best.players)} led {len(result.pairs):,} pairs with {score}{when}{unrated}"
    (first_place, first), (second_place, second), *rest = sorted(placed_sides(result), key=lambda one: one[0])
    if rest:
        verb = "shared first place with" if first_place == second_place else "came first, ahead of"
        return f"{side(first)} {verb} {side(second)}, among {len(rest) + 2:,} sides{when}{unrated}"
    verb = "v" if result.reason else "drew with" if first_place == second_place else "beat"
    return f"{side(first)} {verb} {side(second)}{when}{unrated}"


def placed_sides(result: Game | Match) -> list[tuple[float, Sequence[str]]]:
    if isinstance(result, Game):
        return [(1 - result.score, [result.a]), (result.score, [result.b])]
    return [(place, side.players) for place, side in zip(result.places, result.sides, strict=True)]
