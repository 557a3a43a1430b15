"""The flags shared by `needed` and `what-if`.

Players come from a live pool, from files, or as bare grades.
"""

import functools
import re
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, TypeVar

import click
from msgspec import structs

from gradewire import limits
from gradewire.analysis.advice import (
    MOST_GAMES,
    GamesAhead,
    Ground,
    Projection,
    Prospect,
    ProspectivePlayer,
    SessionAhead,
    established,
)
from gradewire.cli.files import Files, with_files
from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option
from gradewire.cli.service import find_player, read_pool
from gradewire.cli.values import TIME
from gradewire.events.times import EARLIEST, SECOND, format_date, midnight, parse_time
from gradewire.queries.view import PoolView
from gradewire.settings import Settings
from gradewire.systems import DEFAULT_SYSTEM, make_system
from gradewire.systems.base import AnySystem, SessionSystem, Start

T = TypeVar("T")

_GRADE = re.compile(r"-?[0-9]{1,4}(\.[0-9]{1,15})?")  # A longer number is a mistyped id.
_USUAL_BOARDS = 24
_OPTIONS: dict[str, dict[str, Any]] = {
    "player": {"metavar": "WHO", "help": "An id, a name or a grade. Default: a newcomer."},
    "against": {"metavar": "WHO", "multiple": True, "help": "An opponent, or one of the field. Repeat it."},
    "games": {"type": click.IntRange(1, MOST_GAMES), "help": "Default: one against each opponent."},
    "side": {"type": click.Choice(["home", "away"]), "metavar": None, "help": "Default: neutral ground."},
    "advantage": {
        "type": click.IntRange(-limits.ADVANTAGE, limits.ADVANTAGE),
        "help": "Points added to the player inside the expectation, as for a handicap.",
    },
    "partner": {"metavar": "WHO", "help": "In bridge. Default: someone of the player's grade."},
    "boards": {"type": click.IntRange(1, limits.BOARDS), "help": f"In bridge. Default: {_USUAL_BOARDS}."},
    "on": {"type": TIME, "metavar": "DATE", "help": "The day of play. Default: the pool's date, or today."},
    "played": {"type": click.IntRange(0, limits.PLAYED), "help": "For a bare grade: its games or boards."},
    "born": {"type": click.IntRange(1000, 2999), "help": "For a bare grade or a newcomer: the year."},
    "deviation": {"type": click.IntRange(1, 2000), "help": "For a bare Glicko-2 rating. Default: 60."},
}


@dataclass(frozen=True)
class AdviceQuestion:
    files: Files
    settings: Settings
    player: str | None
    against: Sequence[str]
    games: int | None
    side: Ground | None
    advantage: int | None
    partner: str | None
    boards: int | None
    on: str | None
    played: int | None
    born: int | None
    deviation: int | None

    def answer(self, work: Callable[[Prospect], T], tell: Callable[[T], None]) -> None:
        """Call `work` on the prospect, pass its result to `tell`, and exit.

        `work` may run more than once on a live pool, so it must not print.
        """
        pool, send_options, failed = self.files.options.pool, self.files.send_options, False
        try:
            if self.files.paths:
                offline, report = self.files.rate()
                found, failed = (
                    work(self._prospect_in(offline.view(_one_of(report.pools, pool)))),
                    report.failed,
                )
            elif pool is None:
                rule = make_system(
                    send_options.system or DEFAULT_SYSTEM["games"], send_options.settings or {}
                )
                found = work(self._prospect(rule, parse_time(self.on) if self.on else _now(), None))
            elif send_options.system or send_options.settings:
                raise click.UsageError("a live pool has its own system: leave out --system and --set")
            else:
                found = read_pool(self.settings, pool, lambda view: work(self._prospect_in(view)))
        except ValueError as error:
            raise click.ClickException(str(error)) from None
        tell(found)
        sys.exit(int(failed))

    def _prospect_in(self, view: PoolView | None) -> Prospect:
        if view is None:
            raise ValueError("the files hold nothing to rate")
        date = view.date
        at = parse_time(self.on) if self.on else _now() if date == EARLIEST else date
        if at < midnight(date):
            raise ValueError(f"--on is before the pool's date, {format_date(date)}: try send --dry-run")
        return self._prospect(view.rule_at(max(at, date)), max(at, date), view)

    def _prospect(self, rule: AnySystem, at: int, view: PoolView | None) -> Prospect:
        for flag in ("partner", "boards") if rule.kind == "games" else ("games", "side", "advantage"):
            if getattr(self, flag) is not None:
                raise ValueError(f"--{flag} does not apply to {rule.name}, which rates {rule.kind}")
        known = {"played": self.played, "born": self.born, "deviation": self.deviation}
        known = {name: value for name, value in known.items() if value is not None}
        if self.player is None:
            player = ProspectivePlayer(
                "a newcomer", rule.start(structs.replace(Start(), **known)), stranger=True
            )
        else:
            player = _person(self.player, rule, view, **known)
        others = [_person(who, rule, view) for who in self.against]
        if isinstance(rule, SessionSystem):
            partner = _person(self.partner, rule, view) if self.partner else _partner_like(player, rule, at)
            return SessionAhead(rule, at, player, partner, others, self.boards or _USUAL_BOARDS)
        if not others or len(others) > (self.games or len(others)):
            raise ValueError("give --against, once for each opponent, and no fewer --games than opponents")
        opponents = list(islice(cycle(others), self.games or len(others)))
        return GamesAhead(rule, at, player, opponents, self.side, self.advantage or 0)


def with_question(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that say who plays whom, and pass the command `question` and `format_`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(
            AdviceQuestion(**{name: given.pop(name) for name in ("files", "settings", *_OPTIONS)}), **given
        )

    asks = with_files(format_option(with_settings("redis")(run)))
    for name, spec in reversed(_OPTIONS.items()):
        with_metavar: dict[str, Any] = {"metavar": "N"} | spec
        click.option(f"--{name}", **with_metavar)(asks)
    return asks


def describe(prospect: Prospect) -> str:
    """Return a phrase such as "ann (1600), in 9 games against an average of 2253"."""
    player = prospect.player
    who = player.id if player.stranger else f"{player.id} ({figure(prospect.before.grade)})"
    if isinstance(prospect, SessionAhead):
        partner, field = figure(prospect.grade_of(prospect.partner)), figure(prospect.opposition)
        where = f"with a partner of {partner} in a field of {field}, where par is {figure(prospect.par)}%"
        return f"{who}, over {prospect.boards} boards {where}"
    assert isinstance(prospect, GamesAhead)
    games = len(prospect.opponents)
    what = "a game against" if games == 1 else f"{games} games against an average of"
    return f"{who}, in {what} {figure(prospect.opposition)}"


def row_of(prospect: Prospect, outcome: Projection) -> dict[str, Any]:
    after = outcome.after
    return {
        "score": outcome.score,
        "grade": after.grade,
        "change": None if prospect.seeks_a_rating else round(after.grade - prospect.before.grade, 9),
        "provisional": after.details.get("provisional"),
    }


def figure(number: float) -> str:
    return f"{number:.2f}".rstrip("0").removesuffix(".")


def _person(who: str, rule: AnySystem, view: PoolView | None, **known: Any) -> ProspectivePlayer:
    if _GRADE.fullmatch(who) and not (view and view.player(who)):
        start = structs.replace(established(rule, float(who)), **known)
        return ProspectivePlayer(f"a grade of {who}", rule.start(start), stranger=True)
    if view is None:
        raise ValueError(f"{who!r:.60} is not a grade: to name players, give files or --pool")
    player = find_player(view, who)
    if known:
        raise ValueError(f"--{next(iter(known))} is for a bare grade, and the pool knows {player.id!r}")
    if player.profile.excluded_since is not None:
        raise ValueError(f"{player.id!r} is excluded, so their results are not rated")
    return ProspectivePlayer(view.identity(player.id), view.state(player.id))


def _partner_like(player: ProspectivePlayer, rule: AnySystem, at: int) -> ProspectivePlayer:
    start = established(rule, rule.read(player.state, at).grade)
    return ProspectivePlayer("a partner", rule.start(start), stranger=True)


def _one_of(pools: Sequence[str], chosen: str | None) -> str:
    if chosen is None and len(pools) > 1:
        raise ValueError(f"the files hold {len(pools)} pools: choose one with --pool")
    return chosen or next(iter(pools), "")


def _now() -> int:
    return int(time.time()) * SECOND
