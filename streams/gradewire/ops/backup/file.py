"""A backup's file: JSON lines in gzip. A header comes first, and then the rows and the unrated records."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct

from gradewire.engine.tables import Part
from gradewire.events.fields import Kind
from gradewire.events.sender import Sender
from gradewire.kafka.tokens import Token

LINE_BYTES = 1_000_000_000


class Header(Struct, tag="gradewire-backup"):
    format: int
    prefix: str
    made_at: datetime
    tokens: list[Token]


class RowsLine(Struct, tag="rows", gc=False):
    pool: str
    part: Part
    rows: list[tuple[bytes, bytes]]


class RecordLine(Struct, tag="record", gc=False, omit_defaults=True):
    """An input record that Kafka had acknowledged, and that no worker had rated."""

    pool: str
    kind: Kind
    value: bytes
    sent_ms: int = -1  # Kafka uses -1 for no timestamp.
    sender: Sender | None = None


@dataclass
class BackupContents:
    tokens: list[Token]
    events: Counter[str] = field(default_factory=Counter)  # By pool, rated or not.
    gaps: list[str] = field(default_factory=list)  # Input that Kafka had lost before it was rated.
