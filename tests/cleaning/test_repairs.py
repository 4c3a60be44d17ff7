"""What each repair does to dirty text, and the clean text that none may touch."""

from functools import cache

import pyarrow as pa
import pytest

from corpusmill.cleaning.cleaner import Cleaner
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.text.pii import mask


@cache
def cleaner(**settings):
    return Cleaner(CleanSettings(**settings))


def clean(text, **settings):
    return cleaner(**settings).clean(text.encode()).text.decode()


def misread(text, encoding="cp1252"):
    return text.encode().decode(encoding)


REPAIRED = {
    "mojibake": [
        (misread("The café isn’t open — 5 €."), "The café isn’t open — 5 €."),
        (misread("“Voilà”, she said.", "latin-1"), "“Voilà”, she said."),
        (misread(misread("Grüße, it’s me", "latin-1"), "latin-1"), "Grüße, it’s me"),
        (misread("今天天气很好。", "latin-1"), "今天天气很好。"),
        (misread("你好，我的朋友们", "gb18030"), "你好，我的朋友们"),
        (misread("It’s here", "mac_roman"), "It’s here"),
        ("正确的中文 and " + misread("naïve"), "正确的中文 and naïve"),
    ],
    "control_characters": [
        ("a\x00b\x07c\x7f", "abc"),
        ("one\rtwo\x0cthree\u2028four", "one\ntwo\nthree\nfour"),
        ("\x1b[1;31mfailed\x1b[0m twice", "failed twice"),
        ("\x93quoted\x94", "“quoted”"),
        ("lots 1\x80\x9312 at 5 \x80", "lots 1–12 at 5 €"),
        ("if x:\r\n    y = 1\r\n", "if x:\n    y = 1\n"),
    ],
    "invisible_characters": [("\ufeffhy\xadphen\u200bated\u200e", "hyphenated"), ("中\u200b文", "中文")],
    "unicode_form": [("cafe\u0301 \u212b \u1112\u1161\u11ab \uf900", "caf\xe9 \xc5 \ud55c \u8c48")],
    "whitespace": [
        ("  Hello   there \t\r\n\r\n\r\n\r\nGood\xa0\xa0day\u2009all.  \n", "Hello there\n\nGood day all."),
        ("标题\u3000\n\u3000\n\n\u3000\u3000正文。", "标题\n\n\u3000\u3000正文。"),
        ("Café\xa0noir", "Café noir"),
        (" \n\t\xa0\u3000\n", ""),
    ],
    "html_tags": [
        ("<p>Rain is <b>likely</b>.</p><p>Take a coat.</p>", "Rain is likely.\n\nTake a coat."),
        ('See <a href="/x?a=1">the map</a>.<br/>Thanks<!-- tracking -->.', "See the map.\nThanks."),
        ("第一行<BR>\n第二行</div>", "第一行\n第二行"),
        ("About 10<sup>6</sup> of H<sub>2</sub>O, for <unk> ones", "About 10^6 of H2O, for <unk> ones"),
        ("&lt;p&gt;Sunny today.&lt;/p&gt;", "Sunny today."),
    ],
    "html_entities": [
        ("Salt &amp; pepper&nbsp;&mdash; it&#39;s &#x4e2d;", "Salt & pepper — it's 中"),
        ("Fish &amp;amp;amp; chips", "Fish & chips"),
    ],
    "wiki_markup": [
        ("人口{{formatnum:77006}}，面积{{convert|468|km2}}。", "人口77006，面积468 km2。"),
        ("安道尔（{{lang-en|Andorra}}）很小。", "安道尔（Andorra）很小。"),
        ("It is {{convert|3|to|5|m|ft|abbr=on}} ({{lang|fr|large}}).", "It is 3 to 5 m (large)."),
        ("It froze.{{citation needed|date=May}}<ref name=a>Diary, p. 4</ref> Then", "It froze. Then"),
        ("'''Otters''' live by [[river]]s and [[Sea|the sea]].", "Otters live by rivers and the sea."),
        ("[[北京]]是[[中华人民共和国|中国]]的首都。\n[[Category:城市| ]]", "北京是中国的首都。"),
        ("__NOTOC__\n== Life ==\nSee [https://example.org/a her letters].", "Life\nSee her letters."),
        ('{| class="wikitable"\n|-\n! 年 !! 人口\n|-\n| style="color:red"| 1990 || 12\n|}\n完', "年 人口\n1990 12\n完"),
        ("|-\n| last cell", "last cell"),
        ("水是<chem>H2O</chem>。<nowiki>*</nowiki>", "水是H2O。*"),
    ],
    "empty_brackets": [
        ("孟子（），名轲（；，）。", "孟子，名轲。"),
        ("柏拉图（，，前427年－前347年）著有《》和「」。", "柏拉图（前427年－前347年）著有和。"),
        ("世贸组织（英语：，缩写：）与柏拉图（古希腊语：，前427年生）", "世贸组织与柏拉图（前427年生）"),
        ("奶酪（法语：）与黄油（Butter，）", "奶酪与黄油（Butter）"),
        ("他患了肺炎()，很快痊愈。", "他患了肺炎，很快痊愈。"),
        ("Oban () is a town (; , ), near Mull (; born 1950).", "Oban is a town, near Mull (born 1950)."),
        ("外层（（「」））没了", "外层没了"),
    ],
}

CLEAN = [
    'import os\n\n\ndef name(a, b):  \n    x  = f"{a}-{b}-{a}"\n    return f(), [], ()\n',
    "    return sorted(set(x))\n",
    "git subtree add <repository> <ref>",
    "use Carp (); # imports nothing",
    'a.map(function(e){return"<b>"+e+"</b><br/>"}).join("&nbsp;")',
    'int main() {\n\tputs("<b>&amp;</b>");\n\n\n\tfor (;;) {}\n}\n',
    "echo ${x}-{y}- and ${a}-${b}-${c}; install kit-{core,docs}-devel",
    '脚本里写 ${x}-{y}- 或者 f"{年}-{月}-{日}"，再调用 f() 和 list[]，得到 []。',
    "文件名是 log-{date}-old，请先执行 `echo -{中}-`。",
    "Call f() first; it gives [] or [[1, 2], [3]], and m[[1]] in R. The empty tuple () is falsy, unlike (1,).",
    "const run = () => go(); var f = function () { return 1 }",
    r"Let $x_{i}-{y}-z$ and $\frac{{a}}{b}$; 当 $a^{2}-{b}-c<d$ 且 $f'''(x)>0$ 时，$0<a<b>c$。",
    "\\begin{tabular}{ll}\na  & b \\\\\n\n\n\\end{tabular}\n",
    "# Title\n\nOne line  \nbreaks. <kbd>Esc</kbd><br>\n\n| a  | b |\n|----|---|\n\n\n- [ ] to do\n- [[Note]]\n",
    "A **bold** line  \nand the next.",
    "Like so:\n```\n<p>（）&amp; -{zh-cn:甲;zh-tw:乙}- {{convert|1|m}}</p>\n```",
    "Use the <br> tag to break a line, and wrap words in <b> and </b>. Write &amp; for an ampersand.",
    "In HTML, <p>Hello</p> is a paragraph and &lt; is a less-than sign.",
    "用<div>标签分块，换行可以使用<br>，空格的转义写法是&nbsp;。",
    '<ul>\n  <li><a href="/">Home</a></li>\n</ul>',
    'print("<b>" + name + "</b>")',
    "A List<String>, an Option<A>, <unk> and <your name> stay; so do AT&T; and a &data; too.",
    "{% for user in users %}<li>{{ user.name|upper }}</li>{% endfor %}",
    "<p>Hello {{ name }}, in {{lang|upper}} or {{ price | convert }}</p>",
    "if [[ -f a ]]; then x='''b'''; fi\n[[servers]]",
    "他说：“好！”（真的吗？）《论语》、「引文」……１２３ＡＢＣ％。\n\u3000\u3000第二段。",
    "圆括号（）和书名号《》都是成对的，逗号（，）不是。",
    "唐朝的都城是（）\n1. 下列（ ）不对。\n2. 李白字（　）。\n3. 杜甫（）号少陵\nA. 自\nB. 别",
    "A semicolon (;) or a comma (,) will do (just joking ;) 好累（；´д｀）",
    "👩\u200d👩\u200d👧 ❤\ufe0f 👍🏽 1\ufe0f\u20e3 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    "می\u200cخواهم \u200f(שלום)\u200e क्\u200dष ภาษา\u200bไทย",
    "NESCAFÉ® at 3 × 4, «CAFÉ» Tomáš váží „groß“ IRMÃ, x² ½ ﬁ",
    "When UTF-8 is misread, é shows as Ã© instead.",
    "涓涓细流，浣花溪。",
    "李白字（  ）的人很多。",
    "It could look like this:\ndef ask_twice ():\nand so on.",
    "def askTwice ():\n    pass\n",
    "Name    Age\nAda     36\n\nid\tname\n1\tAda",
    "Roses are red,\n  violets are blue.",
]


@pytest.mark.parametrize(("name", "dirty", "wanted"), [(n, *case) for n, cases in REPAIRED.items() for case in cases])
def test_dirty_text_is_repaired_by_the_named_repair(name, dirty, wanted):
    cleaned = cleaner().clean(dirty.encode())
    assert cleaned.text.decode() == wanted
    assert name in cleaned.changed_by
    assert clean(wanted) == wanted


@pytest.mark.parametrize("text", CLEAN)
def test_clean_text_comes_out_unchanged(text):
    assert clean(text) == text


def test_a_skipped_repair_leaves_its_faults_and_no_others():
    assert clean("孟子（）&amp;  荀子\xa0 ", skip=("empty_brackets", "whitespace")) == "孟子（）&  荀子\xa0 "


@pytest.mark.parametrize(
    ("markup", "variant", "wanted"),
    [
        ("-{zh-cn:软件;zh-tw:軟體}-", "zh-cn", "软件"),
        ("-{ zh-cn : 软件 ; zh-TW:軟體; }-", "zh-TW", "軟體"),
        ("A -{zh-hans:mouse;zh-hant:rodent}- here", "zh-mo", "A rodent here"),
        ("-{zh-tw:丙;zh-sg:乙;zh-hans:甲}-", "zh-cn", "甲"),
        ("-{zh-tw:丙;zh-hant:丁;zh-mo:戊}-", "zh-hk", "戊"),
        ("-{zh-tw:丙;zh-hant:丁}-", "zh", "丁"),
        ("-{zh-tw:丙;zh:丁}-和-{zh-tw:丙;zh-hk:戊}-", "zh-cn", "丁和丙"),
        ("诗-{云}-，编-{}-程，用-{GNU}-许可", "zh-cn", "诗云，编程，用GNU许可"),
        ("-{R|zh-cn:甲;zh-tw:乙}-", "zh-cn", "zh-cn:甲;zh-tw:乙"),
        ("軟體-{A|zh-cn:软件;zh-tw:軟體}-軟體-{軟體}-", "zh-cn", "軟體软件软件軟體"),
        ("-{H|zh-cn:软件;zh-tw:軟體}-" + "\n一行。" * 99 + "軟體", "zh-cn", "一行。\n" * 98 + "一行。软件"),
        ("-{H|zh-cn:甲;zh-tw:乙}-乙-{-|zh-cn:甲;zh-tw:乙}-乙", "zh-cn", "甲乙"),
        ("-{H|zh-cn:甲;zh-tw:乙}--{H|zh-cn:丙;zh-tw:乙丁}-乙丁乙", "zh-cn", "丙甲"),
        ("-{T|zh-cn:题;zh-tw:題}-正文題", "zh-cn", "正文題"),
        ("-{D|zh-cn:甲;zh-tw:乙}-", "zh-cn", "大陆：甲；臺灣：乙；"),
        ("-{N|zh-tw}-", "zh-cn", "臺灣"),
        ("-{H;R|甲}-", "zh-cn", "甲"),
        ("-{zh-hans;zh-hant|自由}-", "zh-cn", "自由"),
        ("-{图|zh-hans:图像;zh-hant:影像}-", "zh-cn", "图像"),
        ("-{H|座標=>zh-cn:坐标;巨集=&gt;zh-cn:宏;}-座標巨集", "zh-cn", "坐标宏"),
        ("-{H|座標=>zh-cn:坐标}-座標", "zh-tw", "座標"),
        ("-{源=>zh-cn:甲;源=>zh-tw:乙}-", "zh-tw", "乙"),
        ("-{zh-cn:甲;乙&amp;zh-hk:丙;zh-tw:丁}-", "zh-cn", "甲;乙&zh-hk:丙"),
        ("-{zh-xx:甲;zh-cn:乙}-", "zh-cn", "zh-xx:甲;zh-cn:乙"),
        ("-{zh-cn:甲-{zh-cn:乙;zh-tw:丙}-;zh-tw:丁}-", "zh-cn", "甲乙"),
        ("-{" * 10 + "深" + "}-" * 10, "zh-cn", "深"),
        ("例如：-{zh-hans:;zh-hant:\n\n或者", "zh-cn", "例如：\n\n或者"),
        ("未闭合-{甲，-{zh-cn:乙;zh-tw:丙}-", "zh-cn", "未闭合-{甲，乙"),
        ("-{zh-cn:甲;" + "\n" + "zh-sg:丙;\n" * 40 + "zh-tw:乙}-", "zh-tw", "乙"),
    ],
)
def test_variant_markup_shows_what_mediawiki_shows(markup, variant, wanted):
    assert clean(markup, chinese_variant=variant) == wanted


@pytest.mark.parametrize(
    ("text", "variant", "wanted"),
    [
        ("軟體與網路，${x}-{y}-", "zh-hans", "软体与网路，${x}-{y}-"),
        ("軟體與網路", "zh-cn", "软件与网络"),
        ("头发和发展", "zh-hant", "頭髮和發展"),
        ("後來的-{後}-字，-{zh-hans;zh-hant|後}-面", "zh-cn", "后来的後字，后面"),
        ("-{H|zh-cn:光標;zh-tw:游標}-移動游標", "zh-cn", "移动光標"),
        ("東京の図書館で本を読む。", "zh-cn", "東京の図書館で本を読む。"),
    ],
)
def test_script_conversion_spares_marked_words_and_japanese(text, variant, wanted):
    assert clean(text, chinese_variant=variant, convert_script=True) == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Mail a.b+c@mail.example.co.uk, or 写信给li_4@163.com。", "Mail [EMAIL], or 写信给[EMAIL]。"),
        ("电话13800138000或138-0013-8000/１３８００１３８０００", "电话[PHONE]或[PHONE]/[PHONE]"),
        ("+86 13800138000，010-62345678，（0755）8123 4567", "[PHONE]，[PHONE]，[PHONE]"),
        ("(415) 555-0132, 415.555.0132, 415 555 0132; +44 20 7946 0958.", "[PHONE], [PHONE], [PHONE]; [PHONE]."),
        ("Tel13800138000 phone=13800138000 555-123-4567 +33 1 23 45 67 89", "Tel[PHONE] phone=[PHONE] [PHONE] [PHONE]"),
        ("From 192.0.2.1:80 and 2001:db8::8a2e:370:7334.", "From [IP]:80 and [IP]."),
        ("身份证11010519491231002X，ID440304200002290014。", "身份证[ID_NUMBER]，ID[ID_NUMBER]。"),
        ("[ada@exam\u200bple.org]", "[[EMAIL]]"),
    ],
)
def test_personal_details_are_masked_on_request(text, wanted):
    assert clean(text, pii=True) == wanted
    assert clean(text) != wanted


def test_numbers_that_only_look_personal_stay():
    text = (
        "1.2.3.4.5, 300.1.1.1, 3.13800138000, 2024-01-15 10:30:45, 1990-2000, ISBN 978-7-111-54742-6, 1700000000000, "
        "std::map, x[1::2], logo@2x.png, lodash@4.17.21, @handle, 123456789012345678, 100 200 3000"
    )
    assert clean(text, pii=True) == text


def test_snippets_are_masked_even_where_details_touch():
    texts = pa.array(["13800138000-13900139000(415) 555-0132 ada@example.org", "", None])
    assert mask(texts).to_pylist() == ["[PHONE]-[PHONE][PHONE] [EMAIL]", "", None]
