"""The application: the API under /v1, the probes, and the dashboard for everything else."""

from fastapi import FastAPI

from gradewire.settings import Settings
from gradewire.web.context import Context
from gradewire.web.problems import answer_errors


def create_app(settings: Settings) -> FastAPI:
    context = Context(settings)
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.state.context = context
    answer_errors(app)

    @app.get("/healthz")
    def healthz() -> str:
        return "ok"

    @app.get("/readyz")
    def readyz() -> str:
        context.library.ping()
        return "ok"

    return app
