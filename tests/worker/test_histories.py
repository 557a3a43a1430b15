import json

import pytest

from gradewire.systems import SYSTEMS, system_type
from tests.support.checker import check
from tests.support.service import made_up_history

pytestmark = pytest.mark.real_kafka


def test_histories_of_every_system_through_kafka_and_redis_equal_a_plain_loop(service):
    service.start_worker()
    histories = {system: made_up_history(system, system, seed=system) for system in SYSTEMS}
    producer = service.producer()
    for start in range(0, max(map(len, histories.values())), 5):
        for system, events in histories.items():
            service.send(events[start : start + 5], system_type(system).kind, producer)
    service.drain()
    findings = check(
        service, [json.dumps(event).encode() for events in histories.values() for event in events]
    )
    assert findings.problems == []
    assert findings.updates > 500
