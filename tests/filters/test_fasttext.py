"""The fastText wrapper: odd text, damaged files and repeatable training."""

import fasttext as library
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.filters import fasttext
from corpusmill.store.blob import Blob

TEXTS = pa.array(["sun and\nwarm light", "rain and cold __label__stray wind"] * 20)
LABELS = ["dry", "wet"] * 20


def train():
    return fasttext.train(TEXTS, LABELS, dim=4, epoch=200, lr=1, wordNgrams=2, bucket=300)


@pytest.fixture(scope="module")
def model():
    return train()


def saved(model, path):
    model.save(path)
    return Blob.of(path)


def test_a_text_cannot_add_a_label(model):
    assert sorted(model.labels) == ["dry", "wet"]


def test_words_after_a_line_break_or_an_end_marker_count(model):
    assert model.top(pa.array(["x\nrain", "x\nsun", "x </s> rain", "x </s> sun"]))[0] == ["wet", "dry", "wet", "dry"]


def test_a_probability_over_one_is_clipped():
    model = train()
    model.native.set_matrices(10 * model.native.get_input_matrix(), model.native.get_output_matrix())
    assert model.native.predict(["cold"])[1][0][0] > 1
    assert model.probability(pa.array(["cold"]), "wet").tolist() == [1]


@given(st.lists(st.none() | st.text() | st.sampled_from(["", "\n", "sun\r\n\0", "</s>", "rain"]), max_size=6))
def test_any_text_scores_between_0_and_1_alone_as_in_a_batch(model, texts):
    together = model.probability(pa.array(texts, pa.string()), "wet")
    assert ((together >= 0) & (together <= 1)).all()
    assert together.tolist() == [model.probability(pa.array([text], pa.string()), "wet")[0] for text in texts]


PIECES = [
    "sun",
    "rain",
    "café",
    "猫",
    "and",
    "__label__wet",
    "__label_",
    "</s>",
    "</",
    " ",
    " ",
    " ",
    "\t",
    "\0",
    "\n",
    "\x1f",
]


@pytest.fixture(scope="module", params=[1, 2, 4])
def of_whole_words(request):
    texts = pa.array(["sun and café", "rain and 猫", "</ __label_ \x1f"] * 20)
    return fasttext.train(texts, ["dry", "wet", "odd"] * 20, dim=5, epoch=30, lr=1, wordNgrams=request.param, bucket=37)


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join), max_size=5))
def test_the_kernel_gives_the_librarys_probabilities(of_whole_words, texts):
    texts = pa.array(texts, pa.string())
    expected = [values[labels.index("__label__wet")] for labels, values in of_whole_words.predict(texts, -1)]
    assert of_whole_words.probability(texts, "wet") == pytest.approx(np.minimum(expected, 1), abs=2e-6)


def test_order_is_kept_across_batches(model):
    wet = np.arange(5000) % 7 == 0
    assert np.array_equal(model.probability(pa.array(np.where(wet, "rain", "sun")), "wet") > 0.5, wet)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_narrowing_shrinks_the_file_and_keeps_every_probability(loss, tmp_path):
    texts = pa.array(["sun warm", "rain cold", "snow cold", "sun and rain", "fog"])
    options = {"dim": 30, "epoch": 20, "lr": 0.5, "wordNgrams": 2, "bucket": 300, "loss": loss}
    model = fasttext.train(pa.concat_arrays([texts[:3]] * 9), ["dry", "wet", "white"] * 9, **options)
    wide, before = saved(model, tmp_path / "wide.bin"), [model.probability(texts, label) for label in model.labels]
    model.narrow()
    narrow = fasttext.read(file := saved(model, tmp_path / "narrow.bin"), "x.model")
    assert file.size < wide.size / 5
    assert np.ptp(before) > 0.5
    assert np.allclose([narrow.probability(texts, label) for label in model.labels], before, atol=1e-6)


def test_training_twice_gives_the_same_file(model, tmp_path):
    assert saved(model, tmp_path / "a.bin").digest == saved(train(), tmp_path / "b.bin").digest


def test_a_file_is_loaded_once_with_its_note(model, tmp_path):
    file = saved(fasttext.Model(model.native, b"a note"), tmp_path / "model.bin")
    assert fasttext.load(file, "x.model") is fasttext.load(file, "x.model")
    assert fasttext.load(file, "x.model").note == b"a note"


@pytest.mark.parametrize("quantised", [False, True])
def test_a_file_cut_short_anywhere_is_refused(quantised, tmp_path):
    model = train()
    if quantised:
        model.native.quantize(qnorm=True, cutoff=280)
    file = saved(model, tmp_path / "model.bin")
    assert fasttext.load(file, "x.model").note == b""
    whole = file.path.read_bytes()
    for size in (*range(0, len(whole), 37), len(whole) - 1):
        file.path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"x\.model: model\.bin is not a whole fastText model"):
            fasttext.load(Blob.of(file.path), "x.model")


def test_other_files_are_refused(tmp_path):
    (words := tmp_path / "words.txt").write_text("sun and rain and wind\n" * 20)
    with pytest.raises(InputError, match=r"words\.txt is not a whole fastText model"):
        fasttext.load(Blob.of(words), "x.model")
    vectors = library.train_unsupervised(str(words), dim=2, epoch=1, bucket=10, thread=1, verbose=0)
    vectors.save_model(str(tmp_path / "vectors.bin"))
    with pytest.raises(InputError, match="holds word vectors"):
        fasttext.load(Blob.of(tmp_path / "vectors.bin"), "x.model")
