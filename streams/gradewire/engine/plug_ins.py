"""Handles a pool whose plug-in is missing, has been installed again, or is installed in another version."""

from gradewire import limits
from gradewire.engine.context import Context
from gradewire.engine.state.pool_rules import NO_STATES, why_not_installed
from gradewire.engine.state.rows import fields_left
from gradewire.engine.state.schema import EventRef, Unfinished
from gradewire.events.parse import clip
from gradewire.events.times import LATEST

_NEW_VERSION = EventRef("pool", None)
_SEALED_ADVICE = (
    "Its sealed results cannot be rated again, so install the earlier version, "
    "or name that version in the new one's `continues`"
)


def follow_installed_rule(context: Context) -> bool:
    """Set the pool aside, resume it, or start to rate it again. Returns whether the pool's rows changed."""
    pool, meta = context.pool, context.pool.meta
    if meta.deletion or not (pool.missing_rule or meta.awaits_rule or meta.fingerprint != pool.fingerprint):
        return False
    reason = why_not_installed(pool.name, pool.config, meta)
    if reason is None and pool.missing_rule and meta.sealed_until is not None:
        reason = f"{pool.missing_rule}. {_SEALED_ADVICE}"
    if reason:
        was = meta.awaits_rule, meta.set_aside
        meta.awaits_rule, meta.set_aside = True, clip(reason)
        return was != (meta.awaits_rule, meta.set_aside)
    meta.awaits_rule, meta.set_aside = False, None
    meta.epoch += 1
    if pool.missing_rule and meta.fingerprint != NO_STATES:
        _clear_old_states(context)
    elif not pool.missing_rule and meta.fingerprint != pool.fingerprint:  # The new version continues the old.
        meta.fingerprint = pool.fingerprint
        context.scans.rate_again(pool.first_open_key(), _NEW_VERSION)
    if meta.has_corrections() and meta.unfinished is None:  # No record caused this work.
        meta.unfinished = Unfinished(0, LATEST)
    return True


def _clear_old_states(context: Context) -> None:
    """Start to clear the states that another version of the plug-in made, as for a change of system.

    Only the old version could subtract its forecasts from the health counters, so the counters are removed.
    """
    pool, meta = context.pool, context.pool.meta
    counters = fields_left(context.store, pool.name, "tally", limits.EVENTS, pool.rows.changes.of("tally"))
    for counter in counters:
        pool.rows.put("tally", counter, None)
    meta.fingerprint, meta.next_config = NO_STATES, meta.next_config or pool.config
    # An unfinished "clear" scan may start from a later date, and would bring in the settings too soon.
    meta.scans = [scan for scan in meta.scans if scan.action != "clear"]
    context.scans.start("clear", _NEW_VERSION, pool.first_open_key())
