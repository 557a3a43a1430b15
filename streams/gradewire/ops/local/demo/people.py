"""Made-up players."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

Event = dict[str, Any]

_FIRST_NAMES = """
    Ada Amara Anouk Arlo Basil Bea Bruno Camille Cleo Dara Dev Edie Elif Emeka Esme Farid Felix Freya Gus Hana
    Hugo Idris Imogen Inés Ivo Jonas Juno Kaito Kit Lars Leila Linus Mabel Malik Marta Mei Milo Nadia Noor
    Odile Olu Oskar Otis Petra Pia Quinn Rafa Ravi Remy Rosa Ruth Sana Sol Søren Tariq Tess Theo Una Vera
    Nico Priya Viggo Wren Xavi Yara Yusuf Zara Zoë
"""
_SURNAME_STARTS = (
    "Alder Ash Birch Bram Cald Dun Elder Fen Gars Hart Holl Kes Lark Mar Nor Pen Quill Row Tarn Wick"
)
_SURNAME_ENDS = "bourne by combe croft dale field ford holt ley mere stead wood"


@dataclass(frozen=True)
class Person:
    name: str
    strength: float
    """How well they truly play, which the service has to find out."""
    club: str | None = None

    @property
    def id(self) -> str:
        plain = unicodedata.normalize("NFKD", self.name.replace("ø", "o")).encode("ascii", "ignore").decode()
        return plain.lower().replace(" ", "-")

    def joins(self, pool: str) -> Event:
        event = {
            "type": "player",
            "id": f"join-{self.id}",
            "pool": pool,
            "player": self.id,
            "name": self.name,
        }
        return {**event, "club": self.club} if self.club else event


def names(random: Random) -> Iterator[str]:
    """Sixty-eight names, no two with the same first name or surname."""
    firsts = _FIRST_NAMES.split()
    surnames = [start + end for start in _SURNAME_STARTS.split() for end in _SURNAME_ENDS.split()]
    random.shuffle(firsts)
    random.shuffle(surnames)
    return (f"{first} {surname}" for first, surname in zip(firsts, surnames, strict=False))
