"""Parses PBN syntax. Each board has a record of tags, and some tags are followed by a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from gradewire.ingest.formats.items import IncompleteError, UnreadableError
from gradewire.ingest.formats.tags import STARTS_A_TAG, split_tags

_CELL = re.compile(r'"((?:[^"\\]|\\.)*+)"|(\S+)')
_UP_TO_A_COMMENT = re.compile(r'(?:"[^"]*+"?|[^"{;])*+')
_TABLES = ("scoretable", "totalscoretable")
_INHERITED = ("event", "site", "date", "eventdate", "scoring")

Row = tuple[int, dict[str, str]]
"""A line number, and the cells by their column's name in lower case."""


@dataclass
class PbnRecord:
    line: int
    tags: dict[str, str] = field(default_factory=dict)
    tables: dict[str, list[Row]] = field(default_factory=dict)
    problem: UnreadableError | None = None
    """The error from an unreadable row of the ScoreTable. The file can still be read if it has totals."""


def read_records(text: str) -> list[PbnRecord]:
    records = [PbnRecord(1)]
    table, columns, last_line = "", [], text.count("\n") + 1
    for line, content in _without_comments(text):
        tags, rest = split_tags(content)
        for name, value in tags:
            if name in records[-1].tags and name != "note":
                records.append(PbnRecord(line))
            records[-1].tags[name] = value
            table, columns = name, _columns(value) if name in _TABLES else []
        try:
            if STARTS_A_TAG(rest):
                raise ValueError("a tag does not end")
            if rest and columns:
                rows = records[-1].tables.get(table, [])
                rows.append((line, _cells(rest, columns, rows[-1][1] if rows else {})))
                records[-1].tables[table] = rows
        except ValueError as error:
            if line == last_line:
                raise IncompleteError(f"the file is cut short: {error}", line) from None
            if table != "scoretable" or STARTS_A_TAG(rest):
                raise UnreadableError(str(error), line) from None
            records[-1].problem = records[-1].problem or UnreadableError(str(error), line)
    for before, record in pairwise(records):
        for name, value in before.tags.items():
            if record.tags.get(name) == "#" or (name in _INHERITED and not record.tags.get(name)):
                record.tags[name] = value
    return records


def _without_comments(text: str) -> Iterator[tuple[int, str]]:
    in_comment = False
    for line, content in enumerate(text.split("\n"), 1):
        kept, at = [], 0
        while at < len(content) and not content.startswith("%"):
            if in_comment:
                end = content.find("}", at)
                in_comment, at = end < 0, len(content) if end < 0 else end + 1
                continue
            end = _UP_TO_A_COMMENT.match(content, at).end()  # type: ignore[union-attr]
            kept.append(content[at:end])
            in_comment = content.startswith("{", end)
            at = end + 1 if in_comment else len(content)
        if stripped := " ".join(kept).strip():
            yield line, stripped


def _columns(header: str) -> list[tuple[str, int]]:
    """Return each column's name and width, from a header such as "+Rank\\2R;Names\\40L"."""
    matches = (re.match(r"\s*[+-]?(\w*)\W*(\d{0,4})", column) for column in header.lower().split(";"))
    return [(match[1], int(match[2] or 0)) for match in matches if match and match[1]]


def _cells(text: str, columns: list[tuple[str, int]], above: dict[str, str]) -> dict[str, str]:
    found = _CELL.findall(text)
    cells = [
        quoted.replace('\\"', '"').strip() or ("" if bare in ("-", "?") else bare) for quoted, bare in found
    ]
    names = [name for name, _ in columns]
    if len(cells) > len(names) and '"' not in text and names[-1].startswith("names"):
        cells = _with_bare_names(text, columns)
    if len(cells) != len(names) or any(bare.startswith('"') for _, bare in found):
        raise ValueError(f"the row has {len(cells)} cells and its table {len(names)} columns")
    return {
        name: above.get(name, "") if cell == "^" else cell for name, cell in zip(names, cells, strict=True)
    }


def _with_bare_names(text: str, columns: list[tuple[str, int]]) -> list[str]:
    """Split a row that ends in unquoted names, by using the columns' declared widths."""
    first = next((index for index, (name, _) in enumerate(columns) if name.startswith("names")), len(columns))
    *cells, rest = text.split(None, first)
    for _, width in columns[first:-1]:
        cells.append(rest[:width])
        rest = rest[width:].lstrip()
    return ["" if cell.strip() in ("-", "?") else cell.strip() for cell in [*cells, rest]]
