"""PDF, docx, xlsx and eml attachments: their text, and what is named as left out."""

import base64
from email.message import EmailMessage

import pytest
from pypdf.generic import ArrayObject, DecodedStreamObject, NumberObject, TextStringObject

from goalq.errors import InvalidInput, LimitExceeded
from goalq.files import pdf as pdf_reader
from goalq.files.attachments import read_local
from goalq.files.text import shown_text
from goalq.goal.parse import parse_spec
from tests.files.samples import (
    PNG,
    changed_pdf,
    chinese_pdf,
    dictionary,
    docx,
    form_pdf,
    paragraph,
    pdf,
    table_pdf,
    workbook,
)


def attached(files, **options):
    return parse_spec({"goal": "Read", "files": read_local(files), "read_options": options}).files


def read(name, data, **options):
    """What the model is shown, and what the report names."""
    (file,) = attached({name: data}, **options)
    text = shown_text(name, data, file.content_type, file.options)
    assert all(sentence in text for sentence in file.left_out)
    return text, file.left_out


def test_a_filled_form_shows_its_values_and_comments():
    text = "[page 1]\nName:\n[field] name: 王芳\n[field] agree: Off\n[comment] Not signed"
    assert read("form.pdf", form_pdf()) == (text, [])


@pytest.mark.parametrize("has_form", [True, False])
def test_a_list_shows_its_choice_and_a_stamp_is_named(has_form):
    def fill(writer, page):
        box, text = ArrayObject(map(NumberObject, (0, 0, 50, 20))), TextStringObject
        options = ArrayObject([ArrayObject([text("1"), text("Tea")]), ArrayObject([text("2"), text("Rice")])])
        field = dictionary(Subtype="/Widget", Rect=box, FT="/Ch", T=text("item"), V=text("2"), Opt=options)
        for annotation in field, dictionary(Subtype="/Stamp", Rect=box):
            writer.add_annotation(0, annotation)
        if has_form:
            writer.root_object.update(
                dictionary(AcroForm=dictionary(Fields=ArrayObject(page["/Annots"][:1])))
            )

    text, (named,) = read("a.pdf", changed_pdf(fill, "Order"))
    assert text.endswith("[field] item: " + ("Rice" if has_form else "2")) and named.startswith("Stamps")


@pytest.mark.parametrize(
    ("ordering", "text", "left_out"),
    [
        ("GB1", "发票金额", []),
        ("Identity", "\ufffd" * 4, ["Some text on page 1 is in a font that cannot be read."]),
    ],
)
def test_chinese_with_no_unicode_map_is_read_or_named(ordering, text, left_out):
    shown, named = read("a.pdf", chinese_pdf(ordering))
    assert (shown.rpartition("\n")[2], named) == (text, left_out)


def test_a_table_in_a_pdf_keeps_its_rows():
    text, _ = read("a.pdf", table_pdf([["Item", "Price"], ["Green tea", "4.50"]]))
    assert text == "[page 1]\nItem Price\nGreen tea 4.50"


def test_what_a_pdf_holds_besides_text_is_named_before_its_text():
    def scan(writer, page):
        (content := DecodedStreamObject()).set_data(b"q 9 0 0 9 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q")
        page.replace_contents(content)
        writer.add_attachment("invoice.xml", b"<a/>")

    text, left_out = read("a.pdf", changed_pdf(scan, *["Paid"] * (pdf_reader.MAX_PAGES + 1)))
    assert left_out == [
        "Only the first 500 of its 501 pages were read.",
        "The files that are embedded in it were not read.",
        "There is no text on page 1; it may be a scan.",
    ]
    assert text.startswith(f"[{left_out[0]}")


def test_a_word_document_is_read_with_its_tables_header_and_changes():
    rows = [("商品", "数量", "价格"), ("Cup", "", "9")]
    table = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(c)}</w:tc>' for c in row)}</w:tr>" for row in rows)
    changes = "<w:p><w:del><w:r><w:delText>30</w:delText></w:r></w:del>"
    changes += "<w:ins><w:r><w:t>60 days</w:t></w:r></w:ins></w:p>"
    copies = "".join(f"<mc:{tag}>{paragraph('Box')}</mc:{tag}>" for tag in ("Choice", "Fallback"))
    box = f"<mc:AlternateContent>{copies}</mc:AlternateContent>"
    comment = f'<w:comment w:id="0" w:author="Kim">{paragraph("Too long")}</w:comment>'
    body = f"{changes}<w:tbl>{table}</w:tbl>{box}"
    text, left_out = read("upload", docx(body, header=paragraph("Draft"), comments=comment))
    assert text.partition("\n")[2].split("\n\n") == [
        "[header]\nDraft",
        "60 days\n| 商品 | 数量 | 价格 |\n| Cup |  | 9 |\nBox",
        "[comments]\nKim: Too long",
    ]
    assert left_out == ["1 image was not read.", "Text that was deleted with changes tracked was not read."]


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>"


A, B = (f"<w:tc>{paragraph(text)}</w:tc>" for text in "AB")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<w:p>" + run("10") + run("2", '<w:vertAlign w:val="superscript"/>') + "</w:p>", "10^2"),
        ("<w:p>" + run("90", "<w:strike/>") + run("80", '<w:strike w:val="0"/>') + "</w:p>", "~~90~~80"),
        ("<w:p>" + run("cost", "<w:vanish/>") + "</w:p>", "[hidden: cost]"),
        ("<w:p><w:r><w:noBreakHyphen/><w:t>5</w:t></w:r></w:p>", "-5"),
        ('<w:p><w:r><w:sym w:font="Wingdings 2" w:char="0052"/><w:t>同意</w:t></w:r></w:p>', "☑同意"),
        (
            f"<w:p><w:r><w:ruby><w:rt>{run('chá')}</w:rt><w:rubyBase>{run('茶')}</w:rubyBase></w:ruby></w:r></w:p>",
            "(chá)茶",
        ),
        (table(f"{A}<w:sdt><w:sdtPr/><w:sdtContent>{B}</w:sdtContent></w:sdt>"), "| A | B |"),
        (table(A + B, f'<w:trPr><w:gridBefore w:val="1"/></w:trPr>{B}'), "| A | B |\n|  | B |"),
        (table(f"{A}<w:tc>{table(B + B)}</w:tc>{A}"), "| A | B B | A |"),
    ],
)
def test_what_changes_the_meaning_of_a_word_document_is_kept(body, text):
    assert read("a.docx", docx(body))[0].partition("\n")[2] == text


def test_a_document_that_unpacks_too_far_is_refused_when_it_is_submitted():
    with pytest.raises(LimitExceeded, match=r"a\.docx unpacks to 21 MB; the limit is 20 MB"):
        attached({"a.docx": docx(" " * 21_000_000)})


def test_a_workbook_shows_its_visible_sheets_or_the_one_that_is_named():
    book = workbook(lambda _, sheet: sheet.hide(), May=[["id", "n"], ["007", 1.5]], June=[["a,b"]], Old=[[1]])
    text, left_out = read("a.xlsx", book)
    assert text.endswith('[sheet "May"]\nid,n\n007,1.5\n[sheet "June"]\n"a,b"')
    assert left_out == ["These sheets were not read: 'Old' (hidden)."]
    assert read("a.xlsx", book, sheet="Old")[1] == ["These sheets were not read: 'May', 'June'."]
    with pytest.raises(InvalidInput, match="no sheet 'July'"):
        read("a.xlsx", book, sheet="July")


def test_a_date_that_lost_its_format_is_shown_as_a_date():
    text, _ = read("a.xlsx", workbook(S=[["date", "amount"], [45366, 45366]]))
    assert text.splitlines()[-1] == "2024-03-15,45366"


def test_an_email_is_read_with_its_attachments_and_what_it_forwards():
    inner, mail = EmailMessage(), EmailMessage()
    inner["Subject"] = "Earlier"
    inner.set_content("朱镕基".encode("gbk"), "text", "plain", params={"charset": "gb2312"})
    mail["From"], mail["Subject"] = "王芳 <wang@example.com>", "退款"
    mail.set_content("This message needs HTML.")
    mail.add_alternative("<style>p {}</style><p>Refund <b>A_1</b></p>", subtype="html")
    mail.add_attachment(pdf("Total 12"), "application", "octet-stream", filename="bill.pdf")
    mail.add_attachment(PNG, "image", "png", filename="cat.png")
    mail.add_attachment(inner)
    text, left_out = read("a.eml", mail.as_bytes())
    assert text.partition("\n")[2].split("\n\n") == [
        "From: 王芳 <wang@example.com>\nSubject: 退款",
        "Refund **A_1**",
        "[attachment bill.pdf]\n[page 1]\nTotal 12",
        "[attachment cat.png]",
        "Subject: Earlier",
        "朱镕基",
    ]
    assert left_out == ["cat.png is an image, which was not read."]


def parts(kind, *each, end="--b--"):
    return f"Content-Type: multipart/{kind}; boundary=b\n\n" + "".join(f"--b\n{p}\n" for p in each) + end


HTML = "Content-Type: text/html\n\n"
FORWARDED = "Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"Subject: Old\n\nPay").decode()


@pytest.mark.parametrize(
    ("mail", "text"),
    [
        ("Subject: 退款\nContent-Type: text/plain; charset=gb2312\n\n好", "Subject: 退款\n\n好"),
        ("Subject: =?gb2312?B?1uzpRrv5?=\n\nHi", "Subject: 朱镕基\n\nHi"),
        ('To: a@, "b\n\nHi', 'To: a@, "b\n\nHi'),
        (HTML + "10<sup>2</sup>", "10<sup>2</sup>"),
        (parts("alternative", "\nPay", HTML + "<div></div>"), "Pay"),
        (parts("mixed", f"Content-Type: message/rfc822\n{FORWARDED}"), "Subject: Old\n\nPay"),
        (
            parts("mixed", f"Content-Type: application/octet-stream; name=a.eml\n{FORWARDED}"),
            "Subject: Old\n\nPay",
        ),
        (parts("mixed", "\nPay", end=""), "[It may be cut short, since a part has no proper end.]\nPay"),
    ],
)
def test_mail_as_real_programs_write_it_is_read(mail, text):
    assert read("a.eml", mail.encode("gbk"))[0] == text


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.docx", docx("")[:100], "is damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0" + bytes(600), "from before 2007"),
        ("a.gz", b"\x1f\x8b\x08" + bytes(20), "application/gzip"),
    ],
    ids=["cut", "old", "other"],
)
def test_a_file_that_cannot_be_read_is_kept_for_tools_and_named(name, data, words):
    assert words in read(name, data)[1][0]


@pytest.mark.parametrize("start", ["GIFT_CARD", "GIF89a", "BMI", "%PDFs", "RIFF,ab,WEBPVP8", "MZ", "ID3"])
def test_text_that_starts_like_another_kind_of_file_is_text(start):
    assert read("a.csv", f"{start},n\n1,2\n".encode()) == (f"{start},n\n1,2\n", [])


def test_an_unsure_encoding_is_asked_for_and_a_file_may_have_its_own(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("订单号,金额".encode("gbk"))
    with pytest.raises(InvalidInput, match="Give its encoding"):
        attached([path])
    files = attached([path, {"name": "b.csv", "text": "é"}], encoding="gbk")
    assert [shown_text(f.name, f.data, f.content_type, f.options) for f in files] == ["订单号,金额", "é"]
    assert attached([{"path": path, "read_options": {"encoding": "gbk"}}])[0].options.encoding == "gbk"
