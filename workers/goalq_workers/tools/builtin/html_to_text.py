"""A web page as Markdown, which takes a fraction of the tokens of its HTML."""

_HIDDEN = ("script", "style", "template", "svg", "noscript")
_USELESS_LINKS = ("#", "javascript:", "data:")
_MAX_NUMBERED = 500


def page_text(html: str) -> str:
    """Return the page's text, headings, lists, tables and links as Markdown."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    # Python's own parser takes quadratic time over unfinished tags, and nests unclosed cells.
    page = BeautifulSoup(f"<html>{html}", "lxml")  # The prefix stops its warnings about XHTML.
    for element in page.find_all(_HIDDEN):
        element.decompose()
    for link in page.find_all("a", href=lambda href: bool(href and href.startswith(_USELESS_LINKS))):
        del link["href"]
    for title in page.find_all("title"):
        title.name = "p"
    for numbered in page.find_all("ol"):
        if len(numbered.contents) > _MAX_NUMBERED:  # markdownify numbers items in quadratic time.
            numbered.name = "ul"
    converter = MarkdownConverter(
        heading_style="atx",
        strip=["img", "video"],
        table_infer_header=True,
        escape_asterisks=False,
        escape_underscores=False,
    )
    try:
        return converter.convert_soup(page).strip()
    except RecursionError:
        return page.get_text("\n", strip=True)
