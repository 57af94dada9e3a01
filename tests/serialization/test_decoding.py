import pytest

from goalq.errors import InvalidInput
from goalq.serialization.decoding import decode

PLAN = "goal: {}\nsteps:\n  - id: a\n    tool: lookup\n"


@pytest.mark.parametrize("layout", ["{}", PLAN], ids=["alone", "plan"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Müller, Größe", "cp1252"),
        ("José Niño paid €5", "cp1252"),
        ("比较价格", "gb18030"),
        ("退款给张三", "gbk"),
        ("比較價格並寄信", "big5"),
        ("가격을 비교하세요", "euc-kr"),
        ("価格をしらべる", "shift_jis"),
        ("Сравни цены", "cp1251"),
        ("Porównaj ceny i wyślij wiadomość do klienta, że zamówienie zostało złożone", "cp1250"),
        ("茶", "utf-16"),
        ("茶", "utf-8-sig"),
        ("é", "utf-8"),
        ("a+b +AGE- ~{x~}", "utf-8"),
        ("\x1b[31m错误\x1b[0m", "utf-8"),
        ("", "utf-8"),
    ],
)
def test_text_is_read(layout, text, encoding):
    assert decode(layout.format(text).encode(encoding), "a.txt") == layout.format(text)


def test_the_whole_file_counts():
    text = "a,b\n" * 100_000 + "查询上海的天气并发邮件"
    assert decode(text.encode(), "a.txt") == text


def test_binary_is_refused_by_name():
    with pytest.raises(InvalidInput, match=r"^a\.png, line 1: this is binary"):
        decode(b"\x89PNG\r\n\x1a\n\0\0", "a.png")
