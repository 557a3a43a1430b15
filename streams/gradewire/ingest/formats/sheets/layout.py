"""Which kind of sheet a row of headings makes, and which column holds each field."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from gradewire.ingest.formats.sheets.headings import (
    KNOWN,
    POINTS_WORDS,
    RATING_WORDS,
    SheetKind,
    is_team_member_field,
    plain,
)
from gradewire.ingest.formats.sheets.numbered_columns import (
    Columns,
    entrant_columns,
    series,
    set_score_columns,
    team_columns,
)

_SIDE_FIELDS = ("player", "number", "score", "rating")
_RESULT_FIELDS = {"score", "score_a", "winner", "loser", "set_1", "set_a_1"}
_LOWEST_WINS = re.compile(
    r"strokes|penalty ?(?:points|pts)|faults|\b(?:gross|nett?|(?<!full )(?<!half )(?<!extra )time|seconds)\b"
)
_HEADINGS_GIVEN_TWICE = {
    "player": "name player playername team",
    "number": "fideid id memberid playerid",
    "rating": RATING_WORDS,
    "score": POINTS_WORDS,
}


@dataclass(frozen=True)
class SheetLayout:
    kind: SheetKind
    headings: list[str]
    columns: Columns

    def heading(self, field: str) -> str:
        """The plain heading of a field's column, or "" if the sheet lacks it."""
        return plain(self.headings[self.columns[field]]) if field in self.columns else ""

    def numbered(self, prefix: str) -> list[int]:
        """The columns of fields such as set_1 and set_2, in order."""
        return [index for field, index in self.columns.items() if field.removeprefix(prefix).isdigit()]

    def members(self, side: str) -> list[tuple[int | None, int | None]]:
        """The columns of the name and the id of each player of side "a" or "b"."""
        found = (re.fullmatch(rf"(?:players?|number)_{side}(\d*)", field) for field in self.columns)
        suffixes = sorted({match[1] for match in found if match}, key=lambda suffix: int(suffix or 1))
        at = self.columns.get
        return [
            (at(f"player_{side}{n}", at(f"players_{side}{n}")), at(f"number_{side}{n}")) for n in suffixes
        ]

    @property
    def unused(self) -> list[int]:
        used = set(self.columns.values())
        return [index for index in range(len(self.headings)) if index not in used]

    @property
    def has_teams(self) -> bool:
        """Whether a side of a game has several players."""
        return bool(self.columns.keys() & {"player_a2", "number_a2", "players_a"})

    @property
    def lists_opponents(self) -> bool:
        return "opp" in self.heading("player_b") + self.heading("number_b")

    @property
    def score_heading(self) -> str:
        """The heading, as written, of the first side's own score or points. "" if there is none."""
        fields = [field for field in ("score_a", "points", "points_1") if field in self.columns]
        return self.headings[self.columns[fields[0]]].strip()[:60] if fields else ""

    @property
    def lowest_wins(self) -> bool:
        """Whether the scores' heading says that less is better, as of strokes or a time."""
        return bool(_LOWEST_WINS.search(" ".join(re.findall("[a-z]+", self.score_heading.lower()))))

    @property
    def lacks_a_result(self) -> bool:
        return self.kind == "games" and not (self.columns.keys() & _RESULT_FIELDS or self.is_winner_first)

    @property
    def is_winner_first(self) -> bool:
        """Whether side A's own heading says that it won."""
        return _says_winner(self.heading("player_a") or self.heading("players_a") or self.heading("number_a"))


def layout_of(row: list[str], mapped: Mapping[str, str]) -> SheetLayout | None:
    """The layout that this row gives a sheet, if it is a row of headings. It may lack a result."""
    places = places_of(row)
    if any(plain(heading) not in places for heading in mapped.values()):
        return None
    headings = [plain(cell) for cell in row]
    found = {kind: known_columns(known, places, mapped) for kind, known in KNOWN.items()}
    games = SheetLayout("games", row, _game_columns(found["games"], headings, places, mapped))
    has_sides = bool(games.members("a") and games.members("b"))
    if _is_sessions(found["sessions"].keys(), found["players"].keys()) and not (
        games.has_teams and not games.lacks_a_result
    ):
        return SheetLayout("sessions", row, found["sessions"])
    if placings := _placing_columns(found, headings, has_sides, mapped):
        return SheetLayout("placings", row, placings)
    if has_sides:
        return games
    players = found["players"].keys()
    has_details = players & {"grade", "born", "club"} or {"player", "name"} <= players
    if players & {"player", "name", "last_name"} and has_details and not games.members("b"):
        return SheetLayout("players", row, found["players"])
    return None


def places_of(row: list[str]) -> Columns:
    """The first column with each plain heading. "Score (sets)" also answers to "score"."""
    places = {plain(re.sub(r"\([^%]*\)\s*$", "", cell[:100])): index for index, cell in enumerate(row)}
    return places | {plain(cell): index for index, cell in reversed(list(enumerate(row)))}


def known_columns(known: Mapping[str, Sequence[str]], places: Columns, mapped: Mapping[str, str]) -> Columns:
    columns = {field: places[plain(heading)] for field, heading in mapped.items() if field in known}
    for field, headings in known.items():
        for heading in headings:
            if heading in places and field not in columns and places[heading] not in columns.values():
                columns[field] = places[heading]
    return columns


def _is_sessions(sessions: Collection[str], players: Collection[str]) -> bool:
    fields = set(sessions)
    has_pairs = fields & {"player_a", "number_a", "players"}
    has_bridge_scores = fields & {"percentage", "imps"} or (
        "score" in fields and fields & {"boards", "direction", "scoring", "players"}
    )
    has_partners = fields & {"player_b", "number_b", "players"}
    return bool(has_pairs and has_bridge_scores and (has_partners or "grade" not in players))


def _placing_columns(
    found: dict[SheetKind, Columns], headings: list[str], has_sides: bool, mapped: Mapping[str, str]
) -> Columns:
    """The columns of a sheet of placings in any of its three shapes, or none if it is no such sheet."""
    columns = found["placings"]
    of_a_side = ("sides", "places", "player", "number", "team", "place", "result", "points")
    of_the_match = {field: index for field, index in columns.items() if field not in of_a_side}
    if "sides" in columns and (ranked_by := [field for field in ("places", "points") if field in columns]):
        return of_the_match | {field: columns[field] for field in ("sides", ranked_by[0])}
    if "player_a" not in mapped and (entrants := entrant_columns(headings)):
        return of_the_match | entrants
    if (has_sides and "place" not in mapped) or not columns.keys() & {"player", "number", "team"}:
        return {}
    id_heading = headings[columns["id"]] if "id" in columns else ""
    names_a_match = "id" in mapped or id_heading not in ("", "id")
    if "grade" in found["players"]:  # A table of grades has ranks too.
        is_placings = names_a_match and ("id" in mapped or id_heading.endswith(("id", "no", "number")))
    else:
        is_placings = names_a_match or ("place" in columns and bool(columns.keys() & {"date", "event"}))
        is_placings |= "place" in columns and id_heading == "id" and "number" in columns
    if not is_placings or not columns.keys() & {"place", "result", "points"}:
        return {}
    ranked = next(field for field in ("place", "result", "points") if field in columns)
    own = {field: columns[field] for field in ("player", "number", "team", ranked) if field in columns}
    if not own.keys() & {"player", "number"}:
        own["player"] = own.pop("team")
    return of_the_match | own


def _game_columns(found: Columns, headings: list[str], places: Columns, mapped: Mapping[str, str]) -> Columns:
    columns = _with_headings_given_twice(found, headings, mapped)
    if "player_a" not in columns and columns.keys() & {"player_b", "number_b"}:  # "Name", "Opponent"
        columns = _with(columns, known_columns({"player_a": ["name", "team"]}, places, {}))
    columns = _with_winner_in_place(columns, headings, mapped)
    teams = {field: places[plain(name)] for field, name in mapped.items() if is_team_member_field(field)}
    if not teams and not mapped.keys() & {"player_a", "players_a"}:
        teams = team_columns(headings, columns)
        for side in "ab" if teams else "":
            columns.pop(f"number_{side}", None)
            if (index := columns.pop(f"player_{side}", None)) is not None:
                columns[f"team_{side}"] = index  # Its name, which a column of winners may give.
    columns = _with(columns, teams)
    for side in "ab":
        if f"players_{side}" in columns:
            columns.pop(f"player_{side}", None)
    if "score_a" in columns and "score_b" not in columns:
        index = columns.pop("score_a")
        columns.setdefault("score", index)
    elif "score_b" in columns and "score_a" not in columns:
        index = columns.pop("score_b")
        if "score" in columns and headings[columns["score"]] == "score":  # "Score", "Opponent score"
            columns |= {"score_a": columns.pop("score"), "score_b": index}
    if "rating_a" not in columns and (
        "rating_b" in columns or "opponent" in headings
    ):  # "Rating", "Opponent rating"
        columns = _with(columns, known_columns({"rating_a": RATING_WORDS.split()}, places, {}))
    if not columns.keys() & {"score", "score_a"}:
        columns |= {f"set_{number}": index for number, index in enumerate(series("set", headings), 1)}
        columns = _with(columns, set_score_columns(headings))
    return columns


def _with_headings_given_twice(found: Columns, headings: list[str], mapped: Mapping[str, str]) -> Columns:
    """In "White, Rtg, Result, Black, Rtg" the first of two like headings is side A's."""
    columns = found
    for field, names in _HEADINGS_GIVEN_TWICE.items():
        has_result = "score" in columns and headings[columns["score"]] not in names.split()
        if f"{field}_b" in columns or field in mapped or (field == "score" and has_result):
            continue  # Beside a result, a pairing list's points are those before the round.
        for name in names.split():
            if len(twice := [index for index, heading in enumerate(headings) if heading == name]) == 2:
                columns = _with(columns, {f"{field}_a": twice[0], f"{field}_b": twice[1]})
                break
    return columns


def _with_winner_in_place(found: Columns, headings: list[str], mapped: Mapping[str, str]) -> Columns:
    """The winner and the loser are the two sides, unless the sheet has others. Then they only say who won."""

    def is_of_the_winner(field: str) -> bool:
        heading = headings[columns[field]] if field in columns and field not in mapped else ""
        return _says_winner(heading) or "loser" in heading

    columns = dict(found)
    others = [[f"{field}_{side}" for field in ("player", "players", "number")] for side in "ab"]
    if all(any(field in columns and not is_of_the_winner(field) for field in side) for side in others):
        for field in _SIDE_FIELDS:
            for side, role in (("a", "winner"), ("b", "loser")):
                if is_of_the_winner(f"{field}_{side}"):
                    index = columns.pop(f"{field}_{side}")
                    if field in ("player", "number"):
                        columns.setdefault(role, index)
    elif all(
        role in columns or f"player_{side}" in columns for side, role in (("a", "winner"), ("b", "loser"))
    ):
        for side, role in (("a", "winner"), ("b", "loser")):
            if f"player_{side}" not in columns and is_of_the_winner(role):
                columns[f"player_{side}"] = columns.pop(role)
    return columns


def _says_winner(heading: str) -> bool:
    return any(name in heading for name in ("winner", "winning")) or heading in (
        *KNOWN["games"]["winner"],
        "w1",
    )


def _with(columns: Columns, taken: Columns) -> Columns:
    """`taken` laid over the columns. A field whose column it takes is dropped."""
    return {field: index for field, index in columns.items() if index not in taken.values()} | taken
