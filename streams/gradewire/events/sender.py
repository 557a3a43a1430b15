"""Who sent a record, and as part of what. Gradewire's own senders say so in a Kafka header."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gradewire import limits

SENDER_HEADER = "gradewire.sender"

_Text = Annotated[str, Meta(max_length=limits.TEXT_CHARS)]


class Sender(Struct, array_like=True, frozen=True, gc=False):
    """A delivery is the events of one file, command or request. The pool keeps what became of each."""

    delivery: _Text
    index: Annotated[int, Meta(ge=0, le=limits.EVENTS)]  # Unique within the delivery.
    token: _Text | None = None  # The token's name, and None for a sender who reaches Kafka directly.
    label: _Text | None = None  # The file's name, or the command.

    def to_header(self) -> bytes:
        return msgspec.json.encode(self)


_decode = msgspec.json.Decoder(Sender).decode


def sender_from_header(value: bytes | None) -> Sender | None:
    """A header that is not in this form is someone else's, and means nothing."""
    try:
        return _decode(value or b"")
    except (msgspec.DecodeError, ValueError):
        return None
