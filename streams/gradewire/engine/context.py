"""One open pool: its tables, and the parts of the engine that its handlers and background jobs share."""

from gradewire.engine.agenda import Agenda
from gradewire.engine.dates import PoolDate
from gradewire.engine.jobs.corrections import Corrections
from gradewire.engine.jobs.scans import Scans
from gradewire.engine.running import RunningSessions
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.waiting import WaitingQueue
from gradewire.engine.state.worklist import Worklist
from gradewire.engine.tables import Output, Store
from gradewire.engine.updates import Updates


class Context:
    def __init__(self, pool: PoolState, store: Store, output: Output) -> None:
        self.pool = pool
        self.store = store
        self.worklist = Worklist(pool.rows, pool.meta.worklist, store)
        self.waiting = WaitingQueue(pool.rows, pool.meta, pool.kind)
        self.agenda = Agenda(pool)
        self.running = RunningSessions(pool)
        self.updates = Updates(pool, self.agenda, self.running, output)
        self.corrections = Corrections(pool, self.worklist, self.updates)
        self.scans = Scans(pool, self.worklist, self.agenda, self.updates)
        self.date = PoolDate(pool, self.worklist, self.scans, self.updates)
        self.scans.on_new_system = self.date.request_calendar_lists

    def flush(self) -> None:
        """Pack everything that has changed in memory into `pool.rows.changes`."""
        self.agenda.flush()
        self.worklist.flush()
        self.pool.flush()

    def is_exact_before(self, key: bytes) -> bool:
        """Whether no correction or scan has anything left to do before a key."""
        unfinished = self.worklist.earliest_key(), self.scans.earliest_key()
        return all(earliest is None or earliest >= key for earliest in unfinished)
