import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.errors import InputError
from corpusmill.sources import json_records, streams
from corpusmill.sources.records import MAX_DEPTH
from tests.sources.reading import outcomes

RECORDS = [{"id": "a", "text": "The mill turns.", "n": 1.5}, {"id": "b", "text": "水车转动。\n谷子成粉。", "n": None}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + LINES,
        LINES.replace("\n{", "\n\ufeff{"),
        LINES.replace("}\n", "}\r\n"),
        "\n" + LINES.replace("}\n", "}\n \n\n"),
        LINES.rstrip(),
        LINES.replace("null", "NaN"),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS),
        json.dumps({"version": 2, "tags": ["a"], "data": RECORDS}),
        json.dumps({"data": RECORDS}, indent=2),
        "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_every_layout_gives_the_same_rows(read, name, content):
    assert [row[1:] for row in read(name, content)] == [
        (record["text"], record["id"], None, {"n": record["n"]}, None, None) for record in RECORDS
    ]


@pytest.mark.parametrize("content", [LINES, json.dumps(RECORDS, ensure_ascii=False)])
def test_another_encoding_is_read_when_it_is_named(read, content):
    encoding = "gb18030"
    assert outcomes(read("a.json", content.encode(encoding), encoding=encoding)) == [r["text"] for r in RECORDS]
    assert any("set `encoding`" in str(row.detail) for row in read("a.json", content.encode(encoding)))


@pytest.mark.parametrize(
    ("record", "text_field", "text", "metadata"),
    [
        ({"a": {"b": "deep", "c": 1}}, ("a.b",), "deep", {"a": {"c": 1}}),
        ({"a.b": "dotted"}, ("a.b",), "dotted", {}),
        ({"q": "Two?", "options": ["1", "2"], "answer": 2}, ("q", "options", "answer"), "Two?\n1\n2\n2", {}),
        ({"q": "Alone", "hint": None}, ("q", "hint"), "Alone", {}),
        ({"turns": [{"say": "Hi"}, {"say": "你好"}, {}]}, ("turns.say",), "Hi\n你好", {"turns": [{}, {}, {}]}),
        ({"turns": [{"say": "Hi"}, {"say": "你好"}]}, ("turns.1.say",), "你好", {"turns": [{"say": "Hi"}, {}]}),
    ],
)
def test_text_fields(read, record, text_field, text, metadata):
    (row,) = read("a.jsonl", json.dumps(record), text_field=text_field)
    assert (row.text, row.metadata) == (text, metadata)


def test_ids_are_strings_and_may_be_nested(read):
    ids = ["0", "0.0", "12345678901234567890123", "1.5", "null", "NaN", '""', '"007"']
    rows = read("a.jsonl", "\n".join(f'{{"text": "t", "id": {own_id}}}' for own_id in ids))
    assert [row.id for row in rows] == ["0", "0", "12345678901234567890123", "1.5", None, None, None, "007"]
    (row,) = read("a.jsonl", '{"text": "t", "m": {"k": 7, "u": "http://a.test"}}', id_field="m.k", url_field="m.u")
    assert (row.id, row.url) == ("7", "http://a.test")


def test_a_list_is_not_unwrapped_where_that_would_be_a_guess(read):
    assert outcomes(read("a.json", json.dumps({"train": RECORDS, "test": RECORDS}))) == ["missing_text"]
    assert outcomes(read("a.json", json.dumps({"text": "post", "replies": RECORDS}))) == ["post"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("```json", "it starts with '`'"),
        ("// note", "it starts with '/'"),
        ('{"text": "a", }', "a comma stands before"),
    ],
)
def test_a_line_that_is_not_json_says_why(read, line, cause):
    assert cause in read("a.jsonl", f"{line}\n{LINES}")[0].detail


def test_a_missing_field_names_those_that_are_there(read):
    (row,) = read("a.jsonl", '{"id": 3, "Content": "t"}')
    assert (row.reason, row.id) == ("missing_text", "3")
    assert "its fields: id, Content" in row.detail


@pytest.mark.parametrize(
    ("depth", "outcome"), [(MAX_DEPTH, "t"), (MAX_DEPTH + 1, "too_deep"), (900, "too_deep"), (100_000, "too_deep")]
)
def test_nesting_limit(read, depth, outcome):
    line = '{"text": "t", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"
    assert outcomes(read("a.jsonl", line + '\n{"text": "next"}')) == [outcome, "next"]


def test_a_line_past_the_size_limit_is_skipped_whole(read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_RECORD_BYTES", 50)
    for length in range(39, 200):
        long = json.dumps({"text": "x" * length})
        rows = read("a.jsonl", f'{long}\n{{"text": "next"}}\n{long}')
        assert [(row.record, row.reason) for row in rows] == [(1, "too_large"), (2, None), (3, "too_large")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"text": "a"},\n{"text": "b"}', "line 3: expected a comma or the closing"),
        ('[\n{"text": "a"},\n{"text": "b', "line 3: invalid JSON: Unterminated string"),
        ('[\n{"text": "a"},\n', "line 3: invalid JSON"),
        ('[{"text": "a"}\n{"text": "b"}]', "line 2: expected a comma"),
    ],
)
def test_a_broken_array_is_an_error_with_its_line(read, content, message):
    with pytest.raises(InputError, match=f"a.json: {message}"):
        read("a.json", content)


def test_a_bad_item_of_an_array_spoils_no_other(read):
    rows = read("a.json", b'[{"text": "a"}, 5, {"text": "\xff"}, {"text": "\\ud800"}, {"text": "b"}]')
    assert outcomes(rows) == ["a", "malformed_record", "invalid_encoding", "invalid_encoding", "b"]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.text().map("x".__add__), values), min_size=1, max_size=5), st.booleans(), st.integers(1, 9)
)
def test_any_records_come_back_wherever_the_window_ends(read, monkeypatch, pairs, escaped, window):
    monkeypatch.setattr(json_records, "_WINDOW_CHARACTERS", window)
    records = [{"text": text, "other": value} for text, value in pairs]
    lines = "\n".join(json.dumps(record, ensure_ascii=escaped) for record in records)
    for content in (lines, json.dumps(records, ensure_ascii=escaped, indent=window % 2 or None)):
        assert [(row.text, row.metadata["other"]) for row in read("a.json", content)] == pairs


@given(st.binary(min_size=1).filter(lambda junk: junk.strip() and b"\n" not in junk), st.integers(0, 24))
def test_any_damage_stays_within_its_line(read, junk, at):
    line = b'{"text": "b", "n": [12]}'
    rows = read("a.jsonl", b'{"text": "a"}\n' + line[:at] + junk + line[at:] + b'\n{"text": "c"}\n')
    assert [row.record for row in rows] == [1, 2, 3]
    assert (rows[0].text, rows[2].text) == ("a", "c")
