"""Tells a file's format from its content."""

import re
from collections.abc import Callable, Iterator

from gradewire.formats import jsonl
from gradewire.formats.content import Content
from gradewire.formats.file import File
from gradewire.formats.items import IncompleteError, Item
from gradewire.formats.sheets import delimited

Reader = Callable[[File], Iterator[Item]]

SUFFIXES = (
    ".jsonl",
    ".ndjson",
    ".json",
    ".csv",
    ".tsv",
    ".xlsx",
    ".xml",
    ".pbn",
    ".pgn",
    ".trf",
    ".tab",
    ".txt",
)


def detect(content: Content) -> tuple[str, Reader]:
    head = content.head.lstrip()
    if not head:
        raise IncompleteError("the file is empty")
    if re.match(r"\[\s*[{\]]|\{\s*\n", head):
        return "json", jsonl.read_document
    if head.startswith("{"):
        return "jsonl", jsonl.read_lines
    return "csv", delimited.read
