"""The templates, and what they can call. Everything that they print is escaped."""

from datetime import datetime
from functools import cache
from pathlib import Path
from urllib.parse import urlencode
from zlib import crc32

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gradewire.web.pages import wording
from gradewire.web.pages.sheets import placed_sides

STATIC = Path(__file__).with_name("static")


def url(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def pool_url(pool: str, page: str = "", **query: object) -> str:
    """The address of a pool's page. Ids go in the query, since a browser rewrites ".." in a path."""
    return url(f"/pools/{pool}/{page}".removesuffix("/"), **query)


@cache
def _static(name: str) -> str:
    """The address changes with the content, so that no browser keeps an old file after an upgrade."""
    return url(f"/static/{name}", v=f"{crc32((STATIC / name).read_bytes()):x}")


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {
    "url": url,
    "pool_url": pool_url,
    "static": _static,
    "say": wording,
    "placed_sides": placed_sides,
}
templates.filters["moment"] = datetime.fromisoformat
