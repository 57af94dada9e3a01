import pytest

from goalq.errors import InvalidInput, NeedsReadOption
from goalq.serialization.decoding import decode

PLAN = "goal: {}\nsteps:\n  - id: a\n    tool: lookup\n"


@pytest.mark.parametrize("layout", ["{}", PLAN], ids=["alone", "plan"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "订单号,客户,城市,状态,备注\n"
            + "A1,张三,北京,已发货,客户要求尽快退款\nA2,李四,上海,待付款,商品破损，需要换货",
            "gbk",
        ),
        ("가격을 비교하세요", "euc-kr"),
        ("価格をしらべる", "shift_jis"),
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


@pytest.mark.parametrize("rows", [0, 3, 500])
@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("numéro,quantité", "cp1252"),
        ("Nr,Größe", "cp1252"),
        ("José Niño paid €5", "cp1252"),
        ("numéro,quantité", "mac_roman"),
        ("Nr,Größe", "mac_roman"),
        ("Nr,Größe", "cp850"),
        ("ilość,cena", "cp1250"),
        ("имя,сумма", "cp1251"),
        ("番号,金額", "cp932"),
        ("商品,价格", "gbk"),
        ("訂單,金額", "big5"),
    ],
)
def test_a_few_words_in_a_legacy_encoding_are_not_guessed_at(header, encoding, rows):
    text = header + "".join(f"\n{n},{n * 3}.5" for n in range(rows))
    with pytest.raises(NeedsReadOption, match=r"a\.csv could be in several encodings\. Give its encoding"):
        decode(text.encode(encoding), "a.csv")
    assert decode(text.encode(encoding), "a.csv", encoding=encoding) == text


def test_a_wrong_encoding_is_refused_with_its_line():
    with pytest.raises(NeedsReadOption, match=r"line 2: .* not in utf-8"):
        decode("a\n订单号,金额".encode("gbk"), "a.txt", encoding="utf-8")
