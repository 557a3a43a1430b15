import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from gradewire.web.app import openapi
from tests.api.served import TRUSTED, player
from tests.support.rig import game, session

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
SCHEMA = schemathesis.openapi.from_dict(openapi())
OPERATIONS = [found.ok() for found in SCHEMA.get_all_operations() if not found.ok().path.endswith("/stream")]
KNOWN = {"player": "a", "id": "r", "until": "latest", "season": "1"}


@pytest.fixture(scope="module")
def pools(new_pool):
    games, sessions = new_pool(), new_pool()
    publish = {"type": "publish", "until": "2026-02-01"}
    games.send(player("a", 1500, name="A"), game("r", "a", "b"), publish)
    sessions.send(session("r", {"ab": 60, "c?": 40}), publish, kind="sessions")
    return [games.name, sessions.name]


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_every_answer_is_one_that_the_schema_describes(api, pools, operation):
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes_of(operation)])

    @settings(max_examples=12, derandomize=True, database=None, deadline=None, phases=[Phase.generate],
              suppress_health_check=list(HealthCheck))  # fmt: skip
    @given(cases, st.sampled_from([*pools, None]))
    def check(case, pool):
        if pool:  # Made-up names would only ever be answered with 404.
            real = KNOWN | {"pool": pool}
            case.path_parameters = {name: real[name] for name in case.path_parameters or ()}
        case.call_and_validate(base_url=str(api.base_url), headers=TRUSTED, checks=CHECKS)

    check()


def modes_of(operation):
    can_be_wrong = operation.query or operation.body
    return [GenerationMode.POSITIVE, GenerationMode.NEGATIVE] if can_be_wrong else [GenerationMode.POSITIVE]
