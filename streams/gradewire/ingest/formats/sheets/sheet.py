"""A sheet's rows, from its headings on, whatever file they came from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.dates import AmbiguousDateError, parse_date, shows_day_first
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileError, UnreadableError
from gradewire.ingest.formats.sheets.columns import SheetLayout, layout_of, plain
from gradewire.ingest.formats.values import Memo, is_blank

Row = tuple[int, list[str]]
"""A line number and its cells."""

_YEAR_LAST = re.compile(r"\s*(?:[A-Za-z]+,? )?\d\d?[-/. ]+\d\d?[-/. ]+\d\d")
_ROWS_TO_GLANCE_AT = 200


@dataclass
class Sheet:
    file: OpenFile
    layout: SheetLayout
    rows: Iterator[Row]
    title: str = ""
    """Its tab's name, in a workbook."""

    def cells(self, row: list[str]) -> dict[str, str]:
        return {field: row[index] for field, index in self.layout.columns.items() if index < len(row)}

    def fit(self, line: int, row: list[str]) -> None:
        """Give a row as many cells as the headings, unless its cells have slipped."""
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
        """An empty row, a comment, a row of totals or the headings again."""
        filled = [cell.strip() for cell in row if cell.strip(" \t\xa0-=_")]
        if not filled or filled[0].startswith("# ") or plain(filled[0]) in ("total", "totals", "average"):
            return True
        return [plain(cell) for cell in filled] == [
            plain(cell) for cell in self.layout.headings if cell.strip()
        ]

    def trouble(self, line: int, row: list[str], error: ValueError) -> Iterator[FileError]:
        """What to say of a row that could not be read."""
        if not self.is_filler(row):
            where = f"sheet {self.title!r}: " if self.title else ""
            cut_short = line == self.file.content.unended_line and len(row) < len(self.layout.headings)
            yield self.file.fault(line, f"{where}{error}", cut_short=cut_short)

    def dates(self) -> Memo[str | None]:
        """The sheet's date parser. Call it before taking rows: it may have to look ahead."""
        day_first = self.file.options.day_first
        if day_first is None and "date" in self.layout.columns:
            day_first = self._settle_order(self.layout.columns["date"])
        return Memo(lambda text: None if len(text) < 10 and is_blank(text) else parse_date(text, day_first))

    def _settle_order(self, column: int) -> bool | None:
        seen: list[Row] = []
        doubt: UnreadableError | None = None
        orders, order = Memo(shows_day_first), None
        for line, row in islice(self.rows, limits.ROWS_TO_SETTLE_DATES):
            seen.append((line, row))
            text = row[column] if column < len(row) else ""
            if _YEAR_LAST.match(text):
                if (order := orders[text]) is not None:
                    break
                doubt = doubt or _doubt_about(text, line)
            if doubt is None and len(seen) >= _ROWS_TO_GLANCE_AT:
                break
        if doubt and order is None:
            raise doubt
        self.rows = chain(seen, self.rows)
        return order


def _doubt_about(text: str, line: int) -> UnreadableError | None:
    try:
        parse_date(text)
    except AmbiguousDateError as error:
        return UnreadableError(str(error), line)
    except ValueError:
        pass  # Its row reports it.
    return None


def find_sheet(file: OpenFile, rows: Iterator[Row], title: str = "") -> Sheet | None:
    """Pass over titles and empty rows, up to the headings."""
    for _, row in islice(rows, limits.TITLE_ROWS):
        if len(row) <= limits.SHEET_COLUMNS and (layout := layout_of(row, file.options.columns)):
            return Sheet(file, layout, rows, title)
    return None


def no_headings(file: OpenFile, first_rows: list[Row]) -> UnreadableError:
    line, row = max(first_rows, key=lambda row: sum(map(bool, row[1])), default=(0, []))
    found = ", ".join(repr(cell[:30]) for cell in row[:12])
    present = {plain(cell) for _, cells in first_rows for cell in cells[: limits.SHEET_COLUMNS]}
    for heading in file.options.columns.values():
        if plain(heading) not in present:
            return UnreadableError(f"--column: there is no heading {heading!r} among {found}", line)
    return UnreadableError(
        f"no known headings among {found}: a sheet of games needs player_a, player_b and score, "
        "one of sessions player_a, player_b and percentage, and one of grades player and grade. "
        "Name other headings with --column FIELD=HEADING",
        line,
    )


def parsed(cells: dict[str, str], field: str, parse: Callable[[str], object]) -> object:
    try:
        return parse(cells.get(field, ""))
    except ValueError as error:
        raise ValueError(f"{field}: {error}") from None
