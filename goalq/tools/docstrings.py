"""A tool's description and those of its arguments, from a Google, NumPy or Sphinx docstring."""

import re
from collections.abc import Collection

_HEADING = re.compile(r"^(?:Args|Arguments|Parameters|Params|参数)[:：]? *\n(?:-{3,} *\n)?", re.MULTILINE)
_SPHINX_TYPE = re.compile(r"^:r?type\b.*\n?", re.MULTILINE)
# Each takes the lines that are indented further than its first.
_MORE = r"(?:\n(?P=indent) +\S.*)*"
_SPHINX = re.compile(
    rf"^(?P<indent> *):param (?:[^:\n]+ )?(?P<name>\w+):(?P<text>.*{_MORE})\n?", re.MULTILINE
)
_GOOGLE = re.compile(rf"\n*(?P<indent> *)(?P<name>\w+) *(?:\(.*?\))? *[:：](?P<text>.*{_MORE})\n?")
_NUMPY = re.compile(rf"\n*(?P<indent> *)(?P<name>\w+)(?: *:.*)?$(?P<text>{_MORE})\n?", re.MULTILINE)


def read_docstring(docstring: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """The docstring without its list of arguments, and what that list says of each."""
    entries = list(_SPHINX.finditer(docstring))
    rest = _SPHINX_TYPE.sub("", _SPHINX.sub("", docstring))
    if heading := _HEADING.search(rest):
        form, end = _NUMPY if "---" in heading[0] else _GOOGLE, heading.end()
        while (entry := form.match(rest, end)) and entry["name"] in names:
            entries.append(entry)
            end = entry.end()
        if end > heading.end():
            rest = rest[: heading.start()] + rest[end:]
    return re.sub(r"\n{2,}", "\n", rest).strip(), {e["name"]: " ".join(e["text"].split()) for e in entries}
