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
    """A number that changes whenever more happens to a pool than results being appended."""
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
        """That of the plug-in that is installed here."""
        return self.rulebook.base.fingerprint

    def configure(self, config: Config) -> None:
        """Before a change of system, or of a plug-in's version, every timeline must have been cleared."""
        self.config, self.rulebook, self.missing_rule = config, self.rulebook_for(config), None
        self.meta.fingerprint = self.fingerprint
        self.players.use(self.rulebook.base)
        self.timelines.use(self.rulebook)
        self.rows.save("pool", CONFIG, config)

    def set_kind(self, kind: Kind) -> None:
        """Only while the pool has no events."""
        self.kind = self.meta.kind = kind
        self.stats.use(kind)
        self.configure(self._first_config())

    def _first_config(self) -> Config:
        hidden, hide_provisional = self.meta.starts_hidden, self.meta.starts_hiding_provisional
        return Config(DEFAULT_SYSTEM[self.kind], hidden=hidden, hide_provisional=hide_provisional)

    def horizon(self) -> int:
        """The time that grades are shown as of: the pool's date, or a list system's newest list if later."""
        meta = self.meta
        horizon = EARLIEST if meta.date is None else meta.date
        if meta.listed_until is not None and self.rulebook.base.calendar:
            horizon = max(horizon, meta.listed_until)
        return horizon if meta.sealed_until is None else max(horizon, meta.sealed_until)

    def first_open_key(self, since: int = EARLIEST) -> bytes:
        """A key just before every row from a time on, or else the first that is not sealed."""
        key, sealed_until = keys.after_close_at(since - 1), self.meta.sealed_until
        return key if sealed_until is None else max(key, keys.after_close_at(sealed_until))

    def start_of(self, head: AnyHead, rule: AnySystem, first_rating: float | None = None) -> Any:
        """A subject's state before any row."""
        return starting_state(rule, _given_start(head, rule), first_rating)

    def graded_state(self, head: AnyHead, state: Any, at: int) -> Any:
        """The state behind a subject's grade, given what their rows come to. None if they have no grade."""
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
        """For a reader that goes through many timelines, and need not hold them."""
        self.timelines.pages.flush()
        self.rows.forget_table("pages")

    def tally_requests(self) -> list[Request]:
        """What `flush` will read, so that one round trip can serve many pools."""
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
