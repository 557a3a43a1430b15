"""Works out which events to send for each file, by comparing the file with what its pools hold.

JSON events carry their own ids and revisions, and are sent unchanged. Any other file is taken as the complete
record of its results: a changed result is sent as the next revision, and a missing one is withdrawn.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import NamedTuple

from gradewire.engine.kinds import kind_of
from gradewire.events.parse import Refusal
from gradewire.events.times import midnight
from gradewire.ingest.delivery.chunks import FileChunks
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.links import day_contents
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent, by_pool, results_of
from gradewire.ingest.delivery.pool_plan import PoolKnowledge, PoolPlan
from gradewire.ingest.delivery.pools import PoolSetup, UnsuitableSystemError
from gradewire.ingest.delivery.report import FileReport, Receipt
from gradewire.ingest.formats import limits
from gradewire.ingest.formats.items import FileError, UnreadableError
from gradewire.ingest.formats.reading import JSON_FORMATS, ParsedFile
from gradewire.systems import system_type


class FilePlan(NamedTuple):
    must_wait: bool
    """Whether the earlier files must have reached the tables before `chunks` is read."""
    chunks: Iterator[list[OutgoingEvent]]
    """The events to send. An event that need not be sent only gets a receipt in the report."""


class Planner:
    """Plans one command's files in turn."""

    def __init__(self, to: Destination, options: SendOptions) -> None:
        self.pools = PoolSetup(to, options)
        self._to, self._options = to, options
        self._knowledge: dict[str, PoolKnowledge] = {}
        # The `_overlap_keys` of the files sent since the last wait. None means that any file could overlap
        # them.
        self._in_flight: set[Hashable] | None = set()

    def plan(self, file: ParsedFile, report: FileReport) -> FilePlan:
        """Return a file's events, and whether to wait for the earlier files first.

        Small files that share no result need no wait between them, so together they cost one correction.
        """
        chunks = iter(FileChunks(file, report))
        first = list(islice(chunks, 2))
        is_json = file.format in JSON_FORMATS
        has_answer = file.options.add or file.options.replaces
        keys = (
            _overlap_keys(file, first)
            if len(first) < 2 and file.kind and not (is_json or has_answer)
            else None
        )
        if keys is None or self._in_flight is None or not keys.isdisjoint(self._in_flight):
            must_wait, self._in_flight = True, keys
        else:
            must_wait = False
            self._in_flight |= keys
        chunks = chain(first, chunks)
        if first and has_answer and (is_json or not file.kind):
            text = "only files of results are added or replaced: events and grades are corrected by their ids"
            report.refuse(FileError(0, text))
            return FilePlan(must_wait, iter(()))
        return FilePlan(
            must_wait, self._as_they_are(chunks) if is_json else self._compared(file, report, chunks)
        )

    def finish(self) -> list[OutgoingEvent]:
        """Write the warnings that depend on all the files. Returns the events that were held back."""
        for knowledge in self._knowledge.values():
            knowledge.grade_checks.finish(knowledge.identities.names)
        return self.pools.release()

    def _as_they_are(self, chunks: Iterable[list[OutgoingEvent]]) -> Iterator[list[OutgoingEvent]]:
        for mixed in chunks:
            for pool, chunk in by_pool(mixed).items():
                checks = self._knowledge_of(pool).grade_checks
                checks.see(self._to.view(pool) if pool and checks.needs_the_pool(chunk) else None, chunk)
            yield self.pools.admit(mixed)

    def _compared(
        self, file: ParsedFile, report: FileReport, chunks: Iterable[list[OutgoingEvent]]
    ) -> Iterator[list[OutgoingEvent]]:
        """Yield the events to send for a file that is not JSON.

        If the pool has no results yet, the events are streamed. Otherwise they are held until the whole file
        has been compared with the pool's earlier files.
        """
        plans: dict[str, PoolPlan | None] = {}
        held: list[tuple[str, PoolPlan, list[OutgoingEvent]]] = []
        prepared: set[str] = set()

        def release() -> Iterator[list[OutgoingEvent]]:
            for pool, plan, chunk in held:
                if pool not in prepared:
                    prepared.add(pool)
                    yield self.pools.prepare(pool, report)
                yield self.pools.admit(plan.take(chunk))
            held.clear()

        try:
            for mixed in chunks:
                for pool, chunk in by_pool(mixed).items():
                    if pool not in plans:
                        plans[pool] = self._pool_plan(pool, file, report, chunk)
                    if plan := plans[pool]:
                        plan.identify(chunk)
                        held.append((pool, plan, chunk))
                if not any(plan and plan.must_compare for plan in plans.values()):
                    yield from release()
                elif sum(len(chunk) for _, _, chunk in held) > limits.COMPARED_EVENTS:
                    limit = f"{limits.COMPARED_EVENTS:,} records for a pool that has results"
                    raise UnreadableError(f"the file is over the limit of {limit}: split it")
            refused = sum(isinstance(one.record.item, Refusal) for _, _, chunk in held for one in chunk)
            unread = refused + report.counts.get("refused", 0)
            for plan in plans.values():
                if plan and plan.must_compare:
                    plan.decide([one for _, own, chunk in held if own is plan for one in chunk], unread)
        except UnreadableError as error:
            report.refuse(error.as_item())
            return
        yield from release()
        for plan in filter(None, plans.values()):
            yield list(plan.finish(report))

    def _pool_plan(
        self, pool: str, file: ParsedFile, report: FileReport, chunk: list[OutgoingEvent]
    ) -> PoolPlan | None:
        if reason := self._why_unsuitable(pool, file, chunk):
            report.add(Receipt(0, "refused", reason, pool, needs="pool"))
            return None
        return PoolPlan(pool, file, self._to, self._options, self._knowledge_of(pool))

    def _knowledge_of(self, pool: str) -> PoolKnowledge:
        return self._knowledge.get(pool) or self._knowledge.setdefault(pool, PoolKnowledge(pool))

    def _why_unsuitable(self, pool: str, file: ParsedFile, chunk: list[OutgoingEvent]) -> str | None:
        """Return why the pool cannot take this kind of file, or None if it can.

        The whole file is refused here, because the worker would refuse its results but accept its players.
        """
        if not pool or file.kind is None:
            return None
        kind, system = self.pools.kinds.get(pool) or self._to.kind(pool), self._options.system
        if kind is None and system and system_type(system).kind != file.kind:
            raise UnsuitableSystemError(
                f"{system} does not rate {file.kind}, which {file.name} holds: choose another system"
            )
        if kind in (None, file.kind) or any(kind_of(outgoing.record.item) == kind for outgoing in chunk):
            return None
        return f"pool {pool} is rated by {kind}, and this file holds {file.kind}: choose another pool"


def _overlap_keys(file: ParsedFile, chunks: list[list[OutgoingEvent]]) -> set[Hashable] | None:
    """Return every key that could link this file to another: its name, source, ids, days and outcomes.

    Returns None for a file with undated results, which could overlap any file.
    """
    results = [result for _, result in results_of(chain(*chunks))]
    if not all(result.dated for result in results):
        return None
    of_results = ((result.id, midnight(result.at)) for result in results)
    return {PurePath(file.name).name, file.source, *day_contents(results), *chain(*of_results)}
