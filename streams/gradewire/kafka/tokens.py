"""Named tokens. Their truth is a topic of their own, which senders of results have no right to write.

The topic holds a record for each token that was added or revoked, with a hash in place of the token.
"""

import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Self

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from gradewire.errors import KafkaAway, ServiceError
from gradewire.kafka.clients import librdkafka_options
from gradewire.kafka.topics import replicated_topic
from gradewire.rights import Rights, Role, TokenError, check_new_token
from gradewire.settings import Settings

TOKEN_PREFIX = "gw_"
MOST_TOKENS = 10_000

_SECRET_BYTES = 32
_WRITE_SECONDS = 20
_TOPIC_CONFIG = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_NO_SUCH_TOPIC = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC)


class Token(msgspec.Struct, frozen=True, tag="added"):
    name: str
    role: Role
    pools: tuple[str, ...]
    hash: str
    made_at: datetime
    made_by: str | None = None
    """The token that made it on a page, or through the API."""

    @property
    def rights(self) -> Rights:
        return Rights(self.name, self.role, self.pools)

    def public_fields(self) -> dict[str, Any]:
        """As JSON, without the hash."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return {name: value for name, value in fields.items() if name not in ("type", "hash")}


class _Revocation(msgspec.Struct, frozen=True, tag="revoked"):
    name: str
    hash: str
    revoked_by: str | None = None


def hash_token(secret: str) -> str:
    """A token is 256 random bits, so a quick hash with no salt is as hard to reverse as a slow one."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class TokenTopic:
    """Thread-safe, and connects when first used. Every method raises `ServiceError`."""

    def __init__(self, settings: Settings, read_seconds: float = 20) -> None:
        self._settings = settings
        self._topic = f"{settings.prefix}.tokens"
        self._read_seconds = read_seconds
        self._lock = threading.Lock()
        self._consumer: Consumer | None = None
        self._offsets_read = (0, 0)
        self._tokens: list[Token] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._consumer is not None:
                self._consumer.close()
                self._consumer = None

    def read(self) -> list[Token]:
        """The tokens that are in force now, in order of name. With no topic there are none."""
        with self._lock, self._failing_to("read"):
            if self._consumer is None:
                # It never joins or commits. The client wants a group, and the API may describe this one.
                reading = {"group.id": self._settings.group, "enable.auto.commit": False}
                self._consumer = Consumer(self._options() | reading | {"fetch.wait.max.ms": 50})
            offsets = self._offsets(self._consumer)
            if offsets != self._offsets_read:
                self._tokens = _in_force(self._values(self._consumer, *offsets))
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
        """Put another installation's tokens in force. Their secrets stay the same."""
        if tokens:
            self._create_topic()
            self._write(*tokens)

    def find(self, name: str) -> Token:
        """Raises `TokenError`."""
        for token in self.read():
            if token.name == name:
                return token
        raise TokenError(f"there is no token called {name!r:.80}")

    def revoke(self, token: Token, revoked_by: str | None = None) -> None:
        self._write(_Revocation(token.name, token.hash, revoked_by))

    def _options(self) -> dict[str, Any]:
        # A topic that a broker made by itself would forget its tokens after a week.
        return librdkafka_options(self._settings) | {"allow.auto.create.topics": False, "log_level": 0}

    def _offsets(self, consumer: Consumer) -> tuple[int, int]:
        """Where the topic starts and ends."""
        consumer.poll(0)  # Hands over what the client has to report, which would otherwise pile up.
        error = consumer.list_topics(self._topic, self._read_seconds).topics[self._topic].error
        if error is not None and error.code() in _NO_SUCH_TOPIC:
            return 0, 0
        if error is not None:
            raise KafkaException(error)
        start, end = consumer.get_watermark_offsets(TopicPartition(self._topic, 0), self._read_seconds)
        return start, end

    def _values(self, consumer: Consumer, start: int, end: int) -> list[bytes]:
        values, position = [], start
        deadline = time.monotonic() + self._read_seconds
        consumer.assign([TopicPartition(self._topic, 0, start)])
        try:
            while position < end:
                if time.monotonic() > deadline:
                    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
                for message in consumer.consume(min(end - position, 1_000), 0.05):
                    if message.error() is None:
                        values.append(message.value() or b"")
                        position = (message.offset() or 0) + 1
        finally:
            consumer.unassign()
        return values

    def _create_topic(self) -> None:
        with self._failing_to("make"):
            admin = AdminClient(self._options())
            cluster = admin.list_topics(self._topic, _WRITE_SECONDS)
            if cluster.topics[self._topic].error is None:
                return
            topic = replicated_topic(self._settings, cluster, self._topic, 1, _TOPIC_CONFIG)
            try:
                admin.create_topics([topic], request_timeout=_WRITE_SECONDS)[self._topic].result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise

    def _write(self, *records: Token | _Revocation) -> None:
        errors: list[KafkaError | None] = []
        with self._failing_to("write"):
            producer = Producer(self._options() | {"message.timeout.ms": _WRITE_SECONDS * 1_000})
            for record in records:
                producer.produce(
                    self._topic,
                    msgspec.json.encode(record),
                    record.hash,
                    partition=0,
                    on_delivery=lambda error, _: errors.append(error),
                )
            producer.flush()
            if error := next(filter(None, errors), None):
                raise KafkaException(error)

    @contextmanager
    def _failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            cause = error.args[0]
            if cause.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise ServiceError(
                    f"this Kafka user has no right to {action} topic {self._topic}: an administrator "
                    "must make that topic and grant Read and Write on it, as docs/operations.md says"
                ) from None
            where = f"topic {self._topic} in Kafka at {self._settings.kafka}"
            raise KafkaAway(f"cannot {action} {where}: {cause.str()}") from None


def _in_force(values: Iterable[bytes]) -> list[Token]:
    """The first token with a name holds it until it is revoked."""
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
