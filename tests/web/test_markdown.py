"""An answer's Markdown becomes a small set of elements, and none of its text is lost."""

import json

import pytest

from goalq_api.web.markdown import MAX_CHARACTERS, elements


def flat(nodes):
    return "".join(n if isinstance(n, str) else f"({n['tag']} {flat(n['children'])})" for n in nodes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**结论：**可以，**原因：**丢件", "(p (strong 结论：)可以，(strong 原因：)丢件)"),
        ("他说**“好”**了 `好：**吗`", "(p 他说(strong “好”)了 (code 好：**吗))"),
        ("one\ntwo", "(p one(br )two)"),
        ("- a\n- b", "(ul (li a)(li b))"),
        ("```html\n<b>&amp;</b>\n```", "(pre <b>&amp;</b>\n)"),
        ("<script>&lt;</script>", "(p <script>&lt;</script>)"),
        ("[cancel](#/goal?id=1) [file](//host/a)", "(p (span cancel) (span file))"),
    ],
)
def test_elements(text, expected):
    assert flat(elements(text)) == expected


def test_text_that_is_too_long_or_too_deep_is_not_parsed():
    assert elements("x" * (MAX_CHARACTERS + 1)) is None
    assert elements(">" * 200 + " deep") is None
    assert "deep" in json.dumps(elements("*" * 5000 + "deep" + "*" * 5000))
