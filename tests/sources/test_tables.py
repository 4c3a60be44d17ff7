"""Parquet, CSV and TSV."""

import csv
import datetime
import decimal
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.errors import InputError
from tests.sources.reading import outcomes


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())])
def test_parquet_text_of_any_string_type(read, kind):
    rows = read("a.parquet", parquet({"text": pa.array(["one", None, "三", " "], kind)}, row_group_size=3))
    assert outcomes(rows) == ["one", "empty_text", "三", "empty_text"]
    assert [row.record for row in rows] == [1, 2, 3, 4]


def test_parquet_columns_of_any_type_reach_the_metadata(read):
    columns = {
        "body": [{"text": "nested", "n": 1}],
        "id": [7],
        "seen": pa.array([1_700_000_000_000_000_001], pa.timestamp("ns")),
        "day": [datetime.date(2020, 1, 2)],
        "price": [decimal.Decimal("1.50")],
        "score": [float("nan")],
        "tags": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
    }
    (row,) = read("a.parquet", parquet(columns), text_field=("body.text",))
    assert (row.text, row.id) == ("nested", "7")
    assert row.metadata == {
        "body": {"n": 1},
        "seen": "2023-11-14T22:13:20.000000001",
        "day": "2020-01-02",
        "price": "1.50",
        "score": None,
        "tags": [["a", 1]],
    }


@pytest.mark.parametrize("kind", [pa.string(), pa.binary()])
def test_invalid_utf8_in_parquet_spoils_one_row(read, kind):
    texts = pa.array([b"a", b"\xff", b"c"]).view(kind)
    assert outcomes(read("a.parquet", parquet({"text": texts}))) == ["a", "invalid_encoding", "c"]


def test_parquet_errors_name_the_file_and_the_cause(read):
    with pytest.raises(InputError, match=r"a.parquet: it has no column 'text'. Set `text_field` to one of: contents"):
        read("a.parquet", parquet({"contents": ["a"]}))
    sound = parquet({"text": ["millstone"]}, compression="none", write_page_checksum=True)
    for damaged in (sound[:-9], sound.replace(b"millstone", b"milestone")):
        with pytest.raises(InputError, match=r"a.parquet: it is cut short, damaged"):
            read("a.parquet", damaged)


CLEAN = 'id,text,year\n1,"Flour, ""fine""\nand white",1999\n2,面粉,2001\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("id,text", " ID , Text "),
        "Mill records,,\n\nExported on Monday\n" + CLEAN + ",,\n\n",
        CLEAN.replace("year", "year,,").replace("1999", "1999,,"),
        CLEAN.replace("2,面", "id,text,year\n2,面"),
        'sep=;\nid;text;year\n1;"Flour, ""fine""\nand white";1999\n2;面粉;2001',
        'id\ttext\tyear\n1\t"Flour, ""fine""\nand white"\t1999\n2\t面粉\t2001',
        'id, text, year\n1, "Flour, ""fine""\nand white", 1999\n2, 面粉, 2001',
    ],
)
def test_csv_as_people_save_it(read, content):
    assert [(row.id, row.text, row.metadata) for row in read("a.csv", content)] == [
        ("1", 'Flour, "fine"\nand white', {"year": "1999"}),
        ("2", "面粉", {"year": "2001"}),
    ]


def test_a_bad_row_is_rejected_alone_with_its_line(read):
    rows = read("a.csv", b'id,text\n1,"two\nlines"\n2,"stray\n3,fine\n4,"also fine"\n5,a,b\n6\n7,\xff\n8,\n9,"cut')
    assert [(row.record, row.reason or row.text) for row in rows] == [
        (2, "two\nlines"),
        (4, "malformed_record"),
        (5, "fine"),
        (6, "also fine"),
        (7, "malformed_record"),
        (8, "malformed_record"),
        (9, "invalid_encoding"),
        (10, "empty_text"),
        (11, "malformed_record"),
    ]


def test_quotes_in_unquoted_tsv_are_text(read):
    texts = ['"Grind it," she said.', '"An open quote', 'a 5" stone', "last"]
    assert outcomes(read("a.tsv", "text\tid\n" + "".join(f"{text}\t1\n" for text in texts))) == texts


def test_unnamed_and_repeated_columns_keep_their_values(read):
    (row,) = read("a.csv", ",text,tag,tag\n0,t,a,b\n")
    assert row.metadata == {"column_1": "0", "tag": "a", "tag_4": "b"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,body\n1,a\n", "Set `text_field`.*id,body"),
        ("编号,正文\n1,a\n".encode("gb18030"), "set `encoding`"),
        (b"text,Text\na,b\n", "more than one column is named 'text'"),
    ],
)
def test_csv_without_a_usable_header_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"a.csv: .*{message}"):
        read("a.csv", content)


cells = st.text(' ab,;"\t|\n水', max_size=8)


@settings(max_examples=60)
@given(st.lists(st.tuples(cells.map("x".__add__), cells), max_size=5), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_comes_back(read, pairs, separator):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("text", "note"), *pairs])
    assert [(row.text, row.metadata["note"]) for row in read("a.csv", file.getvalue())] == pairs


def test_a_row_of_data_is_not_taken_for_the_header(read):
    table = "key,kind,body\nk1,text,The mill turns.\nk2,image,A wheel.\n"
    with pytest.raises(InputError, match="The file starts: key,kind,body"):
        read("a.csv", table)
    assert outcomes(read("a.csv", f"Mills, wheels,\n{table}", text_field=("body",))) == ["The mill turns.", "A wheel."]
