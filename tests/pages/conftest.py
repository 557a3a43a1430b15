"""Real Chromium on a real worker and API."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.conftest import api, new_pool, new_token, pool, service, settings, tokens  # noqa: F401

_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
_WAIT_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright holds the thread's event loop while it runs."""
    expect.set_options(timeout=_WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


@pytest.fixture
def new_page(browser, api):  # noqa: F811
    """Opens a new visitor's tab. The test fails if a script does, or if the security policy is broken."""
    contexts, faults = [], []

    def open_page(**options):
        contexts.append(browser.new_context(base_url=str(api.base_url), **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(_WAIT_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "violates the following" in note.text and faults.append(note.text))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def other_site(tmp_path):
    """Serves some HTML from another origin, and gives its address."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

        def publish(html):
            (tmp_path / "index.html").write_text(html)
            return f"http://127.0.0.1:{server.server_port}/"

        yield publish
        server.shutdown()
