"""What the holder of a token may do, and in which pools."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from gradewire.events.fields import POOL_NAME

Role = Literal["reader", "scorer", "officer"]
ROLES: tuple[Role, ...] = get_args(Role)
"""From the weakest to the strongest. Each role includes the rights of the roles before it."""

MOST_POOLS = 1_000
"""The most pools that one token can name."""


class TokenError(ValueError):
    """A token cannot be made or revoked as asked. The message says why."""


class Forbidden(Exception):
    """The token lacks a right. The message says which, and nothing has been sent."""


@dataclass(frozen=True)
class Rights:
    """A token's name, role and pools. The public has no name and no role."""

    name: str | None = None
    role: Role | None = None
    pools: tuple[str, ...] = ()
    """If this is empty, the role applies to every pool."""

    def has(self, role: Role, pool: str | None = None) -> bool:
        """Return whether the token has this role or a stronger one in `pool`, or in any pool if None."""
        is_strong_enough = self.role is not None and ROLES.index(self.role) >= ROLES.index(role)
        return is_strong_enough and (pool is None or not self.pools or pool in self.pools)

    def sees(self, pool: str) -> bool:
        """Return whether the token may see what a pool hides from the public."""
        return self.has("reader", pool)

    def require(self, role: Role, pool: str | None, action: str) -> None:
        """Raise `Forbidden` unless the token has the role. `action` completes "the token may not"."""
        if not self.has(role, pool):
            where = "" if pool is None else f" in pool {pool}"
            raise Forbidden(f"token {self.name} may not {action}{where}: it is {self.summary}")

    def manages(self, other: "Rights") -> bool:
        """Return whether this token may create and revoke a token with the rights `other`.

        An officer may not create another officer, whose token would survive the first one's revocation.
        """
        if self == ADMIN:
            return True
        covers_its_pools = not self.pools or bool(other.pools and set(other.pools) <= set(self.pools))
        return self.role == "officer" and other.role != "officer" and covers_its_pools

    @property
    def summary(self) -> str:
        """The role and pools in words, such as "a scorer of north, south"."""
        article = "an" if self.role == "officer" else "a"
        return f"{article} {self.role} of {', '.join(self.pools) or 'every pool'}"


PUBLIC = Rights()
ADMIN = Rights("admin", "officer")
"""The holder of the API's own GRADEWIRE_TOKEN. No named token can take this name."""


def check_new_token(rights: Rights) -> tuple[str, Role]:
    """Check a new token's rights, and return its name and role. Raises `TokenError`."""
    if not rights.name or not re.fullmatch(r"\w[\w .@'-]{0,63}(?<! )", rights.name):
        raise TokenError("a token's name is up to 64 letters, digits, spaces and the marks . _ - @ '")
    if rights.name.casefold() == ADMIN.name:
        raise TokenError(f"{ADMIN.name} is the name of the API's own token: use another name")
    if rights.role is None:
        raise TokenError(f"give the token a role: {', '.join(ROLES)}")
    if len(rights.pools) > MOST_POOLS:
        raise TokenError(f"a token can name {MOST_POOLS:,} pools at most. With none, it covers them all")
    for pool in rights.pools:
        if not re.fullmatch(POOL_NAME, pool):
            raise TokenError(
                f"{pool!r:.80} cannot be a pool's name, which is in small letters with no spaces"
            )
    return rights.name, rights.role
