"""What a workbook's formats show that its cells' values do not."""

import re
from xml.etree import ElementTree

_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_ID_FORMAT = re.compile(r'("[^"0]*"|\\[^0]|-)*00+(("-"|\\?[- ])0+)*')
_CURRENCY = re.compile(r"(?<=\[\$)[^-\]]+|(?<!\[)[$€£¥￥₹₩]|[万亿]?元|[万亿]")


class Styles:
    """The styles that a workbook's cells use."""

    def __init__(self, xml: bytes | None) -> None:
        root = ElementTree.fromstring(xml or b"<none/>")
        codes = {each.get("numFmtId"): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/*")}
        used = [codes.get(style.get("numFmtId"), "") for style in root.iterfind("{*}cellXfs/*")]
        self.of_ids = {b"%d" % n: code for n, code in enumerate(used) if _ID_FORMAT.fullmatch(code)}
        """The formats that show 7 as 007 or INV-0007, by the index of their style."""
        self.currencies = " ".join(sorted({sign for code in used for sign in _CURRENCY.findall(code)}))
        strikes = root.iterfind("{*}fonts/*/{*}strike")
        self.strike_out = any(strike.get("val") not in ("0", "false") for strike in strikes)

    def shown_id(self, style: bytes, digits: str) -> str:
        """Return a whole number as one of the styles `of_ids` shows it."""
        first, *rest = _LITERAL.sub(r"\1\2", self.of_ids[style]).split("0")
        digits = digits.zfill(len(rest))
        extra = len(digits) - len(rest)
        return first + digits[:extra] + "".join(map(str.__add__, digits[extra:], rest))
