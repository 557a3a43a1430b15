"""Detects a file's format from its content."""

import re
from collections.abc import Callable, Iterator

from gradewire.ingest.formats import jsonl
from gradewire.ingest.formats.bridge import pbn, usebio
from gradewire.ingest.formats.chess import pgn, trf
from gradewire.ingest.formats.content import FileContent
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileItem, IncompleteError, UnreadableError
from gradewire.ingest.formats.sheets import delimited, workbook

FormatReader = Callable[[OpenFile], Iterator[FileItem]]

SUFFIXES = (
    *(".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"),
    *(".xml", ".pbn", ".pgn", ".trf", ".trfx", ".tab", ".txt"),
)

_UNSUPPORTED = {
    b"%PDF": "a PDF: send the file that the scoring program exports",
    b"BZh9": "packed with bzip2: unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd: unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz: unpack it, or use gzip",
}
_LINE = r"(?im)^[ \t]*"
# The first pattern that matches the start of the text decides the format.
_SIGNATURES: list[tuple[str, FormatReader, re.Pattern[str]]] = [
    ("usebio", usebio.read, re.compile(r"(?i)\A<(?:[?!]|(?:\w+:)?USEBIO|[a-z]+[^>,;]*>\s*<)")),
    ("pbn", pbn.read, re.compile(rf'{_LINE}(?:% *PBN|\[(?:Deal|Dealer|North|(?:Total)?ScoreTable) +")')),
    ("pgn", pgn.read, re.compile(rf'{_LINE}\[ ?(?:Event|White|Black|Site) *["“]')),
    ("json", jsonl.read_document, re.compile(r"\A(?:\[\s*(?:[{\]]|\Z)|\{[ \t]*\n)")),
    ("jsonl", jsonl.read_lines, re.compile(r'\A\{|(?m:^\{ ?")')),
    ("trf", trf.read, re.compile(r"(?m)\A012 [^,;\t\n]*$|^001 [ \d]{3}\d |^012 .*\n+0\d2\b")),
]


def detect(content: FileContent) -> tuple[str, FormatReader]:
    if content.first_bytes.startswith(b"PK\x03\x04"):
        is_ods = (
            b"vnd.oasis.opendocument.spreadsheet" in content.first_bytes
            or b"content.xml" in content.first_bytes
        )
        return ("ods", workbook.read_ods) if is_ods else ("xlsx", workbook.read_xlsx)
    if content.first_bytes.startswith(b"\xd0\xcf\x11\xe0"):
        return "xls", workbook.read_xls
    for start, what in _UNSUPPORTED.items():
        if content.first_bytes.startswith(start):
            raise UnreadableError(f"the file is {what}")
    head = content.head().lstrip().replace("\xa0", " ")
    if not head.strip("\0"):
        raise IncompleteError("the file is empty")
    return next(
        ((name, reader) for name, reader, signature in _SIGNATURES if signature.search(head)),
        ("csv", delimited.read),
    )
