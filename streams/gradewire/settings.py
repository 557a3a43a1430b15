"""Where the servers are and how to use them. docs/settings.md describes each field."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import parse_qs, urlsplit

from gradewire.events.fields import Kind

KINDS: tuple[Kind, ...] = ("games", "sessions")
SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
REDIS_SCHEMES = (
    *("redis", "rediss", "unix"),
    *("redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster"),
)
SHORTEST_TOKEN = 16
_REDIS_QUERY = ("db", "username", "password", "ssl_cert_reqs")
_SASL_EXTENSIONS = re.compile(r"[A-Za-z]+=[!-+\--~]+(, *[A-Za-z]+=[!-+\--~]+)*")  # RFC 7628, less commas.


class SettingsError(ValueError):
    """A setting cannot be used. The message never holds a secret."""


class Home(NamedTuple):
    """One partition of one input topic. Every pool lives in exactly one."""

    kind: Kind
    partition: int

    def __str__(self) -> str:
        return f"{self.kind}:{self.partition}"

    @classmethod
    def parse(cls, text: str) -> "Home":
        kind, partition = text.split(":")
        return cls(KINDS[KINDS.index(kind)], int(partition))


class Topics(NamedTuple):
    games: str
    sessions: str
    provisional: str
    official: str
    lists: str
    rejected: str
    homes: str
    games_changelog: str
    sessions_changelog: str

    def changelog(self, kind: Kind) -> str:
        return self.games_changelog if kind == "games" else self.sessions_changelog

    def input(self, kind: Kind) -> str:
        return self.games if kind == "games" else self.sessions


@dataclass(frozen=True, kw_only=True)
class Settings:
    kafka: str = "127.0.0.1:9092"
    redis: str = field(default="redis://127.0.0.1:6379", repr=False)
    prefix: str = "gradewire"
    http: str | None = None
    token: str | None = field(default=None, repr=False)
    public_reads: bool = True
    cors_origins: tuple[str, ...] = ()
    log_format: Literal["text", "json"] = "text"

    partitions: int = 12
    replication: int | None = None
    auto_create_pools: bool = True
    session_timeout: float = 10.0

    kafka_tls: bool = False
    kafka_ca: str | None = None
    kafka_cert: str | None = None
    kafka_key: str | None = None
    kafka_sasl: str | None = None
    kafka_username: str | None = None
    kafka_password: str | None = field(default=None, repr=False)
    kafka_oauth_url: str | None = field(default=None, repr=False)
    kafka_oauth_scope: str | None = None
    kafka_oauth_extensions: str | None = None
    kafka_token_file: str | None = None

    redis_ca: str | None = None
    redis_cert: str | None = None
    redis_key: str | None = None
    redis_password: str | None = field(default=None, repr=False)
    redis_sentinel_password: str | None = field(default=None, repr=False)

    registry: str | None = field(default=None, repr=False)
    registry_username: str | None = None
    registry_password: str | None = field(default=None, repr=False)
    registry_token: str | None = field(default=None, repr=False)
    registry_ca: str | None = None
    registry_cert: str | None = None
    registry_key: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{0,199}", self.prefix):
            raise SettingsError("--prefix takes up to 200 letters, digits, dots, dashes and underscores")
        for server in self.kafka.split(","):
            split_address(server, "--kafka", default_port=9092)
        if self.http is not None:
            split_address(self.http, "--http")
        self._check_kafka_security()
        self._check_redis()

    def _check_kafka_security(self) -> None:
        login = (self.kafka_sasl, self.kafka_username, self.kafka_password)
        if self.kafka_sasl == "OAUTHBEARER":
            client = (self.kafka_oauth_url, self.kafka_username, self.kafka_password)
            if any(client) if self.kafka_token_file else not all(client):
                raise SettingsError(
                    "OAUTHBEARER takes either --kafka-token-file, or --kafka-oauth-url with "
                    "--kafka-username and a Kafka password"
                )
            if self.kafka_oauth_extensions and not _SASL_EXTENSIONS.fullmatch(self.kafka_oauth_extensions):
                raise SettingsError(
                    "--kafka-oauth-extensions takes name=value pairs, such as "
                    "logicalCluster=lkc-abc123,identityPoolId=pool-xyz"
                )
        elif any(
            (self.kafka_oauth_url, self.kafka_oauth_scope, self.kafka_oauth_extensions, self.kafka_token_file)
        ):
            raise SettingsError(
                "the --kafka-oauth flags and --kafka-token-file need --kafka-sasl OAUTHBEARER"
            )
        elif any(login) and not all(login):
            raise SettingsError("give --kafka-sasl, --kafka-username and a Kafka password together")
        if self.kafka_key and not self.kafka_cert:
            raise SettingsError("--kafka-key needs --kafka-cert")

    def _check_redis(self) -> None:
        scheme = self.redis.partition("://")[0]
        if scheme not in REDIS_SCHEMES:
            raise SettingsError("--redis takes a URL, such as redis://127.0.0.1:6379")
        if (self.redis_ca or self.redis_cert) and not scheme.startswith("rediss"):
            raise SettingsError("--redis-ca and --redis-cert need a URL that starts with rediss")
        if self.redis_key and not self.redis_cert:
            raise SettingsError("--redis-key needs --redis-cert")
        self._check_redis_url(scheme)

    def _check_redis_url(self, scheme: str) -> None:
        try:
            url = urlsplit(self.redis)
            if scheme != "unix":
                for server in url.netloc.rpartition("@")[2].split(","):
                    split_address(server, "--redis", default_port=6379)
            if "@" in url.path + url.query + url.fragment and scheme != "unix":
                raise ValueError
        except ValueError:
            # What was taken for the host may be a piece of the password, so it is not shown.
            message = "--redis has no valid host:port. Percent-encode any / ? # [ or ] in its password"
            raise SettingsError(message) from None
        # Other parameters could make the client retry a command, or decode the tables as text.
        if url.query and ("+" in scheme or not parse_qs(url.query, True).keys() <= set(_REDIS_QUERY)):
            raise SettingsError(
                f"--redis takes only {', '.join(_REDIS_QUERY)} after ?, and only for one server"
            )
        database = url.path.lstrip("/")
        if "sentinel" in scheme:
            master, _, database = database.partition("/")
            if not master:
                raise SettingsError(
                    "--redis must name the master, as in redis+sentinel://host:26379/mymaster"
                )
        if scheme != "unix" and not re.fullmatch("0?" if "cluster" in scheme else "[0-9]{0,9}", database):
            raise SettingsError("--redis may end only in a database's number, which for a Cluster is 0")
        if "," in url.netloc.rpartition("@")[2] and "+" not in scheme:
            raise SettingsError("--redis takes several servers only as redis+sentinel:// or redis+cluster://")

    @property
    def topics(self) -> Topics:
        names = ("games", "sessions", "grades.provisional", "grades.official", "lists", "rejected", "homes")
        changelogs = (f"{kind}.changelog" for kind in KINDS)
        return Topics(*(f"{self.prefix}.{name}" for name in (*names, *changelogs)))

    @property
    def sasl_extensions(self) -> dict[str, str]:
        pairs = self.kafka_oauth_extensions.split(",") if self.kafka_oauth_extensions else []
        return dict(pair.strip().split("=", 1) for pair in pairs)

    @property
    def group(self) -> str:
        return f"{self.prefix}.workers"

    @property
    def redis_address(self) -> str:
        """The Redis URL with nothing secret in it."""
        url = urlsplit(self.redis)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    def http_address(self, default_port: int) -> tuple[str, int]:
        return split_address(self.http or f":{default_port}", "--http")


def require_long_token(token: str | None) -> None:
    if token and len(token) < SHORTEST_TOKEN:
        raise SettingsError(
            f"GRADEWIRE_TOKEN must have at least {SHORTEST_TOKEN} characters, or it can be guessed: "
            "make one with `openssl rand -hex 32`"
        )


def split_address(address: str, flag: str, default_port: int | None = None) -> tuple[str, int]:
    """Split host:port, for the option named `flag`. A missing host means 127.0.0.1."""
    match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]*))(?::([0-9]{1,5}))?", address.strip())
    port = match and (int(match[3]) if match[3] else default_port)
    if not match or not match[0] or port is None or port > 65_535:
        shown = "with no login in it" if "@" in address else f"not {address!r}"
        raise SettingsError(f"{flag} takes host:port, {shown}")
    return match[1] or match[2] or "127.0.0.1", port
