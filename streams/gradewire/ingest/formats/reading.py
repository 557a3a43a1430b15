"""The entry point for reading. It opens files, folders, standard input or bytes as `ParsedFile`s.

A bad file raises no exception. Each problem is yielded among the items, as a `FileError`.
"""

import errno
import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from gradewire.events.fields import Kind
from gradewire.ingest.formats import limits
from gradewire.ingest.formats.content import FileContent
from gradewire.ingest.formats.detect import SUFFIXES, detect
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import (
    FileError,
    FileItem,
    FileWarning,
    IncompleteError,
    ParsedEvent,
    RawEvent,
    ReadOptions,
    UnknownFormat,
    UnreadableError,
)
from gradewire.ingest.formats.players import Spellings
from gradewire.ingest.formats.summary import ReadingSummary

STANDARD_INPUT = "-"
JSON_FORMATS = ("json", "jsonl")
SHEET_FORMATS = ("csv", "xlsx", "xls", "ods")
_ITEMS_BEFORE_AN_EVENT = 10_000
_LOCK_POLL_SECONDS = 0.2


class ParsedFile:
    """A file whose items are read by iterating over it. It can be iterated only once, unless `is_kept`."""

    def __init__(
        self, name: str, origin: Path | io.BufferedIOBase, options: ReadOptions, spellings: Spellings
    ) -> None:
        self.name = name
        self.options = options
        self.format: str | None = None
        """jsonl, json, csv, xlsx, xls, ods, usebio, pbn, trf or pgn. None if the format is unknown."""
        self.size: int | None = None
        """The size in bytes, before any decompression. None for a pipe."""
        self._file: OpenFile | None = None
        self.is_kept = False
        self._items = self._read(origin, options, spellings)
        self._first: list[FileItem] = []
        for item in self._items:
            self._first.append(item)
            if isinstance(item, ParsedEvent | RawEvent) or len(self._first) == _ITEMS_BEFORE_AN_EVENT:
                return
        if all(isinstance(item, ReadingSummary) for item in self._first):
            self._first.append(FileWarning(0, "the file holds no results and no players"))

    def __iter__(self) -> Iterator[FileItem]:
        if not self.is_kept:
            return chain(self._first, self._items)
        # Yield copies, because a delivery changes the fields of its events.
        return (
            replace(one, fields=dict(one.fields)) if type(one) is ParsedEvent else one for one in self._first
        )

    def keep(self) -> None:
        """Keep the items in memory so that the file can be iterated again, unless it has too many."""
        self._first += islice(self._items, limits.KEPT_ITEMS)
        self.is_kept = len(self._first) < limits.KEPT_ITEMS

    @property
    def kind(self) -> Kind | None:
        """The kind of results in the file. None for JSON, where each event has its own, and for players."""
        return self._file.kind if self._file else None

    @property
    def source(self) -> str | None:
        """The id that the file's results carry. None for JSON and for a sheet of players."""
        return self._file.source if self._file else None

    @property
    def lists_opponents(self) -> bool:
        """Whether games are listed from one player's side, so that the opponent's file may have them too."""
        return self._file is not None and self._file.lists_opponents

    @property
    def has_exact_ids(self) -> bool:
        """Whether the format gives each result a unique id, as TRF does from the tournament and the round."""
        return self._file is not None and self._file.has_exact_ids

    @property
    def encoding(self) -> str | None:
        """None for a workbook, and for text that has been plain ASCII so far."""
        return self._file.content.encoding if self._file else None

    @property
    def position(self) -> int:
        return self._file.content.position if self._file else 0

    def _read(
        self, origin: Path | io.BufferedIOBase, options: ReadOptions, spellings: Spellings
    ) -> Iterator[FileItem]:
        stream = None
        try:
            stream = open_when_free(origin, options.lock_seconds) if isinstance(origin, Path) else origin
            self.size = _size_of(stream)
            self._file = file = OpenFile(self.name, FileContent(stream, options.encoding), options, spellings)
            self.format, reader = detect(file.content)
            if options.mapping and self.format not in SHEET_FORMATS:
                raise UnreadableError(f"a mapping has no effect on this file, which is {self.format.upper()}")
            yield from reader(file)
        except UnreadableError as error:
            yield error.as_item()
        except OSError as error:
            yield FileError(0, f"cannot be read: {error.strerror or error}")
        finally:
            if stream is not None and stream is not origin:
                stream.close()


def read(
    paths: Iterable[str | Path], options: ReadOptions, own: Callable[[str], ReadOptions] | None = None
) -> Iterator[ParsedFile]:
    """Yield a `ParsedFile` for each path. "-" is standard input, and a folder gives the files under it.

    `own` returns the options for a file from its path, for when the files need different options.
    """
    spellings: Spellings = {}
    for path in paths:
        if str(path) == STANDARD_INPUT:
            yield ParsedFile("standard input", sys.stdin.buffer, options, spellings)  # type: ignore[arg-type]
            continue
        files = files_in(Path(path)) if os.path.isdir(path) else []
        for file in files or [Path(path)]:
            yield ParsedFile(str(file), file, own(str(file)) if own else options, spellings)


def read_bytes(name: str, data: bytes, options: ReadOptions) -> ParsedFile:
    return ParsedFile(name, io.BytesIO(data), options, {})


def files_in(folder: Path) -> list[Path]:
    """Return the files under a folder that hold results, sorted by path."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += filter(_holds_results, (Path(parent, name) for name in names))
    return sorted(found)


def is_read_from_folders(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(SUFFIXES) and not name.startswith((".", "~$"))


def _holds_results(path: Path) -> bool:
    """Whether the file's extension is a known one. A file with no extension is judged by its content."""
    ending = Path(path.name.removesuffix(".gz")).suffix
    if any(map(str.isalpha, ending)) or path.name.startswith((".", "~$")):
        return is_read_from_folders(path.name)
    try:
        return path.is_file() and _has_known_format(path, path.stat().st_mtime_ns)
    except OSError:
        return False


@lru_cache(maxsize=10_000)  # A watched folder is listed twice a second.
def _has_known_format(path: Path, modified_at: int) -> bool:
    parsed = ParsedFile(path.name, path, ReadOptions(pool="any", lock_seconds=0), {})
    first = next(iter(parsed))
    if isinstance(first, ReadingSummary) and first.sheet:
        return first.sheet.kind is not None
    return parsed.format is not None and not isinstance(first, UnknownFormat)


def open_when_free(path: Path, lock_seconds: float) -> io.BufferedReader:
    """Open a file, waiting up to `lock_seconds` for another program's lock.

    Raises `UnreadableError` and `OSError`.
    """
    if path.is_dir():
        raise UnreadableError(f"the folder has no files of results: they end in {', '.join(SUFFIXES)}")
    deadline = time.monotonic() + lock_seconds
    while True:
        try:
            return _open_unlocked(path)
        except OSError as error:
            # Windows reports another program's lock as a lack of permission.
            denied = error.errno == errno.EACCES and os.access(path, os.R_OK)
            if not denied and error.errno not in (errno.EBUSY, errno.EAGAIN):
                raise
            if time.monotonic() >= deadline:
                raise IncompleteError("another program has the file locked: close it there") from None
        time.sleep(_LOCK_POLL_SECONDS)


def _open_unlocked(path: Path) -> io.BufferedReader:
    stream = path.open("rb")
    try:
        stream.peek(1)  # A lock on a range of bytes shows only on reading.
    except OSError:
        stream.close()
        raise
    return stream


def _size_of(stream: io.BufferedIOBase) -> int | None:
    if not stream.seekable():
        return None
    start = stream.tell()
    size = stream.seek(0, os.SEEK_END)
    stream.seek(start)
    return size - start
