"""The flags and environment variables that make a command's `Settings`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from gradewire.errors import ServiceError
from gradewire.logs import quiet_libraries
from gradewire.settings import SASL_MECHANISMS, Settings, SettingsError

Group = Literal["kafka", "redis", "registry", "http", "api", "topics", "group", "logs"]
Command = Callable[..., Any]

_FILE = click.Path(exists=True, dir_okay=False)
_SECRETS = (
    "token",
    "kafka_password",
    "redis_password",
    "redis_sentinel_password",
    "registry_password",
    "registry_token",
)
_SECRET_CHARS = 4_096


def _option(name: str, text: str, kind: Any = str, metavar: str | None = None) -> dict[str, dict[str, Any]]:
    options = {name: {"help": text, "type": kind, "metavar": metavar}}
    if name in _SECRETS:
        options[f"{name}_file"] = {"help": "Read that secret from a file.", "type": _FILE}
    return options


_GROUPS: dict[Group, dict[str, dict[str, Any]]] = {
    "kafka": {
        **_option("kafka", f"Kafka's brokers. Default: {Settings.kafka}.", metavar="HOST:PORT,..."),
        **_option("kafka_tls", "Use TLS for Kafka.", bool),
        **_option("kafka_ca", "Trust this authority for Kafka. Turns TLS on.", _FILE),
        **_option("kafka_cert", "A client certificate for Kafka. Turns TLS on.", _FILE),
        **_option("kafka_key", "That certificate's key.", _FILE),
        **_option("kafka_sasl", "How to log in.", click.Choice(SASL_MECHANISMS, case_sensitive=False)),
        **_option("kafka_username", "The user for SASL."),
        **_option("kafka_password", "The password for SASL."),
        **_option("kafka_oauth_url", "For OAUTHBEARER: where that user gets tokens.", metavar="URL"),
        **_option("kafka_oauth_scope", "The scope to ask for there."),
        **_option("kafka_oauth_extensions", "SASL extensions for OAUTHBEARER.", metavar="NAME=VALUE,..."),
        **_option("kafka_token_file", "For OAUTHBEARER: a token that something else keeps fresh.", _FILE),
    },
    "redis": {
        **_option("redis", f"Where Redis is. Default: {Settings.redis}.", metavar="URL"),
        **_option("redis_ca", "Trust this authority for Redis.", _FILE),
        **_option("redis_cert", "A client certificate for Redis.", _FILE),
        **_option("redis_key", "That certificate's key.", _FILE),
        **_option("redis_password", "Redis's password, if the URL has none."),
        **_option("redis_sentinel_password", "The Sentinels' own password."),
    },
    "registry": {
        **_option(
            "registry", "Decode records through this Confluent-compatible schema registry.", metavar="URL"
        ),
        **_option("registry_username", "The user, or API key, for the registry."),
        **_option("registry_password", "That user's password, or the API secret."),
        **_option("registry_token", "A bearer token for the registry, in place of a user."),
        **_option("registry_ca", "Trust this authority for the registry.", _FILE),
        **_option("registry_cert", "A client certificate for the registry.", _FILE),
        **_option("registry_key", "That certificate's key.", _FILE),
    },
    "http": _option("http", "Where to listen. Default: on loopback.", metavar="HOST:PORT"),
    "api": {
        **_option("token", "The bearer token that allows writes over HTTP."),
        **_option("public_reads", "Whether anyone may read without a token. Default: yes.", bool),
        **_option("cors_origins", "Sites whose pages may call the API.", metavar="ORIGIN,..."),
    },
    "topics": {
        **_option("partitions", "For topics that are made. Default: 12.", click.IntRange(1, 1_000)),
        **_option("replication", "For topics that are made. Default: up to 3.", click.IntRange(1, 100)),
        **_option("auto_create_pools", "Whether a result may create its pool. Default: yes.", bool),
    },
    "group": _option(
        "session_timeout",
        "Seconds until a silent member's partitions move. Default: 10.",
        click.FloatRange(1, 300),
    ),
    "logs": _option("log_format", "Default: text.", click.Choice(["text", "json"])),
}
_PREFIX = _option("prefix", "Starts every topic, group and Redis key. Default: gradewire.")


def with_settings(*groups: Group) -> Callable[[Command], Command]:
    """Add these groups of flags to a command, and pass it `settings`.

    A `ServiceError` that leaves the command is shown as one line.
    """
    options = {name: spec for group in groups for name, spec in _GROUPS[group].items()}
    if {"kafka", "redis"} & set(groups):
        options |= _PREFIX

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*args: Any, **kwargs: Any) -> Any:
            given = {name: kwargs.pop(name) for name in options}
            if "logs" not in groups:
                quiet_libraries()
            try:
                return command(*args, settings=_settings(given), **kwargs)
            except (SettingsError, ServiceError) as error:
                raise click.ClickException(str(error)) from None

        for name, spec in reversed(options.items()):
            flag = name.replace("_", "-")
            flags = f"--{flag}/--no-{flag}" if spec["type"] is bool else f"--{flag}"
            click.option(flags, name, default=None, envvar=f"GRADEWIRE_{name.upper()}", **spec)(run)
        return run

    return decorate


def _settings(given: dict[str, Any]) -> Settings:
    fields = {name: value for name, value in given.items() if value not in (None, "")}
    for name in _SECRETS:
        if path := fields.pop(f"{name}_file", None):
            if name in fields:
                flag = name.replace("_", "-")
                raise SettingsError(f"give --{flag} or --{flag}-file, not both")
            fields[name] = _read_secret(path)
    if origins := fields.get("cors_origins"):
        fields["cors_origins"] = tuple(origin.rstrip("/") for origin in origins.replace(",", " ").split())
    return Settings(**fields)


def _read_secret(path: str) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            secret = file.read(_SECRET_CHARS + 1).strip("\r\n")
    except (OSError, UnicodeError):
        raise SettingsError(f"{path} cannot be read as UTF-8 text") from None
    if not 0 < len(secret) < _SECRET_CHARS or not secret.isprintable():
        raise SettingsError(f"{path} must hold the secret alone, on one line")
    return secret
