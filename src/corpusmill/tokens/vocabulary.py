"""What packers and trainers need to know of a tokenizer, and the step that finds it out."""

import json
import logging
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from tokenizers import Tokenizer

from corpusmill.contract.stage import Job
from corpusmill.errors import InputError

log = logging.getLogger(__name__)

END_TOKEN = "<|endoftext|>"
_USUAL_END_TOKENS = (END_TOKEN, "<|end_of_text|>", "<｜end▁of▁sentence｜>", "<eos>", "</s>", "[EOS]", "[SEP]")


@dataclass(frozen=True)
class Vocabulary:
    size: int
    end_id: int
    unknown_id: int | None
    dtype: str

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))

    @property
    def width(self) -> int:
        """Bytes per token."""
        return np.dtype(self.dtype).itemsize


class _Model(msgspec.Struct):
    vocab: dict[str, int] | list[msgspec.Raw]
    unk_token: str | None = None
    unk_id: int | None = None


class _Definition(msgspec.Struct):
    """The parts of a tokenizer.json that the library gives slowly or not at all."""

    model: _Model


def describe(job: Job[str | None], out: Path) -> None:
    """Writes tokenizer.json, with an end token if it had none, and vocabulary.json."""
    (given,) = job.inputs["tokenizer"]
    try:
        definition = given.path.read_text(encoding="utf-8")
        tokenizer = Tokenizer.from_str(definition)
    except Exception as error:  # The library raises bare exceptions.
        raise InputError(f"tokenize.tokenizer: {given.location} is not a valid tokenizer.json: {error}") from error
    wanted = (job.settings,) if job.settings else _USUAL_END_TOKENS
    end_token = next((token for token in wanted if tokenizer.token_to_id(token) is not None), None)
    if end_token:
        shutil.copyfile(given.path, out / "tokenizer.json")
    elif job.settings:
        raise InputError(f"tokenize.end_token: the tokenizer has no token {job.settings!r}.")
    else:
        log.warning("The tokenizer has no usual end token, so %s is added. `tokenize.end_token` names one.", END_TOKEN)
        end_token = END_TOKEN
        tokenizer.add_special_tokens([END_TOKEN])
        tokenizer.save(str(out / "tokenizer.json"))
    model = msgspec.json.decode(definition, type=_Definition).model
    last_id = max(model.vocab.values(), default=0) if isinstance(model.vocab, dict) else len(model.vocab) - 1
    size = max([last_id, *tokenizer.get_added_tokens_decoder()]) + 1
    unknown_id = tokenizer.token_to_id(model.unk_token) if model.unk_token else model.unk_id
    dtype = "uint16" if size <= 1 << 16 else "int32"
    end_id = tokenizer.token_to_id(end_token)
    assert end_id is not None
    vocabulary = Vocabulary(size, end_id, unknown_id, dtype)
    (out / "vocabulary.json").write_text(json.dumps(asdict(vocabulary)))
