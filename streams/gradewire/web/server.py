"""Runs the application under uvicorn."""

import gc
import logging
import socket
import sys
from contextlib import suppress

import uvicorn

from gradewire.kafka.clients import aiokafka_options
from gradewire.settings import Settings, SettingsError, require_long_token
from gradewire.web import limits
from gradewire.web.app import create_app
from gradewire.web.context import Context

DEFAULT_PORT = 8000
STOP_SECONDS = 5
# While a thread computes, a small request waits this long for the interpreter after each of its socket calls.
THREAD_SWITCH_SECONDS = 0.0005  # Python's default is ten times as long.


class Server(uvicorn.Server):
    def __init__(self, settings: Settings) -> None:
        require_long_token(settings.token)
        self.context = Context(settings)
        config = uvicorn.Config(
            create_app(self.context),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.context.end_streams()
        await super().shutdown(sockets)
        self.context.close()


def serve(settings: Settings) -> None:
    host, port = settings.http_address(DEFAULT_PORT)
    aiokafka_options(settings)  # Unusable TLS files should stop it now, and not at the first write.
    server = Server(settings)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SettingsError(
            f"cannot listen on {host}:{port} ({error.strerror}): give another --http"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Closing waits for a reader to take what was sent.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, limits.STALLED_SECONDS * 1000)
    address = f"[{host}]" if ":" in host else host
    writes = "Writes need the token" if settings.token else "Writes are off, as there is no token"
    logging.getLogger(__name__).info("Serving http://%s:%d. %s", address, listener.getsockname()[1], writes)
    _allow_many_files()
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    gc.freeze()  # What has been imported lives for ever, so collections need not walk it.
    with listener, suppress(KeyboardInterrupt):
        server.run([listener])


def _allow_many_files() -> None:
    """The usual soft limit is too low for the limit on streams."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
