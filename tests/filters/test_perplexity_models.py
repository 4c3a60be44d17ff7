"""Scoring with one model: the guards against degenerate text, and models that were made elsewhere."""

import io
import random

import kenlm
import numpy as np
import pyarrow as pa
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.filters.perplexity.arpa import write_arpa
from corpusmill.filters.perplexity.fit import prepared_lines
from corpusmill.filters.perplexity.kneser_ney import estimate, number_words
from corpusmill.filters.perplexity.model import load_model
from corpusmill.filters.perplexity.preparation import normalize
from corpusmill.filters.perplexity.repetition import find_repetition
from corpusmill.filters.perplexity.score import score_texts
from corpusmill.store.blob import Blob
from corpusmill.text.buffers import utf8
from corpusmill.text.words import hashed_words
from tests.filters.prose import paragraphs, shuffled, write_references
from tests.support import real_records


def write_model(path, sentences):
    vocabulary, text = number_words([pa.array(sentences, pa.large_string())])
    write_arpa(path, vocabulary, list(estimate(text, 5, [0, 0, 1])))
    return Blob.of(path)


def fitted(folder, texts):
    return load_model(write_model(folder / "model.arpa", prepared_lines(pa.array(texts))), None, "units", "setting")


def score(model, texts, **options):
    return score_texts(model, pa.array(texts, pa.large_string()), min_words=30, **options).perplexities


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    texts = [*paragraphs("en", 30, seed=1), *paragraphs("zh", 30, seed=1), *["the the the " + "-" * 20] * 3]
    return fitted(tmp_path_factory.mktemp("model"), texts)


def test_ordinary_text_gets_kenlms_own_perplexity(model):
    texts = paragraphs("en", 5, sentences=3) + paragraphs("zh", 5, sentences=3)
    expected = [model.ngrams.perplexity(words) for words in model.prepare(pa.array(texts)).to_pylist()]
    assert score(model, texts) == pytest.approx(expected)


def test_degenerate_text_ranks_below_prose_unless_scores_are_plain(model):
    prose = paragraphs("en", 10) + paragraphs("zh", 10)
    repeated = ["the " * 200, "-" * 200, "In early spring, " * 50]
    short = [*paragraphs("en", 1, sentences=1), "初春时节，她的哥哥", "", "\0"]
    assert score(model, [*repeated, *short, "xq zvw kjh " * 3, "魑魅魍魉"]).min() > score(model, prose).max()
    assert score(model, ["-" * 200], plain=True)[0] < score(model, prose, plain=True).min()


def test_a_ruler_does_not_improve_a_text(model):
    junk = shuffled("en", paragraphs("en", 1)[0])
    alone, ruled = score(model, [junk, junk + "-" * 120])
    assert ruled > 0.8 * alone > score(model, [junk + "-" * 120], plain=True)[0]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_20_mb_document_scores_as_its_parts_do(model, language):
    part = ("\n" if language == "en" else "").join(paragraphs(language, 200))
    small, large, after = score(model, [part, part * (20_000_000 // len(part.encode())), part], plain=True)
    assert large == pytest.approx(small, rel=0.005)
    assert after == small


def test_one_huge_word_is_unknown(model):
    assert score(model, ["é" * 1_000_001])[0] >= 10**model.unknown_cost


@given(st.lists(st.text(" \n\0ab猫-", max_size=60), max_size=6))
def test_a_score_is_finite_and_ignores_its_neighbours(model, texts):
    together = score(model, texts)
    assert np.isfinite(together).all()
    assert together.tolist() == pytest.approx([score(model, [text])[0] for text in texts], rel=1e-12)


@given(st.lists(st.text(" \t\n\x00\x1fab猫\u3000", max_size=12), max_size=5))
def test_words_are_split_at_ascii_white_space_and_hashed_apart(texts):
    array = pa.array(texts, pa.large_string())
    (hashes, offsets), ends = hashed_words(array)
    expected = [text.encode().split() for text in texts]
    words, data = [word for text in expected for word in text], utf8(array).data.tobytes()
    assert np.diff(offsets).tolist() == [len(text) for text in expected]
    assert all(data[:end].endswith(word) for word, end in zip(words, ends, strict=True))
    assert len(set(words)) == len(set(hashes)) == len(set(zip(words, hashes, strict=True)))


def test_only_loops_are_taken_out():
    texts = ["wait . . . no , no", "a - - - - - - - - b", "x y z " * 5 + "end", "to be or not to be"]
    found = find_repetition(pa.array(texts))
    remaining = [" ".join(text.split()) for text in found.without_loops.to_pylist()]
    assert remaining == [texts[0], "a - - - - b", "x y z x y z x y end", texts[3]]
    assert found.looped.tolist() == [0, 4, 7, 0]
    assert found.fresh.tolist() == [6, 4, 5, 5]


@pytest.mark.parametrize(("language", "name"), [("en", "wikitext2"), ("zh", "zhwiki_passages")])
def test_real_paragraphs_beat_their_shuffled_copies(tmp_path, language, name):
    lines = [line for record in real_records(name) for line in record["text"].splitlines() if len(line) > 250]
    model, unseen = fitted(tmp_path, lines[:1000]), lines[-300:]
    assert np.mean(score(model, unseen) < score(model, [shuffled(language, line) for line in unseen])) >= 0.99


def test_public_normalisations():
    text = " Café 2024年，“Ü”…\nnext—１．《书》\x7f "
    assert normalize(text, "ccnet") == 'cafe 0000年,"u"...next - 0. "书"'
    assert normalize(text, "edugp") == 'Café 0000年,"Ü"...next - 0. "书"'


def write_public_model(folder, preparation, language="en"):
    """As CCNet and edugp make theirs: normalise, fit unigram SentencePiece, then a 5-gram model of the pieces."""
    draw = random.Random(0)
    names = ["".join(draw.choices("bdgkpt", k=2) + draw.choices("aeiou", k=2)).title() for _ in range(150)]
    texts = paragraphs(language, 60, seed=1) + [" ".join(draw.choices(names, k=20)) for _ in range(80)]
    lines, file = [normalize(text, preparation) for text in texts], io.BytesIO()
    options = {"vocab_size": 500, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=file, **options)
    (folder / f"{language}.sp.model").write_bytes(file.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=file.getvalue())
    arpa = write_model(folder / f"{language}.arpa", [" ".join(pieces.encode(line, out_type=str)) for line in lines])
    return arpa, Blob.of(folder / f"{language}.sp.model")


@pytest.mark.parametrize(("preparation", "language"), [("ccnet", "en"), ("edugp", "en"), ("ccnet", "zh")])
def test_public_models_score_as_their_authors_do(project, preparation, language):
    arpa, sp = write_public_model(project.folder, preparation, language)
    texts = [text + "\nCafé 1984…" for text in paragraphs(language, 3, sentences=4)]
    project.write("data/a.jsonl", texts)
    model = {language: {"path": arpa.name, "preparation": preparation}}
    outcome = project.run(language={**write_references(project), "keep": [language]}, perplexity={"model": model})
    pieces, ngrams = sentencepiece.SentencePieceProcessor(model_file=sp.location), kenlm.Model(arpa.location)
    expected = [ngrams.perplexity(" ".join(pieces.encode(normalize(t, preparation), out_type=str))) for t in texts]
    assert [row["perplexity"] for row in outcome.ledger] == pytest.approx(expected)


@pytest.mark.parametrize(("made", "given"), [("ccnet", "edugp"), ("edugp", "ccnet")])
def test_the_wrong_preparation_is_refused(tmp_path, made, given):
    arpa, sp = write_public_model(tmp_path, made)
    with pytest.raises(InputError, match=f"need `preparation: {made}`"):
        load_model(arpa, sp, given, "setting")
    with pytest.raises(InputError, match="fitted to SentencePiece pieces"):
        load_model(arpa, None, "units", "setting")
    with pytest.raises(InputError, match="does not belong"):
        load_model(write_model(tmp_path / "other.arpa", ["▁x ▁y"]), sp, made, "setting")
    with pytest.raises(InputError, match="not a SentencePiece model"):
        load_model(arpa, arpa, made, "setting")


def test_a_model_of_unprepared_text_must_say_so(tmp_path):
    arpa = write_model(tmp_path / "words.arpa", ["The cat sat.", "A dog sat."])
    with pytest.raises(InputError, match="knows the word 'The'"):
        load_model(arpa, None, "units", "setting")
    model = load_model(arpa, None, "none", "setting")
    assert model is load_model(arpa, None, "none", "setting")
    assert score(model, ["The cat\0sat."], plain=True) == pytest.approx([model.ngrams.perplexity("The cat sat.")])


@pytest.mark.parametrize(
    "content", [b"", b"\xff\xfe\x00binary" * 50, b"\\data\\\nngram 1=9\nngram 2=9\n\n\\1-grams:\n"]
)
def test_a_broken_model_is_named(tmp_path, content):
    (tmp_path / "en.arpa").write_bytes(content)
    with pytest.raises(InputError, match=r"perplexity.model.en: en.arpa is not a whole"):
        load_model(Blob.of(tmp_path / "en.arpa"), None, "units", "perplexity.model.en")


def test_a_ready_model_of_traditional_chinese_is_given_that_script(tmp_path):
    model = load_model(write_model(tmp_path / "zh.arpa", ["我 們 來 了", "他 們 走 了"]), None, "units", "setting")
    assert score(model, ["我們來了"], plain=True) == pytest.approx([model.ngrams.perplexity("我 們 來 了")])
