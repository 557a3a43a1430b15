"""Works out what to send for each file, from what its pools hold.

JSON events carry their own ids and revisions, and go as they are. Any other file is the whole truth about
its results: one that differs goes in as the next revision, and one that is gone is withdrawn.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from gradewire.engine.kinds import kind_of
from gradewire.ingest.delivery.chunks import FileChunks
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent, by_pool, ids_of
from gradewire.ingest.delivery.pool_plan import PoolKnowledge, PoolPlan
from gradewire.ingest.delivery.pools import PoolSetup, UnsuitableSystemError
from gradewire.ingest.delivery.report import FileReport, Receipt
from gradewire.ingest.formats.items import RepeatedGame
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.systems import system_type


class FilePlan(NamedTuple):
    must_wait: bool
    """Whether the earlier files must have reached the tables before `chunks` is read."""
    chunks: Iterator[list[OutgoingEvent]]
    """The events to send. Those that need not go get their receipts in the report instead."""


class Planner:
    """Plans one command's files in turn."""

    def __init__(self, to: Destination, options: SendOptions) -> None:
        self.pools = PoolSetup(to, options)
        self._to, self._options = to, options
        self._knowledge: dict[str, PoolKnowledge] = {}
        self._in_flight: set[str] | None = set()  # The ids and sources since the last wait. None: any.

    def plan(self, file: ParsedFile, report: FileReport) -> FilePlan:
        """Small files that share no result need no wait between them, and so cost one correction in all."""
        file_chunks = FileChunks(file, report)
        chunks = iter(file_chunks)
        first = list(islice(chunks, 2))
        is_json = file.format in ("jsonl", "json")
        names = None
        if len(first) < 2 and file.kind and not is_json:
            formers = [one.parsed.former.id for one in chain(*first) if one.parsed and one.parsed.former]
            names = {*ids_of(chain(*first)), *formers, file.source or ""} - {""}
        if names is None or self._in_flight is None or not names.isdisjoint(self._in_flight):
            must_wait, self._in_flight = True, names
        else:
            must_wait = False
            self._in_flight |= names
        chunks = chain(first, chunks)
        if is_json:
            return FilePlan(must_wait, self._as_they_are(chunks))
        return FilePlan(must_wait, self._compared(file, report, chunks, file_chunks.repeats))

    def finish(self) -> list[OutgoingEvent]:
        """Write the warnings that take all the files to tell. Returns the events that were held back."""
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
        self,
        file: ParsedFile,
        report: FileReport,
        chunks: Iterable[list[OutgoingEvent]],
        repeats: list[RepeatedGame],
    ) -> Iterator[list[OutgoingEvent]]:
        plans: dict[str, PoolPlan | None] = {}
        for mixed in chunks:
            for pool, chunk in by_pool(mixed).items():
                if pool not in plans and (reason := self._why_unsuitable(pool, file, chunk)):
                    report.add(Receipt(0, "refused", reason, pool))
                    plans[pool] = None
                elif pool not in plans:
                    plans[pool] = PoolPlan(pool, file, self._to, self._options, self._knowledge_of(pool))
                    yield self.pools.meet(pool, report, file.system)
                if plan := plans[pool]:
                    yield self.pools.admit(plan.take(chunk))
        for plan in filter(None, plans.values()):
            yield plan.finish(report, repeats)

    def _knowledge_of(self, pool: str) -> PoolKnowledge:
        return self._knowledge.get(pool) or self._knowledge.setdefault(pool, PoolKnowledge(pool))

    def _why_unsuitable(self, pool: str, file: ParsedFile, chunk: list[OutgoingEvent]) -> str | None:
        """Why none of a file goes in. The worker would refuse its results, and take its players."""
        if not pool or file.kind is None:
            return None
        kind, system = self.pools.kinds.get(pool) or self._to.kind(pool), self._options.system
        if kind is None and system and system_type(system).kind != file.kind:
            raise UnsuitableSystemError(
                f"{system} does not rate {file.kind}, which {file.name} holds: give another --system"
            )
        if kind in (None, file.kind) or any(kind_of(outgoing.record.item) == kind for outgoing in chunk):
            return None
        return f"pool {pool} is rated by {kind}, and this file holds {file.kind}: give another --pool"
