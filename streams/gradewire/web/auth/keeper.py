"""Making, listing and revoking tokens on behalf of another token."""

from pydantic import BaseModel, ConfigDict

from gradewire.kafka.tokens import Token, TokenTopic
from gradewire.rights import Forbidden, Rights, Role


class TokenName(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    name: str


class NewToken(TokenName):
    role: Role
    pools: list[str] = []
    """With none, it covers every pool."""


class ListedToken(NewToken):
    made_at: str
    made_by: str | None


class TokenSecret(BaseModel):
    token: str


class TokenKeeper:
    """Its methods block on Kafka, and raise `Forbidden`, `TokenError` and `ServiceError`."""

    def __init__(self, topic: TokenTopic, rights: Rights) -> None:
        rights.require("officer", None, "manage tokens")
        self._topic = topic
        self._rights = rights

    def tokens(self) -> list[Token]:
        """The tokens that the calling token may revoke."""
        return [token for token in self._topic.read() if self._rights.manages(token.rights)]

    def add(self, rights: Rights) -> str:
        self._require(rights)
        return self._topic.add(rights, self._rights.name)

    def revoke(self, name: str) -> None:
        token = self._topic.find(name)
        self._require(token.rights)
        self._topic.revoke(token, self._rights.name)

    def _require(self, other: Rights) -> None:
        if not self._rights.manages(other):
            raise Forbidden(
                f"token {self._rights.name} may make and revoke only readers and scorers of its own pools: "
                f"it is {self._rights.summary}"
            )
