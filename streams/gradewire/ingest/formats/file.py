"""The state of one file while it is being read. Every format's reader is given an `OpenFile`."""

from dataclasses import dataclass
from typing import Any

from gradewire.events.fields import Kind
from gradewire.ingest.formats import limits
from gradewire.ingest.formats.content import FileContent
from gradewire.ingest.formats.items import (
    FileError,
    IncompleteFile,
    ParsedEvent,
    ReadOptions,
    UnreadableError,
)
from gradewire.ingest.formats.players import Spellings


@dataclass
class OpenFile:
    name: str
    content: FileContent
    options: ReadOptions
    spellings: Spellings
    # What the reader has found out so far. `ParsedFile` says what each means.
    kind: Kind | None = None
    source: str | None = None
    lists_opponents: bool = False
    has_exact_ids: bool = False
    bad_lines: int = 0

    @property
    def pool(self) -> str:
        if (pool := self.options.default_pool) is None:
            raise UnreadableError("the file does not say which pool it is for: choose a pool", needs="pool")
        return pool

    def event(self, line: int, type_: str, **fields: Any) -> ParsedEvent:
        """Build an event, leaving out the fields that are None. Its pool defaults to this file's pool."""
        given = {name: value for name, value in fields.items() if value is not None}
        return ParsedEvent(line, {"type": type_, "pool": given.get("pool") or self.pool, **given})

    def fault(self, line: int, cause: str | Exception, *, cut_short: bool = False) -> FileError:
        """Count an unreadable record and return its error. Raises `UnreadableError` if there are too many."""
        self.bad_lines += 1
        if self.bad_lines > limits.BAD_LINES:
            raise UnreadableError(
                f"the file is over the limit of {limits.BAD_LINES:,} unreadable lines", line
            )
        if cut_short:
            return IncompleteFile(line, f"the file is cut short: {cause}")
        return FileError(line, str(cause), getattr(cause, "needs", None))
