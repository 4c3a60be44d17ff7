import re
from collections import Counter
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.sources.wiki.wikitext import plain_text
from tests.sources.reading import outcomes, read_path
from tests.support import real_path


@pytest.mark.parametrize(
    ("wikitext", "text"),
    [
        ("人口{{formatnum:77006}}人", "人口77006人"),
        ("It covers {{convert|468|km2}}.", "It covers 468 km²."),
        ("安道尔（{{lang-en|Andorra}}）", "安道尔（Andorra）"),
        ("{{convert|5|to|6|C|F|0}}, {{cvt|6|ft|2|in|m}}, {{convert|3|e6m3}}", "5 to 6 °C, 6 ft 2 in, 3 million m³"),
        ("{{val|6.2|0.1|e=18|u=m}}, {{frac|1|1|2}}, 10<sup>6</sup>", "6.2±0.1×10¹⁸ m, 1 1/2, 10⁶"),
        ("{{As of|2010|3}}, born {{birth date|df=yes|1879|3|4}}", "As of March 2010, born 1879-03-04"),
        ("At {{coord|42|30|N|1|31|E|type:city}}", "At 42°30′N 1°31′E"),
        ("{{nowrap|1=''a'' = {{lang|fr|[[blé|le blé]]}}}}", "a = le blé"),
        ("{{link-en|水磨|Watermill}}和{{tsl|en|Windmill|风车}}，{{ruby-py|磨|mò}}坊", "水磨和风车，磨坊"),
        ("{{Nihongo|Mill|水車|suisha}}; {{zh|s=水车|t=水車|p=shuǐchē}}", "Mill (水車, suisha); 水车; 水車; shuǐchē"),
        ("A mill ({{unknown|x}}) grinds{{citation needed}}.", "A mill grinds."),
        ("磨坊（{{unknown}}；{{other}}）很老", "磨坊很老"),
        ("Ann ({{audio|a.ogg}}; born 1900, {{unknown}}) calls f().", "Ann (born 1900) calls f()."),
        ("'''Bold''' [[a|b]]s, [[c]], [http://a.test d] &amp; e<ref name=x/><ref>{{cite|</ref>", "Bold bs, c, d & e"),
        ("{{Infobox\n|a=b\n|}}\n[[File:a.jpg|thumb|A [[b]]]]\nText<!-- {{ -->\n[[分类:磨]]\n[[fr:Moulin]]", "Text"),
        ("[[:Category:Mills|Mills]] and [[Grain: A Story]]", "Mills and Grain: A Story"),
        ("Before\n{|\n|a\n{|\n|b\n|}\n|c\n|}\nAfter", "Before\n\nAfter"),
        ("Before\0 and after", "Before and after"),
        ("{|\n|a\n{{end}}\n==Next==\nKept", "Next\n\nKept"),
        ("A\n==Empty==\n{{x}}\n==B==\n===C===\n* d\n# e\n==References==\n===Books===\nf", "A\n\nB\n\nC\n\nd\ne"),
        ("<math>f''(x)</math> <nowiki>[[a]]<!--b--></nowiki>", "$f''(x)$ [[a]]<!--b-->"),
        ("-{zh-cn:软件;zh-tw:軟體}-和-{H|zh-cn:甲;zh-tw:乙}-", "-{zh-cn:软件;zh-tw:軟體}-和-{H|zh-cn:甲;zh-tw:乙}-"),
    ],
)
def test_wikitext(wikitext, text):
    assert plain_text(wikitext) == text


NAMES = "convert val frac coord nihongo zh bd tsl le lang as_of date ipac-en quote e formatnum: unknown"
MARKUP = "}} }} | | = [[ ]] [ ] '' <ref> </ref> <b> </b> <br> <!-- --> {| |} == * ( ) &#xD800; &#0; 1 to N a 水"
PIECES = [*("{{" + name + "|" for name in NAMES.split()), *MARKUP.split(), "\n", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_markup_gives_valid_text_and_keeps_what_came_before(markup):
    text = plain_text(f"The lead.\n\n{markup}")
    assert text.encode().startswith(b"The lead.")
    assert not re.search("[\ufdd0\ufdd1]", text)


@pytest.mark.parametrize("opening", ["{{a|", "[[a|", "[http://a.test ", "<span>", "<ref "])
def test_a_flood_of_unclosed_markup_is_refused(read, opening):
    closings = "}}]]</b>" * 50_000
    for page in (opening * 50_000, closings + opening * 50_000, opening * 50_000 + closings):
        assert outcomes(read("a.wiki", page)) == ["too_deep"]


def page(title, *revisions, namespace=0, extra=""):
    texts = "".join(f"<revision><id>9</id><text>{escape(text)}</text></revision>" for text in revisions)
    return f"<page><title>{title}</title><ns>{namespace}</ns><id>{len(title)}</id>{extra}{texts}</page>\n"


DUMP = (
    '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><siteinfo><base>https://w.test/wiki/Main</base>'
    '<namespaces><namespace key="6">Datei</namespace></namespaces></siteinfo>\n'
    + page("Water mill", "Old.", "A '''mill'''.<ref>x</ref>[[Datei:a.png|mini|b]]")
    + page("Mill", "#WEITERLEITUNG [[Water mill]]", extra='<redirect title="Water mill"/>')
    + page("Talk:Mill", "Hello", namespace=1)
    + page("Box", "{{only a template}}")
    + "</mediawiki>\n"
)


def test_a_dump_gives_the_last_revision_of_each_article(read):
    rows = read("wiki-pages1.xml-p1p9", DUMP)
    assert outcomes(rows) == ["A mill.", "redirect", "not_article", "empty_text"]
    assert rows[0][:4] == (2, "A mill.", "10", "https://w.test/wiki/Water_mill")
    assert rows[0].metadata["title"] == "Water mill"


@pytest.mark.parametrize(("content", "message"), [(DUMP[:-20], "cut short.*line 5"), ("<feed/>", "has no <feed>")])
def test_other_xml_is_refused(read, content, message):
    with pytest.raises(InputError, match=f"a.xml: .*{message}"):
        read("a.xml", content)


def test_wikiextractor_output(read):
    opening = '<doc id="7" url="http://w.test/?curid=7" title="A "big" &amp; old mill">\n'
    rows = read(
        "wiki_00", f"{opening}Mill\n\n1 < 2\n\n</doc>\nstray\ntext\n</doc>\n{opening}x\n{opening}y\n</doc>\n{opening}"
    )
    assert rows[0][:5] == (1, "Mill\n\n1 < 2", "7", "http://w.test/?curid=7", {"title": 'A "big" & old mill'})
    assert outcomes(rows[1:]) == ["malformed_record", "malformed_record", "y", "malformed_record"]
    assert [row.record for row in rows] == [1, 7, 10, 12, 15]
    assert outcomes(read("wiki_01", '{"id": "7", "text": "Mill"}\n')) == ["Mill"]


@pytest.mark.slow
def test_real_articles_keep_no_markup():
    rows = read_path(real_path("formats/mediawiki/enwiki-articles-shortened.xml.bz2"))
    assert Counter(row.reason for row in rows) == {None: 106, "redirect": 99, "not_article": 1}
    rows += [read_path(path)[0] for path in real_path("formats/wikitext_zh").glob("*.mediawiki")]
    prose = re.sub(r"\$.+\$", "x", "\n".join(row.text for row in rows))
    assert not re.findall(r"\{\{|\[\[|\]\]|''|<ref|thumb\||&nbsp;|（）| \(\)", prose)
