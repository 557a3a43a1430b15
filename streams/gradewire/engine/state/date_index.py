"""Finds journal pages by date: a tree in which each node holds its children's first and last dates."""

from collections.abc import Iterable, Iterator

from gradewire.engine.state.rows import Rows

Span = tuple[int, int] | None

_FANOUT = 64
_DEPTH = 5
_CACHED_NODES = 64


def span_of(times: list[int]) -> Span:
    return (min(times), max(times)) if times else None


class DateIndex:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._nodes: dict[tuple[int, int], list[Span]] = {}

    def update(self, spans: dict[int, Span]) -> None:
        """Record the spans of some pages, by page number."""
        for level in range(_DEPTH):
            self._fetch(level, {child // _FANOUT for child in spans})
            changed = {}
            for child, span in spans.items():
                number, place = divmod(child, _FANOUT)
                node = changed[number] = self._node(level, number)
                node.extend([None] * (place + 1 - len(node)))
                node[place] = span
            spans = {}
            for number, node in changed.items():
                self._rows.save("pool", _field(level, number), node)
                spans[number] = span_of([time for span in node if span for time in span])

    def latest(self) -> int | None:
        return max((span[1] for span in self._node(_DEPTH - 1, 0) if span), default=None)

    def pages_between(
        self, start: int, end: int, level: int = _DEPTH - 1, number: int = 0
    ) -> Iterator[tuple[int, int]]:
        """Yield the number and the earliest date of each page that may hold dates from `start` to `end`."""
        for place, span in enumerate(self._node(level, number)):
            if span and span[0] < end and span[1] >= start:
                child = number * _FANOUT + place
                yield from self.pages_between(start, end, level - 1, child) if level else [(child, span[0])]

    def trim(self) -> None:
        if len(self._nodes) > _CACHED_NODES:
            self._nodes.clear()

    def _fetch(self, level: int, numbers: Iterable[int]) -> None:
        self._rows.fetch("pool", (_field(level, n) for n in numbers if (level, n) not in self._nodes))

    def _node(self, level: int, number: int) -> list[Span]:
        if (level, number) not in self._nodes:
            self._nodes[level, number] = self._rows.load("pool", _field(level, number), list[Span], [])
        return self._nodes[level, number]


def _field(level: int, number: int) -> bytes:
    return b"spans/%d/%d" % (level, number)
