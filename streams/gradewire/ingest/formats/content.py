"""A file's bytes as text, in bounded pieces, whatever its compression, encoding and line endings."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.encodings import guess_encoding
from gradewire.ingest.formats.items import IncompleteError, UnreadableError

CHUNK_BYTES = 1 << 16
_GZIP = b"\x1f\x8b"
_NOT_CHARACTER_SETS = ("unicode-escape", "raw-unicode-escape", "utf-7", "punycode", "idna")
_PADDING = re.compile("[\ufeff\x1a]")  # Byte order marks of joined files, and the DOS end of file.


class _Counted(io.RawIOBase):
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
    """Can be read once. Call `start` first."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._counted = _Counted(stream)
        self._chunks = self._unpacked()
        self._encoding = "utf-8"
        self.first_bytes = b""
        self.head = ""
        """The start of the text, to tell the format by."""
        self.unended_line = 0
        """The number of a last line that has no line ending, from when it has been read."""

    @property
    def position(self) -> int:
        return self._counted.count

    def start(self, encoding: str | None) -> None:
        for chunk in self._chunks:
            self.first_bytes += chunk
            # A pipe of JSON events may be live, and must not wait for more.
            live = self.first_bytes.startswith(b'{"') and b"\n" in chunk
            if live or len(self.first_bytes) >= CHUNK_BYTES:
                break
        self._encoding = encoding or guess_encoding(self.first_bytes)
        self.head = next(self.pieces())

    def whole_bytes(self, limit: int) -> bytes:
        data = bytearray(self.first_bytes)
        while len(data) <= limit:
            if not (chunk := next(self._chunks, b"")):
                return bytes(data)
            data += chunk
        raise UnreadableError(f"the file is over the limit of {limit:,} bytes for its format")

    def pieces(self) -> Iterator[str]:
        decoder = self._decoder()
        try:
            for chunk in chain([self.first_bytes], self._chunks):
                yield _tidy(decoder.decode(chunk))
            yield _tidy(decoder.decode(b"", final=True))
        except UnicodeError as error:
            raise UnreadableError(f"the text is not {self._encoding}: {error}") from None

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
        """Lines without their endings. One that is over the limit is cut, but stays over it."""
        rest, count = "", 0
        for piece in self.pieces():
            lines = (rest + piece).split("\n")
            rest = lines.pop()[: limits.LINE_CHARS + 1]
            count += len(lines)
            yield lines
        if rest:
            self.unended_line = count + 1
            yield [rest]

    def _decoder(self) -> io.IncrementalNewlineDecoder:
        try:
            if codecs.lookup(self._encoding).name in _NOT_CHARACTER_SETS:
                raise LookupError
            b" ".decode(self._encoding, "ignore")  # Refuses codecs that are not for text, such as zip.
            errors = "gradewire-western" if self._encoding == "utf-8" else "replace"
            decoder = codecs.getincrementaldecoder(self._encoding)(errors)
        except (LookupError, ValueError):
            raise UnreadableError(f"{self._encoding!r} is not a known encoding: give --encoding") from None
        return io.IncrementalNewlineDecoder(decoder, translate=True)

    def _unpacked(self) -> Iterator[bytes]:
        stream = io.BufferedReader(self._counted, CHUNK_BYTES)
        if not stream.peek(2).startswith(_GZIP):
            yield from iter(lambda: stream.read1(CHUNK_BYTES), b"")
            return
        packed, size = gzip.GzipFile(fileobj=stream), 0
        try:
            while chunk := packed.read1(CHUNK_BYTES):
                size += len(chunk)
                check_unpacked(size, self.position)
                yield chunk
        except EOFError:
            raise IncompleteError("the gzip data is cut short") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise UnreadableError(f"the gzip data is damaged: {error}") from None


def text_encoding(name: str) -> str:
    """Raises ValueError unless Python can read text in it."""
    try:
        b"text".decode(name, errors="ignore")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding, such as cp1250 or koi8-r") from None
    return name


def check_unpacked(size: int, packed_size: int) -> None:
    if size > max(limits.FREELY_UNPACKED_BYTES, packed_size * limits.UNPACKED_RATIO):
        raise UnreadableError(f"the file unpacks to over the limit of {limits.UNPACKED_RATIO} times its size")


def _tidy(text: str) -> str:
    return _PADDING.sub("", text) if "\ufeff" in text or "\x1a" in text else text
