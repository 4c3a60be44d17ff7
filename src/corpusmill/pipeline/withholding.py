"""Keeping credentials out of a run's record. A later task of the run takes them from the recipe again."""

import json
import re
from contextlib import suppress
from typing import Any

from corpusmill.errors import InputError
from corpusmill.pipeline.results import RunRecord
from corpusmill.recipe_files import read_settings
from corpusmill.store.clients import without_credentials

_MARK = "#withheld"


def for_the_store(record: RunRecord) -> str:
    stored = record.model_copy(update={"settings": _withheld(record.settings)})
    stored.options = record.options.model_copy(update={"overrides": _withheld(record.options.overrides)})
    # A notifier's arguments may hold a token, and only the DAG reads them.
    return stored.model_dump_json(indent=1, exclude={"settings": {"airflow": {"on_failure"}}})


def from_the_store(stored: bytes) -> RunRecord:
    record = RunRecord.model_validate_json(stored)
    if _MARK.encode() in stored:
        with suppress(InputError):  # A report needs no credentials.
            record.settings = _restored(record.settings, read_settings(record.recipe_file, {}))
    return record


def require_credentials(record: RunRecord) -> None:
    """Without its query, a URL may name another file."""
    if found := re.search(f'([^"]*){_MARK}"', json.dumps(record.settings, ensure_ascii=False)):
        raise InputError(
            f"{found[1]}: its login or query is no longer in the recipe, and the store keeps none. Start a new run."
        )


def _withheld(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _withheld(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_withheld(child) for child in value]
    is_secret = isinstance(value, str) and without_credentials(value) != value
    return without_credentials(value) + _MARK if is_secret else value


def _restored(stored: Any, written: Any) -> Any:
    """With each URL that the recipe still has in the same place. In a list, that place is an unchanged entry."""
    if _withheld(written) == stored:
        return written
    if isinstance(stored, dict) and isinstance(written, dict):
        return {key: _restored(child, written.get(key)) for key, child in stored.items()}
    if isinstance(stored, list) and isinstance(written, list):
        matches = ([entry for entry in written if _withheld(entry) == child] for child in stored)
        return [found[0] if len(found) == 1 else child for found, child in zip(matches, stored, strict=True)]
    return stored
