"""The settings that every Kafka client needs, for aiokafka and for librdkafka."""

import asyncio
import ssl
from functools import cache
from typing import Any

from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import AuthenticationFailedError

from gradewire.errors import KafkaAway
from gradewire.kafka.oauth import access_token
from gradewire.settings import Settings, SettingsError

CLIENT_ID = "gradewire"


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def token(self) -> str:
        try:
            return (await asyncio.to_thread(access_token, self._settings)).text
        except KafkaAway as error:  # aiokafka's background tasks survive only its own errors.
            raise AuthenticationFailedError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._settings.sasl_extensions


def aiokafka_options(settings: Settings) -> dict[str, Any]:
    """Return the keyword arguments for any aiokafka producer, consumer or admin client."""
    options: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
        "client_id": CLIENT_ID,
        "security_protocol": _protocol(settings),
    }
    if _uses_tls(settings):
        options["ssl_context"] = _tls_context(settings.kafka_ca, settings.kafka_cert, settings.kafka_key)
    if settings.kafka_sasl:
        options["sasl_mechanism"] = settings.kafka_sasl
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password
        options["sasl_oauth_token_provider"] = _TokenProvider(settings)
    return options


def librdkafka_options(settings: Settings) -> dict[str, Any]:
    """Return the configuration for any confluent-kafka client."""
    options: dict[str, Any] = {
        "bootstrap.servers": settings.kafka,
        "client.id": CLIENT_ID,
        "security.protocol": _protocol(settings),
        "ssl.ca.location": settings.kafka_ca,
        "ssl.certificate.location": settings.kafka_cert,
        "ssl.key.location": settings.kafka_key,
        "sasl.mechanism": settings.kafka_sasl,
    }
    if settings.kafka_sasl == "OAUTHBEARER":
        access_token(settings)  # Fail here, because librdkafka would hide the callback's error.
        options["oauth_cb"] = lambda _: (*access_token(settings), "", settings.sasl_extensions)
    else:
        options |= {"sasl.username": settings.kafka_username, "sasl.password": settings.kafka_password}
    return {name: value for name, value in options.items() if value is not None}


def _uses_tls(settings: Settings) -> bool:
    return bool(settings.kafka_tls or settings.kafka_ca or settings.kafka_cert)


def _protocol(settings: Settings) -> str:
    link = "SSL" if _uses_tls(settings) else "PLAINTEXT"
    return f"SASL_{link}" if settings.kafka_sasl else link


@cache
def _tls_context(authority: str | None, certificate: str | None, key: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        message = f"--kafka-ca, --kafka-cert and --kafka-key take PEM files with no passphrase: {error}"
        raise SettingsError(message) from None
    return context
