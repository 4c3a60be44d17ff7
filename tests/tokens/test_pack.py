import os
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.store.blob import Blob, digest_of
from corpusmill.tokens import formats, sequences, shuffle, stream
from tests.support import real_records
from tests.tokens.support import Packed, byte_tokenizer, stories

FORMATS = ["megatron", "nanogpt", "llmc", "sequences"]
AWKWARD = ["before <|endoftext|> after", "<|unknown|>", "🙂", " spaces  and\ttabs\r\n", "long " * 500]


def pack(project, **tokenize):
    return Packed(project.run(tokenize=tokenize))


@pytest.mark.parametrize(
    ("first_id", "dtype", "packing"), [(None, "uint16", "concatenate"), (65_400, "int32", "best_fit")]
)
def test_every_format_reads_back_to_the_release(project, monkeypatch, first_id, dtype, packing):
    monkeypatch.setattr(formats, "LLMC_FILE_TOKENS", 5000)
    monkeypatch.setattr(stream, "_BATCH_DOCUMENTS", 17)
    monkeypatch.setattr(sequences, "_BATCH_TOKENS", 2000)
    project.write("data/a.jsonl", stories(60) + AWKWARD)
    project.write("data/empty.jsonl", [])
    if first_id:
        byte_tokenizer(project.folder / "wide.json", first_id)
    tokenizer = "wide.json" if first_id else "char"
    outcome = project.run(
        tokenize={"tokenizer": tokenizer, "formats": FORMATS, "sequence_length": 256, "packing": packing}
    )
    packed = Packed(outcome)
    assert packed.vocabulary["dtype"] == dtype
    assert len(list(packed.folder.glob("train.llmc-*"))) > 1
    for layout in FORMATS:
        assert sorted(packed.texts("train", layout) + packed.texts("val", layout)) == sorted(outcome.texts), layout
    meta = pickle.loads((packed.folder / "meta.pkl").read_bytes())
    assert meta["vocab_size"] == packed.tokenizer.get_vocab_size()
    if not first_id:
        assert "".join(meta["itos"][token] for token in packed.nanogpt("val")[0][:-1]) == packed.texts("val")[0]


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", ["char", "openai-community/gpt2", "wide.json"])
def test_every_format_reads_back_to_real_text(project, tokenizer):
    steps = {"web_pages": 150, "zhwiki": 100, "web_hplt": 200}
    project.write("data/a.jsonl", [r["text"] for name, step in steps.items() for r in real_records(name)[::step]])
    byte_tokenizer(project.folder / "wide.json", 65_400)
    outcome = project.run(tokenize={"tokenizer": tokenizer, "formats": FORMATS, "packing": "best_fit"})
    packed = Packed(outcome)
    for layout in FORMATS:
        assert sorted(packed.texts("train", layout) + packed.texts("val", layout)) == sorted(outcome.texts), layout


def test_golden_output(project):
    project.write("data/a.jsonl", stories(30))
    packed = pack(project, formats=FORMATS, sequence_length=128, packing="best_fit", fit=300, mix={"tokens": 5000})
    binary = {name: digest for name, digest in packed.digests.items() if name.endswith((".bin", ".idx"))}
    assert digest_of(binary) == "84432bbe7320503205db9491b80c9cf5", "the output changed: raise the step's revision"


def test_the_split_survives_a_refresh_and_keeps_copies_together(project):
    first = stories(300)
    project.write("data/a.jsonl", first)
    before = set(pack(project).texts("val"))
    project.write("data/b.jsonl", stories(300, seed=1) + first)
    after = pack(project, seed=5)
    assert 5 < len(before) < 30
    assert set(after.texts("val")) & set(first) == before
    assert not set(after.texts("val")) & set(after.texts("train"))


@pytest.mark.parametrize(("documents", "held_out"), [(1, 0), (2, 1), (25, 2), (100, 4)])
def test_a_tiny_corpus_gets_a_validation_split(project, documents, held_out):
    project.write("data/a.jsonl", stories(documents))
    packed = pack(project, validation_fraction=1e-6, formats=FORMATS)
    assert [len(packed.texts(split)) for split in ("train", "val")] == [documents - held_out, held_out]


def test_the_shuffle_is_global_seeded_and_the_same_on_disk(project, monkeypatch):
    by_file = [stories(50, seed) for seed in range(4)]
    for number, texts in enumerate(by_file):
        project.write(f"data/{number}.jsonl", texts)
    in_memory = pack(project)
    order = in_memory.texts("train")
    assert all(set(order[:40]) & set(texts) for texts in by_file)
    reseeded = pack(project, seed=1).texts("train")
    assert reseeded != order
    assert sorted(reseeded) == sorted(order)
    monkeypatch.setattr(shuffle, "PILE_BYTES", 4000)
    on_disk = Packed(project.run(store="other", tokenize={}))
    assert on_disk.texts("train") == order
    assert on_disk.digests.keys() == in_memory.digests.keys()


def test_a_new_file_with_known_characters_is_the_only_one_tokenized(project):
    project.write("data/a.jsonl", stories(200))
    project.run(tokenize={})
    project.write("data/b.jsonl", stories(5, seed=1))
    assert [job.reused for job in project.run(tokenize={}).stage("tokenize").steps["tokenize"]] == [True, False]


def two_sources(project, **mix):
    project.write("big/a.jsonl", stories(400))
    project.write("small/a.jsonl", stories(60, seed=1))
    sources = [{"name": name, "path": name} for name in ("big", "small")]
    return Packed(project.run(sources=sources, tokenize={"mix": mix}))


def test_a_mix_meets_its_budget_and_reports_repeats(project, tmp_path):
    packed = two_sources(project, weights={"big": 1, "small": 3}, tokens=40_000)
    rows = packed.table("train.documents")
    for source, target in (("big", 10_000), ("small", 30_000)):
        assert target <= sum(row["tokens"] for row in rows if row["source"] == source) < target + 600
    copies = Counter(row["uid"] for row in rows if row["source"] == "small")
    assert set(copies.values()) == {2, 3}
    assert f"The mix repeats {len(copies)} documents" in " ".join(packed.report["summary"])
    assert not set(packed.texts("val")) & set(packed.texts("train"))
    assert packed.measurements(tmp_path)["missing_documents"] == 0


def test_without_a_budget_a_mix_repeats_nothing(project):
    rows = two_sources(project, weights={"big": 1, "small": 1}).table("train.documents")
    tokens = [sum(row["tokens"] for row in rows if row["source"] == source) for source in ("big", "small")]
    assert {row["copy"] for row in rows} == {0}
    assert tokens[0] == pytest.approx(tokens[1], abs=600)


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ({"weights": {"big": 1}}, "no weight for small"),
        ({"weights": {"big": 1, "small": 1, "bgi": 1}}, "no training document has the source bgi"),
        ({"weights": {"en": 1}, "by": "language"}, "needs `language`"),
        ({"weights": {"big": 0, "small": 0}}, "every weight is 0"),
        ({"tokens": 10**12}, "max_epochs"),
    ],
)
def test_a_bad_mix_is_refused(project, mix, message):
    with pytest.raises(InputError, match=message):
        two_sources(project, **mix)


def test_best_fit_cuts_no_document_that_fits_and_says_what_it_pads(project):
    project.write("data/a.jsonl", stories(200))
    settings = {"formats": "sequences", "sequence_length": 512}
    joined, fitted = (pack(project, **settings, packing=packing) for packing in ("concatenate", "best_fit"))
    for packed in (joined, fitted):
        waste, documents = packed.report["sequences"]["train"], packed.table("train.documents")
        pieces = Counter(piece["uid"] for piece in packed.table("train.pieces"))
        stored = (packed.folder / "train.sequences.bin").stat().st_size // 2
        assert waste["padding_tokens"] == stored - sum(row["tokens"] for row in documents) < 0.05 * stored
        cut = sum(pieces[row["uid"]] > 1 and row["tokens"] <= 512 for row in documents)
        assert waste["documents_cut_that_would_fit"] == cut
        assert (cut == 0) == (packed is fitted)


@given(st.lists(st.integers(1, 16), min_size=1, max_size=60))
def test_fitted_pieces_never_overlap_or_straddle(sizes):
    places = sequences._fit(np.array(sizes), 16)
    cells = [cell for place, size in zip(places, sizes, strict=True) for cell in range(place, place + size)]
    assert len(set(cells)) == len(cells)
    assert all(place % 16 + size <= 16 for place, size in zip(places, sizes, strict=True))
    assert sum(filled <= 8 for filled in Counter(cell // 16 for cell in cells).values()) <= 1


def test_a_position_traces_back_to_its_document(project):
    project.write("data/a.jsonl", stories(40))
    outcome = project.run(tokenize={})
    packed, texts = Packed(outcome), {document["uid"]: document["text"] for document in outcome.documents}
    tokens = np.fromfile(packed.folder / "train.bin", "<u2")
    table = Blob.of(packed.folder / "train.documents.parquet")
    for position in [*range(0, len(tokens), 501), len(tokens) - 1]:
        found = stream.trace(table, position)
        assert [*texts[found["uid"]], "<|endoftext|>"][found["offset"]] == packed.tokenizer.id_to_token(
            tokens[position]
        )
    with pytest.raises(InputError, match="no document"):
        stream.trace(table, len(tokens))


@pytest.mark.parametrize(
    ("token", "noticed"),
    [(60_000, "out_of_range_ids"), (0, "missing_documents"), (1, "unknown_token_rate"), (2, "round_trip_failure_rate")],
)
def test_the_measurements_notice_a_wrong_token(project, tmp_path, token, noticed):
    project.write("data/a.jsonl", stories(20))
    packed = pack(project)
    assert packed.measurements(tmp_path)[noticed] == 0
    (packed.folder / "train.bin").chmod(0o644)
    with (packed.folder / "train.bin").open("r+b") as file:
        file.write(token.to_bytes(2, "little"))
    assert packed.measurements(tmp_path)[noticed] > 0


def test_the_round_trip_covers_long_documents(project, tmp_path):
    project.write("data/a.jsonl", stories(3, sentences=(400, 400)))
    packed = pack(project, fit=400)
    assert packed.measurements(tmp_path)["round_trip_failure_rate"] == 0
    (packed.folder / "val.bin").chmod(0o644)
    with (packed.folder / "val.bin").open("r+b") as file:
        file.seek(100)
        file.write((5).to_bytes(2, "little"))
    assert packed.measurements(tmp_path)["round_trip_failure_rate"] == pytest.approx(1 / 3)


def test_the_measurements_notice_a_short_file(project, tmp_path):
    project.write("data/a.jsonl", stories(20))
    packed = pack(project)
    (packed.folder / "val.bin").chmod(0o644)
    os.truncate(packed.folder / "val.bin", 2)
    assert packed.measurements(tmp_path)["missing_documents"] == len(packed.table("val.documents"))
