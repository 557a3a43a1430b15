from gradewire.cli.main import COMMANDS
from gradewire.systems.registry import BUILT_IN
from tests.ops.manual import text_of
from tests.ops.public_names import listed, offered


def test_no_public_name_is_ever_removed():
    assert sorted(listed() - offered()) == []


def test_a_new_public_name_is_added_on_purpose():
    assert sorted(offered() - listed()) == [], "if users may rely on these for ever, run `make public-names`"


def test_a_removal_would_be_noticed(monkeypatch):
    monkeypatch.delitem(COMMANDS, "status")
    monkeypatch.delitem(BUILT_IN, "elo")
    assert {"command status", "flag status --kafka", "system elo", "setting elo.k"} <= listed() - offered()


def test_the_manual_lists_every_metric():
    metrics = {name.split()[1] for name in offered() if name.startswith("metric ")}
    manual = text_of("operations.md") + text_of("relay.md") + text_of("api.md")
    assert [name for name in metrics if f"`{name.removeprefix('gradewire_')}`" not in manual] == []
