"""The ids that release 1 made from a sheet of games, where this release reads other columns or makes matches.

A file that release 1 took may be sent again, and must count once. So each row also says which game
release 1 made of it, and the delivery withdraws that game. These headings are release 1's, and never change.
"""

from gradewire.ingest.formats.dates import with_time
from gradewire.ingest.formats.ids import GameIds, game_key, scope_of, scoped_id, source_from, stem
from gradewire.ingest.formats.items import FormerResult
from gradewire.ingest.formats.players import fold, number_of, tidy
from gradewire.ingest.formats.rounds import parse_round
from gradewire.ingest.formats.sheets.headings import KNOWN, joined
from gradewire.ingest.formats.sheets.layout import known_columns, places_of
from gradewire.ingest.formats.sheets.sheet import ABSENT, Sheet
from gradewire.ingest.formats.values import Memo, unguarded

_A = "playera player1 playerone white whiteplayer hometeam home homeplayer team1 teama p1 a weiss"
_B = "playerb player2 playertwo black blackplayer awayteam away awayplayer team2 teamb p2 b schwarz"
_FIRST, _SECOND = f"{_A} 1 winner player", f"{_B} 2 visitor loser opponent"
_NUMBER = "fideid fide nationalid memberid ebunumber ebu id number no"
_HEADINGS = {
    "player_a": f"{_A} {joined(_FIRST, 'name')} firstplayer player".split(),
    "player_b": f"{_B} {joined(_SECOND, 'name')} secondplayer visitor visitors visitingteam opponent".split(),
    "number_a": joined(_FIRST, _NUMBER).split(),
    "number_b": joined(_SECOND, _NUMBER).split(),
    "winner": ["winner", "wonby"],
    "loser": ["loser"],
    # These have gained no headings, since they go into ids.
    **{field: KNOWN["games"][field] for field in ("id", "event", "date", "time", "round")},
}


class Release1Games:
    """One serves all the sheets of a file, as rematches were numbered across them."""

    def __init__(self) -> None:
        self._make_id = GameIds().make
        self._source = ""
        self._numbers: dict[str, str] = {}

    def columns_of(self, sheet: Sheet) -> dict[str, int]:
        """The columns that went into its ids. None of them, if it did not read the sheet as games."""
        columns = known_columns(_HEADINGS, places_of(sheet.layout.headings), sheet.file.options.columns)
        winner, loser = columns.pop("winner", None), columns.pop("loser", None)
        if winner is not None and loser is not None and "player_a" not in columns:
            columns |= {"player_a": winner, "player_b": loser}
        has_sides = all(columns.keys() & {f"player_{side}", f"number_{side}"} for side in "ab")
        return columns if has_sides else {}

    def result_of(
        self, sheet: Sheet, columns: dict[str, int], row: list[str], dates: Memo[str | None]
    ) -> FormerResult:
        """Call it for each row that has two players, in order. The row has the empty last cell."""
        file, scope = sheet.file, scope_of(sheet.file)
        cells = {field: row[columns.get(field, ABSENT)] for field in _HEADINGS}
        a, b = (
            self._key(
                cells[f"player_{side}" if f"player_{side}" in columns else f"number_{side}"],
                cells[f"number_{side}"],
            )
            for side in "ab"
        )
        when = with_time(dates[cells["date"]] or file.options.date, cells["time"])
        event = tidy(unguarded(cells["event"]))
        self._source = (
            self._source or file.options.id or source_from(when or stem(file), event, *sorted([a, b]))
        )
        if id_ := cells["id"].strip():
            return FormerResult(scoped_id(scope, id_), self._source)
        key = game_key(scope, when or self._source, fold(cells["event"]), parse_round(cells["round"]), a, b)
        return FormerResult(self._make_id(when[:10] if when else "", key), self._source)

    def _key(self, name: str, number: str) -> str:
        key = number_of(name) or fold(unguarded(name))
        if player := number_of(number):
            self._numbers[key] = player
        return self._numbers.get(key, key)


def reads_alike(columns: dict[str, int], sheet: Sheet) -> bool:
    """Whether release 1's `columns` are the ones that go into the sheet's ids today."""
    return columns == {
        field: at
        for field, at in sheet.layout.columns.items()
        if field in _HEADINGS and field not in ("winner", "loser")
    }


def may_have_other_winners(sheet: Sheet) -> bool:
    """Release 1 let the higher score win, whatever else a sheet said. And --column may choose any column."""
    layout = sheet.layout
    names_winners = layout.is_winner_first or layout.columns.keys() & {"winner", "loser"}
    has_scores = layout.columns.keys() & {"score", "score_a"}
    return bool((names_winners and has_scores) or layout.lowest_wins or sheet.file.options.columns)
