"""The reasons that Gradewire itself gives. They name nobody, so they are neither withheld nor erased."""

SENT_AS_UNRATED = "it was sent as unrated"

UNDONE = "what brought it was undone"
"""The reason of a void that takes back an entry. Sending the same file again restores such an event."""

WITHDRAWN = "no longer in its file"
"""The reason of a void that a corrected file makes. A later file may restore the result."""

OWN_REASONS = SENT_AS_UNRATED, UNDONE, WITHDRAWN
