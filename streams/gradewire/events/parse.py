"""Turns a record's bytes, or a file reader's fields, into a `Record` for the engine."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, repeat
from typing import Annotated, Any, Literal, cast

import msgspec
from msgspec import Meta, Struct
from pydantic import ValidationError

from gradewire import limits
from gradewire.events.fields import POOL_NAME, SCORES, Kind
from gradewire.events.models import MODELS, Event, Instruction, ResultEvent, VoidEvent
from gradewire.events.results import Game, Match, MatchSide, Result, check_weighted_players, from_event
from gradewire.events.sender import Sender
from gradewire.events.terms import checked_attributes, checked_weight
from gradewire.events.times import DAY, EARLIEST, LATEST, format_time, parse_time
from gradewire.events.unknown_fields import extra_fields
from gradewire.events.wording import in_plain_words


class Refusal(Struct, gc=False):
    """A record that cannot be used. If its pool and id are valid, the refusal can be looked up by them."""

    reason: str
    id: str | None = None
    players: tuple[str, ...] = ()  # The players whom the reason may name.


Item = Result | VoidEvent | Instruction | Refusal


class Record(Struct, gc=False):
    offset: int
    pool: str  # Empty for a refusal that names no valid pool.
    item: Item
    sent: int = LATEST  # Its timestamp.
    sender: Sender | None = None
    kind: Kind | None = None  # The kind of the topic that the record was meant for, if known.
    extra_fields: tuple[str, ...] = ()  # The names of the sender's own fields, which have no effect.
    forwarded_from: tuple[str, int] | None = None  # The partition where it first arrived, and its offset.
    declared_only: bool = False  # Only a `pool` event may make its pool.


def parse(value: bytes | None, kind: Kind, timestamp: int, offset: int = 0) -> Record:
    """Read one JSON record from the topic for `kind`. Whatever is wrong becomes a `Refusal`."""
    if not value:
        return Record(offset, "", Refusal("the record is empty: send one JSON event"))
    if len(value) > limits.RECORD_BYTES:
        reason = f"the record has {len(value):,} bytes, and the limit is {limits.RECORD_BYTES:,}"
        return Record(offset, "", Refusal(reason))
    if kind == "games":
        with suppress(*_NOT_PLAIN):
            return _plain_record(_decode_plain(value), timestamp, offset)
    try:
        fields = json.loads(value.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        if value.startswith(FRAME_STARTS):
            return Record(offset, "", Refusal(_FRAMED))
        return Record(offset, "", Refusal(f"the record is not JSON in UTF-8: {clip(str(error))}"))
    if not isinstance(fields, dict):
        return Record(offset, "", Refusal("the record must be one JSON object"))
    if kind == "games":
        with suppress(*_NOT_PLAIN):
            return _plain_record_with_extras(fields, timestamp, offset)
    return check_with_models(fields, kind, timestamp, offset)


def parse_all(
    values: Sequence[bytes | None],
    kind: Kind,
    timestamps: Sequence[int],
    offsets: Sequence[int],
) -> list[Record]:
    """Parse many records. This is quicker than `parse` if they are all well-formed games or matches."""
    if kind == "games":
        with suppress(TypeError, *_NOT_PLAIN):
            games = cast(Sequence[bytes], values)
            if max(map(len, games)) <= limits.RECORD_BYTES:
                return list(map(_plain_record, map(_decode_plain, games), timestamps, offsets))
    return list(map(parse, values, repeat(kind), timestamps, offsets))


def check(fields: Mapping[str, Any], kind: Kind, timestamp: int, offset: int = 0) -> Record:
    """Check an event that is already decoded, as `parse` does."""
    return check_all([fields], kind, timestamp, offset)[0]


def check_all(
    events: Sequence[Mapping[str, Any]], kind: Kind, timestamp: int, offset: int = 0
) -> list[Record]:
    if kind == "games":
        with suppress(*_NOT_PLAIN):
            games = msgspec.convert(events, _PlainResults)
            _encode(games)  # Raises for half of a surrogate pair, which JSON's reader would have refused.
            return list(map(_plain_record, games, repeat(timestamp), repeat(offset)))
    if len(events) == 1:
        return [check_with_models(events[0], kind, timestamp, offset)]
    return [check(fields, kind, timestamp, offset) for fields in events]


def check_with_models(fields: Mapping[str, Any], kind: Kind, timestamp: int, offset: int = 0) -> Record:
    try:
        name = _type_of(fields, kind, MODELS)
        extra, event = extra_fields(MODELS[name], fields), _validate(fields, name)
        if not isinstance(event, ResultEvent):
            return Record(offset, event.pool, event, timestamp, extra_fields=extra)
        result = from_event(event, timestamp)
        _check_date(result.at, timestamp)
        return Record(offset, event.pool, result, timestamp, extra_fields=extra)
    except ValidationError as error:
        reason = explain(error, plainly=True)
    except ValueError as error:
        reason = str(error)
    return refuse(fields, reason, timestamp, offset)


def refuse(fields: Mapping[str, Any], reason: str, timestamp: int, offset: int) -> Record:
    """Return a record that holds the `Refusal` of an event."""
    players = tuple(dict.fromkeys(islice(players_in(fields), _MOST_REFUSED_PLAYERS)))
    refusal = Refusal(clip(reason), _legible_id(fields), players)
    return Record(offset, fields["pool"] if _names_a_pool(fields) else "", refusal, timestamp)


def _names_a_pool(fields: Mapping[str, Any]) -> bool:
    pool = fields.get("pool")
    return isinstance(pool, str) and bool(_is_pool_name(pool[: limits.TEXT_CHARS]))


PLAYER_FIELDS = ("player", "player_a", "player_b", "into", "players", "exempt", "pairs", "sides")
FRAME_STARTS = (b"\x00", b"\x01")
"""A schema registry's serialisers start a record with one of these, and then its schema's id or GUID."""

_FRAMED = (
    "the record is not JSON, and starts like Avro, Protobuf or JSON Schema from a schema registry: write it "
    "to a topic of your own, and read that with `gradewire relay --registry URL`"
)
_MOST_REFUSED_PLAYERS = 100_000


def players_in(value: object, depth: int = 5) -> Iterator[str]:
    """Yield every value in a field that should hold a player's id. The event may be malformed."""
    if isinstance(value, str | int):
        yield clip(str(value))
    elif depth and isinstance(value, Mapping | list):
        for inner in map(value.get, PLAYER_FIELDS) if isinstance(value, Mapping) else value:
            yield from players_in(inner, depth - 1)


def explain(error: ValidationError, plainly: bool = False) -> str:
    """Name each wrong field, what is wrong with it and what was given."""
    problems = [in_plain_words(one) if plainly else one for one in error.errors(include_url=False)[:3]]
    return "; ".join(explain_problem(".".join(map(str, one["loc"])), one) for one in problems)


def explain_problem(place: str, problem: Mapping[str, Any]) -> str:
    """Describe one of pydantic's errors. An empty `place` means that it concerns the whole event."""
    if problem["type"] == "missing":
        return f"{place} is missing"
    message: str = problem["msg"].removeprefix("Value error, ")
    quote = f" (got {problem['input']!r:.60})"
    return f"{place}: {_uncapitalised(message)}{quote}" if place else message


def _uncapitalised(sentence: str) -> str:
    """Put the first letter in lower case, for use after a colon. A word such as JSON is left as it is."""
    return sentence if sentence[1:2].isupper() else sentence[:1].lower() + sentence[1:]


def default_type(fields: Mapping[str, Any]) -> str:
    """Guess the type of an event that has no `type` field and came from no topic."""
    return "session" if "pairs" in fields else "match" if "sides" in fields else "game"


def _type_of(fields: Mapping[str, Any], kind: Kind, types: Collection[str]) -> str:
    name = fields.get("type")
    if name is None:
        name = kind.removesuffix("s") if fields.get("sides") is None else "match"
    if not isinstance(name, str) or name not in types:
        raise ValueError(f"type: {name!r:.60} is not one of {', '.join(types)}")
    return name


def _validate(fields: Mapping[str, Any], name: str) -> Event:
    event = MODELS[name].model_validate({**fields, "type": name})
    if not isinstance(event, ResultEvent):
        event.model_dump_json()  # Raises a ValueError for text in settings or state that cannot be stored.
    return event


def _check_date(at: int, timestamp: int) -> None:
    if not EARLIEST <= at < LATEST:
        raise ValueError("the record's timestamp is not a usable date: give played_at")
    if at > timestamp + DAY:
        sent = format_time(max(timestamp, EARLIEST))
        raise ValueError(f"played_at: {format_time(at)} is over a day after the record was sent, at {sent}")


def _legible_id(fields: Mapping[str, Any]) -> str | None:
    id_ = fields.get("id")
    if type(id_) not in (str, int) or fields.get("type") == "void":
        return None
    text = str(id_)
    return text if text and len(text) <= limits.TEXT_CHARS and text == clip(text) else None


def clip(text: str) -> str:
    """Cut a reason to fit in a Kafka header, and replace any character that UTF-8 cannot encode."""
    return text[: limits.REASON_CHARS].encode(errors="replace").decode()


# Nearly every record is a well-formed game or match, which msgspec reads several times faster than a model.
# This fast path accepts a subset of what `GameEvent` and `MatchEvent` accept. Any other record goes to those
# models, which give the reason for every refusal.

_Id = Annotated[str, Meta(min_length=1, max_length=limits.TEXT_CHARS)]
_Sequence = Annotated[int, Meta(ge=-limits.SEQUENCE, le=limits.SEQUENCE)]
_Figure = Annotated[float, Meta(ge=-limits.GRADE, le=limits.GRADE)]


class _PlainSide(Struct, gc=False, forbid_unknown_fields=True):
    players: Annotated[tuple[_Id, ...], Meta(min_length=1, max_length=limits.SIDE_PLAYERS)]
    place: _Sequence | None = None
    points: _Figure | None = None


class _PlainResult(Struct, gc=False, forbid_unknown_fields=True):
    id: _Id
    pool: _Id
    player_a: _Id | None = None
    player_b: _Id | None = None
    score: float | str | None = None
    type: Literal["game", "match"] | None = None
    played_at: str | float | None = None
    sequence: _Sequence = 0
    source: _Id | None = None
    neutral: bool = False
    event: _Id | None = None
    event_start: str | float | None = None
    rating_a: _Figure | None = None
    rating_b: _Figure | None = None
    revision: Annotated[int, Meta(ge=0, le=limits.REVISION)] = 0
    rated: bool = True
    reason: _Id | None = None
    margin: Annotated[float, Meta(ge=0, le=limits.GRADE)] | None = None
    sides: Annotated[list[_PlainSide], Meta(min_length=2, max_length=limits.SIDES)] | None = None
    advantage: Annotated[float, Meta(ge=-limits.ADVANTAGE, le=limits.ADVANTAGE)] | None = None
    weight: Any = None
    attributes: Any = None


_PLAIN_FIELDS = frozenset(_PlainResult.__struct_fields__)
_PlainResults = list[_PlainResult]
_NOT_PLAIN = ValueError, KeyError, OverflowError, RecursionError, msgspec.DecodeError
_decode_plain = msgspec.json.Decoder(_PlainResult).decode
_encode = msgspec.msgpack.Encoder().encode
_is_pool_name = lru_cache(maxsize=4096)(re.compile(POOL_NAME).fullmatch)


def _plain_record_with_extras(fields: dict[str, Any], timestamp: int, offset: int) -> Record:
    """Use the fast path for a game or a match that also has fields of the sender's own."""
    extra = extra_fields(MODELS[_type_of(fields, "games", ("game", "match"))], fields)
    plain = msgspec.convert({name: fields[name] for name in fields.keys() & _PLAIN_FIELDS}, _PlainResult)
    _encode(plain)  # Raises for half of a surrogate pair.
    record = _plain_record(plain, timestamp, offset)
    record.extra_fields = extra
    return record


def _plain_record(plain: _PlainResult, timestamp: int, offset: int) -> Record:
    dated = plain.played_at is not None
    at = parse_time(plain.played_at) if dated else timestamp
    if not _is_pool_name(plain.pool):
        raise ValueError
    if not dated or at > timestamp:
        _check_date(at, timestamp)
    if plain.sides is not None and plain.type != "game":
        return Record(offset, plain.pool, _with_terms(_plain_match(plain, plain.sides, at), plain), timestamp)
    a, b = plain.player_a, plain.player_b
    if a is None or b is None or a == b or plain.type == "match" or plain.sides is not None:
        raise ValueError
    game = Game(
        plain.id,
        at,
        a,
        b,
        SCORES[plain.score],
        dated,
        plain.sequence,
        plain.source,
        plain.neutral,
        plain.event,
        None if plain.event_start is None else parse_time(plain.event_start),
        plain.rating_a,
        plain.rating_b,
        plain.revision,
        plain.rated,
        plain.reason,
        False,
        plain.margin,
    )
    if plain.advantage or plain.weight is not None or plain.attributes is not None:
        _with_terms(game, plain)
    return Record(offset, plain.pool, game, timestamp)


def _with_terms(result: Game | Match, plain: _PlainResult) -> Game | Match:
    result.advantage = plain.advantage or None
    result.weight = checked_weight(plain.weight)
    result.stored_attributes = checked_attributes(plain.attributes)
    check_weighted_players(result)
    return result


def _plain_match(plain: _PlainResult, given: list[_PlainSide], at: int) -> Match:
    of_a_game = plain.player_a, plain.player_b, plain.score, plain.margin, plain.event_start
    if plain.neutral or {*of_a_game, plain.rating_a, plain.rating_b} != {None}:
        raise ValueError
    players: list[str] = []
    sides, by_place = [], given[0].place is not None
    for side in given:
        if (side.place is None) if by_place else (side.points is None or side.place is not None):
            raise ValueError
        sides.append(MatchSide(side.players, side.place, side.points))
        players += side.players
    if not len(players) == len(set(players)) <= limits.MATCH_PLAYERS:
        raise ValueError
    dated = plain.played_at is not None
    common = plain.sequence, plain.source, plain.event, plain.revision, plain.rated, plain.reason
    return Match(plain.id, at, tuple(sides), dated, *common)
