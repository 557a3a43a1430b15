"""The changelog: a compacted topic with the latest value of each row of a partition's pools.

POOL:PART NUL FIELD      a row. A tombstone removes it, and an empty value says that it is in pieces
+NUMBER NUL ROW'S KEY    one piece of a row that is too large for a record. The pieces come first
checkpoint               the `Checkpoint` that ends a transaction, as JSON
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import cast

from aiokafka import TopicPartition
from msgspec import json, structs

from gradewire.checkpoint import FORMAT, Checkpoint, Fingerprint
from gradewire.engine.packing import PackedRows
from gradewire.engine.tables import Part
from gradewire.errors import Halt
from gradewire.kafka.cluster import KafkaCluster, Outgoing
from gradewire.kafka.fetching import Headers
from gradewire.kafka.scanning import scan
from gradewire.settings import Home, Settings

PIECE_BYTES = 400_000

PieceCounts = dict[bytes, int]
"""How many pieces each row has, by the row's key. A count of 0 says that the row no longer has any."""

_CHECKPOINT = b"checkpoint"
_IN_PIECES = b""
_NO_HEADERS: Headers = []
_RECORDS_A_READ = 100_000
_BYTES_A_READ = 40_000_000


def changelog_partition(settings: Settings, home: Home) -> TopicPartition:
    return TopicPartition(settings.topics.changelog(home.kind), home.partition)


class ChangelogWriter:
    """Turns one partition's changes into records. It counts them, and remembers which rows are in pieces."""

    def __init__(self, checkpoint: Checkpoint, pieces: PieceCounts) -> None:
        self.checkpoint = checkpoint
        self._records = checkpoint.records
        self._pieces = {key: count for key, count in pieces.items() if count}
        self._changed_pieces: PieceCounts = {}

    def records_for(self, rows: PackedRows) -> Iterator[Outgoing]:
        """Return the rows' records. They are counted now, but each is built only when it is iterated over."""
        parts: list[Iterable[Outgoing]] = []
        for (pool, part), changed in rows.items():
            keys = map(f"{pool}:{part}\0".encode().__add__, changed)
            if self._pieces or max(map(len, filter(None, changed.values())), default=0) > PIECE_BYTES:
                records = list(chain.from_iterable(map(self._in_pieces, keys, changed.values())))
                parts.append(records)
                self._records += len(records)
            else:
                parts.append(zip(keys, changed.values(), repeat(_NO_HEADERS)))
                self._records += len(changed)
        return chain.from_iterable(parts)

    def next_checkpoint(self, cursor: int, last: Fingerprint | None, removals: int = 0) -> Outgoing:
        """Return the record that ends a transaction.

        `removals` is the number of erasures and deletions that the transaction finishes.
        """
        self._records += 1
        removals += self.checkpoint.removals
        self.checkpoint = structs.replace(
            self.checkpoint, cursor=cursor, last=last, records=self._records, removals=removals
        )
        return _CHECKPOINT, json.encode(self.checkpoint), _NO_HEADERS

    def take_changed_pieces(self) -> PieceCounts:
        changed, self._changed_pieces = self._changed_pieces, {}
        return changed

    def _in_pieces(self, key: bytes, value: bytes | None) -> list[Outgoing]:
        starts = range(0, len(value), PIECE_BYTES) if value and len(value) > PIECE_BYTES else range(0)
        had = self._pieces.pop(key, 0)
        if not starts and not had:
            return [(key, value, _NO_HEADERS)]
        self._changed_pieces[key] = len(starts)
        if starts:
            self._pieces[key] = len(starts)
        pieces = [value and value[start : start + PIECE_BYTES] for start in starts]
        pieces += [None] * (had - len(starts))
        records = [(b"+%d\0%b" % (number, key), piece, _NO_HEADERS) for number, piece in enumerate(pieces)]
        return [*records, (key, _IN_PIECES if starts else value, _NO_HEADERS)]


@dataclass
class ChangelogRead:
    """The latest values among some consecutive records, and how far the reading has come."""

    rows: PackedRows = field(default_factory=dict)
    pieces: PieceCounts = field(default_factory=dict)
    position: int = 0
    checkpoint: Checkpoint | None = None  # The latest so far.
    checkpoint_offset: int = -1
    records: int = 0  # How many records have been read so far.
    is_last: bool = False


def read_changelog(kafka: KafkaCluster, home: Home, start: int = 0) -> Iterator[ChangelogRead]:
    """Read from an offset to the end. Only after the last read do the rows agree with each other.

    The end is wherever the partition ends once the reading gets there. A fixed end would miss any row that
    was written again, and compacted, in the meantime.
    """
    read, size, latest = ChangelogRead(position=start), 0, dict[bytes, bytes | None]()
    pieces: defaultdict[bytes, dict[int, bytes]] = defaultdict(dict)
    for scanned in scan(kafka, changelog_partition(kafka.settings, home), start):
        for key, value in zip(scanned.keys, scanned.values, strict=True):
            if key[:1] == b"+":
                _add_piece(pieces, read.pieces, key, value)
            elif value == _IN_PIECES:
                own = pieces.pop(key, {})
                latest[key], read.pieces[key] = b"".join(own[number] for number in sorted(own)), len(own)
            else:
                latest[key] = value
        if written := latest.pop(_CHECKPOINT, None):
            read.checkpoint = _decode_checkpoint(written)
            read.checkpoint_offset = scanned.offset_of_last(_CHECKPOINT)
        read.records += len(scanned.keys)
        read.position = scanned.position
        size += sum(map(len, filter(None, scanned.values)))
        if len(latest) >= _RECORDS_A_READ or size >= _BYTES_A_READ:
            read.rows = _by_part(latest)
            yield read
            read = ChangelogRead({}, {}, read.position, read.checkpoint, read.checkpoint_offset, read.records)
            size, latest = 0, {}
    read.rows, read.is_last = _by_part(latest), True
    yield read


def _add_piece(
    pieces: defaultdict[bytes, dict[int, bytes]], counts: PieceCounts, key: bytes, value: bytes | None
) -> None:
    number, _, row_key = key.partition(b"\0")
    if value is not None:
        pieces[row_key][int(number)] = value
    else:
        pieces[row_key].pop(int(number), None)
        counts[row_key] = 0  # If the row still has pieces, its own record follows and counts them.


def _decode_checkpoint(value: bytes) -> Checkpoint:
    checkpoint = json.decode(value, type=Checkpoint)
    if checkpoint.format > FORMAT:
        raise Halt(f"the changelog has format {checkpoint.format}, which needs a later Gradewire: upgrade it")
    return checkpoint


def _by_part(latest: dict[bytes, bytes | None]) -> PackedRows:
    parts: defaultdict[bytes, dict[bytes, bytes | None]] = defaultdict(dict)
    for key, value in latest.items():
        name, _, row_field = key.partition(b"\0")
        parts[name][row_field] = value
    names = (name.decode().partition(":") for name in parts)
    return {
        (pool, cast(Part, part)): rows for (pool, _, part), rows in zip(names, parts.values(), strict=True)
    }
