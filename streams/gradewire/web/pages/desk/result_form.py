"""The form in which a result is typed: its layouts, and the way between its fields and an event.

The form has a row for each side or pair. The field `player.2.1` is the first player of the second row,
and `score.2` is that row's score.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from gradewire.changes.base import ChangeError
from gradewire.events.models import MODELS, ResultEvent
from gradewire.events.odd_dates import CLOCK_SLACK, date_warning
from gradewire.events.results import Match, MatchSide, Result, from_event, to_event
from gradewire.events.times import format_date, midnight, parse_time
from gradewire.events.wording import in_plain_words
from gradewire.ingest.delivery.outgoing import now
from gradewire.queries.view import PoolView
from gradewire.web.pages.desk.fields import Given
from gradewire.web.pages.settings import label_of

MOST_ROWS = 60
MOST_SEATS = 12

Event = dict[str, Any]

_PLACES_BY_SCORE = {"1": (1, 2), "0.5": (1, 1), "0": (2, 1)}
_OWN_FIELDS = {"game": ("margin",), "match": (), "session": ("boards", "scoring")}


class Layout(NamedTuple):
    title: str
    type: str
    """Of the event."""
    rows: int
    seats: int
    """How many players a row has."""
    columns: tuple[str, ...] = ()
    """The fields of a row beside its players. With none, there are two rows and a choice of who won."""

    def players(self, row: int) -> list[str]:
        return [f"player.{row}.{seat}" for seat in range(1, self.seats + 1)]


_GAME = Layout("Game", "game", 2, 1)
_MATCHES = {
    "doubles": Layout("Doubles", "match", 2, 2),
    "order": Layout("Finishing order", "match", 4, 1, ("place",)),
}
_SESSION = Layout("Session", "session", 6, 2, ("score", "field", "boards"))


def layouts_for(view: PoolView) -> dict[str, Layout]:
    """The layouts whose results the pool's system can rate, by their name in the page's address."""
    if view.kind == "sessions":
        return {"session": _SESSION}
    match = Match("", view.date, (MatchSide(("a",), 1), MatchSide(("b",), 2)))
    return {"game": _GAME} | ({} if view.rule.why_refused(match) else _MATCHES)


def layout_of(event: Event) -> Layout:
    """The layout that holds a stored result. Raises `ChangeError` if the result is too large for a form."""
    if event["type"] == "game":
        return _GAME
    rows = _rows_of(event)
    seats = max(len(row["players"]) for row in rows)
    if len(rows) > MOST_ROWS or seats > MOST_SEATS:
        raise ChangeError("this result is too large for a form: correct its file, and upload that again")
    if event["type"] == "session":
        has_rounds = any(row["round"] is not None for row in rows)
        return _SESSION._replace(
            rows=len(rows), seats=seats, columns=_SESSION.columns + ("round",) * has_rounds
        )
    columns = tuple(name for name in ("place", "points") if any(name in row for row in rows))
    is_a_duel = len(rows) == 2 and columns == ("place",)
    return Layout("Match", "match", len(rows), seats, () if is_a_duel else columns)


def fields_for(event: Event, layout: Layout, text_of: Callable[[str], str]) -> dict[str, str]:
    """The form's fields for a stored result. `text_of` gives the text that picks a player."""
    rows = _rows_of(event)
    fields: dict[str, Any] = {name: event.get(name) for name in ("event", "score", "margin", "scoring")}
    fields |= {"date": event["played_at"][:10], "unrated": None if event["rated"] else "on"}
    if layout.type == "session":
        fields["boards"] = Counter(row["boards"] for row in rows).most_common(1)[0][0]
    elif layout.type == "match" and not layout.columns:
        first, second = (row["place"] for row in rows)
        fields["score"] = 0.5 if first == second else int(first < second)
    for number, row in enumerate(rows, 1):
        for name, player in zip(layout.players(number), row["players"], strict=False):
            fields[name] = player and text_of(player)
        for column in layout.columns:
            if column != "boards" or row["boards"] != fields["boards"]:
                fields[f"{column}.{number}"] = row.get(column)
    return {name: _text(value) for name, value in fields.items() if value is not None}


def typed_result(given: Given, layout: Layout, ids: Mapping[str, str], base: Event) -> Result:
    """What the form says, over the other fields of `base`. `ids` has the player behind each typed name.

    Raises `ChangeError`.
    """
    rows = _typed_rows(given, layout, ids)
    event = base | {name: given.get(name) for name in ("event", *_OWN_FIELDS[layout.type])}
    event |= {"type": layout.type, "rated": "unrated" not in given, "played_at": _played_at(given, base)}
    if event["rated"]:
        event["reason"] = None
    if layout.type == "session":
        if "boards" not in given:
            raise ChangeError("say how many boards were played")
        event["pairs"] = list(rows.values())
    elif layout.columns:
        event["sides"] = list(rows.values())
    elif given.get("score") not in _PLACES_BY_SCORE:
        raise ChangeError("choose who won")
    elif layout.type == "match":
        places = _PLACES_BY_SCORE[given["score"]]
        event["sides"] = [row | {"place": place} for row, place in zip(rows.values(), places, strict=True)]
    else:
        event["score"] = given["score"]
        for side, row in zip("ab", rows.values(), strict=True):
            if event.get(f"player_{side}") != row["players"][0]:
                event |= {f"player_{side}": row["players"][0], f"rating_{side}": None}
    return _checked({name: value for name, value in event.items() if value is not None}, list(rows))


def as_event(result: Result, pool: str) -> Event:
    """A result that was typed with no date leaves its time to the record's timestamp."""
    event = to_event(result, pool)
    if not result.dated:
        del event["played_at"]
    return event


def _typed_rows(given: Given, layout: Layout, ids: Mapping[str, str]) -> dict[int, Event]:
    """The typed rows, by number. A blank row is left out, and a blank seat in a session is a guest."""
    rows, seated = dict[int, Event](), set[tuple[str, str | None]]()
    for number in range(1, layout.rows + 1):
        names = [given.get(field) for field in layout.players(number)]
        row: Event = {column: given.get(f"{column}.{number}") for column in layout.columns}
        if not any(names) and row.get("score") is None:
            continue
        for name in filter(None, names):
            if (seat := (ids[name], row.get("round"))) in seated:
                raise ChangeError(f"{name} is entered twice")
            seated.add(seat)
        if layout.type == "session":
            _check_pair(number, row, given.get("scoring", "matchpoints"))
            rows[number] = row | {"players": [name and ids[name] for name in names]}
        elif layout.columns and row[layout.columns[0]] is None:
            raise ChangeError(f"row {number} has no {layout.columns[0]}")
        else:
            rows[number] = row | {"players": [ids[name] for name in names if name]}
    if len(rows) < 2:
        raise ChangeError("enter at least two pairs" if layout.type == "session" else "enter who played whom")
    return rows


def _check_pair(number: int, row: Event, scoring: str) -> None:
    """The event's model checks these too, but names a pair by its place in the JSON."""
    if row["score"] is None and row["boards"] != "0":
        raise ChangeError(f"pair {number} has no score")
    try:
        is_possible = scoring != "matchpoints" or 0 <= float(row["score"] or 0) <= 100
    except ValueError:
        is_possible = False
    if not is_possible:
        raise ChangeError(f"give the score of pair {number} as a percentage, from 0 to 100")


def _played_at(given: Given, base: Event) -> str | None:
    """A corrected result keeps its time of day. Today's new result has none, and so follows the others."""
    date, stored = given.get("date"), base.get("played_at")
    if date is None or (stored and stored.startswith(date)):
        return stored
    try:
        at = parse_time(date)
    except ValueError:
        raise ChangeError("check the date, and its year") from None
    if at > now() + CLOCK_SLACK:
        raise ChangeError(f"{format_date(at)} is in the future: check the date")
    return None if at == midnight(now()) and not stored else date


def _checked(event: Event, row_numbers: list[int]) -> Result:
    try:
        model = MODELS[event["type"]].model_validate(event)
    except ValidationError as error:
        first = in_plain_words(error.errors()[0])
        place = [f"row {row_numbers[part]}" for part in first["loc"][1:2] if isinstance(part, int)]
        place += [label_of(part).lower() for part in first["loc"][-1:] if isinstance(part, str)]
        message = first["msg"].removeprefix("Value error, ")
        raise ChangeError(f"{', '.join(place)}: {message}" if place else message) from None
    assert isinstance(model, ResultEvent)
    result = from_event(model, now())
    if warning := date_warning(result, now()):
        raise ChangeError(warning)
    return result


def _rows_of(event: Event) -> list[Event]:
    if event["type"] == "game":
        return [{"players": [event["player_a"]]}, {"players": [event["player_b"]]}]
    return list(event.get("pairs") or event["sides"])


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
