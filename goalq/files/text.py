"""The text of a file, for a model to read. A format's library is imported when a file needs it."""

import csv
import io

from goalq.errors import InvalidInput
from goalq.files import office
from goalq.files.document import Document
from goalq.files.kinds import IMAGE_TYPES, MAIL, PDF, by_content
from goalq.files.options import NO_OPTIONS, ReadOptions
from goalq.files.tables import workbook
from goalq.files.tables.cells import cell_text
from goalq.serialization.decoding import decode


def read_file(name: str, data: bytes, content_type: str, options: ReadOptions = NO_OPTIONS) -> Document:
    """Read a PDF, xlsx, docx or eml file, or text in any usual encoding. Raises InvalidInput."""
    if content_type == MAIL or name.lower().endswith(".eml"):
        from goalq.files.mail import read_mail

        return read_mail(name, data, options, _mail_part)
    return _read_part(name, data, content_type, options)


def shown_text(name: str, data: bytes, content_type: str, options: ReadOptions = NO_OPTIONS) -> str:
    """Return a file's text, or a note on why it has none. That is no error, since a tool may read it."""
    try:
        return read_file(name, data, content_type, options).shown()
    except InvalidInput as error:
        return f"[Its text cannot be shown, though a tool can load the file. {error}]"


def _mail_part(name: str, data: bytes, content_type: str, options: ReadOptions) -> Document:
    try:
        return _read_part(name, data, content_type, options)
    except InvalidInput as error:
        return Document("", [str(error)])


def _read_part(name: str, data: bytes, content_type: str, options: ReadOptions) -> Document:
    kind = by_content(data)
    if PDF in (kind, content_type):
        from goalq.files.pdf import read_pdf

        return read_pdf(name, data)
    if workbook.is_workbook(name, data):
        return _read_workbook(name, data, options.sheet)
    if office.holds(name, data, "word/", (".docx", ".doc")):
        from goalq.files.word import read_word

        return read_word(name, data)
    if kind:
        what = "an image" if kind in IMAGE_TYPES else f"of the type {kind}"
        raise InvalidInput(f"{name} is {what}, which was not read.")
    return Document(decode(data, name, encoding=options.encoding), [])


def _read_workbook(name: str, data: bytes, stated: str | None) -> Document:
    """Each sheet becomes CSV, with all its rows, titles and totals."""
    sheets, left_out = workbook.read_sheets(name, data)
    if stated is None:
        read = [sheet for sheet in sheets if sheet.lines and not sheet.hidden]
    else:
        read = [workbook.choose_sheet(name, sheets, stated, set())]
    text = io.StringIO()
    for sheet in read:
        left_out += sheet.on_marks()
        text.write(f'[sheet "{sheet.name}"]\n')
        csv.writer(text, lineterminator="\n").writerows(map(cell_text, line.cells) for line in sheet.lines)
    return Document(text.getvalue(), left_out + workbook.other_sheets(sheets, [each.name for each in read]))
