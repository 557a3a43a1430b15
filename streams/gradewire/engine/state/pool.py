"""One pool's tables, opened for a writer or a reader."""

from collections import Counter
from collections.abc import Callable
from typing import Any, cast

from gradewire.engine.state import keys
from gradewire.engine.state.change_log import ChangeLog
from gradewire.engine.state.id_index import IdIndex
from gradewire.engine.state.journal import Journal
from gradewire.engine.state.outcomes import Outcomes
from gradewire.engine.state.players import Players, field_of
from gradewire.engine.state.pool_rules import why_not_installed, why_states_unreadable
from gradewire.engine.state.prediction_stats import PredictionStats
from gradewire.engine.state.rows import Rows, decoder
from gradewire.engine.state.schema import AnyHead, Config, Meta, SealedHistory, Standing
from gradewire.engine.state.timelines import Timelines
from gradewire.engine.tables import Request
from gradewire.events.fields import Kind
from gradewire.events.times import EARLIEST
from gradewire.systems import DEFAULT_SYSTEM
from gradewire.systems.base import AnySystem, Start
from gradewire.systems.changes import usable_start
from gradewire.systems.loop import starting_state
from gradewire.systems.rulebook import Rulebook
from gradewire.systems.stand_in import stand_in

META, CONFIG = b"meta", b"config"


def epoch_of(meta_row: bytes | None) -> int:
    """Return a pool's epoch, which changes whenever anything happens other than appending results."""
    return 0 if meta_row is None else int(decoder(Meta).decode(meta_row).epoch)


class PoolState:
    def __init__(self, rows: Rows, kind: Kind, writing: bool = False) -> None:
        """`kind` matters only for a pool that has no rows yet."""
        rows.fetch("pool", [META, CONFIG])
        self.name = rows.pool
        self.rows = rows
        self.meta = rows.load("pool", META, Meta, None) or Meta(kind)
        self.kind = cast(Kind, self.meta.kind)
        self.config = rows.load("pool", CONFIG, Config, None) or self._first_config()
        self.missing_rule: str | None = None
        """Why this process cannot read the pool's states. The rulebook then holds only a stand-in."""
        self.rulebook = self._usable_rulebook()
        self.rulebook_for: Callable[[Config], Rulebook] = Config.rulebook
        self.journal = Journal(rows, self.meta)
        self.ids = IdIndex(rows, self.meta, self.journal)
        self.outcomes = Outcomes(rows, self.meta)
        self.log = ChangeLog(rows)
        self.players = Players(rows, self.meta, self.rulebook.base, writing)
        self.stats = PredictionStats(self.kind)
        self.timelines = Timelines(rows, self.players, self.stats, self.rulebook)
        self.stores_events = True  # False once a load has promised that only grades will be read.
        self._uncounted = Counter[bytes]()  # What is still to be added to the tally.

    def _usable_rulebook(self) -> Rulebook:
        name, config, meta = self.name, self.config, self.meta
        if meta.fingerprint or meta.next_config:  # Otherwise the pool uses only a built-in system.
            self.missing_rule = why_not_installed(name, config, meta)
            self.missing_rule = self.missing_rule or why_states_unreadable(name, config.rulebook(), meta)
        if self.missing_rule is None:
            return config.rulebook()
        return Rulebook.of(stand_in(config.system, self.kind, config.settings, self.missing_rule))

    @property
    def fingerprint(self) -> str | None:
        """The version of the pool's plug-in that is installed here, or None for a built-in system."""
        return self.rulebook.base.fingerprint

    def configure(self, config: Config) -> None:
        """Store and use a new configuration.

        If the system or the plug-in's version changes, the caller must first have cleared every timeline.
        """
        self.config, self.rulebook, self.missing_rule = config, self.rulebook_for(config), None
        self.meta.fingerprint = self.fingerprint
        self.players.use(self.rulebook.base)
        self.timelines.use(self.rulebook)
        self.rows.save("pool", CONFIG, config)

    def set_kind(self, kind: Kind) -> None:
        """Change the pool's kind. Call this only while the pool has no events."""
        self.kind = self.meta.kind = kind
        self.stats.use(kind)
        self.configure(self._first_config())

    def _first_config(self) -> Config:
        hidden, hide_provisional = self.meta.starts_hidden, self.meta.starts_hiding_provisional
        return Config(DEFAULT_SYSTEM[self.kind], hidden=hidden, hide_provisional=hide_provisional)

    def horizon(self) -> int:
        """Return the time as of which grades are shown.

        This is the latest of the pool's date, the seal and, in a list system, the date of the newest list.
        """
        meta = self.meta
        horizon = EARLIEST if meta.date is None else meta.date
        if meta.listed_until is not None and self.rulebook.base.calendar:
            horizon = max(horizon, meta.listed_until)
        return horizon if meta.sealed_until is None else max(horizon, meta.sealed_until)

    def first_open_key(self, since: int = EARLIEST) -> bytes:
        """Return a key just before all rows dated `since` or later, but never a key behind the seal."""
        key, sealed_until = keys.after_close_at(since - 1), self.meta.sealed_until
        return key if sealed_until is None else max(key, keys.after_close_at(sealed_until))

    def start_of(self, head: AnyHead, rule: AnySystem, first_rating: float | None = None) -> Any:
        """Return a subject's starting state, which is the state before any row."""
        return starting_state(rule, _given_start(head, rule), first_rating)

    def graded_state(self, head: AnyHead, state: Any, at: int) -> Any:
        """Return the state from which a subject's grade is read, or None if the subject has no grade.

        `state` is the state after the subject's rows. If it is None, a starting grade in the profile is used.
        """
        if head.into is not None:
            return None
        if state is not None or head.profile is None:
            return state
        rule = self.rulebook.at(at)
        start = _given_start(head, rule)
        return None if start.grade is None else rule.start(start)

    def standing(self, player: str, state: Any, moved_at: int | None, at: int) -> Standing:
        """Read a state as of a time, or as of its last row if that is later."""
        if moved_at is not None and moved_at > at:
            at = moved_at
        reading = self.rulebook.at(at).read(state, at)
        if reading.since is not None:
            moved_at = reading.since if moved_at is None else max(moved_at, reading.since)
        return Standing(
            player, float(reading.grade), reading.played, moved_at, reading.official, reading.details
        )

    def sealed_history(self, head: AnyHead) -> SealedHistory:
        if not head.sealed_rows:
            return SealedHistory()
        return self.rows.load("pages", sealed_field(head), SealedHistory, SealedHistory())

    def forget_history(self) -> None:
        """Free the timeline pages in memory. A reader calls this while going through many timelines."""
        self.timelines.pages.flush()
        self.rows.forget_table("pages")

    def tally_requests(self) -> list[Request]:
        """Return the reads that `flush` will need, so that one round trip can serve many pools."""
        self._uncounted.update({name.encode(): amount for name, amount in self.stats.flush().items()})
        return self.rows.request("tally", self._uncounted)

    def flush(self) -> None:
        """Pack what has changed in memory into `rows.changes`."""
        if self.stores_events:
            self.journal.flush()
            self.ids.flush()
        self.players.flush()
        self.timelines.pages.flush()
        self.outcomes.flush()
        self.log.flush()
        self.rows.save("pool", META, self.meta)
        if self.tally_requests():
            self.rows.fetch("tally", self._uncounted)
        for name, amount in self._uncounted.items():
            self.rows.put("tally", name, b"%d" % (int(self.rows.get("tally", name) or 0) + amount))
        self._uncounted.clear()


def affected_field(arrival: int) -> bytes:
    return b"affected/%d" % arrival


def sealed_field(head: AnyHead) -> bytes:
    return b"sealed/" + field_of(head.subject)


def _given_start(head: AnyHead, rule: AnySystem) -> Start:
    return Start() if head.profile is None else usable_start(head.profile.start, head.profile.scale, rule)
