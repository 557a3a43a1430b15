"""The name of everything in Redis."""

from collections.abc import Iterable
from typing import get_args

from gradewire.engine.tables import Board, Table
from gradewire.errors import Halt
from gradewire.events.parse import FORMAT
from gradewire.settings import Home


class Keys:
    """One partition's keys. They share a hash tag, so that one script can write them under Cluster.

    `state` is a hash of:
      format            the layout of everything here
      cursor            the offset of the first record that is not in the tables
      last              which record came before it
      replay_until      the group's offset at the last takeover, below which records are replayed
      stamp             the owner and how many times it has written, as "owner:count"
      stagings          how many changes have been staged
      applying          set while staged chunks are drained, as is applying:POOL for each pool in them
    """

    def __init__(self, prefix: str, home: Home) -> None:
        self._start = f"{prefix}:{{{home}}}"
        self.state = f"{self._start}:state"
        self.pools = f"{self._start}:pools"
        self.staged = f"{self._start}:staged"

    def table(self, pool: str, table: Table) -> str:
        return f"{self._start}:{pool}:{table}"

    def board(self, pool: str, board: Board) -> str:
        return f"{self._start}:{pool}:board:{board}"

    def worklist(self, pool: str) -> str:
        return f"{self._start}:{pool}:worklist"

    def of_pool(self, pool: str, tables: Iterable[Table] = get_args(Table)) -> list[str]:
        """Every key of a pool, with these of its tables."""
        boards = [self.board(pool, board) for board in get_args(Board)]
        return [
            *(self.table(pool, table) for table in tables),
            *boards,
            self.tally(pool),
            self.worklist(pool),
        ]

    def read_marks(self, pool: str, after: bytes, count: int) -> tuple[str | bytes | int, ...]:
        """The command that reads the next part of a worklist."""
        return "ZRANGE", self.worklist(pool), b"(" + after, "+", "BYLEX", "LIMIT", 0, count

    def tally(self, pool: str) -> str:
        return f"{self._start}:{pool}:tally"


def directory_key(prefix: str) -> str:
    """A hash from each pool to its home."""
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
