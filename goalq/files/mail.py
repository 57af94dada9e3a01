"""The text of an email in an eml file, with that of its attachments."""

from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage

import webencodings
from markdownify import markdownify

from goalq.files import office
from goalq.files.document import Document
from goalq.files.options import ReadOptions

MAX_PARTS = 20

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")

ReadPart = Callable[[str, bytes, str, ReadOptions], Document]
"""Reads a part from its name, content, type and options."""


def read_mail(name: str, data: bytes, options: ReadOptions, read_part: ReadPart) -> Document:
    """Read a message, and those that it forwards. Raises InvalidInput."""
    texts, left_out, read = [], [], 0
    with office.reading(name):
        for part in _parts(message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)):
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


def _parts(message: EmailMessage) -> Iterator[EmailMessage | str]:
    """Yield each message's headers as text, and the parts that have content."""
    yield "\n".join(f"{name}: {value}" for name in _HEADERS for value in message.get_all(name, ()))
    if not message.is_multipart():
        yield message
        return
    parts = [part for part in message.get_payload() if isinstance(part, EmailMessage)]
    # The last alternative is the fullest. The first is often only "This message needs HTML".
    if message.get_content_subtype() == "alternative":
        bodies = [part for part in parts if part.get_body(("related", "html", "plain")) is not None]
        parts = [part for part in parts if part not in bodies[:-1]]
    for part in parts:
        yield from _parts(part)


def _read(part: EmailMessage, name: str, options: ReadOptions, read_part: ReadPart) -> Document:
    # As browsers read the label, since mail that says gb2312 or latin-1 uses their supersets.
    if declared := webencodings.lookup(part.get_content_charset("").removeprefix("us-ascii")):
        options = options.model_copy(update={"encoding": options.encoding or declared.codec_info.name})
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    text, left_out = read_part(name, content, part.get_content_type(), options)
    if part.get_content_type() == "text/html":
        text = markdownify(text, escape_underscores=False, escape_asterisks=False, table_infer_header=True)
    return Document(text, left_out)
