"""A worker that kills itself at one step of a batch: python doomed_worker.py STEP NTH.

It dies the NTH time that it reaches STEP. Chunks are made small, so that a modest re-rate is staged.
"""

import itertools
import os
import signal
import sys

from gradewire.cli.worker import worker
from gradewire.kafka.transactions import Transactions
from gradewire.store import chunks
from gradewire.store.writer import Writer
from gradewire.worker.takeover import Takeover

STEPS = {
    "rate": (Takeover, "rate"),
    "publish": (Takeover, "publish"),
    "commit": (Transactions, "commit"),  # The records and the offset are sent, and the transaction is open.
    "store": (Takeover, "store"),  # Published, and not yet stored.
    "stage": (Writer, "stage"),
    "apply": (Writer, "apply"),  # The cursor has moved, and staged chunks remain.
}


def die_before(step, nth):
    owner, name = STEPS[step]
    method, calls = getattr(owner, name), itertools.count(1)

    def doomed(*arguments):
        if next(calls) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        return method(*arguments)

    setattr(owner, name, doomed)


if __name__ == "__main__":
    if sys.argv[1] in ("stage", "apply"):
        chunks.CHUNK_VALUES = 2_000
    die_before(sys.argv[1], int(sys.argv[2]))
    worker([])
