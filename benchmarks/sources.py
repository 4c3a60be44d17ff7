"""Speed of `ingest`, beside the libraries that its readers wrap: python -m benchmarks.sources"""

import bz2
import gzip
import json
import shutil
import statistics
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import mwparserfromhell
import pyarrow as pa
import pyarrow.parquet as pq
from fastwarc.warc import ArchiveIterator, WarcRecordType
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding

from benchmarks.data import DATA
from benchmarks.harness import REPEATS, SETS, cpu_seconds, megabytes, print_table, run_recipe, sample, write_jsonl

SHORT_BYTES = 100
WARC_COPIES = 10
HTML_COPIES = 2  # enough files to be read in bundles, as any large folder of pages is


def ingest_seconds(folder):
    """The whole stage in a new store: digests of the input, reading, uids, and writing and publishing the shards."""
    _warm_up, *runs = (run_recipe(folder, "ingest", store=f"store-{i}") for i in range(REPEATS + 1))
    return statistics.median(run.result("ingest").cpu_seconds for run in runs)


def short_records(records, count=50_000):
    data = "".join(record["text"] for record in records).encode()
    pieces = (data[start : start + SHORT_BYTES] for start in range(0, len(data), SHORT_BYTES))
    return [{"id": i, "text": piece.decode(errors="ignore")} for i, piece in zip(range(count), pieces, strict=False)]


def write_records(path, records):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".jsonl":
        write_jsonl(path, records)
    else:
        with pa.output_stream(path) as file:
            file.write("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode())


def record_formats(scratch):
    long = {language: sample(name) for language, name in SETS.items()}
    corpora = [*long.values(), *map(short_records, long.values())]
    for suffix in ("jsonl", "jsonl.gz", "jsonl.zst", "parquet"):
        speeds = []
        for records in corpora:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            (folder / "data").mkdir()
            write_records(folder / "data" / f"part.{suffix}", records)
            speeds.append(megabytes(records) / ingest_seconds(folder))
            shutil.rmtree(folder)
        yield suffix, *speeds


def library_page(page):
    """With the options that `ingest` uses."""
    html = bytes_to_str(page, detect_encoding(page, from_html_meta=True))
    return extract_plain_text(html, main_content=True, alt_texts=False, list_bullets=False)


def library_html(folder):
    return [library_page(gzip.decompress(path.read_bytes())) for path in folder.iterdir()]


def library_warc(folder):
    with (folder / "crawl.warc.gz").open("rb") as file:
        return [library_page(record.reader.read()) for record in ArchiveIterator(file, WarcRecordType.response)]


def library_mediawiki(folder):
    with bz2.open(next(folder.iterdir())) as file:
        texts = (element.text for _, element in ElementTree.iterparse(file) if element.tag.endswith("}text"))
        return [mwparserfromhell.parse(text).strip_code() for text in texts]


def markup_formats(scratch):
    for name, copies in {"html": HTML_COPIES, "mediawiki": 1}.items():
        (scratch / name / "data").mkdir(parents=True)
        for path, copy in product((DATA / "formats" / name).iterdir(), range(copies)):
            shutil.copyfile(path, scratch / name / "data" / f"{copy}-{path.name}")
    crawl = b"".join(path.read_bytes() for path in sorted((DATA / "formats" / "warc").iterdir()))
    (scratch / "warc" / "data").mkdir(parents=True)
    (scratch / "warc" / "data" / "crawl.warc.gz").write_bytes(crawl * WARC_COPIES)
    libraries = {
        "html": ("Resiliparse", library_html),
        "warc": ("FastWARC and Resiliparse", library_warc),
        "mediawiki": ("mwparserfromhell", library_mediawiki),
    }
    for name, (library, read) in libraries.items():
        data = scratch / name / "data"
        size = sum(len(pa.input_stream(path).read()) for path in data.iterdir()) / 1e6
        ours, theirs = size / ingest_seconds(scratch / name), size / cpu_seconds(partial(read, data))
        yield name, ours, library, theirs, f"{ours / theirs:.0%}"


def main():
    with tempfile.TemporaryDirectory() as name:
        header = ["format", "English", "Chinese", f"English, {SHORT_BYTES} bytes", f"Chinese, {SHORT_BYTES} bytes"]
        print_table("ingest: MB of text per CPU-second", header, list(record_formats(Path(name))))
        header = ["format", "ingest", "library", "library alone", "share"]
        print_table("ingest: MB of markup per CPU-second", header, list(markup_formats(Path(name))))


if __name__ == "__main__":
    main()
