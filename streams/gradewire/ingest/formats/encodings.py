"""Tells a text's encoding from its first bytes."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_WESTERN = ("iso8859-1", "cp1252", "ascii")
_OTHER_SCRIPTS = ["cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949"]


def _as_western(error: UnicodeError) -> tuple[str, int]:
    """Old files are Windows-1252, and joined ones mix it with UTF-8: fall back on it byte by byte."""
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("gradewire-western", _as_western)


def guess_encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    sample = head[:200]
    if sample[1::2].count(0) > len(sample) / 4:
        return "utf-16-le"
    if sample[0::2].count(0) > len(sample) / 4:
        return "utf-16-be"
    if head.isascii():
        return _declared(head) or "utf-8"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return _declared(head) or _legacy(head)
    return "utf-8"


def _declared(head: bytes) -> str | None:
    """An XML declaration's encoding, unless it is one that files often claim wrongly."""
    if not (match := _DECLARED.match(head)):
        return None
    try:
        name = codecs.lookup(match[1].decode()).name
    except LookupError:
        return None
    return None if name in _WESTERN or name.startswith("utf") else name


def _legacy(head: bytes) -> str:
    runs = re.findall(rb"[\x80-\xff]+", head)
    if b"\0" not in head and sum(len(run) > 3 for run in runs) > len(runs) / 2:
        from charset_normalizer import from_bytes

        # Whole words outside ASCII are another script. With less to go on, detectors guess badly.
        if best := from_bytes(b" ".join(runs), cp_isolation=_OTHER_SCRIPTS).best():
            return best.encoding
    return max(("utf-8", "mac-roman", "cp850"), key=lambda encoding: _plausibility(head, encoding))


def _plausibility(head: bytes, encoding: str) -> int:
    """How many accented characters after a small letter are small letters too."""
    text = head.decode(encoding, "gradewire-western")
    found = re.findall(r"(?<=[A-Za-z])[^\x00-\x7f](?=[a-z])|(?<=[a-z])[^\x00-\x7f]", text)
    return sum(letter in "àáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿßšž’\xa0–" for letter in found)
