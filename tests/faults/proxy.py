"""A proxy on loopback that cuts links, silences them, loses replies and holds requests back."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from gradewire.ops.local.process import LOOPBACK, free_port


@dataclass
class Trap:
    """Springs on the next request that matches. The client's link is then closed, with no reply."""

    matches: object
    sprung: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)  # The request waits for this.
    delivered: threading.Event = field(default_factory=threading.Event)


@dataclass(eq=False)
class _Link:
    client: asyncio.StreamWriter
    server: asyncio.StreamWriter
    trap: Trap | None = None
    silent: bool = False

    def close(self):
        self.client.transport.abort()
        self.server.transport.abort()


class Proxy:
    def __init__(self, target):
        self._port, self._target = free_port(), int(target.rpartition(":")[2])
        self.address = f"{LOOPBACK}:{self._port}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._links, self._trap, self._is_cut = set(), None, False

    def __enter__(self):
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._serve, LOOPBACK, self._port))
        return self

    def __exit__(self, *_):
        self._run(self._shut())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextmanager
    def cut(self):
        """Reset every link, and every new one until the block ends."""
        self._is_cut = True
        self._run(self._close_links())
        try:
            yield
        finally:
            self._is_cut = False

    def lead_to(self, target):
        """New links go to another server."""
        self._target = int(target.rpartition(":")[2])

    def silence(self):
        """The links that are open carry nothing more, and neither end is told. New ones work."""
        for link in self._links.copy():
            link.silent = True

    def set_trap(self, matches, hold=False):
        trap = Trap(matches)
        if not hold:
            trap.release.set()
        self._trap = trap
        return trap

    def _run(self, job):
        return asyncio.run_coroutine_threadsafe(job, self._loop).result()

    async def _close_links(self):
        for link in self._links:
            link.close()

    async def _shut(self):
        self._server.close()
        await self._close_links()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _serve(self, requests, client):
        try:
            replies, server = await asyncio.open_connection(LOOPBACK, self._target)
        except OSError:
            client.transport.abort()
            return
        link = _Link(client, server)
        if self._is_cut:
            link.close()
            return
        self._links.add(link)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._carry_requests(requests, link), self._carry_replies(replies, link))
        self._links.discard(link)

    async def _carry_requests(self, requests, link):
        with suppress(OSError):
            while data := await requests.read(1 << 20):
                if not link.silent and self._trap and self._trap.matches(data):
                    link.trap, self._trap = self._trap, None
                    await self._spring(link, requests, data)
                    return
                if not link.silent:
                    link.server.write(data)
        link.close()

    async def _spring(self, link, requests, data):
        with suppress(TimeoutError):  # The rest of a long request.
            while more := await asyncio.wait_for(requests.read(1 << 20), 0.05):
                data += more
        if not link.trap.release.is_set():
            link.client.transport.abort()
        link.trap.sprung.set()
        while not link.trap.release.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        link.server.write(data)

    async def _carry_replies(self, replies, link):
        with suppress(OSError):
            while (data := await replies.read(1 << 20)) and not link.trap:
                if not link.silent:
                    link.client.write(data)
        if link.trap:
            link.trap.delivered.set()
        if not link.silent:
            link.close()
