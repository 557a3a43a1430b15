"""The shapes of a pool's rows. They are stored by position: add fields at the end only, with defaults."""

from typing import Any, Generic, TypeVar

from msgspec import Struct, field

from gradewire.events.results import Result
from gradewire.systems.base import Start, Subject
from gradewire.systems.rulebook import Rulebook

S = TypeVar("S")


class _Row(Struct, array_like=True, gc=False):
    pass


class Cause(Struct, frozen=True, gc=False):
    type: str
    id: str | None


class Meta(_Row):
    """A pool's counters and dates."""

    kind: str
    exists: bool = False  # False while the pool has seen only voids and refusals.
    arrivals: int = 0
    subjects: int = 0
    date: int | None = None  # The latest among the standing results and ticks.
    earliest: int | None = None  # Of any result that ever stood.
    listed_until: int | None = None
    auto_listed_until: int | None = None
    next_due: int | None = None
    has_ids: bool = False
    has_identities: bool = False  # There has been a merge or an exclusion.
    running: list[int] = field(default_factory=list)  # Arrival numbers of sessions that are not final.
    carried_ends: list[int] = field(default_factory=list)  # See `closes.carried_end`.
    epoch: int = 0  # The version of the last change that did more than append.
    outcome_pages: int = 0  # How many there have ever been.


class Config(_Row):
    """The fold of a pool's standing `pool` events."""

    system: str
    settings: dict[str, Any] = field(default_factory=dict)
    changes: list[tuple[int, dict[str, Any]]] = field(default_factory=list)  # Settings from a date.
    title: str | None = None
    hidden: bool = False
    hide_provisional: bool = False
    notes: list[int] = field(default_factory=list)  # The events' arrival numbers.

    def rulebook(self) -> Rulebook:
        return Rulebook(self.system, self.settings, self.changes)


class StoredInstruction(_Row, tag=2, tag_field="slot"):
    """Any event but a result or a void, as the journal keeps it."""

    id: str | None
    type: str
    body: bytes  # JSON.
    digest: bytes  # Of the content as it arrived, for a dropped name is cut from the body.
    revision: int = 0
    at: int | None = None  # A tick's time, or the time that a set grade holds from.
    voided: bool = False
    sent_by: str | None = None  # The name of the sender's token.


StoredEvent = Result | StoredInstruction


class IdRecord(_Row):
    """What is stored for an event id that has been revised, voided or refused.

    Any other id is stored as its arrival number alone.
    """

    arrival: int | None = None
    voided_through: int = -1
    void_reason: str | None = None
    refusal: str | None = None  # Why the last refused record with this id was refused.
    earlier: list[Result] = field(default_factory=list)  # The revisions that were replaced.
    refusal_players: tuple[str, ...] | None = None  # Whom the refusal may name. None if release 1 stored it.
    unquoted_refusal: str | None = None  # The refusal without what it quotes from the record.


class Profile(_Row):
    """The fold of a player's standing `player` and `exclude` events."""

    name: str | None = None
    club: str | None = None
    private: bool = False
    start: Start = Start()
    scale: str | None = None
    excluded_since: int | None = None
    notes: list[int] = field(default_factory=list)  # The events' arrival numbers, voided ones too.


class Page(_Row, Generic[S]):
    """Some consecutive rows of a timeline, and what the rows before them come to."""

    state: S | None
    at: int | None
    keys: bytes
    entries: bytes


class Head(_Row, Generic[S]):
    """All that rating a subject's next result needs."""

    subject: Subject
    state: S | None = None  # None until a row counts.
    at: int | None = None  # The time of the last row that counts.
    origin: S | None = None  # The state that the first such row was added to.
    count: int = 0
    last: bytes = b""  # The last row's key.

    # The newest page.
    page_state: S | None = None
    page_at: int | None = None
    keys: bytearray = field(default_factory=bytearray)
    entries: bytearray = field(default_factory=bytearray)

    # What the grade topics hold, as JSON.
    official: bytes | None = None
    provisional: bytes | None = None
    grade: float | None = None  # The current one.
    due: int | None = None  # The day under which the agenda lists the player.

    profile: Profile | None = None
    into: str | None = None
    merged: tuple[str, ...] = ()  # The ids merged straight into this one.
    barred_since: int | None = None  # The earliest exclusion among this id and all merged into it.
    partners: tuple[str, ...] = ()


AnyHead = Head[Any]


class Standing(_Row):
    """A player's grade at some time. A published list is made of these."""

    player: str
    grade: float
    played: int
    at: int | None
    official: bool
    details: dict[str, Any]


class Edition(_Row):
    until: int
    edition: int
    system: str
    players: int
    changed: int
    version: int
    cause: Cause
