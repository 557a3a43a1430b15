"""What takes a partition's tables from each released format to the next. Its new owner runs it at takeover.

A step gives groups of writes. Each group is applied whole, and the new format's number is written after the
last. A worker can die between two groups, so a step must be safe to run again from its start. From then on
the workers and APIs of earlier releases refuse the partition, and so cannot drop a field they don't know.
"""

from collections.abc import Callable, Iterable

from gradewire.store.chunks import Write
from gradewire.store.keys import Keys

UpgradeStep = Callable[[Keys, list[str]], Iterable[list[Write]]]
"""Takes a partition's keys and its pools."""


def _from_format_1(keys: Keys, pools: list[str]) -> Iterable[list[Write]]:
    """Format 2 only adds tables, and fields with defaults at the ends of rows, so no row is rewritten."""
    return ()


STEPS: dict[int, UpgradeStep] = {1: _from_format_1}
"""By the format that each starts from."""
