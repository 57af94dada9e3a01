"""Reading a YAML plan as JSON data.

PyYAML parses the text and links the aliases, but the values are made here. Its own follow YAML 1.1, where
`no` is false, `12:30` is 750 and `010` is 8, and it keeps the last of two equal keys.
"""

import re
from contextlib import suppress
from typing import Any

import yaml

from goalq import limits
from goalq.plan.scalars import ParseError, RawScalar, TooLarge, fraction, integer

_INTEGER = re.compile(r"-?(0|[1-9][0-9]*)")
_FRACTION = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = ("true", "True", "TRUE", "false", "False", "FALSE")
_TEXT_TAGS = ("!!str", "!!timestamp")
_TAGS = ("", *_TEXT_TAGS, "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map")
_INDENT = re.compile(r"^[ \t\xa0]*+(?:-[ \t\xa0]++)*+(?:\w++:\xa0)?", re.MULTILINE)
_WIDE_COLON = re.compile(r"[\s-]*+\w++：")


def read_yaml(text: str) -> Any:
    """Return the document's data, with RawScalars. Raises ParseError, TooLarge or RecursionError."""
    try:
        return _Loader(text).read()
    except yaml.YAMLError as error:
        # YAML forbids tabs in an indent. They are allowed here if their width makes no difference.
        readings = []
        for spaced in {_indent_with_spaces(text, width) for width in (2, 4, 8)} - {text}:
            with suppress(yaml.YAMLError, ParseError):
                readings.append(_Loader(spaced).read())
        if readings and all(reading == readings[0] for reading in readings):
            return readings[0]
        raise _parse_error(error, text) from None


class _Loader(yaml.composer.Composer, yaml.resolver.BaseResolver):
    """PyYAML's composer over libyaml's parser. The composer in C would crash on deep nesting."""

    def __init__(self, text: str) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.resolver.BaseResolver.__init__(self)
        parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
        self.check_event = lambda *kinds: isinstance(parser.peek_event(), kinds)
        self.peek_event, self.get_event = parser.peek_event, parser.get_event
        self._converted: dict[yaml.Node, tuple[Any, int]] = {}
        self._size = 0

    def read(self) -> Any:
        data = None
        while self.check_node():
            node: Any = self.get_node()
            if (value := self._value(node)) is not None and data is not None:
                raise _error_at(node, "a second document starts here; a file holds one plan")
            data = data if value is None else value
        return data

    def resolve(self, *_: Any) -> str:
        return ""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be defined again.
        elif (name := event.anchor) not in self.anchors:
            raise _error_at(event, f"*{name} has no &{name} before it; quote text that starts with *")
        return super().compose_node(parent, index)

    def _value(self, node: yaml.Node) -> Any:
        """Convert a node once, but count its size for every alias of it."""
        start = self._size
        if node not in self._converted:
            self._size += 1 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
            self._converted[node] = self._convert(node), self._size - start
        value, size = self._converted[node]
        self._size = start + size
        if self._size > limits.REQUEST_BYTES:
            raise TooLarge
        return value

    def _convert(self, node: yaml.Node) -> Any:
        tag = node.tag.replace("tag:yaml.org,2002:", "!!")
        if tag not in _TAGS:
            raise _error_at(node, f"the tag {tag} has no meaning in a plan")
        if isinstance(node, yaml.ScalarNode):
            return node.value if tag in _TEXT_TAGS or (node.style and not tag) else _scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item) for item in node.value]
        return self._mapping(node.value)

    def _mapping(self, pairs: list[tuple[yaml.Node, yaml.Node]]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, node in pairs:
            if not isinstance(key, yaml.ScalarNode):
                raise _error_at(key, "a key should be plain text; quote text that starts with { or [")
            if key.value in own:
                raise _error_at(key, f"the key {key.value[:80]!r} is given twice")
            value = self._value(node)
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _error_at(key, "<< should merge objects")
                merged.update((name, item) for name, item in source.items() if name not in merged)
        return own | {name: item for name, item in merged.items() if name not in own}


def _scalar(text: str) -> Any:
    if text in _NULLS:
        return None
    if text in _BOOLEANS:
        return RawScalar(text, text.lower() == "true")
    if _INTEGER.fullmatch(text):
        return integer(text)
    return fraction(text) if _FRACTION.fullmatch(text) else text


def _indent_with_spaces(text: str, tab_width: int) -> str:
    return _INDENT.sub(lambda match: match[0].replace("\xa0", " ").expandtabs(tab_width), text)


def _error_at(node: Any, problem: str) -> ParseError:
    return ParseError(problem, node.start_mark.line + 1)


def _parse_error(error: yaml.YAMLError, text: str) -> ParseError:
    """Return PyYAML's error, with advice on the mistakes that are common in plans."""
    if not isinstance(error, yaml.MarkedYAMLError) or (mark := error.problem_mark) is None:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        return ParseError("this is not valid YAML: it holds a control character", line)
    cause = str(error.problem)
    if (start := error.context_mark) is not None and start.line != mark.line:
        cause += f" ({error.context} from line {start.line + 1})"
    lines = text.split("\n")
    typed = "".join(lines[mark.line : mark.line + 1])
    if "\t" in typed[: mark.column + 1]:
        cause += "; indent with spaces, not tabs"
    elif any(map(_WIDE_COLON.match, lines[max(mark.line - 1, 0) : mark.line + 1])):
        cause += "; a key ends with a plain colon and a space, not with '：'"
    elif "${" in typed or typed.count(": ") > 1:
        cause += "; quote text that holds ${...} or a colon"
    return ParseError(f"this is not valid YAML: {cause}", mark.line + 1, mark.column + 1)
