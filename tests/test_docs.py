"""The first examples in the manual are what the engine gives, and every link leads somewhere."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from gradewire.cli.main import main
from tests.support.rig import Rig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_readmes_result_gives_the_readmes_grade():
    result, grade = map(json.loads, re.findall(r"```json\n(.*?)```", PAGES[0].read_text(), re.S))
    rig = Rig(pool="blitz")
    rig.send(result)
    assert rig.topics["provisional"]["ann"] == grade


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [link for link in links if not exists(page.parent / (link[0] or page.name), link[1])] == []


def exists(path, anchor):
    if not anchor or not path.exists():
        return path.exists()
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", ["getting-started.md", "concepts.md"])
def test_a_worked_example_prints_what_its_page_shows(name, tmp_path, monkeypatch):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for file, content in re.findall(r"as `([\w.]+)`:\n\n```\w+\n(.*?)```", page, re.S):
        Path(file).write_text(content)
    examples = re.findall(r"```console\n\$ gradewire (rate .*?)\n(.*?)```", page, re.S)
    assert examples
    for command, shown in examples:
        assert shown in CliRunner().invoke(main, command.split()).output
