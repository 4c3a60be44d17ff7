"""Blocklists of domains and URLs. An entry blocks its subdomains too, and the pages below its path."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, read_table, write_table
from corpusmill.errors import InputError
from corpusmill.store.blob import Blob
from corpusmill.text.display import shortened

_URL = re.compile(
    r"(?:(?:[a-z][a-z\d+.-]*:)?//)?(?:[^/?#]*@)?(?P<host>\[[\da-f:.]+\]|[^/?#:]*)(?::\d*)?(?P<path>[^#]*)"
)
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\]")
_COMMENT = re.compile(r"^\s*(?:[#!;]|// |\[adblock).*|\s#.*")
_HOSTS_FILE_ADDRESS = re.compile(r"(?:\d+(?:\.\d+){3}|[\da-f]*:[\da-f:]*(?:%\w+)?)\s+")
_MAX_HOST = 253


def read_blocklists(job: Job[None], out: Path) -> None:
    hosts, paths = zip(*sorted({entry for file in job.inputs["files"] for entry in read_entries(file)}), strict=True)
    write_table(out / "entries.parquet", {"host": hosts, "path": paths})


def match_urls(job: Job[None], out: Path) -> Counter[str]:
    urls = read_column(job.path("records"), "url")
    found = pa.array(blocking_entries(urls.to_pylist(), read_table(job.path("entries"))), pa.string())
    scores = {"heuristics_blocked": found.is_valid().cast(pa.float32()), "heuristics_blocked_by": found}
    write_table(out / "scores.parquet", scores)
    return Counter(documents_without_url=urls.null_count)


def read_entries(file: Blob) -> list[tuple[str, str]]:
    """(host, path) pairs from a plain list, a hosts file or `||domain^` lines."""
    try:
        raw = pa.input_stream(file.path).read()
        text = raw.decode(json.detect_encoding(raw))  # UTF-8 or UTF-16, with or without a BOM
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"heuristics.blocklist: cannot read {file.name} as UTF-8 text: {error}") from error
    entries = []
    for number, line in enumerate(text.lower().splitlines(), 1):
        for entry in _entries_on(line):
            host, path = split_url(entry.removeprefix("||").removesuffix("^").removeprefix("*."))
            if not _HOST.fullmatch(host) or path[:1] not in ("", "/") or "*" in path.rstrip("*"):
                problem = f"{shortened(line.strip(), 80)!r} is not a domain or URL. Write one on each line."
                raise InputError(f"heuristics.blocklist: {file.name}:{number}: {problem}")
            entries.append((host, path.rstrip("/*")))
    if not entries:
        raise InputError(f"heuristics.blocklist: {file.name} has no domain or URL in it.")
    return entries


def blocking_entries(urls: list[str | None], entries: pa.Table) -> list[str | None]:
    """For each URL, an entry that blocks it."""
    places = [split_url(url or "") for url in urls]
    domains = {host: list(_domains_of(host)) for host in {host for host, _ in places}}
    # A list may hold millions of entries, so only those for this shard's domains leave Arrow.
    present = pa.array([domain for above in domains.values() for domain in above], pa.string())
    listed = defaultdict(list)
    for entry in entries.filter(pc.is_in(entries["host"], present)).to_pylist():
        listed[entry["host"]].append(entry["path"])

    def blocking(host: str, path: str) -> Iterator[str]:
        for domain in domains[host]:
            for prefix in listed.get(domain, ()):
                if path.startswith(prefix) and path[len(prefix) : len(prefix) + 1] in ("", "/", "?", "&"):
                    yield domain + prefix

    return [next(blocking(host, path), None) for host, path in places]


def split_url(url: str) -> tuple[str, str]:
    """The host, in ASCII, and the path with its query. Neither has capitals."""
    found = _URL.match(url.strip().lower())
    assert found  # Every part of the pattern may be empty.
    host, path = found["host"].strip(".")[-_MAX_HOST:], unquote(found["path"]).lower()
    if not host.isascii():
        with suppress(UnicodeError):  # Such a host is compared as it stands.
            host = host.encode("idna").decode()
    return host, "/" + path if path.startswith("?") else path


def _entries_on(line: str) -> list[str]:
    line = _COMMENT.sub("", line.replace("\ufeff", "")).strip()  # Joined files have BOMs in the middle.
    if address := _HOSTS_FILE_ADDRESS.match(line):
        return line[address.end() :].split()
    return [line.strip("\"'")] if line else []


def _domains_of(host: str) -> Iterator[str]:
    while host:
        yield host
        host = host.partition(".")[2]
