"""Scans are jobs that visit every subject of a pool, a few in each step. A scan has one of these actions:

    clear    Empties the rows that new settings could not read, and then brings those settings in.
    reopen   Marks every timeline from a key onwards.
    season   Marks a season's key in every timeline.
    show     Publishes each grade that has changed only because the date or the settings did.
    relist   Does what "show" does, and also takes the official grades from the newest list.
    due      Does what "show" does, but only for the players whose day on the agenda has come.
    repeat   Publishes every grade again, unchanged, after a restore.

The first three run before the corrections do. The others publish grades, so they wait until the corrections
that were marked before them are finished.
"""

from collections.abc import Callable

from gradewire.engine import lists
from gradewire.engine.agenda import Agenda
from gradewire.engine.closes import carried_end
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Config, EventRef, Scan, ScanAction
from gradewire.engine.state.worklist import WHOLE_TRAIL, Worklist
from gradewire.engine.steps import Steps, Task
from gradewire.engine.updates import Updates
from gradewire.events.models import EraseEvent
from gradewire.events.parse import Item

_SUBJECTS_A_STEP = 256
_ROWS_TO_PUBLISH_A_PLAYER = 4
_PUBLISHING = ("show", "relist", "due", "repeat")


class Scans:
    def __init__(self, pool: PoolState, worklist: Worklist, agenda: Agenda, updates: Updates) -> None:
        self._agenda = agenda
        self._pool = pool
        self._worklist = worklist
        self._updates = updates
        self.on_new_system: Callable[[EventRef], None] = lambda cause: None
        self.task = Task()
        """Reads the newest list, before a "relist" scan visits anyone."""
        self._official: lists.OfficialGrades | None = None

    @property
    def holds_a_list(self) -> bool:
        return self._official is not None

    def forget_list(self) -> None:
        """The newest list has changed, so a "relist" scan must read it again."""
        self.task.abandon()
        self._official = None

    def start(self, action: ScanAction, cause: EventRef, key: bytes = keys.BEGINNING) -> None:
        """Start a scan. It replaces any unfinished scan that has the same action and key."""
        meta = self._pool.meta
        if action == "relist":
            self.forget_list()
        if meta.subjects or action == "clear":
            from_pass = meta.worklist.pass_number + 2 if action in _PUBLISHING else 0
            others = [scan for scan in meta.scans if (scan.action, scan.key) != (action, key)]
            meta.scans = [*others, Scan(action, key, cause, from_pass)]

    def change_rules(self, config: Config, since: int, cause: EventRef) -> None:
        """Bring in settings that rate differently from a time on."""
        pool = self._pool
        if pool.rulebook.stores_rows_like(config.rulebook()):
            self._bring_in(config, pool.first_open_key(since), cause)
        else:
            pool.meta.next_config = config
            self.start("clear", cause, pool.first_open_key(since))

    def rate_again(self, key: bytes, cause: EventRef, relist: bool = False) -> None:
        """Rate every row from a key on again, and publish each grade that comes out differently."""
        self.start("reopen", cause, key)
        self.start("relist" if relist else "show", cause)

    def close_carried_period(self, head: AnyHead, cause: EventRef) -> None:
        """Mark the close of the period that a player was part-way through when they moved in."""
        end, meta = carried_end(self._pool, head), self._pool.meta
        if end is not None and keys.first_at(end) > self._pool.first_open_key():
            meta.carried_ends = sorted({*meta.carried_ends, end})
            self._worklist.add(keys.first_at(end), cause)

    def publish_due(self, cause: EventRef) -> None:
        """Publish a few of the players whose day has come, and leave any others to a scan."""
        if self._is_anyone_due() and not any(scan.action == "due" for scan in self._pool.meta.scans):
            self._take_due(cause)
            if self._is_anyone_due():
                self.start("due", cause)

    def earliest_key(self) -> bytes | None:
        """Return the earliest key that an unfinished scan may still change."""
        return min(
            (scan.key for scan in self._pool.meta.scans if scan.action not in _PUBLISHING), default=None
        )

    def has_work(self) -> bool:
        return bool(self._pool.meta.scans)

    def blocks(self, item: Item) -> bool:
        """Block every record while rows are being cleared for new settings.

        Otherwise block only an erasure.
        """
        meta = self._pool.meta
        return meta.next_config is not None or (type(item) is EraseEvent and not meta.set_aside)

    def step(self, budget: float) -> int:
        """Continue the first scan that is ready."""
        meta = self._pool.meta
        ready = (
            scan
            for scan in sorted(meta.scans, key=lambda scan: scan.action in _PUBLISHING)
            if scan.from_pass <= meta.worklist.pass_number or not meta.worklist.has_marks
        )
        scan = next(ready, None)
        if scan is None or (meta.set_aside and scan.action not in ("clear", "repeat")):
            return 0
        if scan.action == "relist" and self._official is None:
            return self.task.step(self._read_newest_list)
        rows = 1
        if scan.action == "due":
            rows += self._take_due(scan.cause)
            if not self._is_anyone_due():
                meta.scans = [other for other in meta.scans if other is not scan]
            return rows
        cost = _ROWS_TO_PUBLISH_A_PLAYER if scan.action in _PUBLISHING else 1
        for head in self._pool.players.listed(scan.visited, int(min(budget / cost, _SUBJECTS_A_STEP)) or 1):
            scan.visited += 1
            rows += cost + self._visit(scan, head)
            if rows >= budget:
                break
        if scan.visited >= meta.subjects:
            meta.scans = [other for other in meta.scans if other is not scan]
            if scan.action == "relist":
                self.forget_list()
            if scan.action == "clear" and meta.next_config:
                config, meta.next_config = meta.next_config, None
                self._updates.forget_rewritten_states()
                self._bring_in(config, scan.key, scan.cause)
                self.on_new_system(scan.cause)
        return rows

    def _visit(self, scan: Scan, head: AnyHead) -> int:
        """Apply the scan's action to one subject. Returns the number of timeline rows processed."""
        match scan.action:
            case "clear":
                return self._pool.timelines.clear(head, scan.key)
            case "reopen":
                if head.last >= scan.key:
                    self._worklist.add(scan.key, scan.cause, head.subject, WHOLE_TRAIL)
                self.close_carried_period(head, scan.cause)
                if head.profile:  # Whether a starting grade is usable depends on the system.
                    for season in self._pool.meta.seasons:
                        if season > scan.key:
                            self._worklist.add(season, scan.cause, head.subject)
            case "season":
                self._worklist.add(scan.key, scan.cause, head.subject)
            case "show":
                self._updates.corrected(head.subject, scan.cause)
            case "relist":
                assert self._official is not None
                self._updates.follow_newest_list([head.subject], self._official, scan.cause)
            case "repeat":
                self._updates.repeat(head, scan.cause)
        return 0

    def _read_newest_list(self) -> Steps[None]:
        self._official = yield from lists.official_grades(self._pool)

    def _take_due(self, cause: EventRef) -> int:
        """Publish some of the players who are due, and return the cost in rows."""
        players, out_of_date = self._agenda.take_due(self._pool.horizon())
        for player in players:
            self._updates.moved(player, cause)
        return _ROWS_TO_PUBLISH_A_PLAYER * len(players) + out_of_date

    def _is_anyone_due(self) -> bool:
        next_due = self._pool.meta.next_due
        return next_due is not None and next_due <= self._pool.horizon()

    def _bring_in(self, config: Config, key: bytes, cause: EventRef) -> None:
        is_new_system = config.system != self._pool.config.system
        self._pool.configure(config)
        self.forget_list()  # A list is official only under the system that made it.
        self.rate_again(key, cause, relist=is_new_system and self._pool.rulebook.base.calendar is not None)
