"""Parses an answer's Markdown into elements for the page, which never turns a string into markup."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

# A longer answer is shown as it was written.
MAX_CHARACTERS = 200_000

Element = dict[str, Any]

_LINKABLE = re.compile("https?://|mailto:", re.IGNORECASE)
# The page's own headings take the first two levels.
_HEADINGS = {"h1": "h3", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6"}
_BLOCK_LEAVES = {"fence": "pre", "code_block": "pre"}

# CommonMark does not make `**结论：**内容` bold, since it expects a space after the punctuation. It does with
# a letter before the stars, so a noncharacter stands there during the parse.
_FILLER = "\ufdd0"
_PUNCTUATION = "[“”‘’、。《》「」『』【】（）！，：；？]"
_BESIDE_STARS = re.compile(rf"(?<={_PUNCTUATION})(?=\*\*\w)|(?<=\w\*\*)(?={_PUNCTUATION})")

# HTML and its entities stay text.
_parser = MarkdownIt("js-default").disable("entity")


def elements(text: str) -> list[Element | str] | None:
    """Return text and `{"tag", "children", ...}` nodes, or None if the text is too long or too deep."""
    if len(text) > MAX_CHARACTERS:
        return None
    tokens = _parser.parse(_BESIDE_STARS.sub(_FILLER, text))
    # The parser drops whatever is nested deeper than its limit.
    if any(token.level >= _parser.options["maxNesting"] - 1 for token in tokens):
        return None
    return _tree(tokens)


def _tree(tokens: list[Token]) -> list[Element | str]:
    root: list[Element | str] = []
    open_ = [root]
    for token in tokens:
        if token.hidden:  # The paragraphs of a tight list.
            continue
        if token.nesting < 0:
            open_.pop()
        elif token.nesting == 0:
            open_[-1] += _leaf(token)
        elif len(open_) > _parser.options["maxNesting"]:
            open_.append(open_[-1])
        else:
            opened = _opened(token)
            open_[-1].append(opened)
            open_.append(opened["children"])
    return root


def _opened(token: Token) -> Element:
    if token.tag == "a":
        return _link(str(token.attrs["href"]), [])
    element: Element = {"tag": _HEADINGS.get(token.tag, token.tag), "children": []}
    if "start" in token.attrs:
        element["start"] = token.attrs["start"]
    if "style" in token.attrs:
        element["align"] = str(token.attrs["style"]).removeprefix("text-align:")
    return element


def _leaf(token: Token) -> list[Element | str]:
    if token.type == "inline":
        return _tree(token.children or [])
    text = token.content.replace(_FILLER, "")
    if token.type == "image":
        # Loading it would tell its host whatever a model had put in the address.
        return [_link(str(token.attrs["src"]), [f"[image: {text}]"])]
    if token.tag:
        return [{"tag": _BLOCK_LEAVES.get(token.type, token.tag), "children": [text]}]
    return [text]


def _link(href: str, children: list[Element | str]) -> Element:
    if _LINKABLE.match(href):
        return {"tag": "a", "href": href, "children": children}
    return {"tag": "span", "children": children}
