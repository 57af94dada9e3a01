"""Recognises the images that models take, as bytes and as base64 inside text."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from goalq.files.kinds import IMAGE_TYPES, by_content, extension

MAX_IMAGE_BYTES = 20_000_000

# How each of those formats starts in base64.
_STARTS = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")
# `base64.encodebytes` breaks lines, which JSON then escapes.
_BASE64 = re.compile(
    rf"(?:data:image/\w+;base64,)?((?:{'|'.join(_STARTS)})[A-Za-z0-9+/]{{40,}}+"
    r"(?:(?<=[A-Za-z0-9+/]{76})(?:\\n|\n)[A-Za-z0-9+/]++)*+)={0,2}"
)
_LINE_BREAK = re.compile(r"\\n|\n")


class Image(NamedTuple):
    """An image, under a name that is made from its content."""

    name: str
    data: bytes
    content_type: str


def as_image(data: bytes) -> Image | None:
    """Return the image that `data` is, or None."""
    kind = by_content(data)
    if kind is None or kind not in IMAGE_TYPES:
        return None
    return Image(f"image-{hashlib.sha256(data).hexdigest()[:8]}.{extension(kind)}", data, kind)


def encoded_images(text: str) -> Iterator[Image]:
    """Yield the images that `text` holds as base64 or as data URLs."""
    if any(start in text for start in _STARTS):
        yield from filter(None, map(_decoded, _BASE64.finditer(text)))


def without_encoded_images(text: str) -> str:
    """Return `text` with the name of each of its `encoded_images` in place of the base64."""
    if not any(start in text for start in _STARTS):
        return text
    return _BASE64.sub(lambda found: f"[{image.name}]" if (image := _decoded(found)) else found[0], text)


def _decoded(found: re.Match[str]) -> Image | None:
    digits = _LINE_BREAK.sub("", found[1])
    return None if len(digits) % 4 == 1 else as_image(base64.b64decode(f"{digits}=="))
