"""A stream's position, which is sent as each event's id. Any API process can resume from it."""

import time
from dataclasses import dataclass

RESUME_DAYS = 5  # Well inside the time that the grade topics keep every update.

_DAY_SECONDS = 86_400


@dataclass
class StreamPosition:
    floor: int  # The stream's snapshot held every update up to this version.
    offsets: list[int]  # The next to read in each partition of the grade topics.

    def __bytes__(self) -> bytes:
        return b"%x" % _today() + b".%x" * (len(self.offsets) + 1) % (self.floor, *self.offsets)

    @classmethod
    def parse(cls, text: str) -> "StreamPosition | None":
        """None if the text is not a position, or the position is too old."""
        try:
            day, floor, *offsets = (int(part, 16) for part in text.split("."))
        except ValueError:
            return None
        usable = _today() - day <= RESUME_DAYS and all(0 <= offset < 2**63 for offset in offsets)
        return cls(floor, offsets) if usable else None


def _today() -> int:
    return int(time.time()) // _DAY_SECONDS
