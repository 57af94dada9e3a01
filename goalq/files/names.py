"""The names and content types of artifacts."""

import mimetypes
import unicodedata

from goalq.errors import InvalidInput

_MAX_NAME_BYTES = 255


def check_name(name: str) -> None:
    """Raise InvalidInput unless `name` can name an artifact."""
    unfit = any(letter in "/\\" or unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unfit or not name.strip(". ") or len(name.encode()) > _MAX_NAME_BYTES:
        raise InvalidInput(
            f"{name[:80]!r} cannot name an artifact. Use a file name of up to {_MAX_NAME_BYTES} bytes, "
            "with no slashes or control characters."
        )


def guess_type(name: str, *, is_text: bool = False) -> str:
    """Return the content type that a name suggests. `is_text` means that the content is UTF-8 text."""
    guess, compression = mimetypes.guess_type(f"/{name}")
    if not guess or compression:
        guess = "text/plain" if is_text else "application/octet-stream"
    return f"{guess}; charset=utf-8" if is_text and guess.startswith("text/") else guess
