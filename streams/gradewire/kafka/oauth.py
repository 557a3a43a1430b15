"""The access token for SASL/OAUTHBEARER, from a file or from an OAuth 2 token endpoint."""

import threading
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import httpx

from gradewire.errors import KafkaAway
from gradewire.settings import Settings

FILE_SECONDS = 60  # A token file gives no expiry time, so it is read again this often.
REQUEST_SECONDS = 10

# The share of a token's life after which it is renewed. It must be under 0.8, when librdkafka asks again.
_RENEW_AT = 0.5


class AccessToken(NamedTuple):
    text: str
    expires_at: float  # Seconds since 1970.


class TokenEndpoint:
    """Gets tokens by the client credentials grant, and shares each among all connections."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._token = AccessToken("", 0)
        self._renew_at = 0.0

    def token(self) -> AccessToken:
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                text, seconds = self._request()
                self._token, self._renew_at = AccessToken(text, now + seconds), now + _RENEW_AT * seconds
            return self._token

    def _request(self) -> tuple[str, float]:
        settings = self._settings
        scope = {"scope": settings.kafka_oauth_scope} if settings.kafka_oauth_scope else {}
        try:
            response = httpx.post(
                settings.kafka_oauth_url or "",
                data={"grant_type": "client_credentials", **scope},
                auth=(settings.kafka_username or "", settings.kafka_password or ""),
                timeout=REQUEST_SECONDS,
            )
            if not response.is_success:
                raise KafkaAway(f"--kafka-oauth-url refused the login, with status {response.status_code}")
            grant = response.json()
            return str(grant["access_token"]), float(grant.get("expires_in", FILE_SECONDS))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise KafkaAway(f"--kafka-oauth-url does not answer ({type(error).__name__})") from None
        except (ValueError, KeyError, TypeError):
            raise KafkaAway("--kafka-oauth-url answered with no access_token") from None


_endpoint_for = cache(TokenEndpoint)


def access_token(settings: Settings) -> AccessToken:
    """Return a current token. Raises `KafkaAway`, whose message never holds a secret."""
    if settings.kafka_token_file is None:
        return _endpoint_for(settings).token()
    try:
        text = Path(settings.kafka_token_file).read_text(encoding="ascii").strip()
    except (OSError, UnicodeError):
        raise KafkaAway(f"{settings.kafka_token_file} cannot be read as a token for Kafka") from None
    return AccessToken(text, time.time() + FILE_SECONDS)
