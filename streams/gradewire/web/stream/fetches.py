"""Records of the grade topics, in the form in which streams share them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradewire.kafka.fetching import Message

_RECORD_OVERHEAD_BYTES = 500


class GradeRecord(NamedTuple):
    partition: int  # An index into `GradeTopics.partitions`.
    message: Message


@dataclass
class FetchedGrades:
    """Records that were read together. Each pool's are in order within a partition."""

    ends: Sequence[int]
    pools: dict[bytes, list[GradeRecord]]
    size: int
    visible: dict[tuple[str, bool], "asyncio.Task[Any]"] = field(default_factory=dict)

    @classmethod
    def of(cls, ends: Sequence[int], updates: Iterable[GradeRecord]) -> "FetchedGrades":
        pools, size = defaultdict(list), 0
        for update in updates:
            pools[(update.message.key or b"").partition(b"/")[0]].append(update)
            size += len(update.message.value or b"") + _RECORD_OVERHEAD_BYTES
        return cls(tuple(ends), pools, size)
