"""Says how a sheet is read, and checks what its unused columns hold.

A heading that nobody knows must not change a grade in silence. So a column that looks as if it matters
gives a warning, or a refusal where leaving it out would rate the wrong people.
"""

from collections.abc import Callable, Iterator

from gradewire.ingest.formats.items import FileItem, FileWarning
from gradewire.ingest.formats.sheets.checks import any_sheet, games, placings, players, results, sessions
from gradewire.ingest.formats.sheets.headings import SheetKind
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.summary import ColumnUse, ReadingSummary
from gradewire.ingest.formats.values import is_blank

_Check = Callable[[Sheet, int, list[str]], str | None]
"""From an unused column's index and its filled cells, gives what it looks like, if that matters."""

_OF_ANY_SHEET = (any_sheet.looks_like_ids, any_sheet.looks_like_ratings)
_OF_RESULTS = (results.looks_like_players, *_OF_ANY_SHEET, results.looks_like_what_counts)
_CHECKS: dict[SheetKind, tuple[_Check, ...]] = {
    "games": (
        *_OF_RESULTS,
        games.looks_like_colours,
        games.looks_like_team_members,
        games.looks_like_a_status,
        games.looks_like_who_won,
        games.looks_like_a_side_in_each_row,
        results.looks_like_golf,
    ),
    "placings": (*_OF_RESULTS, placings.looks_like_classes, results.looks_like_golf),
    "sessions": (*_OF_RESULTS, sessions.looks_like_a_bridge_detail),
    "players": (*_OF_ANY_SHEET, players.looks_like_played),
}


def check_columns(sheet: Sheet) -> Iterator[FileItem]:
    """Raises `UnreadableError`."""
    layout = sheet.layout
    headings = [heading.strip()[:60] for heading in layout.headings]
    by_place = sorted(layout.columns.items(), key=lambda column: column[1])
    yield ReadingSummary(
        columns=[ColumnUse(headings[index], field) for field, index in by_place],
        unused_columns=[headings[index] for index in layout.unused if headings[index]],
    )
    if layout.lowest_wins and not layout.is_winner_first:
        advice = "if more is better, head it points"
        yield FileWarning(0, f"the lowest {layout.score_heading!r} is read as the best: {advice}")
    for index in layout.unused:
        values = [value for value in sheet.values(index) if not is_blank(value)]
        doubts = (check(sheet, index, values) for check in _CHECKS[layout.kind] if values)
        if doubt := next(filter(None, doubts), None):
            yield FileWarning(0, f"column {headings[index] or index + 1!r} is not used, but {doubt}")
