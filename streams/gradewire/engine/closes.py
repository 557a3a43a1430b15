"""The ends of periods, in a system that closes them for everyone at once."""

from gradewire.engine.books import Books
from gradewire.engine.seating import seat
from gradewire.engine.stored import AnyHead
from gradewire.events.times import EARLIEST
from gradewire.systems.calendar import Calendar


def closing_calendar(books: Books) -> Calendar | None:
    rule = books.rulebook.base
    return rule.calendar if rule.closes_together else None


def carried_end(books: Books, head: AnyHead) -> int | None:
    """The end of the period that a player was part-way through when they moved in from another pool."""
    if head.profile is None or not head.profile.start.state or head.into or not closing_calendar(books):
        return None
    rule = books.rulebook.base
    return rule.due(books.start_of(head, rule), EARLIEST)


def ends_between(books: Books, was: int, now: int) -> list[int]:
    """The periods to close as the horizon moves on. No result is later than it, so most are empty."""
    calendar = closing_calendar(books)
    ends = [calendar.end_after(was), *books.meta.carried_ends] if calendar else []
    return [end for end in ends if was < end <= now]


def closers(books: Books, end: int) -> dict[str, AnyHead]:
    """Everyone who played in the period that ends at a time, in order of id. Nobody while it is open."""
    calendar = closing_calendar(books)
    if calendar is None or end != calendar.end_after(end - 1) or end > books.horizon():
        return {}
    results = books.journal.results_between(calendar.start(calendar.period(end - 1)), end).values()
    heads = {str(head.subject): head for result in results for head in seat(books, result).heads}
    if end in books.meta.carried_ends:
        heads |= {
            str(head.subject): head for head in books.roster.everyone() if carried_end(books, head) == end
        }
    return {player: heads[player] for player in sorted(heads)}
