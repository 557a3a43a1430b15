"""What a supervisor asks."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import PlainTextResponse

router = APIRouter(default_response_class=PlainTextResponse)


@router.get("/healthz")
async def healthz() -> str:
    """The process answers."""
    return "ok\n"


@router.get("/readyz")
def readyz(request: Request) -> str:
    """Redis answers too. Kafka is left out, since reading goes on without it."""
    request.app.state.context.queries.ping()
    return "ok\n"


@router.get("/metrics", include_in_schema=False)
def metrics(request: Request) -> Response:
    return Response(
        generate_latest(request.app.state.context.metrics.registry), media_type=CONTENT_TYPE_LATEST
    )
