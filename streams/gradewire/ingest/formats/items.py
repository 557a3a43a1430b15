"""The options that a file's reader takes, and the items that it yields. Line 0 means the whole file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from msgspec import Struct

from gradewire.events.fields import Kind
from gradewire.ingest.formats import limits
from gradewire.ingest.formats.mapping import ColumnMapping
from gradewire.ingest.formats.summary import ReadingSummary

TypedAnswer = Literal["same", "more"]


@dataclass(frozen=True)
class ReadOptions:
    pool: str | None = None
    """--pool: for files that don't say. It also overrides the pool of a sheet of grades."""
    id: str | None = None
    """--id: the file's source, in place of the one made from its content."""
    add: bool = False
    """--add: the file's results are all new, even where they look like an earlier file's."""
    replaces: str | None = None
    """--replaces: the name of the earlier file that this one replaces."""
    typed: TypedAnswer | None = None
    """--typed: whether the results that look like typed ones are the same results, or more."""
    mapping: ColumnMapping = field(default_factory=ColumnMapping)
    """--column, --value, --ignore and --read-as"""
    usual_mappings: Mapping[str, str] = field(default_factory=dict)
    """The pool's remembered mappings, as JSON, by `headings_key`. They are used if `mapping` is empty."""
    day_first: bool | None = None
    """--day-first or --month-first"""
    usual_day_first: bool | None = None
    """The pool's remembered order of dates, used if a sheet's own dates are ambiguous."""
    date: str | None = None
    """--date: ISO 8601, for results that have none."""
    encoding: str | None = None
    """--encoding: for text that is neither Unicode nor Western European."""
    as_of: str | None = None
    """--as-of: ISO 8601, the date from which the file's grades hold. Without one they are starting grades."""
    lock_seconds: float = limits.LOCK_SECONDS
    fallback_pool: str | None = None
    """The pool to use if neither --pool nor the file names one. Unlike `pool`, it overrides nothing."""

    @property
    def default_pool(self) -> str | None:
        return self.pool or self.fallback_pool


Options = dict[str, str | bool]
"""Options for sending a file again, by their names in an upload's query. A command shows them as flags."""


class Answer(Struct):
    label: str
    options: Options
    effect: str  # What the file would then do, in words.


class Question(Struct):
    """A question that only the sender can answer. Nothing is taken from the file until they do."""

    text: str
    answers: list[Answer]


class ParsedEvent(Struct, gc=False):
    """An event's JSON fields, not yet checked: see `events.parse.check`."""

    line: int
    fields: dict[str, Any]
    kind: Kind = "games"
    """Decides only what a missing `type` means."""
    has_exact_id: bool = False
    """True for a player from an export, whose id must not be matched to other spellings."""
    counted_until: str | None = None
    """For a grade: the time of the last result that it includes, if the file says."""
    system: str | None = None
    """For a grade: the rating system that it comes from, if the file says. A new pool takes that system."""


class RawEvent(Struct, gc=False):
    """One line of a .jsonl file, not yet decoded: see `events.parse.parse`."""

    line: int
    value: bytes
    kind: Kind = "games"


class NotGraded(Struct, gc=False):
    """Something that is not graded, and why."""

    line: int
    why: str
    """A short label under which the report counts it, such as "bye" or "forfeit"."""
    text: str
    id: str | None = None
    """The result's id, if the result is still sent, with `rated` false."""


class RepeatedGame(Struct, gc=False):
    """A game that has already appeared in the same file."""

    line: int
    text: str


class FileWarning(Struct, gc=False):
    """A warning: the file was read, but someone should look."""

    line: int
    text: str
    retry_with: Options | None = None
    needs: str | None = None
    """The name of an option that would help, where only the sender knows its value."""


class FileError(Struct, gc=False):
    """An error: a record, or the rest of the file, cannot be read."""

    line: int
    text: str
    needs: str | None = None
    answers: Sequence[Answer] = ()
    """The possible answers, if the text is a question."""


class IncompleteFile(FileError, gc=False):
    """The file is locked, empty or cut short: whatever writes it may not have finished."""


class UnknownFormat(FileError, gc=False):
    """Nothing in the file looks like results or grades."""


FileItem = ParsedEvent | RawEvent | RepeatedGame | NotGraded | FileWarning | FileError | ReadingSummary


class UnreadableError(Exception):
    """Ends the reading of a file. `ParsedFile` turns it into a `FileError`."""

    fault: ClassVar[type[FileError]] = FileError

    def __init__(
        self, text: str, line: int = 0, needs: str | None = None, answers: Sequence[Answer] = ()
    ) -> None:
        super().__init__(text)
        self.line, self.needs, self.answers = line, needs, answers

    def as_item(self) -> FileError:
        return self.fault(self.line, str(self), self.needs, self.answers)


class MissingOptionError(ValueError):
    """A record that cannot be read without the option that `needs` names."""

    def __init__(self, text: str, needs: str) -> None:
        super().__init__(text)
        self.needs = needs


class IncompleteError(UnreadableError):
    fault = IncompleteFile


class UnknownFormatError(UnreadableError):
    fault = UnknownFormat
