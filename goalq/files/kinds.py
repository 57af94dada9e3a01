"""The content type of a file, from its first bytes."""

import re

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""The formats that all providers with vision take."""
PDF = "application/pdf"
MAIL = "message/rfc822"

_WHOLE_SIGNATURES = {"image/gif": rb"GIF8[79]a", PDF: rb"%PDF-"}


def by_content(data: bytes) -> str | None:
    """Return the type of a binary file or a PDF. Text has none."""
    import filetype  # Slow to import, and most goals have no files.

    kind = filetype.guess_mime(data)
    # Many signatures are a few letters that a text file can start with too, such as "GIF", "BM" or "MZ".
    is_binary = kind in (PDF, "image/jpeg", "image/png") or b"\0" in data[:1000]
    return kind if is_binary and re.match(_WHOLE_SIGNATURES.get(kind, b""), data) else None


def extension(kind: str) -> str:
    """Return the usual ending of a name, for a type that `by_content` gave."""
    import filetype

    return str(filetype.get_type(mime=kind).extension)
