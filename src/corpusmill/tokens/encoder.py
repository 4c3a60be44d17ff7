"""Text to ids, by the fastest encoder that gives the `tokenizers` library's ids for the tokenizer at hand."""

import logging
import re
import secrets
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import gigatoken
import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from corpusmill.errors import InputError
from corpusmill.text.buffers import utf8
from corpusmill.tokens.characters import CharacterEncoder, is_character_level
from corpusmill.tokens.unassigned import has_unassigned
from corpusmill.tokens.vocabulary import Vocabulary

log = logging.getLogger(__name__)

Encode = Callable[[bytes], NDArray[np.uint32]]

# The `tokenizers` library needs over 100 bytes of memory for each byte of a text, so it gets long ones in pieces.
_PIECE_CHARACTERS = 1 << 20
_LAST_WORD_GAP = re.compile(r".*\w(?= \w)", re.DOTALL)
_PROBES = (
    "Hello, World! It's 1234567.89 and THEY'LL pay $5  for   camelCase_x.\n\n\tdef f():\r\n    return a/b ",
    " 汉字，繁體字。「かな」 한글 ＡＢＣ１２ ﬁ café cafe\u0301 İß да مرحبا ภาษาไทย हिन्दी 🙂\u200d↔\xa0\u3000▁\x00\n",
)


class Encoder:
    def __init__(self, definition: str, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._definition = _for_plain_text(msgspec.json.decode(definition), vocabulary.end_id)
        self._json = msgspec.json.encode(self._definition).decode()

    def write(self, texts: pa.Array, file: BinaryIO) -> NDArray[np.int64]:
        """Writes each text's ids and an end token. Returns how many tokens that makes for each."""
        if self._characters:
            return self._characters.write(texts, file)
        buffers = utf8(texts)
        view, dtype = buffers.data.data, np.dtype(self.vocabulary.dtype)
        end_token, lengths = np.array(self.vocabulary.end_id, dtype).tobytes(), []
        # A document at a time, so that its bytes and its ids are still in the CPU's cache when they are copied.
        for (start, end), is_odd in zip(
            pairwise(buffers.offsets.tolist()), has_unassigned(buffers).tolist(), strict=True
        ):
            encode = self.encode_by_reference if is_odd else self._fastest
            ids = encode(bytes(view[start:end])).astype(dtype)
            file.write(ids.data)
            file.write(end_token)
            lengths.append(len(ids) + 1)
        return np.array(lengths, np.int64)

    @cached_property
    def reference(self) -> Tokenizer:
        return Tokenizer.from_str(self._json)

    def encode_by_reference(self, text: bytes) -> NDArray[np.uint32]:
        try:
            batches = (self.reference.encode_batch_fast([piece], False, False) for piece in _pieces(text.decode()))
            return np.concatenate([np.array(encoding.ids, np.uint32) for (encoding,) in batches])
        except Exception as error:  # The library raises bare exceptions, as for unknown text with no unknown token.
            raise InputError(f"tokenize.tokenizer: it cannot encode this corpus: {error}") from error

    @cached_property
    def _characters(self) -> CharacterEncoder | None:
        if is_character_level(self._definition) and self.vocabulary.unknown_id is not None:
            return CharacterEncoder(self._definition["model"]["vocab"], self.vocabulary)
        return None

    @cached_property
    def _fastest(self) -> Encode:
        added = [token["content"] for token in self._definition["added_tokens"] if not token["special"]]
        probes = [probe.encode() for probe in (*_PROBES, *(f"a {token} b{token}c" for token in added))]
        try:
            fast: Encode = gigatoken.Tokenizer.from_json(self._json).backend.encode
        except (RuntimeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
        else:
            # It loads some definitions that it follows only in part.
            if all(np.array_equal(fast(probe), self.encode_by_reference(probe)) for probe in probes):
                return fast
            reason = "its ids differ"
        log.info("Encoding with the slower `tokenizers` library, as gigatoken does not fit this tokenizer: %s", reason)
        return self.encode_by_reference


def load_encoder(tokenizer_file: Path, vocabulary_file: Path) -> Encoder:
    return cached_encoder(tokenizer_file.read_text(encoding="utf-8"), Vocabulary.read(vocabulary_file))


cached_encoder = lru_cache(maxsize=1)(Encoder)


def _for_plain_text(definition: dict[str, Any], end_id: int) -> dict[str, Any]:
    """Changes a tokenizer.json so that whole texts always get the same ids, and never a special token's.

    The library's own switch for that is not enough: a Unigram model still finds `</s>` in its vocabulary. So special
    tokens get names that no text holds.
    """
    model = definition["model"]
    added = definition["added_tokens"] = definition.get("added_tokens") or []
    is_unigram = isinstance(model["vocab"], list)
    pieces = enumerate(piece for piece, _ in model["vocab"]) if is_unigram else map(reversed, model["vocab"].items())
    special = {piece for number, piece in pieces if number == end_id}
    special |= {token["content"] for token in added if token.get("special") or token["id"] == end_id}
    # Single characters and bytes are what text is spelled with, even where they are marked as special.
    names = {name: secrets.token_hex(12) for name in special if not re.fullmatch(r"(?s).|<0x..>", name)}
    for token in added:
        token["special"] = token["content"] in special
        token["content"] = names.get(token["content"], token["content"])
    if is_unigram:
        model["vocab"] = [[names.get(piece, piece), score] for piece, score in model["vocab"]]
    else:
        model["vocab"] = {names.get(piece, piece): number for piece, number in model["vocab"].items()}
    if model.get("unk_token") in names:
        model["unk_token"] = names[model["unk_token"]]
    if "merges" in model:
        pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
        model["merges"] = [[a, b] for a, b in pairs if not (a in names or b in names or a + b in names)]
        model["dropout"] = None
    return definition | {"truncation": None, "padding": None, "post_processor": None}


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _PIECE_CHARACTERS:
        gap = _LAST_WORD_GAP.match(text, start, start + _PIECE_CHARACTERS)
        end = gap.end() if gap else start + _PIECE_CHARACTERS
        yield text[start:end]
        start = end
    yield text[start:]
