"""From what a recipe says under `store` to the store."""

from pathlib import Path

from corpusmill.errors import InputError
from corpusmill.store.base import Store
from corpusmill.store.bucket import BucketStore
from corpusmill.store.clients import is_url, without_credentials
from corpusmill.store.folder import FolderStore


def open_store(location: str, base: Path = Path()) -> Store:
    if not is_url(location):
        return FolderStore((base / Path(location).expanduser()).resolve())
    if not location.startswith("s3://") or without_credentials(location) != location:
        raise InputError("store: give a folder, or s3://bucket/prefix with the credentials in the environment.")
    return BucketStore(location.rstrip("/"))
