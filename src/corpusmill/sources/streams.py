"""A file's bytes and text, decompressed as its name says. A damaged stream raises; it never just ends early."""

import codecs
import io
import lzma
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, AnyStr

import pyarrow as pa
from isal import igzip, isal_zlib

from corpusmill.sources.records import MAX_RECORD_BYTES
from corpusmill.store.blob import Blob

STREAM_ERRORS: tuple[Any, ...] = (
    OSError,
    EOFError,
    UnicodeError,
    lzma.LZMAError,
    isal_zlib.error,
    pa.ArrowException,
)
_BUFFER_BYTES = 1 << 18
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def open_bytes(blob: Blob) -> io.BufferedReader:
    raw: Any
    path = blob.path
    match blob.name.rpartition(".")[2].lower():
        case "gz":
            raw = igzip.open(path)  # type: ignore[no-untyped-call]
        case "zst" | "zstd":
            raw = pa.input_stream(path, "zstd")
        case "bz2":
            raw = pa.input_stream(path, "bz2")
        case "xz":
            raw = _XzStreams(path.open("rb"))
        case _:
            raw = io.FileIO(str(path))
    return io.BufferedReader(raw, _BUFFER_BYTES)


def marked_encoding(file: io.BufferedReader) -> str | None:
    """The one that a byte order mark names. Notepad, Excel and PowerShell write it, among files that have none."""
    start = file.peek(4)
    return next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)


def read_bounded(read: Callable[[int], AnyStr]) -> AnyStr:
    """The rest of a file, or just more than a record may hold. Asking for that much at once would map it in memory."""
    start = read(_BUFFER_BYTES)
    return start if len(start) < _BUFFER_BYTES else start + read(MAX_RECORD_BYTES + 1 - len(start))


def as_text(file: io.BufferedReader, encoding: str) -> io.TextIOWrapper:
    """Bytes that do not decode become lone surrogates, which get their own record rejected and no other."""
    return io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding, "surrogateescape")


def utf8_lines(file: io.BufferedReader, encoding: str) -> Iterator[bytes | None]:
    """Each line as UTF-8 that is not validated yet, or None for a line that is too long to hold."""
    if encoding == "utf-8":
        first = file.readline(MAX_RECORD_BYTES + len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        pieces = chain([first], iter(partial(file.readline, MAX_RECORD_BYTES), b""))
    else:
        decoded = iter(partial(as_text(file, encoding).readline, MAX_RECORD_BYTES), "")
        pieces = (piece.encode(errors="surrogatepass") for piece in decoded)  # type: ignore[assignment]
    for line in pieces:
        if len(line) < MAX_RECORD_BYTES:
            yield line
        else:
            while line and not line.endswith(b"\n"):
                line = next(pieces, b"")
            yield None


class _XzStreams(io.RawIOBase):
    """`lzma.open` takes a later stream with a damaged start for trailing junk, and ends there without a word."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self._decompressor = file, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = b""
            if self._decompressor.eof:
                packed = self._decompressor.unused_data
                while not (packed := packed.lstrip(b"\0")):  # the padding that the format allows between streams
                    if not (packed := self._file.read(_BUFFER_BYTES)):
                        return 0
                self._decompressor = lzma.LZMADecompressor()
            elif self._decompressor.needs_input and not (packed := self._file.read(_BUFFER_BYTES)):
                raise EOFError("the xz stream ends early")
            if data := self._decompressor.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
