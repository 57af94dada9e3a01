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


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("numéro,quantité", "cp1252"), ("Nr,Größe", "cp1252"), ("番号,金額", "cp932"), ("商品,价格", "gbk")],
)
def test_figures_do_not_drown_the_words(header, encoding):
    text = header + "".join(f"\n{n},{n * 3}.5" for n in range(500))
    assert decode(text.encode(encoding), "a.csv") == text


def test_a_close_call_asks_for_the_encoding():
    text = "订单号,金额"
    with pytest.raises(InvalidInput, match=r"a\.txt could be in GB18030, .* Give its encoding"):
        decode(text.encode("gbk"), "a.txt")
    assert decode(text.encode("gbk"), "a.txt", encoding="gbk") == text
    with pytest.raises(InvalidInput, match=r"line 2: .* not in utf-8"):
        decode(f"a\n{text}".encode("gbk"), "a.txt", encoding="utf-8")
