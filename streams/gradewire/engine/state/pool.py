"""One pool's tables, opened for a writer or a reader."""

from typing import Any, cast

from msgspec import structs

from gradewire.engine.state.id_index import IdIndex
from gradewire.engine.state.journal import Journal
from gradewire.engine.state.outcomes import Outcomes
from gradewire.engine.state.players import Players
from gradewire.engine.state.prediction_stats import PredictionStats
from gradewire.engine.state.rows import Rows, decoder
from gradewire.engine.state.schema import AnyHead, Config, Meta, Standing
from gradewire.engine.state.timelines import Timelines
from gradewire.engine.tables import PoolChanges
from gradewire.events.fields import Kind
from gradewire.events.times import EARLIEST
from gradewire.systems import DEFAULT_SYSTEM
from gradewire.systems.base import AnySystem, Start
from gradewire.systems.changes import usable_start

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
        self.meta = rows.load("pool", META, Meta, Meta(kind))
        self.kind = cast(Kind, self.meta.kind)
        self.config = rows.load("pool", CONFIG, Config, Config(DEFAULT_SYSTEM[self.kind]))
        self.rulebook = self.config.rulebook()
        self.journal = Journal(rows, self.meta)
        self.ids = IdIndex(rows, self.meta, self.journal)
        self.outcomes = Outcomes(rows, self.meta)
        self.players = Players(rows, self.meta, self.rulebook.base, writing)
        self._tally = PredictionStats(self.kind)
        self.timelines = Timelines(rows, self.players, self._tally, self.rulebook)

    def configure(self, config: Config) -> None:
        """Before a change of system, every timeline must have been cut to nothing."""
        self.config = config
        self.rulebook = config.rulebook()
        self.players.use(self.rulebook.base)
        self.timelines.use(self.rulebook)
        self.rows.save("pool", CONFIG, config)

    def horizon(self) -> int:
        """The time that grades are shown as of: the pool's date, or a list system's newest list if later."""
        date = EARLIEST if self.meta.date is None else self.meta.date
        if self.rulebook.base.calendar is None or self.meta.listed_until is None:
            return date
        return max(date, self.meta.listed_until)

    def start_of(self, head: AnyHead, rule: AnySystem, rating: float | None = None) -> Any:
        """A subject's starting state. `rating` is from their first result, for those with no grade."""
        start = (
            Start() if head.profile is None else usable_start(head.profile.start, head.profile.scale, rule)
        )
        if start.grade is None and rating is not None:
            start = structs.replace(start, grade=rating)
        return rule.start(start)

    def graded_state(self, head: AnyHead, state: Any, at: int) -> Any:
        """The state behind a subject's grade, given what their rows come to. None if they have no grade."""
        if state is not None or head.profile is None or head.into is not None:
            return state
        rule = self.rulebook.at(at)
        start = usable_start(head.profile.start, head.profile.scale, rule)
        return None if start.grade is None else rule.start(start)

    def standing(self, player: str, state: Any, moved_at: int | None, at: int) -> Standing:
        """Read a state as of a time, or as of its last row if that is later."""
        if moved_at is not None:
            at = max(at, moved_at)
        reading = self.rulebook.at(at).read(state, at)
        if reading.since is not None:
            moved_at = reading.since if moved_at is None else max(moved_at, reading.since)
        return Standing(
            player, float(reading.grade), reading.played, moved_at, reading.official, reading.details
        )

    def end_batch(self, with_events: bool = True) -> PoolChanges:
        if with_events:
            self.journal.flush()
            self.ids.flush()
        self.players.flush()
        self.outcomes.flush()
        self.timelines.end_batch()
        self.rows.save("pool", META, self.meta)
        self.rows.changes.tally = self._tally.flush()
        return self.rows.end_batch()
