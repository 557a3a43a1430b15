"""The names of the keys in Redis."""

from typing import Any

from gradewire.checkpoint import FORMAT
from gradewire.engine.tables import BOARDS, PARTS, TABLES, Part
from gradewire.errors import Halt
from gradewire.settings import Home


class Keys:
    """One partition's keys. They share a hash tag, so that one script can write them under Cluster.

    `state` is a hash of:
      format            the layout of everything here
      cursor            the offset of the first record that is not in the tables
      checkpoint        the changelog's checkpoint that the tables have reached
      checkpoint_offset that checkpoint's offset
      restoring         set while the tables are being filled from Kafka, and must not be read
      rewritten_after   the checkpoint's count of removals when the append-only file was last rewritten
      stamp             the owner and how many times it has written, as "owner:count"
      stagings          how many changes have been staged
      applying          set while staged chunks are drained, as is applying:POOL for each pool in them
    """

    def __init__(self, prefix: str, home: Home) -> None:
        self._start = f"{prefix}:{{{home}}}"
        self.state = f"{self._start}:state"
        self.pools = f"{self._start}:pools"
        self.staged = f"{self._start}:staged"
        self.pieces = f"{self._start}:pieces"  # The rows that the changelog holds in pieces.

    def part(self, pool: str, part: Part) -> str:
        return f"{self._start}:{pool}:board:{part}" if part in BOARDS else f"{self._start}:{pool}:{part}"

    def of_pool(self, pool: str) -> list[str]:
        return [self.part(pool, part) for part in PARTS]

    def read_marks(self, pool: str, after: bytes, count: int) -> tuple[str | bytes | int, ...]:
        """Return the command that reads up to `count` marks of a worklist, after the mark `after`."""
        return "ZRANGE", self.part(pool, "worklist"), b"(" + after, "+", "BYLEX", "LIMIT", 0, count

    def read_some_fields(self, pool: str, part: Part, count: int) -> tuple[str | bytes | int, ...]:
        """Return the command for `Store.some_fields`. Pass its reply to `fields_in`."""
        key = self.part(pool, part)
        return ("HRANDFIELD", key, count) if part in TABLES else ("ZRANGE", key, 0, count - 1)


def fields_in(part: Part, reply: list[bytes]) -> list[Any]:
    return [member.decode() for member in reply] if part in BOARDS else reply


def directory_key(prefix: str) -> str:
    """Return the key of the hash that maps each pool to its home."""
    return f"{prefix}:pools"


def workers_key(prefix: str) -> str:
    return f"{prefix}:workers"


def applying_field(pool: str) -> str:
    return f"applying:{pool}"


def check_format(stored: bytes | None) -> None:
    if stored is not None and int(stored) > FORMAT:
        raise Halt(
            f"the tables in Redis have format {int(stored)}, and this Gradewire knows format "
            f"{FORMAT}: upgrade it"
        )
