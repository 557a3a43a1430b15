"""Named tokens. They are kept in a topic of their own, to which senders of results cannot write.

The topic holds a record for each token that was added or revoked, with a hash in place of the token.
"""

import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Self

import msgspec
from aiokafka import TopicPartition

from gradewire.errors import KafkaRefused, ServiceError
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import KEEP_FOR_EVER, create_topic
from gradewire.rights import Rights, Role, TokenError, check_new_token
from gradewire.settings import Settings

TOKEN_PREFIX = "gw_"
MOST_TOKENS = 10_000

_SECRET_BYTES = 32


class Token(msgspec.Struct, frozen=True, tag="added"):
    name: str
    role: Role
    pools: tuple[str, ...]
    hash: str
    made_at: datetime
    made_by: str | None = None
    """The name of the token that created this one, on a page or through the API."""

    @property
    def rights(self) -> Rights:
        return Rights(self.name, self.role, self.pools)

    def public_fields(self) -> dict[str, Any]:
        """Return the token's fields as JSON values, without the hash."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return {name: value for name, value in fields.items() if name not in ("type", "hash")}


class _Revocation(msgspec.Struct, frozen=True, tag="revoked"):
    name: str
    hash: str
    revoked_by: str | None = None


def hash_token(secret: str) -> str:
    """Return a secret's SHA-256. A secret is 256 random bits, so it needs no salt or slow hash."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class TokenTopic:
    """Reads and writes the tokens topic. Thread-safe, and connects on first use.

    Every method blocks, so an event loop must call it in a thread. Any method can raise `ServiceError`.
    """

    def __init__(self, settings: Settings, read_seconds: float = 20) -> None:
        self._settings = settings
        self._topic = f"{settings.prefix}.tokens"
        self._partition = TopicPartition(self._topic, 0)
        self._kafka = KafkaCluster(settings, sends=False, timeout_seconds=read_seconds)
        self._lock = threading.Lock()
        self._offsets_read = (0, 0)
        self._tokens: list[Token] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._kafka.close()

    def read(self) -> list[Token]:
        """Return the valid tokens, in order of name. If the topic does not exist, there are none."""
        with self._lock, self._needing_right_to("read"):
            offsets = self._offsets()
            if offsets != self._offsets_read:
                fetches = self._kafka.read(self._partition, *offsets)
                self._tokens = _valid_tokens(one.value or b"" for fetch in fetches for one in fetch.messages)
                self._offsets_read = offsets
            return self._tokens

    def add(self, rights: Rights, made_by: str | None = None) -> str:
        """Make a token, and return its secret. Raises `TokenError`."""
        name, role = check_new_token(rights)
        taken = TokenError(f"there is already a token called {name}: revoke it first, or use another name")
        tokens = self.read()
        if any(token.name == name for token in tokens):
            raise taken
        if len(tokens) >= MOST_TOKENS:
            raise TokenError(f"there are {MOST_TOKENS:,} tokens, the limit: revoke some")
        secret = TOKEN_PREFIX + secrets.token_urlsafe(_SECRET_BYTES)
        now = datetime.now(UTC).replace(microsecond=0)
        token = Token(name, role, tuple(sorted(set(rights.pools))), hash_token(secret), now, made_by)
        if not tokens:
            self._create_topic()
        self._write(token)
        if token not in self.read():  # Someone else took the name a moment earlier.
            raise taken
        return secret

    def restore(self, tokens: Sequence[Token]) -> None:
        """Add another installation's tokens. Their secrets stay the same."""
        if tokens:
            self._create_topic()
            self._write(*tokens)

    def find(self, name: str) -> Token:
        """Return the token with this name, or raise `TokenError`."""
        for token in self.read():
            if token.name == name:
                return token
        raise TokenError(f"there is no token called {name!r:.80}")

    def revoke(self, token: Token, revoked_by: str | None = None) -> None:
        self._write(_Revocation(token.name, token.hash, revoked_by))

    def _offsets(self) -> tuple[int, int]:
        """Return the topic's start and end offsets."""
        if not self._kafka.partition_counts([self._topic]):
            return 0, 0
        return self._kafka.start(self._partition), self._kafka.end(self._partition)

    def _create_topic(self) -> None:
        with self._needing_right_to("make"), KafkaCluster(self._settings, sends=False) as kafka:
            if kafka.metadata(self._topic).topics[self._topic].error:
                create_topic(kafka, self._topic, 1, KEEP_FOR_EVER)

    def _write(self, *records: Token | _Revocation) -> None:
        with self._needing_right_to("write"), KafkaCluster(self._settings) as kafka:
            kafka.send(
                {self._partition: [(one.hash.encode(), msgspec.json.encode(one), ()) for one in records]}
            )

    @contextmanager
    def _needing_right_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except KafkaRefused as refusal:
            raise ServiceError(
                f"{refusal}. If this Kafka user has no right to {action} topic {self._topic}, an "
                "administrator must make it and grant Read and Write on it, as docs/operations.md says"
            ) from None


def _valid_tokens(values: Iterable[bytes]) -> list[Token]:
    """Replay the topic's records. The first token with a name keeps that name until it is revoked."""
    tokens: dict[str, Token] = {}
    revoked: set[str] = set()
    decoder = msgspec.json.Decoder(Token | _Revocation)
    for value in values:
        with suppress(msgspec.DecodeError):  # Every reader skips the same stray records.
            record = decoder.decode(value)
            if isinstance(record, _Revocation):
                revoked.add(record.hash)
                if record.name in tokens and tokens[record.name].hash == record.hash:
                    del tokens[record.name]
            elif record.hash not in revoked:
                tokens.setdefault(record.name, record)
    return [tokens[name] for name in sorted(tokens)]
