"""A child process that can be killed and started again, and that never outlives its parent."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

LOOPBACK = "127.0.0.1"
PROGRESS_SECONDS = 5.0

# The shell execs the command, and leaves a watcher in the background. The watcher kills the process group
# when the parent's end of a pipe closes, which happens however the parent dies.
_TETHER = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-'

# Below the ephemeral range, so that no outgoing connection takes the port of a restarting server.
_PORTS = range(20_000, 32_000)
_given_out: set[int] = set()


class LocalError(Exception):
    """Something could not be run on this machine. The message says what to do."""


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def free_port() -> int:
    """A loopback port that nothing listens on, and that this process has not been given before."""
    for port in random.SystemRandom().sample(_PORTS, 1000):
        if port not in _given_out and is_free(port):
            _given_out.add(port)
            return port
    raise LocalError(f"No port is free between {_PORTS.start} and {_PORTS.stop}.")


class Process:
    """Runs a command in its own process group, with its output appended to a log.

    As a context manager it starts the command, waits until it is ready, and kills it at the end.
    """

    def __init__(
        self, name: str, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.command = list(command)
        self.log = log
        self._env = env
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def is_ready(self) -> bool:
        """Return whether the process is serving yet. Each kind of server overrides this."""
        return True

    def launch(self) -> None:
        """Start the process without waiting for it to be ready, so that several can start at once."""
        self.kill()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, self.name, *self.command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self._env,
                start_new_session=True,
            )

    def progress(self) -> str:
        """Describe what the process is doing while it is not ready. A new description counts as progress."""
        return ""

    def wait_ready(self, timeout: float = 180, say: Callable[[str], None] = lambda _: None) -> None:
        """Wait until the process is ready, and report its progress every few seconds.

        Raises `LocalError` if the process exits, or makes no progress for `timeout` seconds.
        """
        seen = {""}
        looked_at = moved_at = time.monotonic()
        while self.running:
            if self.is_ready():
                return
            if time.monotonic() - looked_at > min(PROGRESS_SECONDS, timeout / 2):
                looked_at = time.monotonic()
                if (progress := self.progress()) not in seen:
                    seen.add(progress)
                    moved_at = looked_at
                    say(f"{self.name} is not ready yet: {progress.splitlines()[0]}")
            if time.monotonic() - moved_at > timeout:
                raise self.failure(f"was not ready after {timeout:g} s with no progress")
            time.sleep(0.05)
        raise self.failure("stopped while starting")

    def start(self) -> None:
        """Start the process, or restart it on the same ports and data, and wait until it is ready."""
        self.launch()
        try:
            self.wait_ready()
        except BaseException:
            self.kill()
            raise

    def wait(self) -> int:
        """Wait for the process to exit, and return its exit status."""
        assert self._child is not None, "it was never launched"
        try:
            return self._child.wait()
        finally:
            self.kill()

    def send_signal(self, number: int) -> None:
        if self._child:
            self._child.send_signal(number)

    def stop(self, timeout: float = 30) -> None:
        """Send SIGTERM, and kill the process if it has not exited after `timeout` seconds."""
        if self._child is None:
            return
        try:
            self.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout)
        finally:
            self.kill()

    def kill(self) -> None:
        """Kill the whole process group at once, as a crash would."""
        if self._child is None:
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.communicate()
        self._child = None

    def failure(self, what: str) -> LocalError:
        return LocalError(f"{self.name} {what}. The end of {self.log}:\n{self.log_tail()}")

    def log_tail(self, lines: int = 12) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 16_384))
            text = log.read().decode(errors="replace")
        useful = [line for line in text.splitlines() if not line.startswith("\tat ")]  # Java's stack frames
        return "\n".join(f"  {line}" for line in useful[-lines:])

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()


def require_free(port: int, name: str) -> None:
    """Raise `LocalError` if a port is in use, since the other program could be mistaken for our server."""
    if not is_free(port):
        raise LocalError(f"{name} needs port {port}, which another program is using.")
