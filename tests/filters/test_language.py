import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.data import language_model
from corpusmill.contract.languages import normalise
from corpusmill.contract.stage import ModelFile
from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.filters.language import stage
from corpusmill.filters.language.identify import Identifier
from corpusmill.filters.language.samples import joined, spread
from corpusmill.store.blob import Blob
from tests.support import real_records

ENGLISH = (
    "The ferry leaves the harbour every morning at seven, and most of the people on board are going to work. "
    "In winter the crossing takes longer because the captain has to steer around the ice that gathers near the bridge. "
    "There is a small kitchen on the lower deck where you can buy coffee, bread and the local newspaper. "
    "Children who live on the island use the same boat to get to school, so they often finish their homework "
    "on the way."
)
CHINESE = (
    "渡轮每天早上七点离开港口，船上的大多数人都是去上班的。到了冬天，航行的时间会长一些，因为船长必须绕过桥边的浮冰。"
    "下层甲板有一间小厨房，在那里可以买到咖啡、面包和当地的报纸。住在岛上的孩子也坐这条船去学校，所以他们常常在路上把作业写完。"
    "傍晚的最后一班船总是很安静，人们靠在窗边，看着城市的灯光慢慢远去。如果遇到大风，航班就会取消，大家只好在码头附近找地方住一晚。"
    "这条航线已经有一百多年的历史了，许多家庭几代人都在船上工作。"
)
GERMAN = (
    "Die Fähre verlässt den Hafen jeden Morgen um sieben, und die meisten Leute an Bord fahren zur Arbeit. "
    "Im Winter dauert die Überfahrt länger, weil der Kapitän dem Eis ausweichen muss, das sich an der Brücke sammelt. "
    "Auf dem unteren Deck gibt es eine kleine Küche, in der man Kaffee, Brot und die Zeitung kaufen kann."
)
JAPANESE = (
    "フェリーは毎朝七時に港を出ます。乗っている人の多くは仕事に向かうところです。冬になると、少し時間がかかります。"
)


@pytest.fixture(scope="module")
def model():
    return language_model()


@pytest.fixture(scope="module")
def identify(model):
    identifier = Identifier(fasttext.load(Blob.of(model), "model"), stage.LanguageSettings().count_as)
    return lambda *texts: pa.table(identifier.identify(pa.array(texts, pa.large_string()))).to_pylist()


def column(rows, name):
    return [row[name] for row in rows]


@pytest.fixture
def fit(project):
    texts = {"en": ENGLISH, "zh": CHINESE, "de": GERMAN}
    return {language: project.write(f"{language}.jsonl", [text]).name for language, text in texts.items()}


def test_golden_scores(identify):
    rows = identify(ENGLISH, CHINESE, GERMAN, JAPANESE, "2024-01-02")
    assert column(rows, "language") == ["en", "zh", "de", "ja", "und"]
    assert column(rows, "language_score") == pytest.approx([0.983, 0.999, 0.994, 1, 0], abs=1e-3)


def test_keep_and_min_score_decide_and_rerun_no_scorer(project, model):
    project.write("data/a.jsonl", [ENGLISH, CHINESE, GERMAN, "xq zzt"])
    settings = {"model": model, "keep": ["eng_Latn", "cmn_Hani"]}
    first = project.run(language=settings)
    assert column(first.documents, "language") == ["en", "zh"]
    assert (first.ledger[2]["reason"], first.ledger[2]["detail"]) == ("language_not_kept", "de")

    stricter = project.run(language=settings | {"min_score": {"en": 1, "zho_Hans": 0.5}})
    assert "language" not in stricter.computed
    assert column(stricter.ledger, "reason")[:2] == ["language_score", None]

    wider = project.run(language={"model": model})
    assert "language" not in wider.computed
    assert column(wider.documents, "language") == ["en", "zh", "de"]


def test_english_in_capitals_is_english(identify):
    rows = identify(ENGLISH.upper(), "PLEASE READ THESE TERMS CAREFULLY BEFORE YOU USE THE SERVICE")
    assert column(rows, "language") == ["en", "en"]
    assert min(column(rows, "language_score")) > 0.65


def test_han_without_kana_is_chinese(identify, model):
    text = "1987年6月"
    assert fasttext.load(Blob.of(model), "model").top(pa.array([text]))[0] == ["ja"]
    assert column(identify(text, JAPANESE), "language") == ["zh", "ja"]


def test_cantonese_counts_as_chinese_unless_asked(project, model):
    project.write(
        "data/a.jsonl", ["佢哋琴日喺屋企食咗飯之後，就一齊去咗海邊行下，嗰度嘅風景真係好靚，係香港嘅一個地方。"]
    )
    assert column(project.run(language={"model": model, "keep": "zh"}).documents, "language") == ["zh"]
    assert column(project.run(language={"model": model, "count_as": {}}).ledger, "language") == ["yue"]


def test_short_and_mixed_documents_are_flagged_and_may_be_dropped(project, model):
    project.write("data/a.jsonl", [ENGLISH, "This is where we live.", ENGLISH + CHINESE, ENGLISH + "\n" + GERMAN])
    settings = {"model": model, "min_score": 0}
    ledger = project.run(language=settings).ledger
    assert column(ledger, "kept") == [True] * 4
    assert column(ledger, "language_short") == [False, True, False, False]
    assert column(ledger, "language_mixed") == [False, False, True, True]
    ledger = project.run(language=settings | {"drop_short": True, "drop_mixed": True}).ledger
    assert column(ledger, "reason") == [None, "language_short", "language_mixed", "language_mixed"]


def test_a_foreign_header_does_not_decide_a_long_document(identify):
    (row,) = identify(ENGLISH + "\n" + CHINESE * 30)
    assert (row["language"], row["language_mixed"]) == ("zh", False)


def test_a_20_mb_document_without_spaces(identify):
    assert column(identify(CHINESE * 32_000, "a" * 20_000_000), "language")[0] == "zh"


@given(st.lists(st.text() | st.sampled_from(["", "\n", "a\nb", "</s>", "__label__en", ENGLISH, CHINESE]), max_size=6))
def test_scores_are_probabilities_alone_or_in_a_batch(identify, texts):
    rows = identify(*texts)
    assert all(0 <= score <= 1 for score in column(rows, "language_score"))
    assert rows == [identify(text)[0] for text in texts]


@given(st.lists(st.text("ab é猫🙂\n", max_size=200), max_size=4), st.integers(1, 8), st.integers(1, 40))
def test_samples_are_valid_pieces_of_their_texts(texts, count, width):
    slices = spread(pa.array(texts, pa.large_string()), count, width)
    slices.validate(full=True)
    for number, piece in enumerate(slices.to_pylist()):
        assert piece.removeprefix(" ") in texts[number // count]
        assert len(piece.encode()) <= width + 16
    for text, sample in zip(texts, joined(slices, count).to_pylist(), strict=True):
        assert sample == text or len(text.encode()) > count * width


@pytest.mark.parametrize(
    ("expected", "labels"),
    [
        ("en", ["en", "EN", "eng", "eng_Latn", "__label__eng_Latn", "en-GB"]),
        ("zh", ["zho", "cmn_Hani", "zho_Hans", "zho_Hant", "zh-TW", "zh-Hant-HK"]),
        ("yue", ["yue", "yue_Hant"]),
        ("no", ["nob_Latn", "nb"]),
        ("sq", ["als_Latn"]),
        ("als", ["als"]),
        ("old_english", ["Old English"]),
    ],
)
def test_label_styles(expected, labels):
    assert {normalise(label) for label in labels} == {expected}


def test_a_model_with_long_labels_pools_them(project):
    labels = ["eng_Latn", "zho_Hans", "zho_Hant"] * 200
    texts = pa.array([ENGLISH, CHINESE, CHINESE] * 200)
    fasttext.train(texts, labels, dim=8, lr=1.0, minn=1, maxn=2, bucket=1000).save(project.folder / "model.bin")
    project.write("data/a.jsonl", [ENGLISH, CHINESE])
    outcome = project.run(language={"model": "model.bin", "keep": ["en", "zh"], "min_score": 0.9})
    assert column(outcome.documents, "language") == ["en", "zh"]


def test_a_fitted_model_is_small_repeatable_and_doubts_other_languages(project, fit):
    unseen = [
        "They are going to the school in the morning, and the people of the island often work there.",
        "孩子们每天早上都坐船去学校，到了晚上才回家。",
        "Die Leute fahren jeden Morgen mit der Fähre zur Arbeit und kaufen sich die Zeitung.",
        "Lautta lähtee satamasta joka aamu seitsemältä, ja useimmat matkustajat ovat menossa töihin.",
        JAPANESE,
    ]
    project.write("data/a.jsonl", unseen)
    for store in ("one", "two"):
        outcome = project.run(store=store, language={"fit": fit, "keep": ["en", "zh", "de"]})
        assert outcome.texts == unseen[:3]
        assert column(outcome.documents, "language") == ["en", "zh", "de"]
    first, second = (path.read_bytes() for path in project.folder.glob("*/**/model.bin"))
    assert first == second
    assert len(first) < 5_000_000


def test_fitting_from_a_label_field(project):
    labelled = [{"text": ENGLISH, "meta": {"lang": "eng_Latn"}}, {"text": CHINESE, "meta": {"lang": "zh-CN"}}]
    project.write("labelled.jsonl", labelled)
    project.write("data/a.jsonl", [CHINESE[:60], ENGLISH[:100]])
    outcome = project.run(language={"fit": {"files": "labelled.jsonl", "label_field": "meta.lang"}})
    assert column(outcome.documents, "language") == ["zh", "en"]
    with pytest.raises(InputError, match=r"labelled.jsonl:1 names no language in the field 'language'"):
        project.run(language={"fit": "labelled.jsonl"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep": ["en", "cn"]}, "the model has no language 'cn'"),
        ({"keep": ["yue"]}, "counts as zh"),
        ({"keep": ["en", "zh"], "min_score": {"en": 0.5}}, "no value for zh"),
        ({"model": "data/a.jsonl"}, "not a whole fastText model"),
        ({"fit": {"en": "en.jsonl", "zh": "zh.jsonl"}}, "not both"),
        ({"model": None, "fit": {"en": "en.jsonl", "eng": "de.jsonl"}}, "two languages or more"),
        ({"model": None, "fit": {"en": "data", "zh": "zh.jsonl"}}, "en has 6 characters"),
        ({"model": None, "fit": {"en": "en.jsonl", "zh": "zh.jsonl"}, "keep": "de"}, "no language 'de'"),
    ],
)
def test_mistakes_are_named(project, model, fit, settings, message):
    project.write("data/a.jsonl", ["Hello."])
    with pytest.raises(InputError, match=message):
        project.run(language={"model": model} | settings)


def test_the_default_model_is_downloaded_once_and_checked(project, model, monkeypatch):
    assert hashlib.sha256(model.read_bytes()).hexdigest() == stage.LID_176.sha256
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder / "cache"))
    project.write("data/a.jsonl", [ENGLISH])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=project.folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/lid.176.ftz"
        monkeypatch.setattr(stage, "LID_176", ModelFile(url, "language.model", sha256=stage.LID_176.sha256))
        (project.folder / "lid.176.ftz").write_bytes(model.read_bytes()[:-1])
        with pytest.raises(InputError, match=r"SHA-256.*give the file's path as `language.model`"):
            project.run(language={})
        (project.folder / "lid.176.ftz").write_bytes(model.read_bytes())
        assert project.run(language={}).texts == [ENGLISH]
        server.shutdown()
    assert project.run(store="other", language={}).texts == [ENGLISH]


def test_samples_give_real_pages_the_label_of_the_whole_page(identify, model):
    texts = column(real_records("web_pages")[::8], "text")
    whole, _ = fasttext.load(Blob.of(model), "model").top(pa.array(texts))
    differing = sum(a != b for a, b in zip(whole, column(identify(*texts), "language"), strict=True))
    assert differing <= 0.005 * len(texts)
