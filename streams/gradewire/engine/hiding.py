"""A pool or a player that is hidden from the public stays hidden until an event explicitly shows it.

So nothing is exposed by a merge, or by voiding or revising the event that hid the pool or the player.
"""

from gradewire.engine.context import Context
from gradewire.events.models import Instruction, PlayerEvent


def stays_hidden(was_hidden: bool, field: str, new: Instruction | None) -> bool:
    """Whether a flag such as `private` is still set after an event, whatever the standing events now say."""
    # In a player event, a null clears the flag.
    if isinstance(new, PlayerEvent) and field in new.model_fields_set:
        return was_hidden and bool(new.private)
    return was_hidden and getattr(new, field, None) is not False


def follow_privacy(context: Context, player: str) -> None:
    """Move each of a person's ids to the public or the private leaderboards, as `Players.is_private` says."""
    players = context.pool.players
    for head in players.with_merged(players.find_or_add(players.survivor(player))):
        is_private = players.is_private(str(head.subject))
        context.pool.meta.has_private_players |= is_private
        if is_private != head.hidden:
            context.updates.rank(head, ranked=False)
            head.hidden, players.changed[head.subject] = is_private, head
            context.updates.rank(head)
