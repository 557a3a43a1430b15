"""Reads a file as text in bounded pieces, handling its compression, encoding and line endings."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.items import IncompleteError, UnreadableError

CHUNK_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251"]
_NOT_CHARACTER_SETS = ("unicode-escape", "raw-unicode-escape", "utf-7", "punycode", "idna")
_PADDING = re.compile("(?m)^\ufeff+|\x1a")  # Byte order marks of joined files, and the DOS end of file.
_BYTES_OF_EMPTY_LINES = b" \t\r\n\0,;|\"'"
_GIVE_ENCODING = "name its encoding, such as cp1250, cp850 or mac-roman"


class _CountingStream(io.RawIOBase):
    """Counts the bytes that are read through it, for progress reports."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        count = self._stream.readinto1(buffer)
        self.count += count
        return count


class FileContent:
    """A file's content, which can be read once, as bytes or as text."""

    def __init__(self, stream: io.BufferedIOBase, encoding: str | None) -> None:
        self._counted = _CountingStream(stream)
        self._chunks = self._unpacked()
        self._given_encoding = encoding
        self.encoding = encoding
        """None while all the text so far is ASCII."""
        self.first_bytes = self._read_start()
        self.unended_line = 0
        """The number of the last line if it has no line ending, once it has been read. Otherwise 0."""

    @property
    def position(self) -> int:
        return self._counted.count

    def head(self) -> str:
        """Return the start of the text, for detecting the format. It does not consume the content."""
        return next(self.pieces())

    def whole_bytes(self, limit: int) -> bytes:
        data = bytearray(self.first_bytes)
        while len(data) <= limit:
            if not (chunk := next(self._chunks, b"")):
                return bytes(data)
            data += chunk
        raise UnreadableError(f"the file is over the limit of {limit:,} bytes for its format")

    def pieces(self) -> Iterator[str]:
        """Yield the text in pieces, with every line ending converted to a line feed."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        for piece in self._decoded():
            text = newlines.decode(piece)
            yield _PADDING.sub("", text) if "\ufeff" in text or "\x1a" in text else text
        yield newlines.decode("", final=True)

    def text(self) -> str:
        pieces, size = [], 0
        for piece in self.pieces():
            pieces.append(piece)
            size += len(piece)
            if size > limits.DOCUMENT_CHARS:
                limit = f"{limits.DOCUMENT_CHARS:,} characters"
                raise UnreadableError(f"the file is over the limit of {limit} for its format")
        return "".join(pieces)

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(self.batches_of_lines())

    def batches_of_lines(self) -> Iterator[list[str]]:
        """Yield lists of lines, without their endings.

        An overlong line is truncated, but stays over the limit.
        """
        rest, count = "", 0
        for piece in self.pieces():
            lines = (rest + piece).split("\n")
            rest = lines.pop()[: limits.LINE_CHARS + 1]
            count += len(lines)
            yield lines
        if rest:
            self.unended_line = count + 1
            yield [rest]

    def _read_start(self) -> bytes:
        start = b""
        for chunk in self._chunks:
            start += chunk
            is_live_json = start.startswith(b'{"')  # A pipe of events must not wait for more.
            if is_live_json or len(start) >= CHUNK_BYTES:
                break
        return start

    def _decoded(self) -> Iterator[str]:
        """Yield the decoded chunks. The encoding is detected from the first chunk that is not plain ASCII."""
        decoder, empty_lines = None, 0
        for chunk in chain([self.first_bytes], self._chunks):
            empty_lines += _surplus_line_ends(chunk)
            if empty_lines > limits.EMPTY_LINES:
                raise UnreadableError(f"the file is over the limit of {limits.EMPTY_LINES:,} empty lines")
            if self.encoding is None and chunk.isascii() and b"\0" not in chunk:
                yield chunk.decode("ascii")
                continue
            self.encoding = self.encoding or _encoding_of(chunk)
            decoder = decoder or _decoder(self.encoding, "replace" if self._given_encoding else "strict")
            try:
                yield decoder.decode(chunk)
            except UnicodeError:
                raise UnreadableError(
                    f"the text is only partly {self.encoding}: {_GIVE_ENCODING}", needs="encoding"
                ) from None

    def _unpacked(self) -> Iterator[bytes]:
        stream = io.BufferedReader(self._counted, CHUNK_BYTES)
        if not stream.peek(2).startswith(GZIP_MAGIC):
            yield from _chunks_of_lines(stream)
            return
        size = 0
        try:
            for chunk in _chunks_of_lines(gzip.GzipFile(fileobj=stream)):
                size += len(chunk)
                check_unpacked(size, self.position)
                yield chunk
        except EOFError:
            raise IncompleteError("the gzip data is cut short") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise UnreadableError(f"the gzip data is damaged: {error}") from None


def text_encoding(name: str) -> str:
    """Return the name if it is a text encoding that Python knows. Otherwise raise ValueError."""
    try:
        if codecs.lookup(name).name in _NOT_CHARACTER_SETS:
            raise LookupError
        b"text".decode(name, errors="ignore")  # Refuses codecs that are not for text, such as zip.
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding, such as cp1250 or koi8-r") from None
    return name


def check_unpacked(size: int, packed_size: int) -> None:
    if size > max(limits.FREELY_UNPACKED_BYTES, packed_size * limits.UNPACKED_RATIO):
        raise UnreadableError(f"the file unpacks to over the limit of {limits.UNPACKED_RATIO} times its size")


def _chunks_of_lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield chunks that end at a line ending where possible, so that no character is split."""
    while chunk := stream.read1(CHUNK_BYTES):
        yield chunk if chunk.endswith(b"\n") else chunk + stream.readline(CHUNK_BYTES)


def _surplus_line_ends(chunk: bytes) -> int:
    """Return a lower bound on the chunk's empty lines: its line endings minus its content bytes."""
    line_ends = max(chunk.count(b"\n"), chunk.count(b"\r"))
    return max(0, line_ends - len(chunk.translate(None, _BYTES_OF_EMPTY_LINES)))


def _encoding_of(chunk: bytes) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and most files are ASCII.

    # In UTF-16, a chunk that ends at a line feed byte may end in half a character.
    sample = chunk[:CHUNK_BYTES] if b"\0" in chunk else chunk
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10.0, preemptive_behaviour=False)
    # The library ranks encodings by how much the text looks like prose, which misjudges tables. So prefer
    # valid UTF-8.
    match = min(matches, key=lambda match: match.encoding != "utf_8" or b"\0" in chunk[:2], default=None)
    if match is None:
        raise UnreadableError(
            f"the text is neither Unicode nor Western European: {_GIVE_ENCODING}", needs="encoding"
        )
    return codecs.lookup(match.encoding).name


def _decoder(encoding: str, errors: str) -> codecs.IncrementalDecoder:
    try:
        return codecs.getincrementaldecoder(text_encoding(encoding))(errors)
    except ValueError as error:
        raise UnreadableError(str(error), needs="encoding") from None
