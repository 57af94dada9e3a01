"""What a workbook's formats show that its cells' values do not."""

import re
from xml.etree import ElementTree

_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_ID_FORMAT = re.compile(r'("[^"0]*"|\\[^0]|-)*00+(("-"|\\?[- ])0+)*')
_CURRENCY = re.compile(r"(?<=\[\$)[^-\]]+|(?<!\[)[$€£¥￥₹₩]|[万亿]?元|[万亿]|\b[A-Z]{3}(?=\")")


class Styles:
    """The styles that a workbook's cells use."""

    def __init__(self, xml: bytes | None) -> None:
        root = ElementTree.fromstring(xml or b"<none/>")
        codes = {each.get("numFmtId"): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/*")}
        used = [codes.get(style.get("numFmtId"), "") for style in root.iterfind("{*}cellXfs/*")]
        self.of_ids = {b"%d" % n: code for n, code in enumerate(used) if _ID_FORMAT.fullmatch(code)}
        """The formats that show 7 as 007 or INV-0007, by the index of their style."""
        signs = (_CURRENCY.search(code.replace("￥", "¥")) for code in used)
        self.currencies = {b"%d" % n: sign[0] for n, sign in enumerate(signs) if sign}
        """The sign that each style shows beside a number."""
        struck = {
            str(n)
            for n, font in enumerate(root.iterfind("{*}fonts/*"))
            if any(strike.get("val") not in ("0", "false") for strike in font.iterfind("{*}strike"))
        }
        styles = enumerate(root.iterfind("{*}cellXfs/*"))
        self.struck_out = {b"%d" % n for n, style in styles if style.get("fontId") in struck}

    def shown_id(self, style: bytes, digits: str) -> str:
        """Return a whole number as one of the styles `of_ids` shows it."""
        first, *rest = _LITERAL.sub(r"\1\2", self.of_ids[style]).split("0")
        digits = digits.zfill(len(rest))
        extra = len(digits) - len(rest)
        return first + digits[:extra] + "".join(map(str.__add__, digits[extra:], rest))
