"""What the holder of a token may do, and in which pools."""

from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["reader", "scorer", "officer"]
ROLES: tuple[Role, ...] = get_args(Role)
"""From the weakest to the strongest. Each may do all that the ones before it may."""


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

    def require(self, role: Role, pool: str, action: str) -> None:
        """Raises `Forbidden`. `action` completes the sentence "the token may not"."""
        if not self.has(role, pool):
            raise Forbidden(f"token {self.name} may not {action} in pool {pool}: it is {self.summary}")

    @property
    def summary(self) -> str:
        """Such as "a scorer of north, south"."""
        article = "an" if self.role == "officer" else "a"
        return f"{article} {self.role} of {', '.join(self.pools) or 'every pool'}"


PUBLIC = Rights()
ADMIN = Rights("admin", "officer")
"""The holder of the API's own GRADEWIRE_TOKEN. No named token can be called so."""
