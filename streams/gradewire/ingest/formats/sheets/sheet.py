"""A sheet's headings and rows, whether they came from a CSV file or from a workbook's tab."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileError, MissingOptionError, UnreadableError
from gradewire.ingest.formats.mapping import ColumnMapping, Convention, headings_key, parse_mapping
from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.joined_columns import joined_headings, joined_row, joins_for
from gradewire.ingest.formats.sheets.layout import SheetLayout, layout_of
from gradewire.ingest.formats.values import Memo, is_blank

Row = tuple[int, list[str]]
"""A line number and its cells."""

ABSENT = -1
"""The index used for a column that the sheet lacks. Readers append an empty cell to each row for it."""

NO_DATE = "the date is missing: fill it in, or give the file a date"


@dataclass(frozen=True, eq=False)
class Sheet:
    file: OpenFile
    layout: SheetLayout
    first: list[Row]
    """The first rows under the headings, as they are written."""
    rest: Iterator[Row]
    titles: list[list[str]]
    """The rows above the headings."""
    tab: str = ""
    """The tab's name, if the sheet is in a workbook."""

    def rows(self) -> Iterator[Row]:
        """Yield all the rows, with the mapping's `values` applied.

        Only the rows in `first` can be read twice.
        """
        return self._translated(chain(((line, list(row)) for line, row in self.first), self.rest))

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows of data. Each is as wide as the headings, plus the empty `ABSENT` cell."""
        return [
            self.padded(row)
            for _, row in self._translated((line, list(row)) for line, row in self.first)
            if sum(bool(cell.strip()) for cell in row) > 1 and not self.is_filler(row)
        ]

    def padded(self, row: list[str]) -> list[str]:
        """Return a copy of the row that is as wide as the headings, plus the empty `ABSENT` cell."""
        width = len(self.layout.headings)
        return row[:width] + [""] * (width + 1 - len(row[:width]))

    def cells(self, row: list[str]) -> dict[str, str]:
        return {field: row[index] for field, index in self.layout.columns.items() if index < len(row)}

    def values(self, column: int) -> list[str]:
        """Return the cells of one column of the sample that are not blank. Do not change the list."""
        return self._columns[column]

    @cached_property
    def _columns(self) -> list[list[str]]:
        blank = Memo(is_blank)
        places = range(len(self.layout.headings) + 1)
        return [[row[at].strip() for row in self.sample if not blank[row[at]]] for at in places]

    def says(self, *conventions: Convention) -> bool:
        return any(convention in self.layout.mapping.read_as for convention in conventions)

    def fit(self, line: int, row: list[str]) -> None:
        """Pad or trim a row to the width of the headings.

        Raises ValueError if it has extra cells or is cut short.
        """
        width = len(self.layout.headings)
        # Only in CSV can an unquoted separator shift the cells.
        if not self.tab and any(cell.strip() for cell in row[width:]):
            raise ValueError(
                f"the row has {len(row)} cells and the headings {width}: "
                "put quotes round a cell that holds the separator"
            )
        if len(row) < width and line == self.file.content.unended_line:
            raise ValueError(f"its last row has {len(row)} cells and the headings {width}")
        row[:] = row[:width] + [""] * (width - len(row))

    def is_filler(self, row: list[str]) -> bool:
        """Whether the row is empty, a comment, a row of totals or a repeat of the headings."""
        filled = [cell.strip() for cell in row if cell.strip(" \t\xa0-=_")]
        if not filled or filled[0].startswith("# "):
            return True
        first, headings = plain(filled[0]), self._plain_headings
        return first in ("total", "totals", "average") or (
            [first] == headings[:1] and list(map(plain, filled)) == headings
        )

    @cached_property
    def _plain_headings(self) -> list[str]:
        return [plain(cell) for cell in self.layout.headings if cell.strip()]

    def errors(self, line: int, row: list[str], error: ValueError) -> Iterator[FileError]:
        """Yield the error for a row that could not be read, unless the row is only filler."""
        if not self.is_filler(row):
            error.args = (f"sheet {self.tab!r}: {error}",) if self.tab else error.args
            cut_short = line == self.file.content.unended_line and len(row) < len(self.layout.headings)
            yield self.file.fault(line, error, cut_short=cut_short)

    def missing_date_error(self, line: int) -> ValueError:
        """Return the error for a row whose date cell is blank.

        Below a dated row, the blank probably means "ditto". Then the error does not suggest a date for the
        whole file, because that would give every such row the same date.
        """
        if self.has_a_date_above(line):
            return ValueError(
                "the date is missing, and a blank cell does not repeat the date above it: "
                "fill in the date on every row"
            )
        return MissingOptionError(NO_DATE, "date")

    def has_a_date_above(self, line: int) -> bool:
        return self._first_dated_line is not None and self._first_dated_line < line

    @cached_property
    def _first_dated_line(self) -> int | None:
        dated = (line for line, row in self.first if not is_blank(self.cells(row).get("date", "")))
        return min(dated, default=None)

    def _translated(self, rows: Iterable[Row]) -> Iterator[Row]:
        columns, given = self.layout.columns, self.layout.mapping.values
        meanings = {
            columns[field]: {fold(cell): meaning for cell, meaning in values.items()}
            for field, values in given.items()
            if field in columns
        }

        def translated(row: Row) -> Row:
            for index, known in meanings.items():
                if index < len(row[1]):
                    row[1][index] = known.get(fold(row[1][index]), row[1][index])
            return row

        return map(translated, rows) if meanings else iter(rows)


class Choice(NamedTuple):
    """One possible answer to a `DoubtError`, as a change to the sheet's mapping."""

    label: str
    columns: Mapping[str, int] = {}
    ignore: Sequence[int] = ()
    values: Mapping[str, dict[str, str]] = {}
    read_as: Convention | None = None
    is_whole: bool = False  # Whether `columns` replace the layout's own.


class DoubtError(UnreadableError):
    """The sheet can be read in more than one way. The likeliest choice comes first."""

    def __init__(self, text: str, *choices: Choice) -> None:
        super().__init__(text)
        self.choices = choices


def find_headings(file: OpenFile, top: list[Row]) -> tuple[int, SheetLayout] | None:
    """Return the index of the row of headings in `top`, and its layout, which may be incomplete."""
    candidates = []
    for place, (_, row) in enumerate(top):
        if 1 < len(row) <= limits.SHEET_COLUMNS and (layout := _layout_in(file, row)):
            if layout.is_complete:
                return place, layout
            if (filled := sum(bool(cell.strip()) for cell in row)) > 1 and not _has_numbers(row):
                candidates.append(((layout.has_sides, filled, -place), layout))
    merit, layout = max(candidates, key=lambda candidate: candidate[0], default=(None, None))
    return (-merit[2], layout) if merit and layout else None


def find_sheet(file: OpenFile, rows: Iterator[Row], tab: str = "") -> Sheet | None:
    """Skip any titles and empty rows, and return the sheet that starts at the headings, if there is one."""
    top = list(islice(rows, limits.TITLE_ROWS))
    found = find_headings(file, top)
    if not (found and found[1].mapping) and file.options.mapping:  # The mapping may be for another tab.
        found = find_headings(replace(file, options=replace(file.options, mapping=ColumnMapping())), top)
    if not found:
        return None
    place, layout = found
    written, rows = top[place][1], chain(top[place + 1 :], rows)
    if joins := joins_for(written, layout.mapping):
        rows = ((line, joined_row(row, written, joins)) for line, row in rows)
    first = list(islice(rows, limits.SAMPLE_ROWS))
    return Sheet(file, layout, first, rows, [row for _, row in top[:place]], tab)


def _layout_in(file: OpenFile, row: list[str]) -> SheetLayout | None:
    options = file.options
    headings = joined_headings(row, joins_for(row, options.mapping))
    try:
        return layout_of(
            headings, options.mapping or parse_mapping(options.usual_mappings.get(headings_key(headings), ""))
        )
    except ValueError:  # The remembered mapping is invalid. A pool event can store any text as one.
        return layout_of(headings, options.mapping)


def _has_numbers(row: list[str]) -> bool:
    """Whether a row has a numeric cell. Such a row is probably a result, even if it looks like headings."""
    return any(cell.strip()[:1].isdigit() and not any(map(str.isalpha, cell)) for cell in row)
