"""A sheet's rows, from its headings on, whatever file they came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileError, UnknownFormatError, UnreadableError
from gradewire.ingest.formats.sheets.headings import KNOWN, SheetKind, plain
from gradewire.ingest.formats.sheets.joined_columns import joined_headings, joined_row, joins_for
from gradewire.ingest.formats.sheets.layout import SheetLayout, known_columns, layout_of, places_of

Row = tuple[int, list[str]]
"""A line number and its cells."""

ABSENT = -1
"""A row is given an empty last cell, which stands for any column that the sheet lacks."""

# For each kind of sheet, what it must have, and the fields that can give each of those.
_NEEDS: dict[SheetKind, dict[str, str]] = {
    "games": {
        "the first player": "player_a number_a",
        "the second player": "player_b number_b",
        "the result": "score score_a winner",
    },
    "sessions": {"the players": "player_a players number_a", "the percentage or IMPs": "percentage imps"},
    "players": {"the player": "player name last_name", "the grade": "grade"},
    "placings": {"the player": "player sides", "the place": "place places", "the match": "id date"},
}


@dataclass(frozen=True, eq=False)
class Sheet:
    file: OpenFile
    layout: SheetLayout
    rows: Iterator[Row]
    sample: list[list[str]]
    """Its first rows of data, each as wide as the headings and with the empty last cell."""
    titles: list[list[str]]
    """The rows above the headings."""
    tab: str = ""
    """Its name, in a workbook."""

    def cells(self, row: list[str]) -> dict[str, str]:
        return {field: row[index] for field, index in self.layout.columns.items() if index < len(row)}

    def values(self, column: int) -> list[str]:
        """The filled cells of one column of the sample."""
        return [cell for row in self.sample if (cell := row[column].strip())]

    def fit(self, line: int, row: list[str]) -> None:
        """Give a row as many cells as the headings. Raises ValueError if its cells have slipped."""
        width = len(self.layout.headings)
        if any(cell.strip() for cell in row[width:]):
            raise ValueError(
                f"the row has {len(row)} cells and the headings {width}: "
                "put quotes round a cell that holds the separator"
            )
        if len(row) < width and line == self.file.content.unended_line:
            raise ValueError(f"its last row has {len(row)} cells and the headings {width}")
        row[:] = row[:width] + [""] * (width - len(row))

    def is_filler(self, row: list[str]) -> bool:
        return _is_filler(row, self.layout.headings)

    def errors(self, line: int, row: list[str], error: ValueError) -> Iterator[FileError]:
        """The error for a row that could not be read, unless the row is only filler."""
        if not self.is_filler(row):
            where = f"sheet {self.tab!r}: " if self.tab else ""
            cut_short = line == self.file.content.unended_line and len(row) < len(self.layout.headings)
            error.args = (f"{where}{error}",)
            yield self.file.fault(line, error, cut_short=cut_short)


def find_headings(file: OpenFile, top: list[Row]) -> tuple[int, SheetLayout] | None:
    """The place of the headings among a sheet's first rows, and their layout."""
    with_no_result, mapped = None, file.options.columns
    for place, (_, row) in enumerate(top):
        if not 1 < len(row) <= limits.SHEET_COLUMNS:
            continue
        if layout := layout_of(joined_headings(row, joins_for(row, mapped)), mapped):
            if not layout.lacks_a_result:
                return place, layout
            if not _has_numbers(row):
                with_no_result = with_no_result or (place, layout)
    return with_no_result


def find_sheet(file: OpenFile, rows: Iterator[Row], tab: str = "") -> Sheet | None:
    """Pass over titles and empty rows, up to the headings."""
    top = list(islice(rows, limits.TITLE_ROWS))
    if not (found := find_headings(file, top)):
        return None
    place, layout = found
    written, below = top[place][1], top[place + 1 :]
    rows = chain(below, rows)
    if joins := joins_for(written, file.options.columns):
        rows = ((line, joined_row(row, written, joins)) for line, row in rows)
    first = list(islice(rows, len(below) + limits.SAMPLE_ROWS))
    width = len(layout.headings)
    sample = [
        row[:width] + [""] * (width + 1 - len(row[:width]))
        for _, row in first
        if sum(bool(cell.strip()) for cell in row) > 1 and not _is_filler(row, layout.headings)
    ]
    return Sheet(file, layout, chain(first, rows), sample, [row for _, row in top[:place]], tab)


def missing_columns(file: OpenFile, first_rows: list[Row]) -> UnreadableError:
    """Why a sheet's headings are not enough: what the likeliest row of them lacks."""
    rows = [(line, row[: limits.SHEET_COLUMNS]) for line, row in first_rows] or [(0, [])]
    mapped = file.options.columns
    present = {plain(cell) for _, row in rows for cell in row}
    line, row = max(rows, key=lambda row: sum(map(bool, row[1])))
    for heading in mapped.values():
        if plain(heading) not in present:
            return UnreadableError(f"--column: there is no heading {heading!r} among {listed(row)}", line)
    best: tuple[float, int] = (0, 0)
    error: UnreadableError = UnknownFormatError(
        f"no known headings among {listed(row)}: a sheet of games needs player_a, player_b and score, "
        "one of sessions player_a, player_b and percentage, and one of grades player and grade. "
        "Name other headings with --column FIELD=HEADING",
        line,
    )
    for line, row in filter(lambda row: not _has_numbers(row[1]), rows):
        places = places_of(row)
        given = {field: heading for field, heading in mapped.items() if plain(heading) in places}
        for kind, needs in _NEEDS.items():
            found = known_columns(KNOWN[kind], places, given)
            lacking = {what: fields for what, fields in needs.items() if not found.keys() & fields.split()}
            merit = (len(found), len(needs) - len(lacking))
            if 0 < len(lacking) < len(needs) and len(found) > 1 and merit > best:
                best, error = merit, UnreadableError(lacking_columns(lacking, row), line)
    return error


def lacking_columns(lacking: dict[str, str], headings: list[str]) -> str:
    """`lacking` has what is missing, in words, with the fields that could give it."""
    flags = " ".join(f"--column {fields.split()[0]}=HEADING" for fields in lacking.values())
    return (
        f"no column gives {' or '.join(lacking)}. The headings are {listed(headings)}: name it with {flags}"
    )


def listed(headings: list[str]) -> str:
    named = [repr(cell.strip()[:30]) for cell in headings if cell.strip()]
    return ", ".join(named[:20]) + (f" and {len(named) - 20} more" if len(named) > 20 else "")


def _has_numbers(row: list[str]) -> bool:
    """Then it is more likely a game between players called A and B than a row of headings."""
    return any(cell.strip()[:1].isdigit() and not any(map(str.isalpha, cell)) for cell in row)


def _is_filler(row: list[str], headings: list[str]) -> bool:
    """An empty row, a comment, a row of totals or the headings again."""
    filled = [cell.strip() for cell in row if cell.strip(" \t\xa0-=_")]
    if not filled or filled[0].startswith("# ") or plain(filled[0]) in ("total", "totals", "average"):
        return True
    named = [cell for cell in headings if cell.strip()]
    return len(filled) == len(named) and all(map(str.__eq__, map(plain, filled), map(plain, named)))
