"""HTML, WARC and WET."""

import gzip
import re
from collections import Counter
from statistics import mean

import pytest

from corpusmill.errors import InputError
from corpusmill.sources.pages import MAX_ELEMENT_DEPTH
from tests.sources.reading import outcomes, read_path
from tests.support import real_path, real_records

ARTICLE = "磨坊建在河边，水车日夜不停地转动，把附近村子送来的麦子磨成面粉。" * 8


def page(body=f"<article><p>{ARTICLE}</p></article>", head=""):
    return (
        f"<html><head>{head}<title> 磨坊 </title><script>track()</script></head>"
        f"<body><nav><a href='/'>首页</a></nav>{body}<footer>版权所有</footer></body></html>"
    )


def record(kind, block, content_type="application/http; msgtype=response"):
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:x:1>\r\nWARC-Target-URI: <http://mill.test/>\r\n"
    return f"{head}Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def response(body, headers="Content-Type: text/html", status="200 OK"):
    return record("response", f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body)


def test_a_page_gives_its_main_text_title_and_address(read):
    (row,) = read("a.html", page(head='<link rel="canonical" href="http://mill.test/a">'))
    assert (row.text, row.url, row.metadata) == (ARTICLE, "http://mill.test/a", {"title": "磨坊"})


@pytest.mark.parametrize(
    "content",
    [
        page(head='<meta charset="gb2312">').encode("gbk"),
        page(head='<meta charset="gb2312">').encode(),
        page().encode("gbk"),
        page().encode("utf-8-sig"),
        page().encode("utf-16"),
    ],
    ids=["labelled", "saved again", "unlabelled", "BOM", "UTF-16"],
)
def test_a_page_in_any_encoding(read, content):
    assert outcomes(read("a.html", content)) == [ARTICLE]


def test_an_article_that_looks_like_boilerplate_is_kept(read):
    assert outcomes(read("a.html", page(f"<div class='sidebar'><p>{ARTICLE * 5}</p></div>"))) == [ARTICLE * 5]


@pytest.mark.parametrize(
    ("depth", "outcome"), [(MAX_ELEMENT_DEPTH - 5, ARTICLE), (20_000, "too_deep")], ids=["in", "past"]
)
def test_element_depth_limit(read, depth, outcome):
    assert outcomes(read("a.html", page("<div>" * depth + ARTICLE + "</div>" * depth))) == [outcome]


def test_every_capture_of_a_warc_is_accounted_for(read):
    packed = gzip.compress(page().encode())
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    archive = [
        record("warcinfo", b"software: test", "application/warc-fields"),
        record("request", b"GET / HTTP/1.1\r\n\r\n", "application/http; msgtype=request"),
        response(page().encode("gbk"), "Content-Type: Text/HTML; charset=GB2312"),
        response(chunked, "Content-Type: text/html\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked"),
        response(page().encode(), "Content-Type: text/html\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked"),
        response(b"Plain words.", "Content-Type: text/plain"),
        response(b"", "Location: /b", "301 Moved"),
        response(page().encode(), status="404 Not Found"),
        response(packed[:10] + b"\xff" * 40, "Content-Type: text/html\r\nContent-Encoding: gzip"),
        response(b"\x89PNG", "Content-Type: image/png"),
        record("revisit", b""),
        response(b"<html></html>"),
    ]
    rows = read("a.warc.gz", b"".join(map(gzip.compress, archive)))
    reasons = ["redirect", "http_error", "http_error", "not_text", "not_text", "empty_text"]
    assert outcomes(rows) == [ARTICLE, ARTICLE, ARTICLE, "Plain words.", *reasons]
    assert [row.record for row in rows] == list(range(3, 13))
    assert {(row.id, row.url) for row in rows} == {("<urn:x:1>", "http://mill.test/")}


def test_an_archive_that_ends_inside_a_record_is_an_error(read):
    one = record("conversion", "水车 turns all day".encode(), "text/plain")
    assert outcomes(read("a.warc.wet", one + one)) == ["水车 turns all day"] * 2
    for length in range(1, len(one) - len(b"\r\n\r\n")):
        with pytest.raises(InputError, match=r"a\.warc\.wet: .*cut short"):
            read("a.warc.wet", one + one[:length])
    for converted in (one.replace(b"\r\n", b"\n"), one.replace(b"conversion\r\n", b"conversion\n")):
        with pytest.raises(InputError, match="line ends were converted"):
            read("a.warc.wet", converted)


def test_real_archives():
    rows = read_path(real_path("formats/wet/cc_sample.warc.wet.gz"))
    assert [row.text for row in rows] == [
        record["text"].removeprefix("\ufeff") for record in real_records("web_cc_wet")
    ]
    for name in ("cc_2020-34_sample.warc.gz", "dolma_sample-0001.warc.gz"):
        assert [row.reason for row in read_path(real_path(f"formats/warc/{name}"))] == [None] * 15


@pytest.mark.slow
def test_main_text_of_real_pages():
    def words(text):
        return Counter(re.findall(r"\w+", text.lower()))

    expected = {record["id"]: words(record["text"]) for record in real_records("web_main_content")}
    scores = []
    for path in real_path("formats/html").iterdir():
        if truth := expected.get(path.name.removesuffix(".html.gz")):
            found = words(read_path(path)[0].text)
            shared = (found & truth).total()
            scores.append((shared / (found.total() or 1), shared / truth.total(), 2 * shared / (found + truth).total()))
    precision, recall, f1 = map(mean, zip(*scores, strict=True))
    print(f"{len(scores)} pages: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}")
    assert f1 > 0.84
