import gzip

import pytest

from benchmarks.data import language_model
from corpusmill.errors import InputError
from corpusmill.filters.heuristics.limits import SCORES
from tests.filters.test_language import CHINESE, ENGLISH, GERMAN
from tests.support import real_records

SENTENCES = [sentence + "." for sentence in ENGLISH.removesuffix(".").split(". ")]
MENU = ["Home", "About us", "Contact", "Shop", "News", "Careers", "Sign in", "Basket", "Help", "Offers", "Gifts"]
NUMBERS = " ".join(str(7 * n) for n in range(40))


def filler(count):
    """Prose in which no run of words repeats."""
    names = [a + b + c for a in "bdfgklmnprs" for b in "aeiou" for c in ("lton", "rby", "mouth", "ford")]
    return " ".join(f"The {names[2 * i]} and {names[2 * i + 1]}." for i in range(count))


FAULTS = {
    "words": "The ferry is late. The tide is low. We have to wait.",
    "word_length": filler(15).replace("and", "and " + "x" * 50),
    "hashes_per_word": ENGLISH + "".join(f" #{name}" for name in MENU),
    "ellipses_per_word": ENGLISH.replace(" the ", "... the "),
    "bullet_line_fraction": "\n".join(f"• {sentence}" for sentence in SENTENCES),
    "ellipsis_line_fraction": "\n".join(f"{sentence}.." for sentence in SENTENCES),
    "alpha_word_fraction": f"{ENGLISH} {NUMBERS}.",
    "stop_words": filler(20).replace("and", "meets"),
    "duplicate_paragraph_fraction": "\n\n".join(f"{sentence}\n\nReply." for sentence in SENTENCES),
    "duplicate_paragraph_text_fraction": "\n\n".join([*SENTENCES, SENTENCES[1], "Yes.", "No.", "So.", SENTENCES[1]]),
    "duplicate_line_fraction": "\n".join(f"{sentence}\nReply." for sentence in SENTENCES),
    "duplicate_line_text_fraction": "\n".join([*SENTENCES, SENTENCES[1]]),
    "top_2gram_fraction": ENGLISH + " cheap tickets" * 12,
    "duplicate_5gram_fraction": f"{ENGLISH} {SENTENCES[1]} {SENTENCES[3]}",
    "lorem_ipsum": ENGLISH + " Lorem Ipsum goes here.",
    "curly_brackets_per_word": ENGLISH + " Dear {name}, your {item} left {port} on {day} at {time}.",
    "sentences": ENGLISH.lower().replace(". ", ", "),
    "punctuated_line_fraction": "\n".join(sentence[:-1] for sentence in SENTENCES),
    "short_line_fraction": "\n".join(SENTENCES + MENU),
}


@pytest.fixture
def language():
    return {"model": language_model(), "min_score": 0}


def reasons(outcome):
    return [row["reason"] for row in outcome.ledger]


def test_each_fault_gets_its_own_reason(project, language):
    project.write("data/a.jsonl", [ENGLISH, *FAULTS.values()])
    outcome = project.run(language=language, heuristics={})
    assert reasons(outcome) == [None, *(f"heuristics_{name}" for name in FAULTS)]
    short = outcome.ledger[1]
    assert (short["value"], short["limit"], short["heuristics_words"]) == (12, 50, 12)
    assert all(f"heuristics_{score}" in short for score in SCORES)


@pytest.mark.parametrize("mode", ["no language stage", "all languages", "keep"])
def test_good_prose_passes_in_any_language_and_layout(project, language, mode):
    words = ENGLISH.split()
    wrapped = "\n".join(" ".join(words[start : start + 12]) for start in range(0, len(words), 12))
    texts = [ENGLISH, "\n\n".join(SENTENCES), ENGLISH.replace(" ", "  "), wrapped, ENGLISH[:-9], ENGLISH.upper()]
    texts += [CHINESE, CHINESE.replace("。", "。\n\n").strip(), GERMAN, f"- {ENGLISH}.."]
    project.write("data/a.jsonl", texts)
    settings = {"no language stage": False, "all languages": language, "keep": language | {"keep": ["en", "zh", "de"]}}
    assert project.run(language=settings[mode], heuristics={}).texts == texts


def test_chinese_faults_are_dropped(project, language):
    cities = [first + second for first in "东南西北" for second in "城山河湖"]
    texts = [CHINESE, CHINESE[:40], CHINESE + CHINESE[:100], "、".join(f"{city}搬家公司" for city in cities) + "。"]
    project.write("data/a.jsonl", [*texts, "\n".join([CHINESE[:60] + "。", "首页。", "新闻。", *cities])])
    faults = ["words", "duplicate_5gram_fraction", "stop_words", "lines_per_word"]
    assert reasons(project.run(language=language, heuristics={})) == [None, *(f"heuristics_{name}" for name in faults)]


def test_limits_are_overridden_per_rule_and_language_without_rescoring(project, language):
    project.write("data/a.jsonl", [ENGLISH, CHINESE, GERMAN, FAULTS["lorem_ipsum"]])
    project.run(language=language, heuristics={})

    def kept(**settings):
        outcome = project.run(language=language, heuristics=settings)
        assert "heuristics" not in outcome.computed
        return [document["id"] for document in outcome.documents]

    assert kept() == ["0", "1", "2"]
    assert kept(max_lorem_ipsum=False) == ["0", "1", "2", "3"]
    assert kept(min_words=100) == ["1"]
    assert kept(min_words=100, languages={"deu_Latn": {"min_words": False}}) == ["1", "2"]
    assert kept(languages={"zh": {"min_words": 500}}) == ["0", "2"]
    assert kept(min_stop_words=9, min_word_length=3) == ["1", "2"]


def test_a_skipped_language_is_left_alone(project, language):
    project.write("data/a.jsonl", ["Das ist sehr kurz.\nPrivacy Policy", "This is very short."])
    assert project.run(language=language, heuristics={"skip": ["de"]}).texts == ["Das ist sehr kurz.\nPrivacy Policy"]


def test_notices_are_cut_and_prose_about_their_subject_stays(project):
    notices = [
        "Please enable JavaScript to view the comments.",
        "JAVASCRIPT IS CURRENTLY DISABLED IN YOUR BROWSER",
        "This website uses cookies to improve your visit.",
        "Privacy Policy",
        "© 2020 Ferries | Terms of Use",
        "本网站使用Cookie来改善体验。",
        "隱私權政策",
        "请启用 JavaScript",
        "QUJD" * 300,
    ]
    prose = "JavaScript was written in ten days.\nThe court found that the firm's privacy policy had misled its users."
    project.write("data/a.jsonl", [f"{ENGLISH}\n{notice}\n{prose}" for notice in notices])
    outcome = project.run(heuristics={})
    assert outcome.texts == [f"{ENGLISH}\n{prose}"] * len(notices)
    assert [cut["reason"] for cut in outcome.ledger[0]["cuts"]] == ["heuristics_javascript"]
    assert project.run(heuristics={"cut_lines": False}).texts[3] == f"{ENGLISH}\nPrivacy Policy\n{prose}"


def test_rules_judge_the_text_that_cuts_leave(project, language):
    chinese_page = f"首页\n关于我们的公司\n{CHINESE}"
    project.write("data/a.jsonl", ["\n".join([*MENU, "Read more about the boats...", ENGLISH + "[1]"]), chinese_page])
    assert reasons(project.run(language=language, heuristics={})) == ["heuristics_short_line_fraction", None]
    c4 = {"cut_lines": ["few_words", "no_end_punctuation"]}
    assert project.run(language=language, heuristics=c4).texts == [ENGLISH + "[1]", CHINESE]
    assert project.run(language=language, heuristics={"languages": {"en": c4}}).texts == [ENGLISH + "[1]", chinese_page]


def test_shards_with_nothing_to_score(project, language):
    project.write("data/a.jsonl", [ENGLISH])
    project.write("data/b.jsonl", [GERMAN])
    project.write("data/c.jsonl", [" \n ", "", "Privacy Policy"])
    project.write("data/d.jsonl", [])
    outcome = project.run(language=language | {"keep": "en"}, heuristics={})
    assert outcome.texts == [ENGLISH]
    assert outcome.ledger[1]["heuristics_words"] is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_word": 5}, "Did you mean 'min_words'"),
        ({"min_words": True}, "give a number"),
        ({"max_words": 10}, r"min_words \(50\) is above max_words \(10\)"),
        ({"max_short_line_fraction": 67}, "less than or equal to 1"),
        ({"languages": {"de": {"min_stop_words": 2}}}, "only en and zh"),
        ({"languages": {"zh": {"min_word_length": 2}}}, "no spaces"),
        ({"languages": {"zh": {"min_words": 2}}}, "add `language"),
        ({"min_stop_words": 3}, "add `language"),
        ({"blocklist": "missing.txt"}, "heuristics.blocklist: no file matches"),
    ],
)
def test_mistakes_are_named(project, settings, message):
    project.write("data/a.jsonl", [ENGLISH])
    with pytest.raises(InputError, match=message):
        project.run(heuristics=settings)


BLOCKED_BY = {
    "https://spam.example/a": "spam.example",
    "HTTP://user@WWW.Spam.Example.:8080/": "spam.example",
    "spam.example": "spam.example",
    "https://notspam.example/": None,
    "https://spam.example.org/spam.example": None,
    "https://www.forum.example/Casino/1?page=2": "forum.example/casino",
    "https://forum.example/casinos-in-history": None,
    "https://xn--fsqu00a.example/": "xn--fsqu00a.example",
    "http://[broken": None,
    None: None,
}
PLAIN = "spam.example\nforum.example/casino\n例子.example\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", PLAIN.encode()),
        ("list.txt", ("# blocked\n\n" + PLAIN.upper().replace("\n", "  # why\r\n")).encode("utf-8-sig")),
        ("list.txt", PLAIN.encode("utf-16")),
        ("list.txt.gz", gzip.compress(PLAIN.encode())),
        (
            "hosts",
            "127.0.0.1\tspam.example\nhttps://forum.example/casino/\n0.0.0.0 other.example 例子.example".encode(),
        ),
        ("list.txt", "[Adblock Plus]\n! title\n||spam.example^\nforum.example/casino/*\n*.例子.example".encode()),
    ],
    ids=["plain", "windows", "utf-16", "gzip", "hosts", "adblock"],
)
def test_blocklists_as_people_save_them(project, name, content):
    project.write("data/a.jsonl", [{"text": ENGLISH, "url": url} for url in BLOCKED_BY])
    (project.folder / name).write_bytes(content)
    outcome = project.run(heuristics={"blocklist": name})
    assert [row["detail"] for row in outcome.ledger] == list(BLOCKED_BY.values())
    assert reasons(outcome) == [entry and "heuristics_blocked" for entry in BLOCKED_BY.values()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"spam.example\na.example, b.example\n", "list.txt:2: 'a.example, b.example' is not a domain"),
        (b"spam.example/*/ads\n", "list.txt:1"),
        (b"# nothing yet\n", "list.txt has no domain"),
        (b"caf\xe9.example\n", "cannot read list.txt as UTF-8"),
    ],
)
def test_bad_blocklists_are_refused(project, content, message):
    project.write("data/a.jsonl", [ENGLISH])
    (project.folder / "list.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        project.run(heuristics={"blocklist": "list.txt"})


@pytest.mark.parametrize("name", ["enwiki", "zhwiki"])
def test_real_articles_are_kept(project, language, name):
    articles = [record for record in real_records(name) if len(record["text"]) > 500][::5]
    project.write("data/a.jsonl", articles)
    assert len(project.run(clean={}, language=language, heuristics={}).documents) >= 0.95 * len(articles)
