"""Picking a player by typing a few letters of their name or id."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from hashlib import blake2b
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query
from starlette.responses import JSONResponse, Response

from gradewire import limits
from gradewire.changes.base import spellings
from gradewire.events.fields import Text
from gradewire.ingest.formats.players import Spellings, fold, loose_name, player_named
from gradewire.queries import search
from gradewire.queries.descriptions import name_and_id
from gradewire.queries.pool import VisiblePool
from gradewire.queries.view import Player
from gradewire.web.pages.desk.fields import Given
from gradewire.web.pages.desk.forms import SignedIn

SUGGESTIONS = 6

_LEAST_LIKENESS = 0.6
_LONGEST_PICK = 2 * limits.TEXT_CHARS + len(" ()")  # A name, and an id in brackets.

router = APIRouter()


class Question(NamedTuple):
    """A question to the scorer about a typed name that does not match exactly one player."""

    text: str
    field: str
    """The name of the form's field that holds the answer. It changes with the text."""
    matches: list[tuple[str, str]]
    """The id and the label of each player who may be meant."""
    new_id: str
    answer: str | None
    """The id that was chosen."""


@router.get("/pools/{name}/suggestions")
def suggestions(visit: SignedIn, name: str, q: Annotated[Text, Query()]) -> Response:
    """For desk.js: the text that picks each matching player, and the player's club."""
    visit.rights.require("reader", name, "look players up")
    players = visit.context.queries.read(name, visit.rights, lambda pool: matching_players(pool, q))
    if len(players) == 1 and fold(q) in spellings(players[0]):
        players = []  # The name is complete, and a suggestion would only cover the form's button.
    found = [{"text": name_and_id(one), "club": one.profile.club} for one in players[:SUGGESTIONS]]
    return JSONResponse(found, headers={"Cache-Control": "no-store"})


def matching_players(pool: VisiblePool, text: str) -> list[Player]:
    """The players who match every typed word, exact matches first. A merged id gives its survivor."""
    found = search.find(pool.snapshot, text)
    found.sort(key=lambda one: (fold(text) not in spellings(one), fold(one.profile.name or one.id)))
    return pool.view.players(dict.fromkeys(pool.view.identity(one.id) for one in found))


def identify(
    pool: VisiblePool, texts: Iterable[str], given: Given, known: Collection[str] = ()
) -> tuple[dict[str, str], list[Question]]:
    """The id behind each typed name that is certain or answered, and the questions about the uncertain.

    A new player gets the id that a sheet would give the name, so that later files find the same player.
    `known` has ids that need no question, though they may have no grade.
    """
    ids, questions, new_names = dict[str, str](), list[Question](), Spellings()
    known_by_text = {id_.strip(): id_ for id_ in known}
    for text in dict.fromkeys(texts):
        new_id = player_named(text[: limits.TEXT_CHARS], new_names) or text
        found = matching_players(pool, text[:_LONGEST_PICK])
        namesakes = [one for one in found if fold(text) in spellings(one)]
        exact = pool.view.players([text]) or namesakes or pool.view.players([new_id])
        if text in known_by_text or len(exact) == 1:
            ids[text] = known_by_text.get(text) or exact[0].id
            continue
        near = exact or found or _spelled_alike(pool, text)
        matches = list({one.id: name_and_id(one) for one in near}.items())[:SUGGESTIONS]
        field = f"pick.{blake2b(text.encode(errors='replace'), digest_size=6).hexdigest()}"
        answer = next((id_ for id_ in (*dict(matches), new_id) if id_.strip() == given.get(field)), None)
        questions.append(Question(text, field, matches, new_id, answer))
        if answer is not None:
            ids[text] = answer
    return ids, questions


def _spelled_alike(pool: VisiblePool, text: str) -> list[Player]:
    """The players whom a mistyped name may mean, likeliest first. One word must start correctly."""

    def likeness(player: Player) -> float:
        return SequenceMatcher(None, loose_name(text), loose_name(player.profile.name or player.id)).ratio()

    candidates = [one for word in text.split()[:3] for one in matching_players(pool, word[:2])]
    return sorted((one for one in candidates if likeness(one) >= _LEAST_LIKENESS), key=likeness, reverse=True)
