"""What an upgrade changes in one pool's rows. Each step is safe to run again."""

import time
from collections.abc import Container, Iterator, Mapping

from gradewire.engine import lists
from gradewire.engine.context import Context
from gradewire.engine.hiding import follow_privacy
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import EventRef, Head, InputPlace, Unfinished
from gradewire.engine.state.search import search_entries
from gradewire.engine.steps import at_once
from gradewire.engine.tables import Output, PoolChanges, Store
from gradewire.events.times import LATEST, to_datetime
from gradewire.kafka.homes import Claim
from gradewire.kafka.published import NO_GRADES, Grades, say_the_same
from gradewire.upgrades.rules import has_been_corrected

CAUSE = EventRef("resend", None)

_PLAYERS_A_STEP = 10_000

EditionName = tuple[str, object, int]
"""A pool, a list's date and an edition's number."""


def upgrade_rows(store: Store, claim: Claim, input_end: int) -> PoolChanges:
    """Fill in the fields that a pool's status has gained.

    Earlier releases derived each version from an input offset, so the version counter starts above any of
    those.
    """
    context = _open(store, claim, Output())
    meta = context.pool.meta
    meta.version = max(meta.version, 2 * input_end + 2)
    if meta.erasure or meta.deletion:
        meta.removed_at = 0
    if meta.has_corrections() and not meta.unfinished:
        meta.unfinished = Unfinished(0, LATEST)
    if meta.deleted_at and not meta.last_deletion:
        meta.last_deletion = InputPlace(meta.deleted_at // 2, 0)
    if meta.erased and not meta.last_erasure:  # When it happened was not recorded.
        meta.last_erasure = InputPlace(input_end, time.time_ns() // 1_000)
    return _changes_of(context)


def upgrade_privacy(store: Store, claim: Claim) -> Iterator[PoolChanges]:
    """Move every private player to the private leaderboards, and yield each step's changes to store.

    Earlier releases looked only at a player's own `private` flag, and missed players made private by a merge
    or an erasure.
    """
    start = 0
    while heads := (context := _open(store, claim, Output())).pool.players.listed(start, _PLAYERS_A_STEP):
        start += len(heads)
        players = context.pool.players
        for head in heads:
            if isinstance(head.subject, str) and head.into is None and players.is_private(head.subject):
                follow_privacy(context, head.subject)
        yield _changes_of(context)


def index_clubs(store: Store, claim: Claim) -> Iterator[PoolChanges]:
    """Build the index of each club's players, and yield each step's changes to store."""
    start = 0
    while heads := (context := _open(store, claim, Output())).pool.players.listed(start, _PLAYERS_A_STEP):
        start += len(heads)
        names = context.pool.rows.changes.boards["names"]
        for head in heads:
            if head.profile and head.profile.club:
                names |= dict.fromkeys(search_entries(str(head.subject), head.profile), 0.0)
        yield _changes_of(context)


def rate_again_if_corrected(store: Store, claim: Claim) -> PoolChanges:
    """Schedule the open results to be rated again, if the pool's rule has been corrected since."""
    context = _open(store, claim, Output())
    pool, meta = context.pool, context.pool.meta
    if meta.exists and not meta.next_config and has_been_corrected(pool.config):
        context.scans.rate_again(pool.first_open_key(), CAUSE)
        if meta.has_corrections() and not meta.unfinished:
            meta.unfinished = Unfinished(0, LATEST)
    return _changes_of(context)


def agree_with_topics(
    store: Store, claim: Claim, published: Mapping[str, Grades], announced: Container[EditionName]
) -> Iterator[tuple[PoolChanges, Output]]:
    """After a replay, publish each grade and list notice that the topics lack.

    Yields each step's changes to store and its output. A grade that differs only in `version`, `cause` or
    `previous` is not published again: the tables take the published one.
    """
    unseen, start = set(published), 0
    while heads := (context := _open(store, claim, output := Output())).pool.players.listed(
        start, _PLAYERS_A_STEP
    ):
        start += len(heads)
        for head in (head for head in heads if isinstance(head.subject, str)):
            unseen.discard(str(head.subject))
            grades = published.get(str(head.subject), NO_GRADES)
            if say_the_same(grades, (head.official, head.provisional)):
                head.official, head.provisional = grades
                context.pool.players.changed[head.subject] = head
            else:
                context.updates.repeat(head, CAUSE, with_tombstones=True)
        yield _changes_of(context), output
    context.updates.withdraw(
        Head(player, official=published[player][0], provisional=published[player][1])
        for player in sorted(unseen)
    )
    for edition in lists.editions(context.pool):
        if (claim.pool, to_datetime(edition.until), edition.edition) not in announced:
            changes = at_once(lists.changes_in(context.pool, edition))
            context.updates.announce_again(edition, changes, edition.cause)
    yield _changes_of(context), output


def _open(store: Store, claim: Claim, output: Output) -> Context:
    return Context(PoolState(Rows(claim.pool, store), claim.kind, writing=True), store, output)


def _changes_of(context: Context) -> PoolChanges:
    context.flush()
    return context.pool.rows.end_batch()
