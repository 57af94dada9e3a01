import gzip

import pytest

from goalq.errors import SetupError
from goalq.security.allowlist import allows
from goalq.tools.errors import ToolRaised
from goalq_workers.tools.builtin.fetch import fetch_tool
from goalq_workers.tools.builtin.html_to_text import page_text
from tests.tools.calls import invoke
from tests.tools.sites import serving


@pytest.mark.parametrize(
    ("entry", "url", "allowed"),
    [
        ("shop.test", "https://SHOP.test./a?b=c@d", True),
        ("shop.test", "http://user:p%40ss@shop.test:8080", True),
        ("shop.test:443", "https://shop.test", True),
        ("shop.test:443", "http://shop.test", False),
        ("*.shop.test", "https://a.b.shop.test", True),
        ("*.shop.test", "https://shop.test", False),
        ("*.shop.test", "https://myshop.test", False),
        ("shop.test", "https://shop.test.other.test", False),
        ("shop.test", "https://shop.test@other.test", False),
        ("shop.test", "https://other.test\\@shop.test", False),
        ("shop.test", "https://other.test#@shop.test", False),
        ("shop.test", "https://shop.test:port", False),
        ("shop.test", "ftp://shop.test", False),
        ("[::1]:81", "http://[::1]:81/", True),
        ("例子.test", "http://xn--fsqu00a.test", True),
        ("*", "https://shop.test", False),
    ],
)
def test_host_lists(entry, url, allowed):
    assert allows([entry], url) is allowed


@pytest.fixture
def site():
    with serving() as server:
        yield server


def fetch(site, path="/", **limits):
    return invoke(fetch_tool([site.host], **limits), {"url": f"http://{site.host}{path}"})


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": "text/plain; charset=gb2312"}, "朱镕基".encode("gbk")),
        ({"Content-Type": "text/plain; charset=nonsense"}, "朱镕基".encode()),
        (
            {"Content-Type": "text/html"},
            "<meta charset=big5><script>x</script><p>朱镕基".encode("big5", "xmlcharrefreplace"),
        ),
        ({"Content-Encoding": "gzip"}, gzip.compress("朱镕基".encode(), mtime=0)),
    ],
    ids=["gb2312", "unknown", "meta", "gzip"],
)
def test_text_is_decoded(site, headers, body):
    site.pages |= {"/": (302, {"Location": "/page"}, b""), "/page": (200, headers, body)}
    assert fetch(site) == "朱镕基"


def test_an_unlisted_host_is_never_asked(site):
    with serving() as other:
        site.pages["/"] = (302, {"Location": f"http://{other.host}/"}, b"")
        for host in (site.host, other.host):
            with pytest.raises(ToolRaised, match="listed host"):
                invoke(fetch_tool([site.host]), {"url": f"http://{host}/"})
        assert (site.seen, other.seen) == (["/"], [])


def test_size_is_capped_after_decompression(site):
    site.pages["/"] = (200, {"Content-Encoding": "gzip"}, gzip.compress("茶".encode() * 1_000_000))
    assert fetch(site, max_bytes=10) == "茶茶茶\n[cut off: only the first 10 bytes were read]"


def test_total_time_is_capped(site):
    site.pages["/drip"] = (200, {}, b"")
    with pytest.raises(ToolRaised, match=r"within 0\.3 s"):
        fetch(site, "/drip", seconds=0.3)


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ((302, {"Location": "/"}, b""), "redirects more than"),
        ((404, {}, b"gone"), "HTTP 404. gone"),
        ((502, {}, b"\0"), "HTTP 502"),
        ((200, {}, b"\x89PNG\0"), "binary"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"text" * 99, mtime=0)[:-10]), "ended early"),
    ],
    ids=["loop", "404", "502", "binary", "cut"],
)
def test_failures(site, page, words):
    site.pages["/"] = page
    with pytest.raises(ToolRaised, match=words):
        fetch(site)


def test_a_url_is_no_host():
    with pytest.raises(SetupError, match="no scheme"):
        fetch_tool(["https://shop.test"])


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h1>Tea</h1><a href='/buy'>Buy</a> <a href='#top'>Top</a>", "# Tea\n\n[Buy](/buy) Top"),
        ("<table><tr><td>kg<td>¥<tr><td>1<td>2</table>", "| kg | ¥ |\n| --- | --- |\n| 1 | 2 |"),
        ("<div>" * 2000 + "Tea", "Tea"),
        ('<?xml version="1.0"?><!DOCTYPE html><html><head><title>Shop</title></head>Tea', "Shop\n\nTea"),
        ("<![odd]>AT&T", "AT&T"),
        ("Tea" + "<a " * 50_000, "Tea"),
    ],
    ids=["links", "table", "deep", "xhtml", "malformed", "unfinished"],
)
def test_pages_become_text(html, text):
    assert page_text(html) == text
