"""The headings that sheets use, and which kind of sheet a row of them makes."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from gradewire.ingest.formats.items import UnreadableError

SheetKind = Literal["games", "sessions", "players"]

_A = "playera player1 playerone white whiteplayer hometeam home homeplayer team1 teama p1 a weiss"
_B = "playerb player2 playertwo black blackplayer awayteam away awayplayer team2 teamb p2 b schwarz"
_FIRST, _SECOND = f"{_A} 1 winner player", f"{_B} 2 visitor loser opponent"
_NUMBER = "fideid fide nationalid memberid ebunumber ebu id number no"
_RATING = "rating elo grade rtg"
_POINTS = "score goals points pts"


def _of(sides: str, words: str) -> str:
    return " ".join(f"{side}{word} {word}{side}" for side in sides.split() for word in words.split())


_WHEN_AND_WHERE = {
    "date": "playedat date datetime gamedate matchdate sessiondate dateplayed playedon utcdate timestamp "
    "when datum fecha dato data day",
    "time": "time starttime utctime",
    "round": "round sequence rd rnd roundno roundnumber runde ronde",
    "pool": "pool",
    "rated": "rated graded",
}
# Each field's headings, best first, in lower case and without spaces or punctuation.
_HEADINGS: dict[SheetKind, dict[str, str]] = {
    "games": {
        "player_a": f"{_A} {_of(_FIRST, 'name')} firstplayer player",
        "player_b": f"{_B} {_of(_SECOND, 'name')} secondplayer visitor visitors visitingteam opponent",
        "number_a": _of(_FIRST, _NUMBER),
        "number_b": _of(_SECOND, _NUMBER),
        "score_a": f"{_of(_FIRST, _POINTS)} fthg",
        "score_b": f"{_of(_SECOND, _POINTS)} ftag",
        "score": "result result1 resulta outcome res ftr ergebnis resultat resultado score",
        "margin": "margin",
        "winner": "winner wonby",
        "loser": "loser",
        "rating_a": _of(_FIRST, _RATING),
        "rating_b": _of(_SECOND, _RATING),
        "id": "id gameid matchid",
        "event": "event tournament competition eventname tournamentname tourneyname league session",
        "event_start": "eventstart eventdate",
        "neutral": "neutral neutralsite neutralvenue",
        **_WHEN_AND_WHERE,
    },
    "sessions": {
        "player_a": f"playera player1 playerone p1 {_of('1 a player1 playera', 'name')} north player name",
        "player_b": f"playerb player2 playertwo p2 {_of('2 b player2 playerb partner', 'name')} "
        "south partner",
        "number_a": _of("1 a player1 playera player", _NUMBER),
        "number_b": _of("2 b player2 playerb partner", _NUMBER),
        "players": "players names pairnames partnership pair",
        "percentage": "percentage percent pct scorepercent percentscore totalpercentage resultpercent",
        "imps": "imps imp crossimps ximps butler butlerimps totalimps",
        "score": "score result",
        "boards": "boards boardsplayed bds nrboards numberofboards hands",
        "direction": "direction dir",
        "field": "field section",
        "scoring": "scoring scoringmethod",
        "id": "sessionid id",
        "event": "event session eventname sessionname title competition tournament",
        **_WHEN_AND_WHERE,
    },
    "players": {
        "player": f"{_of('player member', 'id number no')} fideno fidenumber nationalidnumber ecfcode "
        f"membershipnumber {_NUMBER.removesuffix(' no')} player team",
        "name": "name playername fullname player team member",
        "first_name": "firstname forename givenname",
        "last_name": "lastname surname familyname",
        "grade": "grade startinggrade startgrade startingrating startrating initialrating rating elo ngs "
        "ngsgrade rtg currentgrade currentrating",
        "played": "played games gamesplayed boards boardsplayed",
        "born": "born birthyear yearofbirth yob dateofbirth birthdate birthday dob byear",
        "club": "club clubname",
        "peak": "peak",
        "deviation": "deviation rd",
        "volatility": "volatility",
        "scale": "scale",
        "private": "private",
        "state": "state",
        "system": "system",
        "pool": "pool",
    },
}
_KNOWN = {
    kind: {field: names.split() for field, names in fields.items()} for kind, fields in _HEADINGS.items()
}
_FIELDS = sorted({field for fields in _KNOWN.values() for field in fields})


@dataclass(frozen=True)
class SheetLayout:
    kind: SheetKind
    headings: list[str]
    columns: dict[str, int]

    def heading(self, field: str) -> str:
        return plain(self.headings[self.columns[field]]) if field in self.columns else ""


def plain(heading: str) -> str:
    letters = unicodedata.normalize("NFKD", heading[:100].casefold().replace("%", "percent"))
    return re.sub(r"[\W_]", "", letters)


def check_fields(mapped: Mapping[str, str]) -> None:
    for field in mapped:
        if field not in _FIELDS:
            raise UnreadableError(f"--column: {field!r} is not one of {', '.join(_FIELDS)}")


def layout_of(row: list[str], mapped: Mapping[str, str]) -> SheetLayout | None:
    """The layout that this row gives a sheet, if it is a row of headings."""
    places = {plain(re.sub(r"\([^%]*\)\s*$", "", cell[:100])): index for index, cell in enumerate(row)}
    places |= {plain(cell): index for index, cell in reversed(list(enumerate(row)))}
    if any(plain(heading) not in places for heading in mapped.values()):
        return None
    found = {kind: _columns(known, places, mapped) for kind, known in _KNOWN.items()}
    kind = _kind({kind: set(columns) for kind, columns in found.items()})
    return SheetLayout(kind, row, found[kind]) if kind else None


def _columns(
    known: dict[str, list[str]], places: dict[str, int], mapped: Mapping[str, str]
) -> dict[str, int]:
    columns = {field: places[plain(heading)] for field, heading in mapped.items() if field in known}
    for field, headings in known.items():
        for heading in headings:
            if field not in columns and heading in places and places[heading] not in columns.values():
                columns[field] = places[heading]
    return columns


def _kind(found: dict[SheetKind, set[str]]) -> SheetKind | None:
    games, sessions, players = found["games"], found["sessions"], found["players"]
    has_pairs = sessions & {"player_a", "number_a", "players"}
    is_bridge = sessions & {"percentage", "imps"} or (
        "score" in sessions and sessions & {"boards", "direction", "scoring", "players"}
    )
    has_partners = sessions & {"player_b", "number_b", "players"}
    if has_pairs and is_bridge and (has_partners or "grade" not in players):
        return "sessions"
    has_sides = games & {"player_a", "number_a"} and games & {"player_b", "number_b"}
    if (has_sides and games & {"score", "score_a", "winner"}) or {"winner", "loser"} <= games:
        return "games"
    details = players & {"grade", "born", "club"} or {"player", "name"} <= players
    if players & {"player", "name", "last_name"} and details and not has_sides:
        return "players"
    return None
