"""Whether this process has the rule that made a pool's states."""

from gradewire.engine.state.schema import Config, Meta
from gradewire.systems.rulebook import Rulebook

NO_STATES = "none"
"""A pool's `fingerprint` while the states that another version of its plug-in made are being cleared."""


def why_not_installed(name: str, config: Config, meta: Meta) -> str | None:
    """Why this process cannot make the pool's rule, or the rule to which the pool is changing."""
    for one in filter(None, (config, meta.next_config)):
        try:
            one.rulebook()
        except ValueError as error:
            return f"pool {name} uses the plug-in {one.system}, which cannot be used here: {error}"
    return None


def why_states_unreadable(name: str, rulebook: Rulebook, meta: Meta) -> str | None:
    rule = rulebook.base
    if meta.fingerprint == rule.fingerprint or meta.fingerprint in rule.continues:
        return None
    if meta.fingerprint == NO_STATES:
        return f"pool {name} is about to be rated again, because its plug-in {rule.name} has changed"
    return (
        f"pool {name} was rated by version {meta.fingerprint} of the plug-in {rule.name}, "
        f"and version {rule.fingerprint} is installed here"
    )
