"""Parses XML into a small tree with line numbers. It fetches nothing, and expands no declared entity."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.entities import entitydefs
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.items import IncompleteError, UnreadableError
from gradewire.ingest.formats.values import parse_number

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")  # XML forbids them, but writers pad names with them.
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[[^\]]{0,1000}\]\]>)|&(?!#?\w{1,20};)")


@dataclass(slots=True, eq=False)
class XmlElement:
    tag: str
    line: int
    attributes: dict[str, str]
    text: str = ""
    children: list["XmlElement"] = field(default_factory=list)

    def get(self, *names: str) -> str:
        """Return the text of the first of these children or attributes that has any, or ""."""
        for name in names:
            for child in self.children:
                if child.tag == name and child.text:
                    return child.text
            if value := self.attributes.get(name):
                return value
        return ""

    def number(self, *names: str) -> float | None:
        try:
            return parse_number(self.get(*names))
        except ValueError as error:
            at = next((child for child in self.children if child.tag in names and child.text), None)
            raise UnreadableError(f"{at.tag if at else names[0]}: {error}", (at or self).line) from None

    def all(self, tag: str, outside: tuple[str, ...] = ()) -> Iterator["XmlElement"]:
        """Yield the outermost descendants with this tag, skipping those inside the `outside` tags."""
        for child in self.children:
            if child.tag == tag:
                yield child
            elif child.children and child.tag not in outside:
                yield from child.all(tag, outside)


class _Builder:
    def __init__(self) -> None:
        self.parser = DefusedXMLParser(target=self)
        self.parser.entity.update(entitydefs)  # Writers that name a DTD use HTML's &eacute; and the like.
        self.parser.parser.specified_attributes = True
        self.open = [XmlElement("", 0, {})]
        self._text: list[str] = []
        self._count = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        line = self.parser.parser.CurrentLineNumber
        self._count += 1
        if len(self.open) > limits.XML_DEPTH or self._count > limits.XML_ELEMENTS:
            limit = f"{limits.XML_ELEMENTS:,} elements, {limits.XML_DEPTH} deep"
            raise UnreadableError(f"the XML is over the limit of {limit}", line)
        node = XmlElement(
            _plain(tag), line, {_plain(name): value.strip() for name, value in attributes.items()}
        )
        self.open[-1].children.append(node)
        self.open.append(node)
        self._text.clear()

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, _tag: str) -> None:
        self.open.pop().text = "".join(self._text).strip()
        self._text.clear()


def parse_xml(text: str) -> XmlElement:
    """Parse the text, and return a document node whose only child is the root element."""
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    # The text is already decoded, so drop its declaration.
    if declaration := re.match(r"<\?xml[^>]*>", body):
        body = body[declaration.end() :]
    body = _BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", _CONTROLS.sub("", body))
    builder, fed = _Builder(), False
    try:
        builder.parser.feed("\n" * skipped + body)
        fed = True
        builder.parser.close()
    except DefusedXmlException:
        raise UnreadableError("the XML declares entities, which are never expanded: remove them") from None
    except ParseError as error:
        if fed:
            raise IncompleteError("the file is cut short: the XML does not end", error.position[0]) from None
        raise UnreadableError(f"not valid XML: {expat.ErrorString(error.code)}", error.position[0]) from None
    return builder.open[0]


def _plain(name: str) -> str:
    return name.rpartition("}")[2].upper()
