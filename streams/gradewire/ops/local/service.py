"""A worker and the API as child processes, and the supervision of everything that runs locally."""

import http.client
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from gradewire.ops.local.process import LOOPBACK, Process, require_free
from gradewire.settings import split_address

Say = Callable[[str], None]

_MOST_RESTARTS = 5
_RESTART_WINDOW_S = 600


class Command(Process):
    """`gradewire worker` or `gradewire api`, serving HTTP at `address`."""

    def __init__(self, command: str, address: str, folder: Path, env: Mapping[str, str]) -> None:
        host, self.port = split_address(address, "--http")
        self._host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{self._host}]' if ':' in self._host else self._host}:{self.port}"
        super().__init__(
            "The API" if command == "api" else f"The {command}",
            [sys.executable, "-P", "-m", "gradewire", command],
            folder / f"{command}.log",
            {**env, "GRADEWIRE_HTTP": address},
        )

    def launch(self) -> None:
        self.kill()
        require_free(self.port, self.name)
        super().launch()

    def is_ready(self) -> bool:
        return self._ask_readyz()[0]

    def progress(self) -> str:
        """Return the body of /readyz, which for a worker shows how far each restore has come."""
        return self._ask_readyz()[1]

    def _ask_readyz(self) -> tuple[bool, str]:
        try:
            with closing(http.client.HTTPConnection(self._host, self.port, timeout=2)) as link:
                link.request("GET", "/readyz")
                response = link.getresponse()
                return response.status == 200, response.read().decode(errors="replace").strip()
        except (OSError, http.client.HTTPException):
            return False, ""


class Supervisor:
    """Restarts any process that has died. `check` raises `LocalError` if a process keeps dying."""

    def __init__(self, processes: Sequence[Process], say: Say) -> None:
        self._restarts = {process: deque[float](maxlen=_MOST_RESTARTS) for process in processes}
        self._say = say

    def check(self) -> None:
        for process, restarts in self._restarts.items():
            if process.running:
                continue
            now = time.monotonic()
            if len(restarts) == _MOST_RESTARTS and now - restarts[0] < _RESTART_WINDOW_S:
                raise process.failure("keeps stopping")
            restarts.append(now)
            self._say(
                f"{process.name} stopped with status {process.wait()}; starting it again. See {process.log}"
            )
            process.launch()


@contextmanager
def supervised(stages: Sequence[Sequence[Process]], say: Say, stop_s: float = 30) -> Iterator[Supervisor]:
    """Starts each stage once the one before it is ready, and at the end stops them in reverse."""
    with ExitStack() as stack:
        for stage in stages:
            for process in stage:
                stack.callback(process.stop, stop_s)
                process.launch()
            for process in stage:
                process.wait_ready(say=say)
        yield Supervisor([process for stage in stages for process in stage], say)


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ends the block quietly, after its clean-up, on Ctrl-C, SIGTERM or a hang-up outside `nohup`."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
