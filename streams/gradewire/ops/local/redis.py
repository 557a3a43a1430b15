"""The system's Redis or Valkey on loopback, with its own folder."""

import re
import shutil
import socket
from collections.abc import Sequence
from pathlib import Path

from gradewire.ops.local.process import LOOPBACK, LocalError, Process, free_port, require_free


class Redis(Process):
    """`durable` keeps an append-only file; without it a restart finds Redis empty.

    `config` holds further lines of redis.conf. `sentinel` runs the server as a Sentinel.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        durable: bool = False,
        config: Sequence[str] = (),
        sentinel: bool = False,
    ) -> None:
        self.folder = folder.absolute()
        self.port = port or free_port()
        self.url = f"redis://{LOOPBACK}:{self.port}/0"
        storage = [] if sentinel else ['save ""', f"appendonly {'yes' if durable else 'no'}"]
        self.config = [f"bind {LOOPBACK}", f"port {self.port}", *storage, *config]
        self._file = self.folder / "redis.conf"
        command = [_find_server(), str(self._file), "--dir", str(self.folder)]
        super().__init__(
            "Redis", [*command, "--sentinel"] if sentinel else command, self.folder / "redis.log"
        )

    def launch(self) -> None:
        self.kill()
        require_free(self.port, self.name)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._file.write_text("\n".join(self.config) + "\n")
        super().launch()

    def is_ready(self) -> bool:
        """Send PING on a plain socket. Any answer but LOADING means ready, even a demand for a password."""
        answer = self._ask(b"PING")
        return bool(answer) and not answer.startswith(b"-LOADING")

    def progress(self) -> str:
        loaded = re.search(rb"loading_loaded_bytes:(\d+)", self._ask(b"INFO persistence"))
        return f"it has loaded {int(loaded[1]):,} bytes" if loaded else ""

    def _ask(self, command: bytes) -> bytes:
        try:
            with socket.create_connection((LOOPBACK, self.port), timeout=1) as link:
                link.sendall(command + b"\r\n")
                return link.recv(4096)
        except OSError:
            return b""


def _find_server() -> str:
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        raise LocalError(
            "There is no redis-server or valkey-server on PATH. Install Redis 7 or later, "
            "for example with `apt-get install redis-server` or `brew install redis`."
        )
    return server
