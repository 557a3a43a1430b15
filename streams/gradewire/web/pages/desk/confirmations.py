"""Confirming a preview. A confirmation is applied once, and a repeat of it is shown the first outcome."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from itsdangerous import BadData
from starlette.responses import RedirectResponse, Response

from gradewire.errors import RedisAway
from gradewire.web import limits
from gradewire.web.pages.request import PageRequest
from gradewire.web.pages.templating import url

CONFIRM_MINUTES = 30

_EXPIRED = f"That preview is over {CONFIRM_MINUTES} minutes old, so nothing was sent."
_OUTDATED = "The pool has changed since that preview, so nothing was sent."
_POLL_SECONDS = 0.05


class Rehearsal(NamedTuple):
    """What a confirmed form would do as things now stand."""

    fingerprint: str
    send: Callable[[str], str]
    """Takes a key that is the same for each try of one confirmation. Returns the outcome page's address."""
    preview_again: Callable[[str], Response]
    """Takes the reason why nothing was sent."""


def issue_confirmation(visit: PageRequest, fingerprint: str) -> str:
    """A signed value for the preview's form. `fingerprint` identifies what the preview will send."""
    expires = int(time.time()) + CONFIRM_MINUTES * 60
    return visit.context.gate.signer("confirmation").dumps([secrets.token_hex(8), expires, fingerprint])


def confirm_once(visit: PageRequest, confirmation: str, rehearse: Callable[[], Rehearsal]) -> Response:
    """Send what a preview showed, unless the preview is outdated or has been confirmed already."""
    gate = visit.context.gate
    try:
        key, expires, previewed = gate.signer("confirmation").loads(confirmation)
    except (BadData, ValueError):
        return rehearse().preview_again(_EXPIRED)
    if first_outcome := _wait_for_turn(visit, key):
        return RedirectResponse(first_outcome, 303)
    outcome = None
    try:
        rehearsal = rehearse()
        if time.time() > expires or rehearsal.fingerprint != previewed:
            return rehearsal.preview_again(_EXPIRED if time.time() > expires else _OUTDATED)
        visit.start_sending()
        outcome = rehearsal.send(key)
        return RedirectResponse(outcome, 303)
    finally:
        with suppress(RedisAway):  # The claim then stays, and a repeat sends nothing.
            gate.tickets.settle_claim(key, outcome)


def _wait_for_turn(visit: PageRequest, key: str) -> str | None:
    """Claim a confirmation and return None, or return the address of an earlier request's outcome."""
    deadline = time.monotonic() + limits.WAIT_SECONDS
    while (outcome := visit.context.gate.tickets.claim(key)) == "":
        if time.monotonic() > deadline:
            return url("/sent", unfinished="true")
        time.sleep(_POLL_SECONDS)
    return outcome
