"""A site's record, and how its bytes become the JSON values that a mapping reads."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from gradewire import limits
from gradewire.events.parse import FRAME_STARTS

FramedDecoder = Callable[[bytes], Any]
"""Decodes bytes that start with a schema's id. Raises ValueError for a bad record."""


class SiteRecord:
    """One of the site's records. Each part is decoded on first use, and raises ValueError if invalid."""

    def __init__(
        self,
        value: bytes,
        key: bytes | None = None,
        headers: Iterable[tuple[str, bytes | None]] = (),
        registry: FramedDecoder | None = None,
    ) -> None:
        self.raw_value = bytes(value)
        self._key = key
        # The last of several headers with one name wins, as in Kafka's clients.
        self._headers = dict(headers)
        self._registry = registry

    @cached_property
    def value(self) -> Any:
        if (size := len(self.raw_value)) > limits.RECORD_BYTES:
            raise ValueError(f"the record has {size:,} bytes, and the limit is {limits.RECORD_BYTES:,}")
        framed = self._with_schema_id(self.raw_value, "__value_schema_id")
        if framed is None:
            return parse_json(self.raw_value, "the record")
        if self._registry is None:
            raise ValueError(
                "the record is not JSON: it starts like one from a schema registry, so give --registry"
            )
        return self._registry(framed)

    @cached_property
    def key(self) -> Any:
        if self._key is None:
            return None
        if self._registry and (framed := self._with_schema_id(self._key, "__key_schema_id")):
            return self._registry(framed)
        return _text(self._key, "the key")

    def header(self, name: str) -> str | None:
        found = self._headers.get(name)
        return None if found is None else _text(found, f"header {name}")

    def _with_schema_id(self, data: bytes, header: str) -> bytes | None:
        """Return the data with its schema id in front, or None if it has no schema id.

        A serialiser puts the id either before the data or in a header.
        """
        framed = bytes(self._headers.get(header) or b"") + data
        return framed if framed.startswith(FRAME_STARTS) else None


def parse_json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{what} is not JSON in UTF-8: {error}") from None


def _text(data: bytes, what: str) -> str:
    try:
        return bytes(data).decode()
    except UnicodeError:
        raise ValueError(f"{what} is not text in UTF-8") from None
