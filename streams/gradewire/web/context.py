"""What one API process shares between its requests."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager

from anyio import CapacityLimiter
from starlette.exceptions import HTTPException

from gradewire.settings import Settings
from gradewire.web import limits
from gradewire.web.read.library import Library
from gradewire.web.stream.feed import Feed
from gradewire.web.writing import Writer


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.library = Library(settings)
        self.writer = Writer(settings, self.library)
        # Each kind of write has threads of its own, so that none holds up the others, or reading.
        self.sending, self.waiting, self.uploading = map(CapacityLimiter, (32, 64, 4))
        self._feed: Feed | None = None
        self._streams = 0

    def is_token(self, given: str) -> bool:
        token = self.settings.token or ""
        return bool(token) and hmac.compare_digest(
            *(text.encode(errors="replace") for text in (given, token))
        )

    @contextmanager
    def stream_place(self) -> Iterator[Feed]:
        if self._streams >= limits.STREAMS:
            raise HTTPException(503, f"this server has {limits.STREAMS:,} open streams, the limit")
        if self._feed is None or self._feed.stopped:
            self._feed = Feed(self.settings)
        feed = self._feed
        self._streams += 1
        feed.streams += 1
        try:
            yield feed
        finally:
            self._streams -= 1
            feed.streams -= 1

    def end_streams(self) -> None:
        if self._feed:
            self._feed.stop()
