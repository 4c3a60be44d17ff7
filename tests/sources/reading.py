"""Reading one file without the pipeline around it."""

import json
from typing import NamedTuple

from corpusmill.sources.ingest import read_rows
from corpusmill.sources.stage import Reading
from corpusmill.store.blob import Blob


class Row(NamedTuple):
    record: int
    text: str
    id: str | None
    url: str | None
    metadata: dict
    reason: str | None
    detail: str | None


def read_path(path, **settings):
    return [
        Row(
            number,
            text.decode(),
            own_id and own_id.decode(),
            url and url.decode(),
            json.loads(metadata),
            problem and problem.reason,
            problem and problem.detail,
        )
        for number, text, own_id, url, metadata, problem in read_rows(Blob.of(path), Reading("data", **settings))
    ]


def outcomes(rows):
    """Each row's text, or why it has none."""
    return [row.reason or row.text for row in rows]
