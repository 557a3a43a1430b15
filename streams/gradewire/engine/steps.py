"""Long computations that are done a bounded step at a time, with their progress held in memory.

Such a computation is a generator, which yields the cost of each step in timeline rows. The generator is lost
in a crash, and its job then starts a new one from the beginning. So a generator must follow two rules:

- Whatever it stores before its last step must be safe to store again.
- It must hold no head, page or place across a `yield`, because the cache may drop them between batches.

While a generator is under way, its job blocks each record that could change what the generator has read.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")

Steps = Generator[int, None, T]
"""Yields the cost of each step in rows, and returns the result."""

_ITEMS_A_SORT = 4096
_SORTED_ITEMS_A_ROW = 32


class Task:
    """Holds a job's generator between steps."""

    def __init__(self) -> None:
        self._steps: Steps[None] | None = None

    @property
    def is_under_way(self) -> bool:
        return self._steps is not None

    def step(self, start: Callable[[], Steps[None]]) -> int:
        """Run one step, and return its cost. `start` makes the generator if none is under way."""
        steps, self._steps = self._steps or start(), None  # A generator that ends or raises is dropped.
        rows = next(steps, None)
        if rows is None:
            return 1
        self._steps = steps
        return max(1, rows)

    def abandon(self) -> bool:
        """Drop the generator. Returns whether one was under way."""
        steps, self._steps = self._steps, None
        return steps is not None


def at_once(steps: Steps[T]) -> T:
    """Run all the steps, for a caller that holds up no partition."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: T = end.value
            return result


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while chunk := list(islice(items, size)):
        yield chunk


def sort(items: Iterable[Any]) -> Steps[list[Any]]:
    """Sort in bounded steps, with a merge sort."""
    runs, merged = [], []
    for run in chunks(items, _ITEMS_A_SORT):
        runs.append(sorted(run))
        yield len(run) // _SORTED_ITEMS_A_ROW
    for run in chunks(merge(*runs), _ITEMS_A_SORT):
        merged += run
        yield len(run) // _SORTED_ITEMS_A_ROW
    return merged
