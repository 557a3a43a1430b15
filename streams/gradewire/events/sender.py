"""Who sent a record, and in which delivery. Gradewire's own senders put this in a Kafka header."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gradewire import limits

SENDER_HEADER = "gradewire.sender"

_Text = Annotated[str, Meta(max_length=limits.TEXT_CHARS)]


class Sender(Struct, array_like=True, frozen=True, gc=False):
    """A delivery is the events of one file, command or request. The pool records each event's outcome."""

    delivery: _Text
    index: Annotated[int, Meta(ge=0, le=limits.EVENTS)]  # Unique within the delivery.
    token: _Text | None = None  # The token's name, or None for a sender that writes to Kafka directly.
    label: _Text | None = None  # The file's name, or the command.

    def to_header(self) -> bytes:
        return msgspec.json.encode(self)


_decode = msgspec.json.Decoder(Sender).decode


def sender_from_header(value: bytes | None) -> Sender | None:
    """Decode the header. Returns None if it is missing or in another form."""
    try:
        return _decode(value or b"")
    except (msgspec.DecodeError, ValueError):
        return None
