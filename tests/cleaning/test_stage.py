from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from corpusmill.cleaning.stage import CleanSettings, clean_examples, declare
from corpusmill.contract.graph import Corpus, Examples, Graph
from corpusmill.contract.stage import Output
from corpusmill.errors import InputError
from corpusmill.text.pii import mask


def test_the_release_holds_cleaned_text_and_the_ledger_names_what_was_lost(project):
    deep = "甲" + "-{" * 50 + "乙" + "}-" * 50
    project.write(
        "data/a.jsonl", ["这台-{zh-cn:打印机;zh-tw:印表機}-（）很快。\r\n", "（）<br>\u200b", "Fine as it is.", deep]
    )
    outcome = project.run(clean={})
    assert outcome.texts == ["这台打印机很快。", "Fine as it is."]
    assert [(row["stage"], row["reason"]) for row in outcome.ledger] == [
        (None, None),
        ("clean", "empty_after_cleaning"),
        (None, None),
        ("clean", "markup_nested_too_deeply"),
    ]
    counts = outcome.stage("clean").counts
    assert (counts["documents_in"], counts["documents_out"], counts["documents_changed"]) == (4, 2, 2)
    assert (counts["changed:empty_brackets"], counts["changed:variant_markup"]) == (2, 1)


def test_a_users_rule_is_applied_and_counted_and_its_examples_are_not_in_the_key(project):
    project.write("data/a.jsonl", ["Rivers flood.[12] See p.7 first.", "Nothing here."])
    rules = [
        {"name": "footnotes", "pattern": r"\[\d+\]", "must_match": "a[1]", "must_not_match": "a[i]"},
        {"name": "pages", "pattern": r"p\.(\d+)", "replacement": r"第\1页"},
    ]
    outcome = project.run(clean={"rules": rules})
    assert outcome.texts == ["Rivers flood. See 第7页 first.", "Nothing here."]
    assert outcome.stage("clean").counts["changed:footnotes"] == 1
    rules[0]["must_match"] = ["a[1]", "b[22]"]
    assert "clean" not in project.run(clean={"rules": rules}).computed


def test_masking_reaches_the_release(project):
    project.write("data/a.jsonl", ["Write to ada&#64;example.org or call 13800138000."])
    assert project.run(clean={"pii": True}).texts == ["Write to [EMAIL] or call [PHONE]."]
    assert project.run(clean={"pii": ["phone"]}).texts == ["Write to ada@example.org or call [PHONE]."]


def test_masking_reaches_the_other_fields(project):
    fields = {"by": [{"mail": "Ada\nada@example.org", "mobile": 13800138000}], "year": 1999, "open": True, "n": 1}
    project.write("data/a.jsonl", [{"text": "Hello.", **fields}])
    (document,) = project.run(clean={"pii": True}).documents
    assert document["metadata"] == '{"by":[{"mail":"Ada\\n[EMAIL]","mobile":"[PHONE]"}],"year":1999,"open":true,"n":1}'


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Tel.: +49 (0) 176 - 102898, Fax : 01 43 90 99 88.", "Tel.: [PHONE], Fax : [PHONE]."),
        ("电话：81690100，tel. 504 997 522 or +421 2 4552 0830", "电话：[PHONE]，tel. [PHONE] or [PHONE]"),
        ("Till förnamn@example.org", "Till [EMAIL]"),
        ("Hotel: 1 200 000. On his phone. 2019-2021 was hard. Phone: 13.", None),
    ],
)
def test_a_label_marks_a_phone_number_of_any_form(text, masked):
    assert mask(pa.array([text])).to_pylist() == [masked or text]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chinese_variant": "simplified"}, "clean.chinese_variant.*zh-hans"),
        ({"chinese_variant": "zh", "convert_script": True}, "needs a `chinese_variant` with a script"),
        ({"pii": ["names"]}, "clean.pii.*email"),
        ({"skip": ["html"]}, "clean.skip.*html_tags"),
        ({"rules": [{"name": "r", "pattern": "(?<=a)b"}]}, "clean.rules.0.*not valid RE2"),
        ({"rules": [{"name": "r", "pattern": "a*"}]}, "matches even an empty text"),
        ({"rules": [{"name": "r", "pattern": "a", "must_match": ["b"]}]}, "must match 'b'"),
        ({"rules": [{"name": "r", "pattern": "a", "must_not_match": ["ba"]}]}, "must not match 'ba'"),
        ({"rules": [{"name": "r", "pattern": "(a)", "replacement": r"\2"}]}, "has 1 groups"),
        ({"rules": [{"name": "r", "pattern": "a", "replacement": "aa", "must_match": "a"}]}, "changes its own result"),
        ({"rules": [{"name": "mojibake", "pattern": "a"}]}, "more than one rule"),
    ],
)
def test_bad_settings_are_refused_by_name(project, settings, message):
    with pytest.raises(InputError, match=message):
        project.run(clean=settings)


def test_a_models_examples_get_the_step_that_the_corpus_gets():
    settings, raw = CleanSettings(chinese_variant="zh-tw"), Output("read", "text")
    graph = Graph("test", Path(), read_examples=None)
    declare(settings, Corpus(raw, raw, raw, raw), graph)
    examples = clean_examples("fit", settings, Examples((), raw, raw))
    assert examples.steps == (replace(graph.stages["clean"].steps[0], name="fit.clean"),)
    assert examples.text == Output("fit.clean", "text")
