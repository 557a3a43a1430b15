"""The shapes of a pool's rows. They are stored by position: add fields at the end only, with defaults.

docs/architecture.md lists the tables that hold them.
"""

from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct, field

from gradewire import limits
from gradewire.events.fields import Kind
from gradewire.events.results import Result
from gradewire.events.sender import Sender
from gradewire.systems.base import Start, Subject
from gradewire.systems.rulebook import Rulebook

S = TypeVar("S")

# The tally holds whole numbers, so its sums are stored multiplied by these. See `prediction_stats`.
PAIR_SCALE = 10_000
LEVEL_SCALE = 100


class _Row(Struct, array_like=True, gc=False):
    pass


class EventRef(Struct, frozen=True, gc=False):
    """Names the event that caused a change."""

    type: str
    id: str | None


class Config(_Row):
    """A pool's configuration, which is the result of applying its standing `pool` events in order."""

    system: str
    settings: dict[str, Any] = field(default_factory=dict)
    changes: list[tuple[int, dict[str, Any]]] = field(default_factory=list)  # Settings from a date.
    title: str | None = None
    hidden: bool = False
    hide_provisional: bool = False
    events: list[int] = field(default_factory=list)  # The `pool` events' arrival numbers, voided ones too.
    keep_days: int | None = None
    monthly_lists: bool = False
    day_first: bool | None = None
    inactive_days: int | None = None

    def rulebook(self) -> Rulebook:
        return Rulebook(self.system, self.settings, self.changes)


class WorklistPosition(_Row):
    """The position of the current pass over the worklist."""

    has_marks: bool = False
    pass_number: int = 0
    first: bytes = b""  # The earliest key that this pass has taken.
    reached: bytes = b""  # The last key that it took. A mark at or before it is for the next pass.
    earliest_behind: bytes | None = None  # The lowest key among the marks for the next pass.


ScanAction = Literal["clear", "reopen", "season", "show", "relist", "due", "repeat"]


class Scan(_Row):
    """A job that visits every subject of the pool. `jobs.scans` says what each action does."""

    action: ScanAction
    key: bytes
    cause: EventRef
    from_pass: int = 0  # It waits for this pass over the worklist, or for the worklist to be empty.
    visited: int = 0


class DueList(_Row):
    """A list that is published as soon as the corrections before its date are finished."""

    until: int
    is_newest: bool
    cause: EventRef


class Unfinished(_Row):
    """The progress of a pool's background work, while that work lasts."""

    offset: int  # Every record before this one has had its whole effect.
    sent: int  # That record's timestamp.
    next_start: tuple[int, int] | None = None  # The values of `offset` and `sent` once this pass ends.
    rows: int = 0  # How many timeline rows have been worked through.
    latest: tuple[int, int] | None = None  # The offset after the pool's latest record, and its timestamp.


class SealProgress(_Row):
    """The sealing job's progress in removing the rows before `until`."""

    until: int
    subjects: int = 0  # How many subjects have been visited.
    journal_page: int = 0  # The next journal page to visit.


class Deletion(_Row):
    """A pool's deletion, while its grades and rows are being removed."""

    id: str | None
    sender: Sender | None
    visited: int = 0  # How many subjects' grades have been withdrawn.


class Erasure(_Row):
    """A player's erasure, while it lasts."""

    player: str
    nameless: str  # The id that takes their place.
    name: str | None
    keeps_born: bool  # The birth year is kept, because the pool's grades depend on it.
    cause: EventRef
    steps_left: list[int] = field(default_factory=list)  # For each stage of `jobs.erasure`.
    former_names: list[str] = field(default_factory=list)


class InputPlace(_Row):
    """Where a record stands in its input partition, and its timestamp."""

    offset: int
    sent: int


class Meta(_Row):
    """A pool's counters and dates, and the work that it has left."""

    kind: str
    exists: bool = False  # False while the pool has seen only voids and refusals.
    arrivals: int = 0  # How many events the journal has had.
    subjects: int = 0
    date: int | None = None  # The latest time among the standing results and ticks.
    earliest: int | None = None  # The earliest time of any result that has stood.
    listed_until: int | None = None
    auto_listed_until: int | None = None
    next_due: int | None = None  # The first day on the agenda.
    has_ids: bool = False
    has_identities: bool = False  # There has been a merge or an exclusion.
    running: list[int] = field(default_factory=list)  # Arrival numbers of sessions that are not final.
    carried_ends: list[int] = field(default_factory=list)  # See `closes.carried_end`.
    epoch: int = 0  # It changes whenever anything happens other than appending results.
    outcome_pages: int = 0  # How many pages of outcomes have ever been made.
    seasons: list[bytes] = field(default_factory=list)  # The keys of the standing `season` events, in order.

    # Corrections.
    unfinished: Unfinished | None = None
    worklist: WorklistPosition = field(default_factory=WorklistPosition)
    scans: list[Scan] = field(default_factory=list)
    due_lists: list[DueList] = field(default_factory=list)
    next_config: Config | None = None  # It takes effect once a "clear" scan has ended.
    waiting_from: int = 0  # The records in the waiting queue are numbered from here,
    waiting_until: int = 0  # up to here.
    unused_1: int = 0  # Rows are stored by position, so these two keep their places.
    unused_2: int = 0
    corrected_rows: int = 0  # All the rows that corrections have ever worked through.
    set_aside: str | None = None  # Why the pool is not being rated.

    # Sealing.
    sealed_until: int | None = None  # Nothing before this time can change.
    removed_until: int | None = None  # The rows before this time have left the tables.
    sealing: SealProgress | None = None
    latest_removed: int | None = None  # The time of the latest standing result that sealing has removed.

    # Deleting and erasing.
    deletion: Deletion | None = None
    deleted_at: int = 0  # The version of the last deletion, or 0.
    deletion_id: str | None = None  # The last deletion's id, so that a repeat of it spares the new pool.
    erasure: Erasure | None = None
    erased: int = 0  # The number in the last nameless id.
    refused_ids: int = 0  # How many are listed for `IdIndex.refused_ids`.
    removed_at: int | None = None  # The offset of an erasure or a deletion whose effects are unfinished.

    # Publishing.
    version: int = 0  # The highest version that the pool has published.
    unannounced_editions: int = 0  # After a restore: at most this many editions still need a notice.

    # Plug-ins.
    fingerprint: str | None = None  # The version of the plug-in that made the pool's states.
    awaits_rule: bool = False  # That version is not installed, so the pool is set aside and its records wait.

    # Privacy.
    has_private_players: bool = False  # There has been a private or an erased player.
    starts_hidden: bool = False  # A deleted pool passes these two flags on to the next pool of its name.
    starts_hiding_provisional: bool = False
    last_erasure: InputPlace | None = None
    last_deletion: InputPlace | None = None

    # By input partition: the highest offset and the latest timestamp among the records forwarded from there.
    forwarded: dict[str, InputPlace] = field(default_factory=dict)

    # Restoring.
    has_restored_events: bool = False  # Some of the pool's events came as rows, and are in no input topic.

    def is_second_copy(self, partition: str, offset: int, sent: int) -> bool:
        """Record the position of a forwarded record, and return whether the pool has already received it.

        A sender and a worker may both forward a record, and each of them forwards in order of offset. A later
        timestamp shows a new record at an old offset, as in a topic copied to another cluster.
        """
        last = self.forwarded.get(partition)
        if last and offset <= last.offset and sent <= last.sent:
            return True
        self.forwarded[partition] = InputPlace(offset, max(sent, last.sent if last else 0))
        return False

    def has_corrections(self) -> bool:
        """Whether any background job except sealing has work.

        This runs for every record, so it reads the fields and does not call the jobs.
        """
        return bool(
            self.worklist.has_marks
            or self.scans
            or self.due_lists
            or self.deletion
            or self.erasure
            or self.unannounced_editions
            or self.waiting_until > self.waiting_from
        )


class StoredInstruction(_Row, tag=2, tag_field="slot"):
    """Any event but a result or a void, as the journal keeps it."""

    id: str | None
    type: str
    body: bytes  # JSON.
    digest: bytes  # A hash of the content as it arrived. `body` may later lose a dropped name.
    revision: int = 0
    at: int | None = None  # The time of a tick, a set grade, an adjustment or a season.
    voided: bool = False
    sent_by: str | None = None  # The name of the sender's token.


StoredEvent = Result | StoredInstruction


class IdRecord(_Row):
    """What is stored for an event id that has been revised, voided or refused.

    Any other id is stored as its arrival number alone.
    """

    arrival: int | None = None
    voided_through: int = -1  # The highest revision that a void covers.
    void_reason: str | None = None
    refusal: str | None = None  # Why the last refused record with this id was refused.
    earlier: list[Result] = field(default_factory=list)  # The revisions that were replaced.
    # The players whom the refusal may name, or None if that is unknown.
    refusal_players: tuple[str, ...] | None = None

    @property
    def is_void_for_good(self) -> bool:
        """Whether a void covers every possible revision."""
        return self.voided_through > limits.REVISION


LogAction = Literal["added", "replaced", "voided"]


class Replacement(_Row):
    """An event that stood, and was then revised or voided."""

    arrival: int
    old_revision: int
    new_revision: int | None  # None if it was voided.
    old_body: bytes | None = None  # Of a revised instruction, without its personal fields.


class StoredLogEntry(_Row):
    """What one file, command or request changed."""

    number: int
    at: int
    token: str | None
    label: str | None
    counts: dict[LogAction, dict[str, int]] = field(default_factory=dict)  # By the type of event.
    is_whole: bool = True  # False if `added` and `replaced` were not kept, so that no undo is possible.
    added: list[tuple[int, int]] = field(default_factory=list)  # Ranges of arrival numbers.
    replaced: list[Replacement] = field(default_factory=list)


class WaitingRecord(_Row):
    offset: int
    sent: int
    event: bytes  # JSON.
    sender: Sender | None
    declared_only: bool
    kind: Kind | None = None


class Profile(_Row):
    """A player's details, which are the result of applying their standing `player` and `exclude` events."""

    name: str | None = None
    club: str | None = None
    private: bool = False
    start: Start = Start()
    scale: str | None = None
    excluded_since: int | None = None
    events: list[int] = field(default_factory=list)  # Their arrival numbers, voided ones too.


class TimelinePage(_Row, Generic[S]):
    """Consecutive rows of a timeline. `state` and `at` are a checkpoint: the state before the first row."""

    state: S | None
    at: int | None
    keys: bytes
    entries: bytes
    index: int = -1  # How many rows come before it, or -1 if every earlier page is full.


class SealedHistory(_Row):
    """The summary that is kept of a subject's sealed rows."""

    points: list[tuple[int, float, int]] = field(default_factory=list)  # A time, a grade and a count.
    has_result: bool = False
    first_rating: float | None = None  # The rating in that first result.
    official_since: int | None = None  # Every point from this time on is known to be an official grade.


class Correction(_Row):
    """The latest correction that moved a player's grade by enough to see."""

    at: int  # When its record was sent.
    cause: str  # The type of that record. Its id is not kept, since an id may name a player.
    change: float
    last_row: bytes  # The key of the player's last row then. A later result outdates the correction.


class Head(_Row, Generic[S]):
    """A player or a partnership, with all that rating their next result needs."""

    subject: Subject
    state: S | None = None  # None until a row counts.
    at: int | None = None  # The time of the last row that counts.
    origin: S | None = None  # The state that the first such row was added to.
    count: int = 0  # The number of rows, including sealed rows.
    last: bytes = b""  # The last row's key.

    # The timeline's newest page.
    page_state: S | None = None
    page_at: int | None = None
    keys: bytearray = field(default_factory=bytearray)
    entries: bytearray = field(default_factory=bytearray)

    # What the grade topics hold, as JSON.
    official: bytes | None = None
    provisional: bytes | None = None
    grade: float | None = None  # The current grade, whether provisional or official.
    due: int | None = None  # The day under which the agenda lists the player.

    profile: Profile | None = None
    into: str | None = None
    merged: tuple[str, ...] = ()  # The ids merged straight into this one.
    excluded_since: int | None = None  # The earliest exclusion among this id and all merged into it.
    partners: tuple[str, ...] = ()

    # The numbers of the older pages, in order, as ranges. None while they are full and numbered from 0.
    page_ranges: tuple[tuple[int, int], ...] | None = None
    sealed_rows: int = 0
    last_sealed_result: int | None = None  # The time of the latest sealed result.
    is_inactive: bool = False  # An inactive player is on no leaderboard.
    voided: bytes = b""  # The keys of the latest of the player's results that were voided.
    hidden: bool = False  # The person is private, if only through a merged id or an erasure.

    correction: Correction | None = None
    # The change of grade from the latest rated result that is sealed.
    last_sealed_change: float | None = None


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
    cause: EventRef


class WithdrawnEdition(_Row):
    """The record that is kept of a withdrawn edition."""

    edition: Edition
    withdrawal: str | None  # The event's id.
    reason: str | None


class AffectedRows(_Row):
    """The results that a void, an exclusion or a merge touched directly, as they stood before it."""

    rows: list[tuple[str, str, float]]  # A player, a result's id, and the change that it gave them.
    is_complete: bool
    latest: list[tuple[str, bytes, float]] = field(default_factory=list)
    """Each of those players, the key of their last row, and their grade after that row."""
    sealed_until: int | None = None  # Set if the event would have touched results behind this seal.
