"""The readable text of a web page, at a fraction of its markup's tokens."""

import re
from html.parser import HTMLParser

_HIDDEN = {"script", "style", "template", "svg", "noscript"}
_BLOCKS = re.compile(r"p|div|br|li|tr|h[1-6]|title|pre|section|article|blockquote|table|dt|dd")


def page_text(html: str) -> str:
    reader = _Reader()
    # The parser raises at a malformed "<![", and its close() takes quadratic time over unfinished tags.
    reader.feed(html.replace("<![", "<!") + "\n")
    lines = (" ".join(line.split()) for line in "".join(reader.parts).split("\n"))
    return "\n".join(filter(None, lines))


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = 0
        self._link: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._hidden += tag in _HIDDEN
        if tag == "a":
            self._link = dict(attrs).get("href")
        self.handle_data("\n" if _BLOCKS.fullmatch(tag) else " " if tag in ("td", "th") else "")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = max(self._hidden - (tag in _HIDDEN), 0)
        if tag == "a" and self._link and not self._link.startswith(("#", "javascript:", "data:")):
            self.handle_data(f" ({self._link})")
        if _BLOCKS.fullmatch(tag):
            self.handle_data("\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data)
