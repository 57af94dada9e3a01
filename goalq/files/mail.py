"""The text of an email in an eml file, with that of its attachments."""

import base64
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from email import errors, message_from_bytes, policy
from email.header import decode_header
from email.message import EmailMessage
from typing import cast

import webencodings
from markdownify import markdownify

from goalq.files import office
from goalq.files.document import Document
from goalq.files.options import ReadOptions

MAX_PARTS = 20

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_CUT_SHORT = (errors.CloseBoundaryNotFoundDefect, errors.InvalidBase64LengthDefect)

ReadPart = Callable[[str, bytes, str, ReadOptions], Document]
"""Reads a part from its name, content, type and options."""


def read_mail(name: str, data: bytes, options: ReadOptions, read_part: ReadPart) -> Document:
    """Read a message, and those that it forwards. Raises InvalidInput."""
    texts, left_out, read = [], [], 0
    with office.reading(name):
        message = _parse(data)
        if any(isinstance(defect, _CUT_SHORT) for part in message.walk() for defect in part.defects):
            left_out.append("It may be cut short, since a part has no proper end.")
        for part in _parts(message):
            if isinstance(part, str):
                texts.append(part)
            elif (read := read + 1) <= MAX_PARTS:
                file = part.get_filename()
                text, gaps = _read(part, file or "Its body", options, read_part)
                texts.append(f"[attachment {file}]\n{text}" if file else text)
                left_out += [gap if not file or gap.startswith(file) else f"{file}: {gap}" for gap in gaps]
    if read > MAX_PARTS:
        left_out.append(f"Only the first {MAX_PARTS} of its {read:,} parts were read.")
    return Document("\n\n".join(text.strip() for text in texts if text.strip()), left_out)


def _parse(data: bytes) -> EmailMessage:
    return message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)


def _parts(message: EmailMessage) -> Iterator[EmailMessage | str]:
    """Yield each message's headers as text, and the parts that have content."""
    yield "\n".join(_headers(message))
    if not message.is_multipart():
        content = message.get_payload(decode=True)
        is_mail = isinstance(content, bytes) and message.get_filename("").lower().endswith(".eml")
        yield from _parts(_parse(cast("bytes", content))) if is_mail else [message]
        return
    parts = [part for part in message.get_payload() if isinstance(part, EmailMessage)]
    # Some programs encode a forwarded message, which the standard forbids and the parser ignores.
    if message.get_content_maintype() == "message" and message["Content-Transfer-Encoding"] == "base64":
        parts = [part if part.keys() else _parse(base64.b64decode(str(part.get_payload()))) for part in parts]
    # The last alternative is the fullest. The first is often only "This message needs HTML".
    if message.get_content_subtype() == "alternative":
        bodies = [part for part in parts if part.get_body(("related", "html", "plain")) is not None]
        fullest = [part for part in bodies if not _is_blank(part)][-1:]
        parts = [part for part in parts if part in fullest or part not in bodies]
    for part in parts:
        yield from _parts(part)


def _is_blank(part: EmailMessage) -> bool:
    content = part.get_payload(decode=True)
    return isinstance(content, bytes) and not markdownify(content.decode("latin-1")).strip()


def _headers(message: EmailMessage) -> Iterator[str]:
    """Addresses are not parsed, since the parser raises at some that are malformed."""
    label = next(filter(None, message.get_charsets()), "utf-8")
    for name in _HEADERS:
        for value in (value for key, value in message.raw_items() if key.lower() == name.lower()):
            written = "".join(str(value).splitlines()).encode("ascii", "surrogateescape").decode("latin-1")
            words: Iterable[tuple[str | bytes, str | None]] = [(written, None)]
            with suppress(errors.HeaderParseError):
                words = decode_header(written)
            yield f"{name}: {''.join(_word(word, own, label) for word, own in words)}"


def _word(word: str | bytes, own_label: str | None, body_label: str) -> str:
    """A word with no label should be in UTF-8. Older programs write it as they write the body."""
    data = word.encode("latin-1") if isinstance(word, str) else word
    with suppress(UnicodeError):
        return data.decode(_encoding(own_label or "") or "utf-8")
    return data.decode(_encoding(own_label or body_label) or "utf-8", "replace")


def _encoding(label: str) -> str | None:
    """As browsers read the label, since mail that says gb2312 or latin-1 uses their supersets."""
    declared = webencodings.lookup(label.removeprefix("us-ascii"))
    return str(declared.codec_info.name) if declared else None


def _read(part: EmailMessage, name: str, options: ReadOptions, read_part: ReadPart) -> Document:
    options = options.model_copy(
        update={"encoding": options.encoding or _encoding(part.get_content_charset(""))}
    )
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    text, left_out = read_part(name, content, part.get_content_type(), options)
    if part.get_content_type() == "text/html":
        text = markdownify(
            text,
            escape_underscores=False,
            escape_asterisks=False,
            table_infer_header=True,
            sup_symbol="<sup>",
        )
    return Document(text, left_out)
