import io
import json
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from corpusmill.errors import InputError
from corpusmill.text.buffers import utf8
from corpusmill.tokens import encoder
from corpusmill.tokens.encoder import Encoder, load_encoder
from corpusmill.tokens.unassigned import has_unassigned
from corpusmill.tokens.vocabulary import Vocabulary
from tests.support import Project, real_records
from tests.tokens.support import Packed, byte_tokenizer, stories


def ids_by_library(tokenizer, texts, end):
    tokenizer.encode_special_tokens = True
    return [[*encoding.ids, end] for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def ids_by(encode, texts):
    file = io.BytesIO()
    lengths = encode.write(pa.array(texts, pa.large_string()), file)
    *documents, rest = np.split(np.frombuffer(file.getvalue(), encode.vocabulary.dtype), np.cumsum(lengths))
    assert not len(rest)
    return [ids.tolist() for ids in documents]


def with_tokenizer(project, tokenizer, texts, **settings):
    project.write("data/a.jsonl", texts)
    tokenizer.save(str(project.folder / "given.json"))
    return Packed(project.run(tokenize={"tokenizer": "given.json", **settings}))


@pytest.fixture(scope="module", params=[{}, {"fit": 500}], ids=["char", "bpe"])
def fitted(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("fitted"))
    project.write("data/a.jsonl", stories(60))
    return Packed(project.run(tokenize=request.param))


@given(st.lists(st.lists(st.text() | st.sampled_from([*stories(4), "<|endoftext|>", " ", "'s"])).map("".join)))
def test_ids_are_the_reference_librarys(fitted, texts):
    encode = load_encoder(fitted.folder / "tokenizer.json", fitted.folder / "vocabulary.json")
    assert ids_by(encode, texts) == ids_by_library(fitted.tokenizer, texts, fitted.end)


def test_ids_are_the_reference_librarys_for_the_newest_letters(tmp_path):
    """To one encoder they are letters, which `'s` follows as one piece. To another they are symbols."""
    tokenizer = byte_tokenizer(tmp_path / "tokenizer.json")
    texts = [f"{before}{chr(point)}'s" for point in (0x88F, 0xA7CE, 0x323B0) for before in ("", "the " * 20)]
    encode = Encoder(tokenizer.to_str(), Vocabulary(262, 261, None, "uint16"))
    assert ids_by(encode, texts) == ids_by_library(tokenizer, texts, 261)


@given(st.lists(st.lists(st.sampled_from(["x" * 31, *"aé汉\U0001faff\u0378\U0003ffff"])).map("".join)))
def test_unassigned_code_points_are_found_in_their_texts(texts):
    found = has_unassigned(utf8(pa.array(texts, pa.string())))
    assert found.tolist() == ["\u0378" in text or "\U0003ffff" in text for text in texts]


def test_a_byte_level_tokenizer_takes_the_fast_path(tmp_path):
    tokenizer = byte_tokenizer(tmp_path / "tokenizer.json")
    encode = Encoder(tokenizer.to_str(), Vocabulary(262, 261, None, "uint16"))
    assert encode._fastest != encode.encode_by_reference


@pytest.mark.parametrize(
    "change",
    [
        lambda t: setattr(t, "normalizer", normalizers.Lowercase()),
        lambda t: setattr(t, "normalizer", normalizers.NFC()),
        lambda t: setattr(t, "normalizer", normalizers.Replace("river", "brook")),
        lambda t: setattr(t, "pre_tokenizer", pre_tokenizers.ByteLevel(add_prefix_space=True)),
        lambda t: setattr(t, "pre_tokenizer", pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)),
        lambda t: t.add_tokens(["orchard", "石桥"]),
    ],
)
def test_ids_follow_every_part_of_a_definition(project, tmp_path, change):
    tokenizer, texts = byte_tokenizer(tmp_path / "plain.json"), [*stories(20), "cafe\u0301 <|endoftext|>"]
    change(tokenizer)
    packed = with_tokenizer(project, tokenizer, texts)
    assert sorted(packed.megatron("train") + packed.megatron("val")) == sorted(
        ids_by_library(tokenizer, texts, packed.end)
    )
    assert packed.measurements(tmp_path)["round_trip_failure_rate"] == 0


def test_settings_for_batches_and_dropout_do_not_change_documents(project, tmp_path):
    tokenizer = byte_tokenizer(tmp_path / "plain.json")
    expected = ids_by_library(tokenizer, stories(10), 261)
    tokenizer.enable_truncation(5)
    tokenizer.enable_padding(length=2000)
    tokenizer.model.dropout = 0.5
    tokenizer.post_processor = processors.TemplateProcessing("<|endoftext|> $A", None, [("<|endoftext|>", 261)])
    packed = with_tokenizer(project, tokenizer, stories(10))
    assert sorted(packed.megatron("train") + packed.megatron("val")) == sorted(expected)


def test_a_special_token_in_a_unigram_vocabulary_stays_text(project):
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0), ("</s>", 0), *((c, -5) for c in "</s>abunk")], 0))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens(["<unk>", "</s>"])
    packed = with_tokenizer(project, tokenizer, ["a</s>b", "<unk>"])
    assert sorted(packed.texts("train") + packed.texts("val")) == ["<unk>", "a</s>b"]
    assert not any(0 in ids for ids in packed.megatron("train") + packed.megatron("val"))


def test_a_tokenizer_that_normalises_passes_the_round_trip(project, tmp_path):
    words = ["[UNK]", "[SEP]", "we", "do", "not", "cafe", "##s", ".", "你", "好"]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    found = with_tokenizer(project, tokenizer, ["We  do not.\nCafés 你好", "we zebra"]).measurements(tmp_path)
    assert (found["round_trip_failure_rate"], found["unknown_token_rate"]) == (0, 1 / 12)


def test_a_tokenizer_that_silently_drops_text_fails_the_round_trip(project, tmp_path):
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    packed = with_tokenizer(project, tokenizer, ["ab", "a汉b"])
    assert packed.tokenizer.id_to_token(packed.end) == "<|endoftext|>"
    assert packed.measurements(tmp_path)["round_trip_failure_rate"] == 0.5


def test_the_reference_library_gets_long_texts_in_pieces_with_the_same_ids(tmp_path, monkeypatch):
    tokenizer, text = byte_tokenizer(tmp_path / "plain.json"), " the other  there" * 100
    monkeypatch.setattr(encoder, "_PIECE_CHARACTERS", 50)
    encode = Encoder(tokenizer.to_str(), Vocabulary(262, 261, None, "uint16"))
    assert encode.encode_by_reference(text.encode()).tolist() == tokenizer.encode(text).ids


def test_rare_characters_become_unknown(project):
    project.write("data/a.jsonl", ["aaab", "aabc"])
    packed = Packed(project.run(tokenize={"max_characters": 2}))
    assert sorted(packed.texts("train") + packed.texts("val")) == ["aaab", "aab<|unknown|>"]


def test_bpe_is_fitted_on_the_training_split_alone(project):
    letters = "bcdfghjklmnpqrstvwxz"
    project.write("data/a.jsonl", [f"{letter}{letter}a " * 50 for letter in letters])
    packed = Packed(project.run(tokenize={"fit": {}, "validation_fraction": 0.3}))
    learnt = {letter for letter in letters if packed.tokenizer.token_to_id(f"Ġ{letter}{letter}a")}
    assert learnt == {text[0] for text in packed.texts("train")} != set(letters)


def test_the_bpe_sample_does_not_depend_on_the_files(project):
    texts, settings = stories(90), {"fit": {"vocab_size": 400, "sample_megabytes": 0.003}}
    project.write("data/a.jsonl", texts)
    whole = Packed(project.run(tokenize=settings)).digests["tokenizer.json"]
    for name, part in zip("abc", (texts[60:], texts[:30], texts[30:60]), strict=True):
        project.write(f"data/{name}.jsonl", part)
    assert Packed(project.run(tokenize=settings)).digests["tokenizer.json"] == whole


def test_bpe_on_its_own_files_is_not_refitted_by_a_refresh(project):
    project.write("reference.jsonl", stories(20))
    project.write("data/a.jsonl", stories(20, seed=1))
    project.run(tokenize={"fit": "reference.jsonl"})
    project.write("data/b.jsonl", ["something new"])
    assert "fit_tokenizer" not in project.run(tokenize={"fit": "reference.jsonl"}).computed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tokenizer": "broken.json"}, "broken.json is not a valid tokenizer.json"),
        ({"tokenizer": "missing.json"}, "tokenize.tokenizer: there is no file"),
        ({"end_token": "<eos>"}, "has no token '<eos>'"),
        ({"tokenizer": "broken.json", "fit": {}}, "either `tokenizer` or `fit`"),
        ({"packing": "best_fit"}, "add it to `formats`"),
    ],
)
def test_bad_settings_are_refused(project, settings, message):
    project.write("data/a.jsonl", stories(3))
    (project.folder / "broken.json").write_text(json.dumps({"model": 1}))
    with pytest.raises(InputError, match=message):
        project.run(tokenize=settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["openai-community/gpt2", "google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base"]
)
def test_public_tokenizers_on_real_text(project, tmp_path, name):
    sets = {"web_pages": 40, "zhwiki": 30, "web_hplt": 400}
    texts = [r["text"] for s, n in sets.items() for r in random.Random(0).sample(real_records(s), n)]
    project.write("data/a.jsonl", [text for text in texts if "</s>" not in text and "<s>" not in text])
    outcome = project.run(tokenize={"tokenizer": name})
    packed = Packed(outcome)
    expected = ids_by_library(packed.tokenizer, outcome.texts, packed.end)
    assert sorted(packed.megatron("train") + packed.megatron("val")) == sorted(expected)
    found = packed.measurements(tmp_path)
    assert found["missing_documents"] == found["out_of_range_ids"] == found["round_trip_failure_rate"] == 0
