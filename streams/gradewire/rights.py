"""What the holder of a token may do, and in which pools."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from gradewire.events.fields import POOL_NAME

Role = Literal["reader", "scorer", "officer"]
ROLES: tuple[Role, ...] = get_args(Role)
"""From the weakest to the strongest. Each may do all that the ones before it may."""

MOST_POOLS = 1_000
"""For one token."""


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
    """With none, the role holds in every pool."""

    def has(self, role: Role, pool: str | None = None) -> bool:
        """Whether it has this role or a stronger one in a pool. With no pool: in any."""
        is_strong_enough = self.role is not None and ROLES.index(self.role) >= ROLES.index(role)
        return is_strong_enough and (pool is None or not self.pools or pool in self.pools)

    def sees(self, pool: str) -> bool:
        """Whether it sees what a pool hides from the public."""
        return self.has("reader", pool)

    def require(self, role: Role, pool: str | None, action: str) -> None:
        """Raises `Forbidden` unless it `has` the role. `action` completes "the token may not"."""
        if not self.has(role, pool):
            where = "" if pool is None else f" in pool {pool}"
            raise Forbidden(f"token {self.name} may not {action}{where}: it is {self.summary}")

    def manages(self, other: "Rights") -> bool:
        """Whether it may make and revoke such a token.

        An officer may not make another officer, who would outlast the first one's revocation.
        """
        if self == ADMIN:
            return True
        covers_its_pools = not self.pools or bool(other.pools and set(other.pools) <= set(self.pools))
        return self.role == "officer" and other.role != "officer" and covers_its_pools

    @property
    def summary(self) -> str:
        """Such as "a scorer of north, south"."""
        article = "an" if self.role == "officer" else "a"
        return f"{article} {self.role} of {', '.join(self.pools) or 'every pool'}"


PUBLIC = Rights()
ADMIN = Rights("admin", "officer")
"""The holder of the API's own GRADEWIRE_TOKEN. No named token can be called so."""


def check_new_token(rights: Rights) -> tuple[str, Role]:
    """A new token's name and role. Raises `TokenError`."""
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
