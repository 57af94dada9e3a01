"""YAML read as the JSON that its author meant.

PyYAML's own loader follows YAML 1.1, where `no` is false, `12:30` is 750 and `010` is 8; it also
recurses, keeps the last of two equal keys, and unfolds merge keys without bound. So only its parser
is used, and values are built here from its events.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from goalq import limits
from goalq.plan.scalars import ParseError, RawScalar, TooDeep, TooLarge, fraction, integer

_INTEGER = re.compile(r"-?(0|[1-9][0-9]*)")
_FRACTION = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NULLS = ("", "~", "null", "Null", "NULL")
_TRUTHS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_CORE}str", f"{_CORE}timestamp")
_TAGS = (None, *_TEXT_TAGS, *(_CORE + name for name in ("int", "float", "bool", "null", "seq", "map")))
_LAYOUT = re.compile(r"^[ \t\xa0]*+(?:-[ \t\xa0]++)*+(?:\w++:\xa0)?", re.MULTILINE)
_WIDE_COLON = re.compile(r"[\s-]*+\w++：")
_TAB_WIDTHS = (2, 4, 8)


def read_yaml(text: str) -> Any:
    """Raises Unreadable, TooDeep or TooLarge."""
    try:
        return _build(text)
    except yaml.YAMLError as error:
        readings = _respaced_readings(text)
        if readings and all(reading == readings[0] for reading in readings):
            return readings[0]
        raise _unreadable(error, text) from None


def _respaced_readings(text: str) -> list[Any]:
    """YAML allows only plain spaces in its layout. Others are read where their width changes nothing."""
    readings = []
    for respaced in {_respaced(text, width) for width in _TAB_WIDTHS} - {text}:
        with suppress(yaml.YAMLError, ParseError):
            readings.append(_build(respaced))
    return readings


def _respaced(text: str, tab_width: int) -> str:
    return _LAYOUT.sub(lambda match: match[0].replace("\xa0", " ").expandtabs(tab_width), text)


def _unreadable(error: yaml.YAMLError, text: str) -> ParseError:
    if not isinstance(error, yaml.MarkedYAMLError) or (mark := error.problem_mark) is None:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        return ParseError("this is not valid YAML: it holds a control character", line)
    cause = str(error.problem)
    if (start := error.context_mark) is not None and start.line != mark.line:
        cause += f" ({error.context} from line {start.line + 1})"
    lines = text.split("\n")
    typed = "".join(lines[mark.line : mark.line + 1])
    nearby = lines[max(mark.line - 1, 0) : mark.line + 1]
    if "\t" in typed[: mark.column + 1]:
        cause += "; indent with spaces, not tabs"
    elif any(map(_WIDE_COLON.match, nearby)):
        cause += "; a key ends with a plain colon and a space, not with '：'"
    elif "${" in typed or typed.count(": ") > 1:
        cause += "; quote text that holds ${...} or a colon"
    return ParseError(f"this is not valid YAML: {cause}", mark.line + 1, mark.column + 1)


def _build(text: str) -> Any:
    builder = _Builder()
    for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        try:
            builder.take(event)
        except ParseError as error:
            error.line = event.start_mark.line + 1 if event.start_mark else None
            raise
    return builder.document


@dataclass
class _Open:
    """A list or an object that is still being read."""

    value: Any
    anchor: str | None
    size_before: int
    key: str | None = None

    def awaits_key(self) -> bool:
        return isinstance(self.value, dict) and self.key is None

    def add(self, part: Any) -> None:
        if isinstance(self.value, list):
            self.value.append(part)
        elif self.key is not None:
            self.value[self.key], self.key = part, None
        elif not isinstance(part, str):
            raise ParseError("a key should be plain text; quote text that starts with { or [")
        elif part in self.value:
            raise ParseError(f"the key {part[:80]!r} is given twice")
        else:
            self.key = part


class _MergeKey(str):
    """A bare `<<`. In quotes it is an ordinary key."""


class _Builder:
    def __init__(self) -> None:
        self.document: Any = None
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def take(self, event: Any) -> None:
        if (tag := getattr(event, "tag", None)) not in _TAGS:
            raise ParseError(f"the tag {str(tag).replace(_CORE, '!!')} has no meaning in a plan")
        if isinstance(event, yaml.ScalarEvent):
            size = self._grow(len(event.value) + 1)
            self._add(_scalar(event, bool(self._open) and self._open[-1].awaits_key()), event.anchor, size)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._start({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self._open.pop()
            self._add(_merged(done.value), done.anchor, self._size - done.size_before)
        elif isinstance(event, yaml.AliasEvent):
            self._repeat(str(event.anchor))

    def _start(self, empty: Any, anchor: str | None) -> None:
        if len(self._open) >= limits.NESTING:
            raise TooDeep
        self._anchors.pop(anchor or "", None)
        self._open.append(_Open(empty, anchor, self._size))
        self._grow(1)

    def _repeat(self, anchor: str) -> None:
        if anchor in self._anchors:
            value, size = self._anchors[anchor]
            self._add(value, None, self._grow(size))
        elif any(part.anchor == anchor for part in self._open):
            raise TooDeep  # It holds itself.
        else:
            raise ParseError(f"*{anchor} has no &{anchor} before it; quote text that starts with *")

    def _grow(self, size: int) -> int:
        self._size += size
        if self._size > limits.REQUEST_BYTES:
            raise TooLarge
        return size

    def _add(self, value: Any, anchor: str | None, size: int) -> None:
        if anchor:
            self._anchors[anchor] = value, size
        if self._open:
            self._open[-1].add(value)
        elif self.document is None:
            self.document = value
        elif value is not None:
            raise ParseError("a second document ends here; a file holds one plan")


def _scalar(event: yaml.ScalarEvent, is_key: bool) -> Any:
    text = event.value
    if event.tag in _TEXT_TAGS or (event.style and event.tag is None):
        return text
    if is_key:
        return _MergeKey(text) if text == "<<" else text
    if text in _NULLS:
        return None
    if text in _TRUTHS:
        return RawScalar(text, _TRUTHS[text])
    if _INTEGER.fullmatch(text):
        return integer(text)
    return fraction(text) if _FRACTION.fullmatch(text) else text


def _merged(value: Any) -> Any:
    if not (isinstance(value, dict) and any(isinstance(key, _MergeKey) for key in value)):
        return value
    sources = value.pop("<<")
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise ParseError("the << in the object that ends here should merge objects")
        value.update({key: part for key, part in source.items() if key not in value})
    return value
