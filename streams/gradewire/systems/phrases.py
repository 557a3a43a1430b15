"""Numbers and sums as the working of a grade prints them."""

from gradewire.systems.rounding import half_up

_MINUS = "−"


def fixed(value: float, places: int) -> str:
    """Format a number with exactly this many decimal places."""
    rounded = half_up(value, places)
    return f"{_MINUS * (rounded < 0)}{abs(rounded):.{places}f}"


def number(value: float, places: int = 2) -> str:
    """Format a number with at most this many decimal places."""
    text = fixed(value, places)
    return text.rstrip("0").rstrip(".") if places else text


def with_sign(value: float, places: int = 2) -> str:
    text = number(value, places)
    return f"+{text}" if value > 0 and text != "0" else text


def plus(value: float, places: int = 2) -> str:
    """Format a later term of a sum, such as "+ 3" or "− 3"."""
    return f"{_MINUS if value < 0 else '+'} {number(abs(value), places)}"


def addition(first: float, second: float) -> str:
    """Format a sum, such as "1500 − 16 = 1484"."""
    return f"{number(first)} {plus(second)} = {number(first + second)}"


def rounding_to(exact: float, rounded: float) -> str:
    """Return ", which rounds to ...", or "" if the two numbers print alike."""
    return "" if number(exact) == number(rounded) else f", which rounds to {number(rounded)}"


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def outcome(score: float) -> str:
    """Return the verb for a game's score, to be followed by the opponent."""
    return ("Lost to", "Drew with", "Beat")[round(score * 2)]


def ordinal(place: int) -> str:
    ending = "th" if place % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{ending}"


def placing(place: int, sides: int, tied: bool = False) -> str:
    return "Drew" if tied and sides == 2 else f"Finished {'joint ' * tied}{ordinal(place)} of {sides}"
