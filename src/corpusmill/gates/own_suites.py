"""A user's own Great Expectations suite: reading it, and running it on the release's documents."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpusmill.contract.tables import read_table
from corpusmill.errors import InputError
from corpusmill.gates.suites import Expectation, describe_limit, is_blocking
from corpusmill.gates.validation import normalised, validate
from corpusmill.gates.verdict import EXAMPLES, Check, Evidence, Example
from corpusmill.store.blob import Blob
from corpusmill.text.display import number, shortened, suggestion, visible
from corpusmill.text.pii import mask_text


def read_suite(blob: Blob) -> list[Expectation]:
    try:
        suite = [normalised(expectation) for expectation in json.loads(blob.path.read_bytes())["expectations"]]
    except Exception as error:
        reason = visible(" ".join(f"{type(error).__name__}: {error}".split()))
        raise InputError(f"gates.suites: {blob.name} is not a Great Expectations 1.x suite: {reason}") from error
    if not suite:
        raise InputError(f"gates.suites: {blob.name} holds no expectations.")
    return suite


def check_documents(
    suite: Sequence[Expectation], paths: Sequence[Path], measurements: Mapping[str, float | None], file: str
) -> list[Check]:
    documents = pa.concat_tables(map(read_table, paths))
    if not suite or not len(documents):  # The built-in suite fails an empty release.
        return []
    frame = documents.to_pandas()
    wanted = [name for e in suite for name in _columns(e) if name not in documents.column_names]
    fields = [json.loads(metadata or "{}") for metadata in documents["metadata"].to_pylist()] if wanted else []
    for name in dict.fromkeys(wanted):
        if not any(name in record for record in fields):
            known = [*documents.column_names, *fields[0], *measurements]
            raise InputError(
                f"gates.suites: {file}: {name!r} is no measurement, and no document has such a field. "
                + visible(suggestion(name, known))
            )
        frame[name] = [record.get(name) for record in fields]

    sampled = len(documents) < (measurements["documents"] or 0)
    note = f"It is in {file}" + (f", and was run on a sample of {len(documents):,} documents." if sampled else ".")
    checks = []
    for expectation, result in zip(suite, validate(suite, frame), strict=True):
        found, columns = result.result, _columns(expectation)
        name = " ".join([*columns, expectation["type"].removeprefix("expect_").removeprefix("column_")])
        if problems := _exceptions(result.exception_info):
            raise InputError(f"gates.suites: {file}: `{name}` could not be run: {_shown(problems[0])}")
        examples = [
            Example(**documents.slice(row, 1).to_pylist()[0], snippet=_shown(*frame.loc[row, columns]))
            for row in (found.get("partial_unexpected_index_list") or [])[:EXAMPLES]
        ]
        all_missing = found.get("missing_count") == len(documents)  # Great Expectations would pass it.
        checks.append(
            Check(
                name=name,
                passed=bool(result.success) and not all_missing,
                blocking=is_blocking(expectation),
                observed="missing" if all_missing else _observed(found),
                limit=describe_limit(expectation),
                description=expectation.get("description") or "",
                advice=str(expectation["meta"].get("advice", "")),
                evidence=Evidence(examples=examples, note=note),
            )
        )
    return checks


def _columns(expectation: Expectation) -> list[str]:
    """The columns whose values it reads."""
    kwargs = expectation["kwargs"]
    listed = [] if expectation["type"].startswith("expect_table") else kwargs.get("column_list", [])
    return [*(kwargs[key] for key in ("column", "column_A", "column_B") if key in kwargs), *listed]


def _exceptions(info: Mapping[str, Any]) -> list[str]:
    """The library reports either one outcome, or one for each metric."""
    outcomes = [info] if "raised_exception" in info else info.values()
    return [str(outcome["exception_message"]) for outcome in outcomes if outcome["raised_exception"]]


def _observed(found: Mapping[str, Any]) -> str:
    if "unexpected_count" in found:
        count, total = found["unexpected_count"], found["element_count"]
        return f"{number(count / total, is_share=True)} unexpected ({count:,} of {total:,})"
    value = found.get("observed_value")
    return number(value) if isinstance(value, int | float) else _shown(value)


def _shown(*values: object) -> str:
    """Masked, because cleaning masks the text alone, and these may be any field."""
    return visible(shortened(mask_text(", ".join(map(str, values))), 80))
