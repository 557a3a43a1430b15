"""A preview's confirmation. It holds once, for a while, and only while the same events would be sent."""

from itsdangerous import BadData

from gradewire.web.pages.request import PageRequest

CONFIRM_MINUTES = 30

_USED = (
    f"That preview was confirmed already, or is over {CONFIRM_MINUTES} minutes old, so nothing was sent now."
)
_OUTDATED = "The pool has changed since that preview, so nothing was sent."


def issue_confirmation(visit: PageRequest, fingerprint: str) -> str:
    """For the preview's form. `fingerprint` stands for all that the preview says will be sent."""
    gate = visit.context.gate
    return gate.signer("confirmation").dumps([gate.tickets.issue(CONFIRM_MINUTES * 60), fingerprint])


def why_unconfirmed(visit: PageRequest, confirmation: str, fingerprint: str) -> str | None:
    """Use a confirmation up. None means that the events may go; otherwise a sentence says why not."""
    gate = visit.context.gate
    try:
        ticket, previewed = gate.signer("confirmation").loads(confirmation)
    except BadData:
        return _USED
    if not (gate.tickets.holds(ticket) and gate.tickets.end(ticket)):
        return _USED
    return None if previewed == fingerprint else _OUTDATED
