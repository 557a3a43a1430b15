"""Errors, as RFC 9457 problem+json."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from gradewire.changes.base import ChangeError
from gradewire.errors import KafkaAway, RedisAway, ServiceError
from gradewire.events.parse import explain_problem
from gradewire.queries.errors import BadQuery, NotFound
from gradewire.rights import Forbidden, TokenError

MEDIA_TYPE = "application/problem+json"


class EventFault(BaseModel):
    """One event that cannot be accepted."""

    index: int
    detail: str


class Problem(BaseModel):
    """Every error's body."""

    title: str
    status: int
    detail: str
    errors: list[EventFault] | None = None


class Invalid(HTTPException):
    def __init__(self, detail: str, errors: list[EventFault] | None = None) -> None:
        super().__init__(422, detail)
        self.errors = errors


def problem(
    status: int, detail: str, headers: Any = None, errors: list[EventFault] | None = None
) -> Response:
    detail = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors)
    headers = {"Cache-Control": "no-store", **(headers or {})}
    if status == 503:
        headers["Retry-After"] = "2"
    return Response(body.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def status_of(error: NotFound | BadQuery | Forbidden) -> int:
    return 404 if isinstance(error, NotFound) else 403 if isinstance(error, Forbidden) else 422


def in_public(error: ServiceError) -> str:
    """The error's message for a client. It leaves out server addresses, which belong only in the log."""
    if isinstance(error, RedisAway | KafkaAway):
        return f"{'Redis' if isinstance(error, RedisAway) else 'Kafka'} is away: try again shortly"
    return str(error)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def _refused(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers, getattr(error, "errors", None))

    @app.exception_handler(NotFound)
    @app.exception_handler(BadQuery)
    @app.exception_handler(Forbidden)
    async def _unanswered(_: Request, error: NotFound | BadQuery | Forbidden) -> Response:
        return problem(status_of(error), str(error))

    @app.exception_handler(ChangeError)
    @app.exception_handler(TokenError)
    async def _cannot_be_done(_: Request, error: ChangeError | TokenError) -> Response:
        return problem(422, str(error))

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> Response:
        return problem(422, "; ".join(map(_explain, error.errors()[:3])))

    @app.exception_handler(ServiceError)
    async def _away(_: Request, error: ServiceError) -> Response:
        return problem(503, in_public(error))

    @app.exception_handler(Exception)
    async def _fault(_: Request, __: Exception) -> Response:
        return problem(500, "Gradewire failed: its log has the cause")


def _explain(error: dict[str, Any]) -> str:
    return explain_problem(str(error["loc"][:2][-1]), error)
