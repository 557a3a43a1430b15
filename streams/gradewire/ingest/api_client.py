"""Calls the API on behalf of a command that was given --url."""

from typing import Any
from urllib.parse import quote

import httpx

from gradewire.errors import ServiceError

NOT_THE_API = "what answers at --url is not Gradewire's API"

_TIMEOUT = httpx.Timeout(600, connect=10)
_BYTES = {"Content-Type": "application/octet-stream"}


class ApiUnreachable(ServiceError):
    """The API did not answer. A retry may work."""


class ApiNotFound(ServiceError):
    """The API answered 404."""


class ApiClient:
    """An HTTP client for the API. It never retries, because a change that is sent twice is made twice."""

    def __init__(self, url: str, token: str | None) -> None:
        self._base = f"{url.rstrip('/')}/v1"
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def get(self, path: str, **query: Any) -> Any:
        return _json_of(self.request("GET", path, query))

    def post(self, path: str, body: object, **query: Any) -> Any:
        try:
            return _json_of(self.request("POST", path, query, json=body))
        except ApiUnreachable as error:
            if isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout):
                raise
            raise ServiceError(
                f"{error}, so it may or may not have been done: look before you repeat it"
            ) from None

    def request(self, method: str, path: str, query: dict[str, Any], **content: Any) -> httpx.Response:
        """Send a request, and return the response whatever its status.

        Raises `ApiUnreachable` if a retry may work, and `ServiceError` for a bad URL, token or certificate.
        """
        try:
            return httpx.request(
                method,
                self._base + path,
                params={name: value for name, value in query.items() if value is not None},
                headers=self._headers | (_BYTES if "content" in content else {}),
                timeout=_TIMEOUT,
                **content,
            )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
            raise ServiceError(
                "--url or --token is not usable: --url is such as https://grades.example"
            ) from None
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ServiceError(f"the API's certificate is not trusted: {error}") from None
            raise ApiUnreachable(f"the API does not answer ({str(error) or type(error).__name__})") from error


def path_segment(id_: str) -> str:
    """Percent-encode an id for a URL path. Dots are encoded too, or a client would resolve the id ".."."""
    return quote(id_, safe="").replace(".", "%2E")


def problem_in(response: httpx.Response) -> str:
    if response.is_redirect:
        return f"give --url the address that it points to, {response.headers.get('location')}"
    try:
        return "".join(filter(str.isprintable, str(response.json()["detail"])[:1_000]))
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase


def _succeeded(response: httpx.Response) -> httpx.Response:
    if response.status_code in (404, 422) and "json" in response.headers.get("content-type", ""):
        raise (ApiNotFound if response.status_code == 404 else ServiceError)(problem_in(response))
    if not response.is_success:
        raise ServiceError(f"the API answered {response.status_code}: {problem_in(response)}")
    return response


def _json_of(response: httpx.Response) -> Any:
    try:
        return _succeeded(response).json()
    except ValueError:
        raise ServiceError(NOT_THE_API) from None
