"""The upload's table of a sheet's first rows, with a menu over each column, and the mapping that it posts."""

from typing import NamedTuple, get_args

import msgspec

from gradewire.ingest.formats.mapping import ColumnMapping, Convention
from gradewire.ingest.formats.summary import SheetColumn, SheetView
from gradewire.web.pages.desk.fields import Given

COLUMNS_SHOWN = 100
_VALUES_SHOWN = 12
_ATTRIBUTE = "attribute"

Choices = list[tuple[str, str]]

_FIELDS = {
    "When and where": {
        "date": "Date", "time": "Time", "round": "Round", "event": "Event", "id": "Game’s id",
    },
    "Two sides": {
        "player_a": "First player", "player_b": "Second player",
        "player_a2": "First player’s partner", "player_b2": "Second player’s partner",
        "players_a": "All of the first side", "players_b": "All of the second side",
        "number_a": "First player’s id", "number_b": "Second player’s id",
        "number_a2": "First partner’s id", "number_b2": "Second partner’s id",
        "rating_a": "First player’s rating", "rating_b": "Second player’s rating",
    },
    "Who won": {
        "score": "Result, such as 1-0", "score_a": "First side’s score", "score_b": "Second side’s score",
        "winner": "Winner", "loser": "Loser", "draw": "Drawn (yes or no)",
        "decider": "Tie-break or shoot-out",
        "margin": "Margin", "colour": "First player’s colour",
        **{f"set_{n}": f"Set {n}" for n in range(1, 6)},
    },
    "What counts": {
        "rated": "Rated (yes or no)", "unrated": "Not rated (yes or no)", "status": "Status",
        "remark": "Remark",
        "forfeit": "Forfeit", "neutral": "Neutral ground", "advantage": "First side’s advantage",
        "weight": "Weight", "weight_a": "First side’s weight", "weight_b": "Second side’s weight",
        _ATTRIBUTE: "Keep as an attribute",
    },
    "A row for each player": {
        "player": "Player", "number": "Player’s id", "team": "Team", "place": "Place", "points": "Points",
        "result": "Won or lost", "took_part": "Took part (yes or no)", "table": "Table or class",
    },
    "A column for each player": {
        f"{field}_{n}": f"{field.capitalize()} {n}"
        for field in ("player", "points", "place", "finisher")
        for n in range(1, 9)
    },
    "Bridge": {
        "players": "Both partners", "percentage": "Percentage", "imps": "IMPs", "boards": "Boards",
        "direction": "Direction", "field": "Section",
    },
    "Grades": {"name": "Name", "grade": "Grade", "played": "Games played", "born": "Born", "club": "Club"},
}  # fmt: skip
_CONVENTIONS: dict[str, dict[Convention, str]] = {
    "Who wins": {
        "first-side-wins": "Always the first side",
        "highest-wins": "The highest score",
        "lowest-wins": "The lowest score",
    },
    "A winner with level scores": {"level-is-a-draw": "Drew", "level-is-a-win": "Won"},
    "A day’s rows": {"oldest-first": "Are in order of play", "newest-first": "Have the last result first"},
    "Each game": {"listed-once": "Has one row", "listed-twice": "Is listed from both sides"},
    "Players who share a place": {"shared-places-are-ties": "Tied", "shared-places-are-teams": "Are a team"},
    "1,200 means": {"decimal-point": "1200", "decimal-comma": "1.2"},
}
_WITH_MEANINGS = {
    "score": "win, loss or draw",
    "winner": "win, loss or draw",
    "result": "win, loss or draw",
    "status": "forfeit, casual or played",
    "advantage": "points",
    **dict.fromkeys(("rated", "unrated", "draw", "forfeit", "neutral", "took_part"), "yes or no"),
    **dict.fromkeys(("weight", "weight_a", "weight_b"), "a number"),
}


class ValueInputs(NamedTuple):
    """For a column with only a few different cells."""

    number: int
    column: SheetColumn
    example: str
    meanings: list[tuple[str, str]]


class MappingForm:
    def __init__(self, sheet: SheetView) -> None:
        self.sheet, self.columns = sheet, sheet.columns[:COLUMNS_SHOWN]
        self.rows = list(zip(*(column.first_cells for column in self.columns), strict=True))
        self.shown = sheet.mapping.to_json()

    def menu(self, column: SheetColumn) -> list[tuple[str, Choices]]:
        groups = [(title, list(fields.items())) for title, fields in _FIELDS.items()]
        is_listed = column.field is None or any(column.field in fields for fields in _FIELDS.values())
        return (
            groups
            if is_listed
            else [("As it is read now", [(column.field or "", column.field or "")]), *groups]
        )

    @property
    def conventions(self) -> list[tuple[str, Choices, str]]:
        """Each menu's label, its choices, and the one that is chosen."""
        read_as = self.sheet.mapping.read_as
        return [
            (
                label,
                [("", "Work it out"), *choices.items()],
                next((one for one in read_as if one in choices), ""),
            )
            for label, choices in _CONVENTIONS.items()
        ]

    @property
    def values(self) -> list[ValueInputs]:
        found = []
        for number, column in enumerate(self.columns):
            given = self.sheet.mapping.values.get(column.field or "", {})
            if column.field in _WITH_MEANINGS and (given or column.distinct <= _VALUES_SHOWN):
                cells = dict.fromkeys([*given, *column.commonest])
                meanings = [(cell, given.get(cell, "")) for cell in cells]
                found.append(ValueInputs(number, column, _WITH_MEANINGS[column.field], meanings))
        return found


def posted_mapping(given: Given) -> str | None:
    """The mapping in the form's menus, as JSON, if the sender changed or chose it. Raises ValueError."""
    if "shown_mapping" not in given:
        return None
    shown, mapping = msgspec.json.decode(given["shown_mapping"], type=ColumnMapping), ColumnMapping()
    headings = [given.get(f"heading.{number}") for number in range(COLUMNS_SHOWN)]
    mapping.columns = {field: heading for field, heading in shown.columns.items() if heading not in headings}
    for number, heading in enumerate(headings):
        if heading is None:
            break
        if (field := given.get(f"column.{number}")) is None:
            mapping.ignore.append(heading)
            continue
        field = f"attributes.{heading.replace('=', ' ').replace(':', ' ')}" if field == _ATTRIBUTE else field
        if field in mapping.columns:
            raise ValueError(f"“{mapping.columns[field]}” and “{heading}” have the same choice: change one")
        mapping.columns[field] = heading
        prefix = f"meaning.{number}."
        cells = {
            given.get(f"cell.{name[8:]}", ""): text for name, text in given.items() if name.startswith(prefix)
        }
        if cells and shown.columns.get(field) == heading:
            mapping.values[field] = cells
    chosen = [text for name, text in given.items() if name.startswith("read_as.")]
    mapping.read_as = [convention for convention in get_args(Convention) if convention in chosen]
    is_unchanged = all(getattr(mapping, part) == getattr(shown, part) for part in ("columns", "values"))
    is_unchanged &= set(mapping.read_as) == set(shown.read_as)
    return None if is_unchanged and "use_columns" not in given else mapping.to_json()
