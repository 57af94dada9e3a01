"""Small files of each kind."""

import base64
import io
import zipfile

import xlsxwriter
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    TextStringObject,
)

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
JPEG = b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + bytes(range(256))
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(finish=None, **sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(map(list, rows)):
                sheet.write_row(number, 0, row)
        if finish:
            finish(book, sheet)
    return file.getvalue()


def edited(data, path, edit):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name == path else old.read(name))
    return file.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body, **parts):
    def links(**targets):
        listed = (f'<Relationship Id="{k}" Type="{LINK}/{k}" Target="{to}"/>' for k, to in targets.items())
        return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{"".join(listed)}</Relationships>'

    spaces = f'xmlns:w="{WORD}" xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", links(officeDocument="word/document.xml"))
        archive.writestr("word/_rels/document.xml.rels", links(**{kind: f"{kind}.xml" for kind in parts}))
        archive.writestr("word/document.xml", f"<w:document {spaces}><w:body>{body}</w:body></w:document>")
        for kind, xml in parts.items():
            tag = {"header": "hdr"}.get(kind, kind)
            archive.writestr(f"word/{kind}.xml", f"<w:{tag} {spaces}>{xml}</w:{tag}>")
        archive.writestr("word/media/logo.png", PNG)
    return file.getvalue()


def pdf(*pages, password=None):
    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(300, 100), DecodedStreamObject()
        font = dictionary(
            Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Courier")
        )
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        content.set_data(f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def dictionary(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{name}"): NameObject(value) if type(value) is str else value
            for name, value in entries.items()
        }
    )


def changed_pdf(change, *pages):
    writer = PdfWriter(clone_from=io.BytesIO(pdf(*pages)))
    change(writer, writer.pages[0])
    writer.write(file := io.BytesIO())
    return file.getvalue()


def form_pdf():
    def fill(writer, page):
        box = ArrayObject(map(NumberObject, (0, 0, 50, 20)))
        name, note = TextStringObject("name"), TextStringObject("Not signed")
        fields = [
            dictionary(Subtype="/Widget", Rect=box, FT="/Tx", T=name, V=TextStringObject("王芳")),
            dictionary(Subtype="/Widget", Rect=box, FT="/Btn", T=TextStringObject("agree"), V="/Off"),
        ]
        for annotation in (*fields, dictionary(Subtype="/Text", Rect=box, Contents=note)):
            writer.add_annotation(0, annotation)
        writer.root_object.update(dictionary(AcroForm=dictionary(Fields=ArrayObject(page["/Annots"][:2]))))

    return changed_pdf(fill, "Name:")


def chinese_pdf(ordering):
    def write(_, page):
        system = dictionary(Registry=TextStringObject("Adobe"), Ordering=TextStringObject(ordering))
        inner = dictionary(Type="/Font", Subtype="/CIDFontType0", BaseFont="/STSong", CIDSystemInfo=system)
        font = dictionary(
            Type="/Font", Subtype="/Type0", Encoding="/Identity-H", DescendantFonts=ArrayObject([inner])
        )
        page["/Resources"].update(dictionary(Font=dictionary(F1=font)))
        (content := DecodedStreamObject()).set_data(b"BT /F1 12 Tf 10 50 Td <063f0bd008c1062d> Tj ET")
        page.replace_contents(content)

    return changed_pdf(write, "a")


def table_pdf(rows):
    def write(_, page):
        cells = (
            (10 + 100 * x, 80 - 20 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row)
        )
        drawn = " ".join(f"BT /F1 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in cells)
        (content := DecodedStreamObject()).set_data(drawn.encode())
        page.replace_contents(content)

    return changed_pdf(write, "a")
