"""The application: the API under /v1, the probes, and the dashboard for every other path."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from gradewire.web import problems
from gradewire.web.context import Context
from gradewire.web.middleware import EncodedPaths, ETags
from gradewire.web.openapi import completed
from gradewire.web.pages import dashboard
from gradewire.web.routes import desk, matchmaking, players, pools, probes, stream, writes

_OURS = ("v1", "healthz", "readyz", "metrics")


def create_app(context: Context) -> ASGIApp:
    routes = _routes()
    routes.state.context = context
    api: ASGIApp = EncodedPaths(ETags(context.metrics.measuring(routes, "unknown")))
    if origins := context.settings.cors_origins:
        api = CORSMiddleware(
            api,
            allow_origins=origins,
            allow_methods=["GET", "HEAD", "POST"],
            allow_headers=["Authorization", "If-None-Match", "Last-Event-ID"],
            expose_headers=["ETag", "Retry-After"],
        )
    pages = context.metrics.measuring(dashboard(context), "pages")

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = scope["type"] == "http" and scope["path"][1:].partition("/")[0] in _OURS
        await (api if is_ours else pages)(scope, receive, send)

    return app


@cache
def openapi() -> dict[str, Any]:
    return completed(_routes().openapi())


def _routes() -> FastAPI:
    app = FastAPI(
        title="Gradewire",
        version=version("gradewire"),
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for part in players, pools, matchmaking, stream, writes, desk, probes:
        app.include_router(part.router)
    app.add_api_route("/v1/openapi.json", openapi, include_in_schema=False)
    problems.answer_errors(app)
    return app
