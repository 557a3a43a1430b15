"""Works out from a row of headings what kind of sheet it is, and which column holds each field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gradewire.ingest.formats.mapping import ColumnMapping
from gradewire.ingest.formats.sheets.headings import (
    KNOWN,
    POINTS_WORDS,
    RATING_WORDS,
    SheetKind,
    is_field_of,
    plain,
)
from gradewire.ingest.formats.sheets.numbered_columns import (
    Columns,
    entrant_columns,
    series,
    set_score_columns,
    team_columns,
)

_RESULT_FIELDS = {"score", "score_a", "winner", "loser", "set_1", "set_a_1"}
_FOR_SINGLES_ONLY = ("rating_a", "rating_b", "margin", "neutral", "event_start")
_PLAYER_ROW_FIELDS = ("player", "number", "team", "place", "result", "points", "took_part")
_ROLES = {"a": "winner", "b": "loser"}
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
    mapping: ColumnMapping
    """The mapping that the sender gave, or that the pool remembers."""

    def heading(self, field: str) -> str:
        """Return the `plain` heading of a field's column, or "" if the sheet lacks the field."""
        return plain(self.headings[self.columns[field]]) if field in self.columns else ""

    def label(self, index: int) -> str:
        """Return a column's name for a mapping: its heading if that is usable, or else a position like #3."""
        heading = " ".join(self.headings[index].split())
        is_usable = (
            0 < len(heading) <= 60 and heading.isprintable() and column_named(self.headings, heading) == index
        )
        return heading if is_usable else f"#{index + 1}"

    def numbered(self, prefix: str) -> list[int]:
        """Return the columns of numbered fields, such as set_1 and set_2, in order."""
        numbers = {field.removeprefix(prefix): index for field, index in self.columns.items()}
        return [numbers[number] for number in sorted(filter(str.isdigit, numbers), key=int)]

    def members(self, side: str) -> list[tuple[int | None, int | None]]:
        """Return the name column and the id column of each player of side "a" or "b"."""
        found = (re.fullmatch(rf"(?:players?|number)_{side}(\d*)", field) for field in self.columns)
        suffixes = sorted({match[1] for match in found if match}, key=lambda suffix: int(suffix or 1))
        at = self.columns.get
        return [
            (at(f"player_{side}{n}", at(f"players_{side}{n}")), at(f"number_{side}{n}")) for n in suffixes
        ]

    @property
    def unused(self) -> list[int]:
        """The columns that hold no field, and that the mapping does not ignore."""
        settled = {*self.columns.values(), *(column_named(self.headings, one) for one in self.mapping.ignore)}
        return [index for index in range(len(self.headings)) if index not in settled]

    @property
    def has_teams(self) -> bool:
        """Whether a side of a game has several players."""
        return bool(self.columns.keys() & {"player_a2", "number_a2", "player_b2", "players_a", "players_b"})

    @property
    def has_sides(self) -> bool:
        return bool(self.members("a") and self.members("b"))

    @property
    def is_complete(self) -> bool:
        has_a_result = bool(self.columns.keys() & _RESULT_FIELDS) or self.is_winner_first
        return self.kind != "games" or (self.has_sides and has_a_result)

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
        """Whether the lowest score wins, according to the mapping or to a heading such as strokes or time."""
        says_so = _LOWEST_WINS.search(" ".join(re.findall("[a-z]+", self.score_heading.lower())))
        read_as = self.mapping.read_as
        return "lowest-wins" in read_as or (bool(says_so) and "highest-wins" not in read_as)

    @property
    def is_winner_first(self) -> bool:
        """Whether side A is always the winner, according to the mapping or to the sides' headings."""
        a, b = (
            self.heading(f"player_{s}") or self.heading(f"players_{s}") or self.heading(f"number_{s}")
            for s in "ab"
        )
        is_mapped = self.columns.get("player_a", -1) == column_named(
            self.headings, self.mapping.columns.get("winner")
        )
        has_prefixes = a.startswith("w") and b == f"l{a[1:]}"
        return "first-side-wins" in self.mapping.read_as or is_mapped or has_prefixes or _says_winner(a)


def column_named(row: list[str], name: str | None) -> int | None:
    if name is None:
        return None
    if name.strip() in (cells := [" ".join(cell.split()) for cell in row]):
        return cells.index(name.strip())
    if (place := re.fullmatch(r"#([1-9][0-9]{0,3})", name)) and int(place[1]) <= len(row):
        return int(place[1]) - 1
    return _places_of(row).get(plain(name) or " ")


def layout_of(row: list[str], mapping: ColumnMapping) -> SheetLayout | None:
    """Return the layout of a row of headings, or None if the row lacks a column that the mapping names.

    Headings that match no kind of sheet give an incomplete layout of games.
    """
    named = {name: column_named(row, name) for name in (*mapping.columns.values(), *mapping.ignore)}
    if None in named.values():
        return None
    mapped = {field: named[name] or 0 for field, name in mapping.columns.items()}
    ignored = {named[name] for name in mapping.ignore}
    open_row = ["" if index in ignored else cell for index, cell in enumerate(row)]
    headings, places = [plain(cell) for cell in open_row], _places_of(open_row)
    found = {kind: _known_columns(known, places, mapped) for kind, known in KNOWN.items()}
    games = SheetLayout("games", row, _game_columns(found["games"], headings, places, mapped), mapping)
    fits = {kind: all(is_field_of(kind, field) for field in mapped) for kind in KNOWN}
    is_games = fits["games"] and games.has_sides
    if fits["sessions"] and _is_sessions(found) and not (is_games and games.has_teams and games.is_complete):
        return SheetLayout("sessions", row, found["sessions"], mapping)
    if fits["placings"] and (placings := _placing_columns(found, headings, is_games, mapped)):
        return SheetLayout("placings", row, placings, mapping)
    players = found["players"]
    has_details = players.keys() & {"grade", "born", "club", "number"} or {"player", "name"} <= players.keys()
    is_players = players.keys() & {"player", "number", "name", "last_name"} and has_details
    if fits["players"] and is_players and not (is_games or (games.members("b") and fits["games"])):
        return SheetLayout("players", row, players, mapping)
    return games


def _places_of(row: list[str]) -> Columns:
    """Map each `plain` heading to its first column. "Score (sets)" is also listed under "score"."""
    places = {plain(re.sub(r"\([^%]*\)\s*$", "", cell[:100])): index for index, cell in enumerate(row)}
    return places | {plain(cell): index for index, cell in reversed(list(enumerate(row)))}


def _known_columns(known: Mapping[str, Sequence[str]], places: Columns, mapped: Columns) -> Columns:
    columns = dict(mapped)
    for field, headings in known.items():
        for heading in headings:
            if heading in places and field not in columns and places[heading] not in columns.values():
                columns[field] = places[heading]
    return columns


def _is_sessions(found: dict[SheetKind, Columns]) -> bool:
    fields = found["sessions"].keys()
    has_pairs = fields & {"player_a", "number_a", "players"}
    has_bridge_scores = fields & {"percentage", "imps"} or (
        "score" in fields and fields & {"boards", "direction", "scoring", "players"}
    )
    has_partners = fields & {"player_b", "number_b", "players"}
    return bool(has_pairs and has_bridge_scores and (has_partners or "grade" not in found["players"]))


def _placing_columns(
    found: dict[SheetKind, Columns], headings: list[str], has_sides: bool, mapped: Columns
) -> Columns:
    """Return the columns of a sheet of placings, or {} if the headings are not those of placings."""
    columns = found["placings"]
    side_fields = ("sides", "places", *_PLAYER_ROW_FIELDS)
    match_columns = {field: index for field, index in columns.items() if field not in side_fields}
    if "sides" in columns and (ranked_by := [field for field in ("places", "points") if field in columns]):
        return match_columns | {field: columns[field] for field in ("sides", ranked_by[0])}
    entrants = _with(entrant_columns(headings), match_columns)
    if (winner := found["games"].get("winner")) is not None and winner not in entrants.values():
        entrants["winner"] = winner
    is_ranked = entrants.keys() & {"place_1", "points_1"} or (
        "winner" in entrants
        and ("player_1" in mapped or ("player_3" in entrants and "player_4" not in entrants))
    )
    if "finisher_2" in entrants or ("player_2" in entrants and is_ranked):
        return entrants
    own = {field: columns[field] for field in _PLAYER_ROW_FIELDS if field in columns}
    if has_sides or not (
        own.keys() & {"player", "number", "team"} and own.keys() & {"place", "result", "points"}
    ):
        return {}
    id_heading = headings[columns["id"]] if "id" in columns else ""
    is_placings = bool(mapped.keys() & {"id", "place", "result", "points"})
    if "grade" in found["players"]:  # A table of grades has ranks too.
        is_placings |= id_heading != "id" and id_heading.endswith(("id", "no", "number"))
    else:
        is_placings |= id_heading not in ("", "id") or (
            "place" in own and bool(columns.keys() & {"date", "event"})
        )
        is_placings |= "place" in own and id_heading == "id" and "number" in own
    if "place" in own and "points" in own:
        del own["place" if "points" in mapped and "place" not in mapped else "points"]
    if "place" in own and "result" not in mapped:  # Beside a place it may be a time, or "Finished".
        own.pop("result", None)
    if not own.keys() & {"player", "number"}:
        own["player"] = own.pop("team")
    return match_columns | own if is_placings else {}


def _game_columns(found: Columns, headings: list[str], places: Columns, mapped: Columns) -> Columns:
    columns = _with(_with_headings_given_twice(found, headings), mapped)
    if "player_a" not in columns and columns.keys() & {"player_b", "number_b"}:  # "Name", "Opponent"
        columns = _with(columns, _known_columns({"player_a": ["name", "team"]}, places, {}))
    columns = _with_winner_in_place(columns, headings, mapped)
    if not mapped.keys() & {"player_a", "players_a"} and (teams := team_columns(headings, columns)):
        for side in "ab":
            columns.pop(f"number_{side}", None)
            if (index := columns.pop(f"player_{side}", None)) is not None:
                columns[f"team_{side}"] = index  # Its name, which a column of winners may give.
        columns = _with(_with(columns, teams), mapped)
    if mapped.keys() & {"set_1", "set_a_1"}:
        columns = {field: at for field, at in columns.items() if not field.startswith("score")}
    if "score_b" in columns and "score_a" not in columns:
        index = columns.pop("score_b")
        if "score" in columns and headings[columns["score"]] == "score":  # "Score", "Opponent score"
            columns |= {"score_a": columns.pop("score"), "score_b": index}
    elif "score_a" in columns and "score_b" not in columns:
        columns.setdefault("score", columns.pop("score_a"))
    if "rating_a" not in columns and ("rating_b" in columns or "opponent" in headings):
        columns = _with(columns, _known_columns({"rating_a": RATING_WORDS.split()}, places, {}))
    sets = {field: columns.pop(field) for field in list(columns) if field.startswith("set_")}
    if not columns.keys() & {"score", "score_a"}:
        whole_sets = {f"set_{number}": index for number, index in enumerate(series("set", headings), 1)}
        columns = _with(_with(set_score_columns(headings) or whole_sets, columns), sets)
    ineffective = [f"player_{side}" for side in "ab" if f"players_{side}" in columns]
    ineffective += (
        field
        for field in sets
        if field[4] in "ab" and not {f"set_{side}{field[5:]}" for side in "ab"} <= columns.keys()
    )
    ineffective += _FOR_SINGLES_ONLY if SheetLayout("games", [], columns, ColumnMapping()).has_teams else ()
    return {field: index for field, index in columns.items() if field not in ineffective}


def _with_headings_given_twice(found: Columns, headings: list[str]) -> Columns:
    """Assign repeated headings, as in "White, Rtg, Result, Black, Rtg". The first goes to side A."""
    columns = found
    for field, names in _HEADINGS_GIVEN_TWICE.items():
        has_result = "score" in columns and headings[columns["score"]] not in names.split()
        if f"{field}_b" in columns or (field == "score" and has_result):
            continue  # Next to a result column, a pairing list's points are the totals before the round.
        for name in names.split():
            if len(twice := [index for index, heading in enumerate(headings) if heading == name]) == 2:
                columns = _with(columns, {f"{field}_a": twice[0], f"{field}_b": twice[1]})
                break
    return columns


def _with_winner_in_place(found: Columns, headings: list[str], mapped: Columns) -> Columns:
    """Use the winner and loser columns as the two sides, unless other columns name the sides.

    In that case the winner and loser columns only say who won.
    """

    def is_of_the_winner(field: str) -> bool:
        heading = headings[columns[field]] if field in columns and field not in mapped else ""
        return _says_winner(heading) or heading.startswith(("win", "los")) or "loser" in heading

    columns = dict(found)
    others = [[f"{field}_{side}" for field in ("player", "players", "number")] for side in "ab"]
    if all(any(field in columns and not is_of_the_winner(field) for field in side) for side in others):
        for field in ("player", "number", "score", "rating"):
            for side, role in _ROLES.items():
                if is_of_the_winner(f"{field}_{side}"):
                    index = columns.pop(f"{field}_{side}")
                    if field in ("player", "number"):
                        columns.setdefault(role, index)
    elif all(role in columns or f"player_{side}" in columns for side, role in _ROLES.items()):
        for side, role in _ROLES.items():
            if f"player_{side}" not in columns and (side == "a" or "winner" not in columns):
                columns[f"player_{side}"] = columns.pop(role)
    return columns


def _says_winner(heading: str) -> bool:
    return "winner" in heading or "winning" in heading or heading in (*KNOWN["games"]["winner"], "w1")


def _with(columns: Columns, taken: Columns) -> Columns:
    """Return `columns` updated with `taken`. A field whose column is taken by another field is dropped."""
    return {field: index for field, index in columns.items() if index not in taken.values()} | taken
