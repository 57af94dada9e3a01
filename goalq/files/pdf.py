"""The text of a PDF, with the values of its form and its comments."""

import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby
from typing import Any
from unicodedata import bidirectional

import pypdfium2
from pypdfium2 import raw

from goalq.errors import InvalidInput
from goalq.files.document import Document

MAX_PAGES = 500

_UNREADABLE = "\ufffd"
_MARKS = (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_STRIKEOUT, raw.FPDF_ANNOT_INK, raw.FPDF_ANNOT_FILEATTACHMENT)
# PDFium cannot be used by two threads at once, even on different files.
_LOCK = threading.Lock()


def read_pdf(name: str, data: bytes) -> Document:
    """Read a PDF page by page. Raises InvalidInput."""
    with _LOCK:
        try:
            with closing(pypdfium2.PdfDocument(data)) as pdf:
                return _read(pdf)
        except pypdfium2.PdfiumError as error:
            locked = error.err_code == raw.FPDF_ERR_PASSWORD
            raise InvalidInput(f"{name} {'needs a password' if locked else 'is damaged'}.") from None


def _read(pdf: Any) -> Document:
    left_out = []
    if len(pdf) > MAX_PAGES:
        left_out.append(f"Only the first {MAX_PAGES} of its {len(pdf):,} pages were read.")
    if pdf.count_attachments():
        left_out.append("The files that are embedded in it were not read.")
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        left_out.append("Its form is of the XFA kind, whose values were not read.")
    pdf.init_forms()
    texts, gaps = [], defaultdict(list)
    for number in range(1, min(len(pdf), MAX_PAGES) + 1):
        with closing(pdf[number - 1]) as page:
            text = "\n".join(filter(None, [_text(page), *dict.fromkeys(_annotations(pdf, page))]))
            for gap in filter(None, (_gap(page, text), _marks_gap(page))):
                gaps[gap].append(number)
        texts.append(f"[page {number}]\n{text}")
    return Document("\n".join(texts), left_out + [gap.format(_pages(each)) for gap, each in gaps.items()])


def _gap(page: Any, text: str) -> str | None:
    """Say what the page shows that its text does not, with a place for the pages' numbers."""
    if _UNREADABLE in text:
        return "Some text on {} is in a font that cannot be read."
    if not text.strip():
        return "There is no text on {}; it may be a scan." if any(page.get_objects()) else None
    return "The images on {} were not read." if any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])) else None


def _marks_gap(page: Any) -> str | None:
    marked = any(raw.FPDFAnnot_GetSubtype(annotation) in _MARKS for annotation in _each_annotation(page))
    return (
        "Stamps, strike-outs, handwriting or files that were added to {} were not read." if marked else None
    )


def _text(page: Any) -> str:
    with closing(page.get_textpage()) as found:
        indices = range(found.count_chars())
        unmapped = {index for index in indices if raw.FPDFText_HasUnicodeMapError(found, index) == 1}
        if not unmapped:
            # U+0002 stands for the hyphen of a word that is broken across lines.
            return str(found.get_text_bounded()).replace("\r\n", "\n").replace("\x02", "-")
        letters = (_UNREADABLE if i in unmapped else chr(raw.FPDFText_GetUnicode(found, i)) for i in indices)
        # An unmapped code that falls in a right-to-left script is passed on as a letter, with no flag.
        text = "".join(_UNREADABLE if bidirectional(c) in ("R", "AL", "AN") else c for c in letters)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\r\n", "\n")


def _each_annotation(page: Any) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            yield annotation
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _annotations(pdf: Any, page: Any) -> Iterator[str]:
    """Yield the page's fields and comments, which are kept apart from its text."""
    for annotation in _each_annotation(page):
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET:
            name, label, value = _field(pdf.formenv, annotation)
            yield f"[field] {name}{f' ({label})' if label and label != name else ''}: {value}"
        elif comment := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
            yield f"[comment] {comment}"


def _field(form: Any, widget: Any) -> list[str]:
    """Return a field's name, label and value."""
    if not form:  # Merging files often drops the form, and keeps its fields.
        return [_string(raw.FPDFAnnot_GetStringValue, widget, key) for key in (b"T", b"TU", b"V")]
    name, label, value = (
        _string(getattr(raw, f"FPDFAnnot_GetFormField{part}"), form, widget)
        for part in ("Name", "AlternateName", "Value")
    )
    # A list's value is a code for its first choice alone.
    chosen = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, widget, index)
        for index in range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if raw.FPDFAnnot_IsOptionSelected(form, widget, index)
    ]
    return [name, label, ", ".join(chosen) or value]


def _string(get: Callable[..., int], *args: Any) -> str:
    size = get(*args, None, 0)
    buffer = ctypes.create_string_buffer(size)
    get(*args, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _pages(numbers: list[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"page{'s' * (len(numbers) > 1)} {listed}"
