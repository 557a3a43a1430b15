"""Serves /metrics, /healthz and /readyz, and exits if the event loop hangs. Both run in their own threads."""

import logging
import os
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from gradewire.settings import Settings, SettingsError

log = logging.getLogger(__name__)

DEFAULT_PORT = 9108
UNHEALTHY_SECONDS = 30
EXIT_SECONDS = 120


class ProbeState:
    """The worker's health. The event loop writes it, and the probe threads read it."""

    def __init__(self) -> None:
        self.problems = ["the worker is starting"]
        self.silent_seconds = 0

    def beat(self) -> None:
        self.silent_seconds = 0

    def watch(self) -> None:
        """Exit the process if `beat` has not been called for `EXIT_SECONDS`.

        This counts its own sleeps and ignores the clock, so that a suspended process is not taken to have
        hung.
        """
        while self.silent_seconds < EXIT_SECONDS:
            time.sleep(1)
            self.silent_seconds += 1
        log.critical("The worker has hung for %d seconds, and is exiting", EXIT_SECONDS)
        os._exit(1)

    def faults(self) -> list[str]:
        """Return the reasons for which /healthz fails."""
        hung = self.silent_seconds >= UNHEALTHY_SECONDS
        return [f"the worker has hung for {self.silent_seconds} seconds"] * hung


def serve(
    settings: Settings, health: ProbeState, registry: CollectorRegistry, usual_port: int = DEFAULT_PORT
) -> str:
    """Start the HTTP server and the watchdog, and return the server's address."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self._answer(200, generate_latest(registry), CONTENT_TYPE_LATEST)
                case "/healthz":
                    self._verdict(health.faults())
                case "/readyz":
                    self._verdict(health.faults() or health.problems)
                case _:
                    self._answer(404, b"try /metrics, /healthz or /readyz\n")

        do_HEAD = do_GET

        def _verdict(self, problems: list[str]) -> None:
            self._answer(503 if problems else 200, "\n".join([*(problems or ["ok"]), ""]).encode())

        def _answer(self, status: int, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    host, port = settings.http_address(usual_port)
    try:
        server = _Server(host, port, Handler)
    except OSError as error:
        if settings.http:
            raise SettingsError(f"cannot listen on {host}:{port} ({error.strerror}): change --http") from None
        server = _Server(host, 0, Handler)  # Another worker on this machine has the usual port.
    for job in (server.serve_forever, health.watch):
        threading.Thread(target=job, daemon=True).start()
    return f"{f'[{host}]' if ':' in host else host}:{server.server_address[1]}"


class _Server(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, handler: type[BaseHTTPRequestHandler]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), handler)

    def handle_error(self, *_: object) -> None:
        """A scraper that hangs up early is not worth a traceback."""
