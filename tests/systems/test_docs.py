"""The systems' pages are run as they are written."""

import json
import re
from pathlib import Path

import pytest

from gradewire.queries.view import PoolView
from gradewire.systems import SYSTEMS, system_type
from tests.support.rig import Rig

DOCS = Path(__file__).parents[2] / "docs"


def page_of(system):
    name = "ngs" if system_type(system).kind == "sessions" else system
    return (DOCS / f"systems/{name}.md").read_text()


@pytest.mark.parametrize("page", sorted({page.stem for page in DOCS.glob("systems/*.md")} - {"README"}))
def test_a_pages_example_gives_the_grades_in_its_table(page):
    example = (DOCS / f"systems/{page}.md").read_text().partition("## Example")[2].partition("\n## ")[0]
    events = [json.loads(line) for line in re.findall(r"^\{.*\}$", example, re.MULTILINE)]
    rig = Rig("sessions" if page == "ngs" else "games")
    rig.send(*events)
    assert rig.refusals == []
    views = [PoolView.open(rig.table, pool) for pool in {event["pool"] for event in events}]
    grades = {player.id: player.current for view in views for player in view.players()}
    rows = re.findall(
        r"^\| ([a-z]+) \|.*?(?:(official|provisional) \| )?(-?[\d.]+) \|$", example, re.MULTILINE
    )
    assert rows
    for player, status, figure in rows:
        places = len(figure.partition(".")[2])
        assert (f"{grades[player].grade:.{places}f}", status and grades[player].status) == (figure, status)


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_system_is_in_the_index_and_its_page_names_every_setting(system):
    assert f"[`{system}`]" in (DOCS / "systems/README.md").read_text()
    shared = {"auto_publish", "grace_days"}
    settings = set(system_type(system).settings_type.model_fields) - shared
    assert {setting for setting in settings if f"`{setting}`" not in page_of(system)} == set()
