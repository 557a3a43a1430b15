"""An API that was started with --no-public-reads."""

import re
from dataclasses import replace

import pytest

from gradewire.settings import SettingsError
from gradewire.web.app import openapi
from gradewire.web.pages import desk, lists, players, pools, results
from gradewire.web.server import Server
from tests.api.served import TOKEN, bearer, player, served


def filled_in(path, pool):
    return re.sub(r"\{.*?\}", "ann", re.sub(r"\{(pool|name)\}", pool.name, path))


def test_nothing_but_the_probes_and_signing_in_answers_without_a_token(settings, pool, new_token):
    pool.send(player("ann", 1800))
    routes = [path for path, methods in openapi()["paths"].items() if "get" in methods and "/v1/" in path]
    modules = pools, players, results, lists, *desk.MODULES
    pages = {route.path for one in modules for route in one.router.routes if "GET" in route.methods}
    with served(replace(settings, public_reads=False)) as api:
        assert {api.get(filled_in(path, pool)).status_code for path in routes} == {401}
        assert {api.get(filled_in(path, pool)).status_code for path in pages - {"/sign-in"}} == {303}
        assert {api.get(path).status_code for path in ("/healthz", "/readyz", "/sign-in")} == {200}

        reader = bearer(new_token("reader", pool))
        assert api.get(f"{pool.path}/players/ann", headers=reader).json()["grade"] == 1800
        api.post("/sign-in", data={"token": TOKEN})
        assert "1800" in api.get(f"/pools/{pool.name}").text


def test_the_api_refuses_a_token_that_could_be_guessed(settings):
    with pytest.raises(SettingsError, match="at least 16 characters"):
        Server(replace(settings, token="x" * 15))
