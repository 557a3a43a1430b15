"""Ends the workers' hanging transactions so that nothing is lost, whether Kafka lost a commit or an abort.

Rows in a changelog are committed only if Redis has them, which proves that the worker saw the commit succeed.
Otherwise they are aborted, and the worker rates that batch again. Records in any other topic are always
committed. If the batch is rated again they are only duplicates, whereas aborting could lose them.
"""

import time
from collections import defaultdict
from collections.abc import Iterator

from gradewire.errors import KafkaAway
from gradewire.kafka.changelog import changelog_partition
from gradewire.kafka.cluster import REQUEST_SECONDS, KafkaCluster
from gradewire.kafka.hanging import HangingTransaction, find_hanging, write_markers
from gradewire.kafka.log_checks import name_of
from gradewire.settings import Home, Settings
from gradewire.store.reader import Reader


def describe_hanging(hanging: HangingTransaction) -> str:
    remedy = (
        "run `gradewire end-transactions`"
        if hanging.owner
        else "it is not known to be a worker's, so abort it with Kafka's kafka-transactions.sh"
    )
    return f"a transaction is hanging in {_place(hanging)}, and no consumer can read past it: {remedy}"


def end_hanging(settings: Settings) -> Iterator[str]:
    """End the hanging transactions, and yield a sentence for each. Raises `KafkaAway` if any is left."""
    with KafkaCluster(settings, sends=False) as kafka, Reader(settings) as reader:
        endings: dict[tuple[Home, bool], list[HangingTransaction]] = defaultdict(list)
        for one in find_hanging(kafka):
            if one.owner:
                holds_rows = one.partition == changelog_partition(settings, one.owner)
                commit = not holds_rows or reader.checkpoint_offset(one.owner) >= one.offset
                endings[one.owner, commit].append(one)
        # Commits go first. An abort frees the worker, whose next transaction would fence this command's.
        for (owner, commit), some in sorted(endings.items(), key=lambda ending: not ending[0][1]):
            write_markers(settings, owner, [one.partition for one in some], commit)
            yield from (f"{'Committed' if commit else 'Aborted'} the one in {_place(one)}." for one in some)
        deadline = time.monotonic() + REQUEST_SECONDS
        while left := find_hanging(kafka):
            if not any(one.owner for one in left) or time.monotonic() > deadline:
                raise KafkaAway(describe_hanging(left[0]))
            time.sleep(0.2)


def _place(hanging: HangingTransaction) -> str:
    return f"{name_of(hanging.partition)} at offset {hanging.offset}"
