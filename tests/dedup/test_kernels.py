import mmh3
import numpy as np
import pyarrow as pa
import pytest
from datasketch import MinHash
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from corpusmill.dedup.batches import batches
from corpusmill.dedup.near import components
from corpusmill.dedup.near.banding import Banding
from corpusmill.dedup.near.minhash import signatures
from corpusmill.dedup.near.sets import jaccard, shingle_sets, similarity_bound
from corpusmill.dedup.near.shingles import shingles
from corpusmill.dedup.near.stage import Shingling, Signing
from corpusmill.dedup.sections import divide, read_section, write_sections
from corpusmill.dedup.spans.murmur import span_hashes
from corpusmill.store.blob import Blob, Damaged
from corpusmill.text.spans import Spans
from tests.dedup import texts


@pytest.mark.parametrize("permutations", [128, 131])
def test_signatures_equal_datasketchs(permutations):
    pages = [texts.page(n, n, language) for n in (0, 1, 5, 6, 7, 8, 9, 500) for language in ("en", "zh")]
    hashes, offsets = shingles(pa.array(pages), Shingling())
    for i, signature in enumerate(signatures(pa.array(pages), Signing(permutations=permutations))):
        theirs = MinHash(permutations, hashfunc=lambda value: value & 0xFFFFFFFF, scheme="affine32")
        theirs.update_batch(hashes[offsets[i] : offsets[i + 1]].tolist())
        assert signature.tolist() == theirs.hashvalues.tolist()


@given(st.text("abé中😀 ", min_size=3, max_size=300), st.text("abé中😀 ", min_size=3, max_size=300))
def test_jaccard_is_exact_and_the_bound_is_never_below_it(left, right):
    words, lengths, sizes = shingle_sets(pa.array([left, right]), Shingling("characters", 3))
    pair = words[: lengths[0]], sizes[0], words[lengths[0] :], sizes[1]
    a, b = ({text[i : i + 3] for i in range(len(text) - 2)} for text in (left, right))
    assert jaccard(*pair) == len(a & b) / len(a | b)
    assert similarity_bound(*pair) >= jaccard(*pair)


@pytest.mark.parametrize("extra", [0, 30])  # 30 more shingles double the bitmap
def test_the_bound_rules_out_a_clear_miss(extra):
    units = texts.words(1, 250)
    other = texts.edited(units, 100, 60, 2) + texts.words(3, extra)
    words, lengths, sizes = shingle_sets(pa.array([texts.join(units), texts.join(other)]), Shingling())
    pair = words[: lengths[0]], sizes[0], words[lengths[0] :], sizes[1]
    assert jaccard(*pair) <= similarity_bound(*pair) < 0.7


def test_span_hashes_equal_mmh3s():
    text = texts.page(1, 40, "zh")
    ends = np.arange(3, 100)
    hashes = span_hashes(pa.array(["skipped", text]), Spans(np.ones_like(ends), np.full_like(ends, 3), ends))
    assert [row.tobytes() for row in hashes] == [mmh3.mmh3_x64_128_digest(text.encode()[3:end]) for end in ends]


def test_batches_hold_every_text_once():
    given = pa.array(["", "x" * 700_000, *map(str, range(5000)), ""])
    parts = list(batches(given))
    assert len(parts) > 2
    assert pa.concat_arrays(parts) == given
    assert pa.concat_arrays(list(batches(given, np.arange(1, len(given), 2)))) == given[1::2]


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)).filter(lambda pair: pair[0] != pair[1])))
def test_groups_of_one_are_the_connected_components(links):
    left, right = np.array(links, np.int64).reshape(-1, 2).T.copy()
    forest = np.zeros(30, np.int64)
    components._join(forest, left, right)
    components._label_groups(forest, 1)
    _, labels = sparse.csgraph.connected_components(sparse.coo_array((np.ones(len(left)), (left, right)), (30, 30)))
    linked = np.union1d(left, right)
    assert np.flatnonzero(forest).tolist() == linked.tolist()
    assert (np.equal.outer(forest[linked], forest[linked]) == np.equal.outer(labels[linked], labels[linked])).all()


def test_a_section_comes_back_as_written_or_is_known_to_be_damaged(tmp_path):
    path, table = tmp_path / "sections.bin", pa.table({"word": ["a", "b", None, "d"], "number": [1, 2, 3, 4]})
    write_sections(path, divide(table, np.array([2, 0, 2, 0]), 3))
    blob, whole = Blob.of(path), path.read_bytes()
    assert [read_section(blob, n) for n in range(3)] == [table.take([1, 3]), table[:0], table.take([0, 2])]
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(Damaged):
            [read_section(blob, n) for n in range(3)]


def test_bands_are_derived_for_recall():
    assert Banding.for_threshold(0.8) == Banding(21, 6)
    for threshold in np.linspace(0.1, 1, 46):
        banding = Banding.for_threshold(threshold)
        assert 1 - (1 - threshold**banding.rows) ** banding.bands >= 0.998
        assert banding.permutations == 128
