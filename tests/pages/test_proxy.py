"""The dashboard behind nginx with HTTPS, set up as the manual says."""

import re
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gradewire.ops.local.process import LOOPBACK, free_port
from tests.pages.browsing import address, game, names, sign_in
from tests.pages.test_uploading import GAMES, confirm, preview
from tests.support.service import eventually

pytestmark = pytest.mark.needs("chromium", "nginx", "openssl")

MANUAL = (Path(__file__).parents[2] / "docs/rights.md").read_text(encoding="utf-8")
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""


@pytest.fixture
def origin(api, tmp_path):
    port = free_port()
    location = re.search("```nginx\n(.*?)```", MANUAL, re.S)[1]
    location = location.replace("http://127.0.0.1:8000", str(api.base_url).rstrip("/"))
    (tmp_path / "nginx.conf").write_text(CONFIG.format(address=f"{LOOPBACK}:{port}", location=location))
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(is_listening, "nginx to listen")
            yield f"https://{LOOPBACK}:{port}"
        finally:
            nginx.terminate()


def test_signing_in_uploading_live_updates_and_shared_addresses_work_over_https(browser, origin, pool):
    with browser.new_context(base_url=origin, ignore_https_errors=True) as context:
        page = context.new_page()
        sign_in(page)
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        preview(page, pool.name, GAMES)
        confirm(page)
        assert page.url.startswith(f"{origin}/upload/sent")

        page.goto(address(pool, "share"))
        shared = re.findall(r"https?://[^\s\"/]+", page.locator("main").inner_text())
        assert set(shared) == {origin}
        assert page.request.get(f"{pool.path}/results?limit=1").json()["next"].startswith(origin)

        with page.expect_response(re.compile("/stream")):
            page.goto(address(pool))
        first_event = (
            "path => { window.heard = new Promise((done) => new EventSource(path).onmessage = done) }"
        )
        page.evaluate(first_event, f"{pool.path}/stream")
        assert (
            page.evaluate("heard.then((event) => JSON.parse(event.data).pool)") == pool.name
        )  # Not buffered.
        pool.send(game("later", "Eve", "Flo"))
        expect(names(page)).to_have_count(6)
