"""Small files of each kind."""

import base64
import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
JPEG = b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + bytes(range(256))


def pdf(*pages, password=None):
    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(300, 100), DecodedStreamObject()
        font = _dictionary(
            Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Courier")
        )
        page[NameObject("/Resources")] = _dictionary(Font=_dictionary(F1=font))
        content.set_data(f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _dictionary(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})
