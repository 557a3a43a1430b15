"""The arithmetic behind a grade, in words. It reads only the grade's `details`, so anyone can check it."""

from collections.abc import Iterator
from typing import Any

from gradewire.events.outputs import Grade

Details = dict[str, Any]


def explain(grade: Grade) -> list[str]:
    """Sentences about the change that gave this grade. The last says why it is provisional, if it is."""
    details = grade.details
    if grade.cause.type == "player":
        sentences = [f"The grade was set to {_n(grade.grade)}."]
    else:
        sentences = list(_working(grade)) or [f"A starting grade of {_n(grade.grade)}."]
    if why := details.get("provisional"):
        sentences.append(f"Provisional: {why}.")
    return sentences


def _working(grade: Grade) -> Iterator[str]:
    """Chosen by the details' shape, so that a system built on another is explained as that one is."""
    details = grade.details
    if "deviation_before" in details:
        yield from _glicko(grade, details)
    elif "rating_before" in details or "first_rating" in details:
        yield from _period(grade, details)
    elif "games_counted" in details:
        yield from _season(grade, details)
    elif "field_strength" in details:
        yield from _session(grade, details)
    elif {"k", "score", "expected", "opponent_grade"} <= details.keys():
        yield from _elo(grade, details)
    elif grade.at is not None:
        figures = (
            f"{name} {_n(details[name])}" for name, value in details.items() if isinstance(value, int | float)
        )
        yield f"{_move(grade)}. {', '.join(figures).replace('_', ' ').capitalize()}".rstrip(". ") + "."


def _elo(grade: Grade, details: Details) -> Iterator[str]:
    yield _game(details, _n(details["opponent_grade"]))
    score = _counted(details)
    change = details["k"] * (score - details["expected"])
    surprise = f"{_n(score, 3)} − {_n(details['expected'], 4)}"
    yield f"Change = K {_n(details['k'])} × ({surprise}) = {_signed(change)}."
    if "floor" in details:
        yield f"The rating stops at the floor of {_n(details['floor'])}."


def _glicko(grade: Grade, details: Details) -> Iterator[str]:
    yield _game(details, f"{_n(details['opponent_grade'])} ± {_n(details['opponent_deviation'])}")
    surprise = _counted(details) - details["expected"]
    if grade.previous is not None and abs(surprise) > 1e-9:
        change = grade.grade - grade.previous
        weight = _n(change / surprise)
        yield f"The deviations act as a K: {weight} × {_signed(surprise, 4)} = {_signed(change)}."
    yield (
        f"The deviation went from {_n(details['deviation_before'])} to {_n(details['deviation'])}, "
        f"with volatility {_n(details['volatility'], 5)}."
    )


def _counted(details: Details) -> float:
    return float(details["counted_as" if "counted_as" in details else "score"])


def _game(details: Details, opponent: str) -> str:
    text = f"{_outcome(details['score'])} an opponent rated {opponent}"
    if advantage := details.get("advantage"):
        text += f", with {'an advantage' if advantage > 0 else 'a disadvantage'} of {_n(abs(advantage))}"
    if "counted_as" in details:
        text += f", by a margin that counts as a score of {_n(details['counted_as'], 3)}"
    return f"{text}. The expected score was {_n(details['expected'], 4)}."


def _period(grade: Grade, details: Details) -> Iterator[str]:
    if last := details.get("last_game"):
        yield _last_game(last, last["opponent_rating"])
    if details.get("rating_before") is not None and "k" in details:
        yield (
            f"For the list of {details['list']}: {_count(details['games'], 'game')} "
            f"from {_n(details['rating_before'])}, "
            f"K {_n(details['k'])} × ({_n(details['score'])} − {_n(details['expected'], 4)}) "
            f"= {_signed(details['change'])}, which gives {_n(grade.grade)}."
        )
    first = details.get("first_rating")
    if first and first["games"]:
        yield (
            f"Toward a first rating: {_n(first['score'])} from {_count(first['games'], 'game')} against "
            f"an average of {_n(first['opponents_average'])}, which gives {_n(first['performance'])}."
        )
        if first.get("score_needed"):
            yield f"It needs {_n(first['score_needed'])} from {_count(first['games_needed'], 'more game')}."


def _season(grade: Grade, details: Details) -> Iterator[str]:
    if last := details.get("last_game"):
        yield _last_game(last, last["opponent_grade"])
    if "given_grade" in details:
        yield f"A given grade of {_n(details['given_grade'])}."
    elif seasons := details.get("seasons"):
        parts = (
            f"{one['games_used']} at {_n(one['points'] / one['games'])} to {one['list']}" for one in seasons
        )
        junior = f", + {_n(details['increment'])} for a junior" if "increment" in details else ""
        yield (
            f"The mean of {_count(details['games_counted'], 'game')} ({'; '.join(parts)}) is "
            f"{_n(details['mean'])}{junior}, which gives {_n(grade.grade)}."
        )
    if "starting_grade" in details:
        yield f"The starting grade was estimated as {_n(details['starting_grade'])}."
    if details.get("category"):
        yield f"Category {details['category']}."


def _last_game(last: Details, opponent: float | None) -> str:
    whom = "an opponent with no rating" if opponent is None else f"an opponent rated {_n(opponent)}"
    text = f"{_outcome(last['score'])} {whom}"
    if "not_counted" in last:
        return f"{text}, which does not count: {last['not_counted']}."
    if last.get("counted_as", opponent) != opponent:
        text += f", counted as {_n(last['counted_as'])}"
    return f"{text}, for {_n(last['points'])} points." if "points" in last else f"{text}."


def _session(grade: Grade, details: Details) -> Iterator[str]:
    partner = f"a partner of {_n(details['partner_grade'])} and " if "partner_grade" in details else ""
    yield f"With {partner}a field of {_n(details['field_strength'])}, par was {_n(details['par'])}%."
    yield (
        f"Scored {_n(details['score'])}% ({_signed(details['score'] - details['par'])}) over "
        f"{_count(details['boards'], 'board')}, for a session value of {_n(details['value'])}."
    )
    yield f"The weighted mean over {_count(details['window_boards'], 'board')} is now {_n(grade.grade)}."


def _move(grade: Grade) -> str:
    return _n(grade.grade) if grade.previous is None else f"From {_n(grade.previous)} to {_n(grade.grade)}"


def _outcome(score: float) -> str:
    return ("Lost to", "Drew with", "Beat")[round(score * 2)]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _n(figure: float, places: int = 2) -> str:
    text = f"{abs(figure):.{places}f}".rstrip("0").rstrip(".")
    return f"−{text}" if figure < 0 and text != "0" else text


def _signed(figure: float, places: int = 2) -> str:
    text = _n(figure, places)
    return f"+{text}" if figure > 0 and text != "0" else text
