"""The API in a thread of the tests' own process, and a reader of its streams."""

import json
import socket
import threading
import uuid
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote

import httpx

from gradewire.web.server import Server
from tests.support.service import eventually

TOKEN = "a token for tests"
TRUSTED = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def served(settings, send_buffer=None):
    """An HTTP client of a new API."""
    server = Server(settings)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if send_buffer:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, send_buffer)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started, "the API to start")
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(30)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def segment(text):
    return quote(text, safe="").replace(".", "%2E")


def player(id_, grade, played=100, **fields):
    """An official grade, unless `played` is low."""
    return {"type": "player", "player": id_, "grade": grade, "played": played} | fields


class Pool:
    """A pool of one test's own. Events reach it through Kafka."""

    def __init__(self, service, api, producer):
        self.name = f"p{uuid.uuid4().hex[:8]}"
        self.path = f"/v1/pools/{self.name}"
        self.service, self.api, self._producer = service, api, producer

    def send(self, *events, kind="games", wait=True):
        self.service.send([{"pool": self.name} | event for event in events], kind, self._producer)
        if wait:
            self.service.drain()

    def ask(self, path, headers=None, **params):
        return self.api.get(self.path + path, params=params, headers=headers)

    def get(self, path, headers=None, **params):
        response = self.ask(path, headers, **params)
        assert response.status_code == 200, response.text
        return response.json()

    def pages(self, path, headers=None, **params):
        page = self.get(path, headers, **params)
        pages = [page["items"]]
        while page["next"]:
            page = self.api.get(page["next"], headers=headers).json()
            pages.append(page["items"])
        return pages

    def items(self, path, headers=None, **params):
        return [item for page in self.pages(path, headers, **params) for item in page]

    def ranks(self, path="/leaderboard", headers=None, **params):
        return {item["player"]: item["rank"] for item in self.items(path, headers, **params)}

    @contextmanager
    def stream(self, headers=None, last_id=None, api=None, **params):
        headers = (headers or {}) | ({"Last-Event-ID": last_id} if last_id else {})
        with (api or self.api).stream(
            "GET", f"{self.path}/stream", params=params, headers=headers
        ) as response:
            assert response.status_code == 200, response.read()
            yield Stream(response)


class Event(NamedTuple):
    id: str
    type: str
    data: dict


class Stream:
    def __init__(self, response):
        self.response = response
        self._lines = response.iter_lines()
        self.last_id = None

    def until(self, done):
        """The events up to and with the first that is `done`."""
        events = []
        for fields in self._blocks():
            if "data" in fields:
                events.append(self._event(fields))
                if done(events[-1].data):
                    return events
        raise AssertionError(f"the stream ended after {events}")

    def until_cause(self, id_, player):
        return self.until(lambda data: data["player"] == player and data.get("cause", {}).get("id") == id_)

    def opening(self):
        """The events that come before the stream is live."""
        events = []
        for fields in self._blocks():
            if fields.get("") == "live":
                return events
            events.append(self._event(fields))
        raise AssertionError(f"the stream ended after {events}")

    def rest(self):
        return [self._event(fields) for fields in self._blocks() if "data" in fields]

    def _event(self, fields):
        return Event(fields["id"], fields.get("event", "message"), json.loads(fields["data"]))

    def _blocks(self):
        fields = {}
        for line in self._lines:
            if line:
                name, _, value = line.partition(": ")
                fields[name] = value
            else:
                self.last_id = fields.get("id", self.last_id)
                yield fields
                fields = {}
