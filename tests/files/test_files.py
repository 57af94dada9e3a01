import base64
import io
import json
from pathlib import Path

import pytest

from goalq.errors import InvalidInput, LimitExceeded
from goalq.files import attachments
from goalq.files.attachments import attach, read_local
from goalq.files.images import as_image, encoded_images, without_encoded_images
from goalq.files.text import read_file
from goalq.goal.parse import parse_spec
from goalq_api.evaluation.cases import load_cases
from tests.files.samples import JPEG, PNG, pdf

TABLE = "商品,价格\r\n绿茶,4.5\r\n"


def text_of(name, data):
    return read_file(name, data, attach(name, data).content_type).text


def test_python_takes_paths_bytes_and_open_files():
    Path("价格.csv").write_bytes(b"a,b")
    with Path("价格.csv").open("rb") as file:
        forms = ["价格.csv", [Path("价格.csv")], {"价格.csv": b"a,b"}, ("价格.csv", b"a,b"), [file]]
        forms += [[("价格.csv", io.StringIO("a,b"))], Path().glob("*.csv")]
        for form in forms:
            assert [(f.name, f.content_type, f.data) for f in read_local(form)] == [
                ("价格.csv", "text/csv", b"a,b")
            ]
    assert read_local([PNG])[0].name.endswith(".png")


@pytest.mark.parametrize(
    ("name", "data", "content_type"),
    [
        ("photo.png", JPEG, "image/jpeg"),
        ("scan", pdf("a"), "application/pdf"),
        ("a.csv", b"BMI,kg", "text/csv"),
    ],
    ids=["jpeg", "pdf", "csv"],
)
def test_content_decides_the_type_before_the_name(name, data, content_type):
    assert attach(name, data).content_type == content_type


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (["absent.txt"], "'absent.txt': No such file"),
        (["."], "Is a directory"),
        ({"../a": b""}, "cannot name an artifact"),
        ([("a", b"1"), ("a", b"2")], "2 files are named 'a'"),
        ({"a.png": b"<html>"}, "named like an image"),
        ([3], "not int"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(files, words):
    with pytest.raises(InvalidInput, match=words):
        read_local(files)


def test_limits_are_named_and_no_more_is_read():
    with Path("huge.bin").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(LimitExceeded, match=r"huge\.bin.*20 MB"):
        read_local(["huge.bin"])
    with pytest.raises(LimitExceeded, match="50 MB in all"):
        read_local((f"{n}.bin", bytes(attachments.MAX_FILE_BYTES)) for n in range(1000))
    with pytest.raises(LimitExceeded, match="limit is 50"):
        read_local({f"{n}.txt": b"" for n in range(51)})


@pytest.mark.parametrize(
    "file", ["here.txt", {"name": "a", "path": "here.txt"}, {"name": "a", "base64": "!"}]
)
def test_a_request_cannot_name_a_path(file):
    Path("here.txt").write_text("secret")
    with pytest.raises(InvalidInput, match="base64"):
        parse_spec({"goal": "Read it", "files": [file]})


def test_an_evaluations_case_names_files_beside_it():
    Path("cases").mkdir()
    Path("cases/cat.png").write_bytes(PNG)
    Path("cases/all.jsonl").write_text(
        '{"goal": "What is it?", "files": ["cat.png"], "expect": {"answer": 1}}'
    )
    (case,) = load_cases(Path("cases/all.jsonl"), {})
    assert [file.data for file in case.spec.files] == [PNG]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_reads_alike_however_it_was_saved(encoding):
    assert text_of("a.csv", TABLE.encode(encoding)) == TABLE.replace("\r", "")


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_reads_page_by_page(password):
    assert (
        text_of("a.pdf", pdf("Total 12", "Paid", password=password)) == "[page 1]\nTotal 12\n[page 2]\nPaid"
    )


@pytest.mark.parametrize(
    ("data", "words"),
    [(pdf("a", password="x"), "password"), (pdf("a")[:60], "damaged")],
    ids=["locked", "cut"],
)
def test_a_pdf_without_text_says_why(data, words):
    with pytest.raises(InvalidInput, match=words):
        text_of("a.pdf", data)


@pytest.mark.parametrize("image", [PNG, JPEG], ids=["png", "jpeg"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
@pytest.mark.parametrize("prefix", ["", "data:image/png;base64,"])
def test_base64_images_are_found_in_json(image, encode, prefix):
    text = json.dumps({"chart": prefix + encode(image).decode().strip(), "path": "/9j/notes"})
    assert [found.data for found in encoded_images(text)] == [image]
    assert json.loads(without_encoded_images(text)) == {
        "chart": f"[{as_image(image).name}]",
        "path": "/9j/notes",
    }
