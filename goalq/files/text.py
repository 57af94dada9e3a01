"""The text of a file, for a model to read."""

import io

from goalq.errors import InvalidInput, describe_error
from goalq.serialization.decoding import decode

PDF = "application/pdf"
MAX_PDF_PAGES = 500


def text_of_file(name: str, data: bytes, content_type: str) -> str:
    """Return the text of a PDF or of a text file in any usual encoding. Raises InvalidInput."""
    return _pdf_text(name, data) if content_type == PDF else decode(data, name)


def shown_text(name: str, data: bytes, content_type: str) -> str:
    """Return a file's text, or a note on why it has none. That is no error, since a tool may read it."""
    try:
        return text_of_file(name, data, content_type)
    except InvalidInput as error:
        return f"[Its text cannot be shown, though a tool can load the file. {error}]"


def _pdf_text(name: str, data: bytes) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    try:
        pages = PdfReader(io.BytesIO(data)).pages
        texts = [page.extract_text() for page in pages[:MAX_PDF_PAGES]]
    except FileNotDecryptedError:
        raise InvalidInput(f"{name} needs a password.") from None
    except Exception as error:  # A damaged file makes pypdf raise errors of many kinds.
        raise InvalidInput(f"{name} is damaged ({describe_error(error)}).") from None
    if not any(map(str.strip, texts)):
        raise InvalidInput(f"{name} has no text; it may be a scan.")
    parts = [f"[page {number}]\n{text}" for number, text in enumerate(texts, 1)]
    if len(pages) > MAX_PDF_PAGES:
        parts.append(f"[Only the first {MAX_PDF_PAGES} of its {len(pages):,} pages were read.]")
    # A font's own character map can yield half a surrogate pair, which cannot be stored.
    return "\n".join(parts).encode(errors="replace").decode()
