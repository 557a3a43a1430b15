"""The dashboard: pages rendered on the server from the read layer. docs/dashboard.md lists them."""

from fastapi import Depends, FastAPI
from fastapi.routing import APIRoute
from starlette.staticfiles import StaticFiles

from gradewire.web.context import Context
from gradewire.web.pages import desk, lists, players, pools, results
from gradewire.web.pages.desk import sign_in
from gradewire.web.pages.errors import show_errors
from gradewire.web.pages.request import require_reading_allowed
from gradewire.web.pages.templating import STATIC


def dashboard(context: Context) -> FastAPI:
    """An application of its own, so that its errors are pages."""
    app = FastAPI(openapi_url=None)
    app.state.context = context
    show_errors(app)
    for module in (pools, players, results, lists, *desk.MODULES):
        for route in module.router.routes:
            if isinstance(route, APIRoute) and "GET" in (route.methods or ()):
                route.methods = {"GET", "HEAD"}
        guards = [] if module is sign_in else [Depends(require_reading_allowed)]
        app.include_router(module.router, dependencies=guards)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app
