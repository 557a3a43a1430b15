"""The reasons that Gradewire itself gives. They name no player, so they are never hidden or erased."""

SENT_AS_UNRATED = "it was sent as unrated"

UNDONE = "what brought it was undone"
"""The reason in a void that undoes an entry of the change log.

Sending the same file again restores the event.
"""

WITHDRAWN = "no longer in its file"
"""The reason in a void of a result that a corrected file has dropped. A later file may restore the result."""

OWN_REASONS = SENT_AS_UNRATED, UNDONE, WITHDRAWN
