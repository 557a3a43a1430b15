"""Decodes Avro, Protobuf and JSON Schema records through a Confluent-compatible schema registry.

Each record is decoded by the schema that it was written with, so a schema may evolve within a topic.
This module needs the extra `gradewire[registry]`.
"""

import base64
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from confluent_kafka.schema_registry import RegisteredSchema, Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.serde import SchemaId

from gradewire.errors import RegistryAway
from gradewire.relay.protobuf import ProtobufDecoder
from gradewire.relay.records import FramedDecoder
from gradewire.settings import Settings, SettingsError

_TIMEOUT_SECONDS = 10
_NOT_REGISTERED = {40401, 40402, 40403}  # The registry's codes for an unknown subject, version and schema.
# Validation could fetch any URL that a schema refers to, and the mapped event is checked anyway.
_JSON_OPTIONS = {"validate": False, "subject.name.strategy.type": "RECORD"}
_ID_BYTES, _GUID_BYTES = 5, 17  # Each length includes the leading magic byte.


class Registry:
    """A `FramedDecoder` that caches schemas. It raises `RegistryAway` only when fetching a new one."""

    def __init__(self, settings: Settings) -> None:
        try:
            self._client = _Client(_client_options(settings))
        except OSError as error:
            raise SettingsError(
                f"--registry-ca, --registry-cert or --registry-key cannot be used: {error}"
            ) from None
        self._decoders: dict[bytes, FramedDecoder] = {}

    def __call__(self, framed: bytes) -> Any:
        schema_id = framed[: _GUID_BYTES if framed[0] else _ID_BYTES]
        try:
            if schema_id not in self._decoders:
                self._decoders[schema_id] = self._decoder_for(schema_id)
            return self._decoders[schema_id](framed)
        except RegistryAway:
            raise
        except Exception as error:  # The deserialisers raise many kinds of error for damaged bytes.
            raise ValueError(f"the record cannot be decoded: {str(error) or type(error).__name__}") from None

    def _decoder_for(self, schema_id: bytes) -> FramedDecoder:
        wanted = SchemaId("AVRO")  # The type matters only for what follows the id.
        wanted.from_bytes(io.BytesIO(schema_id))
        fetch: Callable[..., Schema] = (
            self._client.get_schema_by_guid if wanted.guid else self._client.get_schema
        )
        schema = fetch(str(wanted.guid) if wanted.guid else wanted.id, fmt="serialized")
        if schema.schema_type == "PROTOBUF":
            return ProtobufDecoder(schema, self._client)
        if schema.schema_type == "JSON":
            decoder: FramedDecoder = JSONDeserializer(
                None, schema_registry_client=self._client, conf=_JSON_OPTIONS
            )
            return decoder
        avro = AvroDeserializer(self._client)
        return lambda framed: _as_json(avro(framed))


class _Client(SchemaRegistryClient):
    """Raises ValueError for an unknown schema, and `RegistryAway` if the registry is down or refuses."""

    def get_schema(self, schema_id: int, *args: Any, **kwargs: Any) -> Schema:
        with _asking_for(f"schema {schema_id}"):
            return super().get_schema(schema_id, *args, **kwargs)

    def get_schema_by_guid(self, guid: str, *args: Any, **kwargs: Any) -> Schema:
        with _asking_for(f"schema {guid}"):
            return super().get_schema_by_guid(guid, *args, **kwargs)

    def get_version(self, subject_name: str, *args: Any, **kwargs: Any) -> RegisteredSchema:
        with _asking_for(f"such version of subject {subject_name}"):
            return super().get_version(subject_name, *args, **kwargs)


@contextmanager
def _asking_for(what: str) -> Iterator[None]:
    try:
        yield
    except SchemaRegistryError as error:
        if error.error_code in _NOT_REGISTERED:
            raise ValueError(f"the registry has no {what}") from None
        advice = {401: ": check its login", 403: ": check its login", 404: ": check the path in --registry"}
        status = error.http_status_code
        raise RegistryAway(f"The schema registry answered {status}{advice.get(status, '')}") from None
    except Exception as error:  # No answer came, or one that is not a registry's.
        raise RegistryAway(f"The schema registry is away ({type(error).__name__}: {error})") from None


def _client_options(settings: Settings) -> dict[str, Any]:
    urls = [url.strip() for url in (settings.registry or "").split(",")]
    if not all(re.fullmatch(r"https?://[^\s/@]+(/\S*)?", url) for url in urls):
        raise SettingsError(
            "--registry takes a URL, such as https://registry.example:8081, with no user or password in it"
        )
    if bool(settings.registry_username) != bool(settings.registry_password):
        raise SettingsError("give --registry-username and a registry password together")
    if settings.registry_username and settings.registry_token:
        raise SettingsError("give the registry either a user or a token, not both")
    if settings.registry_key and not settings.registry_cert:
        raise SettingsError("--registry-key needs --registry-cert")
    if (settings.registry_ca or settings.registry_cert) and not all(url.startswith("https") for url in urls):
        raise SettingsError("--registry-ca and --registry-cert need a URL that starts with https")
    options: dict[str, Any] = {
        "url": ",".join(urls),
        "timeout": _TIMEOUT_SECONDS,
        "max.retries": 0,  # The relay tries again itself, and says why it is waiting.
        "ssl.ca.location": settings.registry_ca,
        "ssl.certificate.location": settings.registry_cert,
        "ssl.key.location": settings.registry_key,
    }
    if settings.registry_username:
        options["basic.auth.user.info"] = f"{settings.registry_username}:{settings.registry_password}"
    if settings.registry_token:
        options |= {
            "bearer.auth.credentials.source": "STATIC_TOKEN",
            "bearer.auth.token": settings.registry_token,
            "bearer.auth.logical.cluster": "default",  # The client requires a value here.
        }
    return options


def _as_json(value: Any) -> Any:
    """Replace Avro's logical types and bytes by what JSON would hold."""
    match value:
        case dict():
            return {name: _as_json(one) for name, one in value.items()}
        case list():
            return list(map(_as_json, value))
        case date() | time():
            return value.isoformat()
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case UUID():
            return str(value)
        case bytes():
            return base64.b64encode(value).decode()
    return value
