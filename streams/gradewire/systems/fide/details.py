"""The details of a rating under Elo by periods: what a player needs to check it by hand."""

from collections.abc import Callable
from typing import Any

from gradewire.events.times import format_date
from gradewire.systems.fide.state import EventTotals, FirstRatingGames, PeriodTotals, total
from gradewire.systems.rounding import half_up


def working(period: PeriodTotals) -> dict[str, Any]:
    """Return the totals of the latest period in which the player had a game."""
    whole = total(period.events)
    details: dict[str, Any] = {
        "list": format_date(period.end),
        "rating_before": period.before,
        "games": whole.games,
        "score": whole.score,
    }
    if period.k:
        change = period.k * (whole.score - whole.expected)
        details |= {"expected": _tidy(whole.expected), "k": period.k, "change": _tidy(change)}
    details["events"] = [_event(event, period.k) for event in period.events if event.games]
    if last := period.last:
        details["last_game"] = {"rating": last.own, "opponent_rating": last.opponent, "score": last.score}
        if last.expected is not None and period.k:
            details["last_game"]["expected"] = last.expected
        if last.skipped:
            details["last_game"]["not_counted"] = last.skipped
    return details


def _event(event: EventTotals, k: float) -> dict[str, Any]:
    details = {
        "event": event.key[0],
        "games": event.games,
        "score": event.score,
        "opponents_average": _tidy(event.opponents / event.games),
    }
    if k:
        details |= {"expected": _tidy(event.expected), "change": _tidy(k * (event.score - event.expected))}
    return details


def progress(
    games: FirstRatingGames, enough: int, floor: float | None, rating: Callable[[FirstRatingGames], float]
) -> dict[str, Any]:
    """Return an unrated player's totals so far, and what they still need for a first rating."""
    needed = max(enough - games.games, 0)
    details: dict[str, Any] = {"games": games.games, "score": games.score, "games_needed": needed}
    if games.games:
        details |= {"opponents_average": _tidy(games.average), "performance": _tidy(rating(games))}
        if needed and floor is not None:
            details["score_needed"] = _score_needed(games, needed, floor, rating)
    return details


def _score_needed(
    games: FirstRatingGames, more: int, floor: float, rating: Callable[[FirstRatingGames], float]
) -> float | None:
    """Return the lowest score that reaches the floor in `more` games against the same average opponent."""
    ahead = games._replace(games=games.games + more, opponents=games.average * (games.games + more))
    scores = (halves / 2 for halves in range(2 * more + 1))
    return next((s for s in scores if rating(ahead._replace(score=games.score + s)) >= floor), None)


def _tidy(figure: float) -> float:
    return half_up(figure, 6)
