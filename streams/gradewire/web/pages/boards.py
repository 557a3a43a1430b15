"""What a page needs to show some rows of a leaderboard, and the rows that a reader asks for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat

from gradewire.events.fields import Text, Time
from gradewire.queries.answers import Among, Paged, Ranked
from gradewire.queries.limits import PAGE_ROWS
from gradewire.queries.moves import latest_moves
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import NO_FILTERS, Filters, parse_rows
from gradewire.queries.search import has_words
from gradewire.web import limits
from gradewire.web.pages.request import BLANK_IS_NONE, ROWS, Values

_AROUND_ROWS = 21


class BoardChoice(BaseModel):
    status: Among = "all"
    q: Text = ""
    min_grade: Annotated[FiniteFloat | None, BLANK_IS_NONE] = None
    max_grade: Annotated[FiniteFloat | None, BLANK_IS_NONE] = None
    club: Annotated[Text | None, BLANK_IS_NONE] = None
    played_since: Annotated[Time | None, BLANK_IS_NONE] = None
    this_season: bool = False
    around: Text = ""
    offset: int = Field(0, ge=0, le=limits.OFFSET)
    limit: int = Field(ROWS, ge=1, le=PAGE_ROWS)

    @property
    def filters(self) -> Filters:
        return Filters(self.min_grade, self.max_grade, self.club, self.played_since, self.this_season)

    @property
    def is_filtered(self) -> bool:
        return self.filters != NO_FILTERS

    def query(self, **changes: object) -> Values:
        """The query parameters for a link to other rows with the same filters."""
        return self.model_dump(exclude_defaults=True, exclude={"around", "offset"}) | changes

    def clubs_meant(self, clubs: list[str]) -> list[str]:
        """The club with exactly the typed name, or else the clubs whose names have the typed words."""
        if self.club is None:
            return []
        exact = [club for club in clubs if club.casefold() == self.club.casefold()]
        return exact or [club for club in clubs if has_words(self.club, club)]

    def rows(self, pool: VisiblePool) -> Paged[Ranked]:
        ranking, active = pool.ranking, pool.active_ranking
        if self.q.strip():
            page = ranking.search(self.q, self.status, self.limit, self.offset)
        elif self.around:
            page = ranking.around(self.around, self.status, min(self.limit, _AROUND_ROWS))
        elif self.status == "all" and not self.is_filtered:
            return active.page(self.limit, self.offset)
        else:
            page = ranking.page(self.status, self.limit, self.offset, self.filters)
        return page.with_items(unranked_last(active.reranked(parse_rows(page.items))))


class EmbedChoice(BoardChoice):
    limit: int = Field(10, ge=1, le=PAGE_ROWS)
    theme: Literal["light", "dark", "auto"] = "light"


def board_values(pool: VisiblePool, board: Paged[Ranked]) -> Values:
    return {"board": board, "moves": latest_moves(pool.view, board.items)}


def unranked_last(rows: list[Ranked]) -> list[Ranked]:
    return sorted(rows, key=lambda row: not row.rank)
