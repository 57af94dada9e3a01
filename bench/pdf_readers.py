"""Which PDF library finds what in a form, a table and Chinese text, and how fast.

    pip install pdfminer.six && python -m bench.pdf_readers

pypdfium2 is measured through goalq's reader, and the others through their calls for text and form fields.
"""

import io
import time
from collections.abc import Callable
from importlib import import_module

import pypdf

from goalq.files.pdf import read_pdf
from tests.files.samples import chinese_pdf, form_pdf, pdf, table_pdf

ROWS = [["Item", "Count", "Price"], ["Green tea", "2", "4.50"], ["Cup", "12", "9.00"]]
CASES = {
    "form": (form_pdf(), "王芳"),
    "table": (table_pdf(ROWS), "Green tea 2 4.50"),
    "Chinese with no ToUnicode": (chinese_pdf("GB1"), "发票金额"),
}


def with_pypdf(data: bytes) -> str:
    reader = pypdf.PdfReader(io.BytesIO(data))
    return "\n".join([*(page.extract_text() for page in reader.pages), str(reader.get_form_text_fields())])


READERS: dict[str, Callable[[bytes], str]] = {
    "pypdfium2": lambda data: read_pdf("a.pdf", data).text,
    "pypdf": with_pypdf,
    "pdfminer.six": lambda data: import_module("pdfminer.high_level").extract_text(io.BytesIO(data)),
}

if __name__ == "__main__":
    long = pdf(*["Some words. " * 200] * 100)
    for name, read in READERS.items():
        found = {case: wanted in read(data) for case, (data, wanted) in CASES.items()}
        start = time.process_time()
        read(long)
        print(f"{name}: {found}; 100 pages in {time.process_time() - start:.2f} s")
