"""What a reader is told, and what it yields. A line of 0 means the file as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from msgspec import Struct

from gradewire.events.fields import Kind
from gradewire.ingest.formats import limits


@dataclass(frozen=True)
class ReadOptions:
    pool: str | None = None
    """--pool: for files that don't say. It also overrides the pool of a sheet of grades."""
    id: str | None = None
    """--id: the file's source, in place of the one made from its content."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """--column FIELD=HEADING"""
    day_first: bool | None = None
    """--day-first or --month-first"""
    date: str | None = None
    """--date: ISO 8601, for results that have none."""
    encoding: str | None = None
    """--encoding: for text that is neither Unicode nor Western European."""
    lock_seconds: float = limits.LOCK_SECONDS
    fallback_pool: str | None = None
    """For a command that needs no --pool. Unlike it, this overrides nothing."""

    @property
    def default_pool(self) -> str | None:
        return self.pool or self.fallback_pool


class ParsedEvent(Struct, gc=False):
    """An event's JSON fields, not yet checked: see `events.parse.check`."""

    line: int
    fields: dict[str, Any]
    kind: Kind = "games"
    """Decides only what a missing `type` means."""


class RawEvent(Struct, gc=False):
    """One line of a .jsonl file, not yet decoded: see `events.parse.parse`."""

    line: int
    value: bytes
    kind: Kind = "games"


class NotGraded(Struct, gc=False):
    """Something that is not graded, and why."""

    line: int
    why: str
    """A word or two to count by, such as "bye" or "forfeit"."""
    text: str
    id: str | None = None
    """Set when the result is sent all the same, with `rated` false."""


class FileWarning(Struct, gc=False):
    """A warning: the file was read, but someone should look."""

    line: int
    text: str


class FileError(Struct, gc=False):
    """An error: a record, or the rest of the file, cannot be read."""

    line: int
    text: str


class IncompleteFile(FileError, gc=False):
    """The file is locked, empty or cut short: whatever writes it may not have finished."""


FileItem = ParsedEvent | RawEvent | NotGraded | FileWarning | FileError


class UnreadableError(Exception):
    """Ends the reading of a file. The caller of `reading` sees it as a `FileError`."""

    fault: ClassVar[type[FileError]] = FileError

    def __init__(self, text: str, line: int = 0) -> None:
        super().__init__(text)
        self.line = line


class IncompleteError(UnreadableError):
    fault = IncompleteFile
