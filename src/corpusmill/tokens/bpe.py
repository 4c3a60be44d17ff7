"""Fitting a byte-level BPE, on a sample of the training split or on files of its own."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from corpusmill.contract.stage import Job
from corpusmill.contract.tables import read_column, write_table
from corpusmill.errors import InputError
from corpusmill.tokens.split import Split, split_draws
from corpusmill.tokens.stage import BpeSample
from corpusmill.tokens.vocabulary import END_TOKEN

_DOCUMENT_CHARACTERS = 100_000  # or one book could be the whole sample
_PIECE_CHARACTERS = 2_000  # The trainer's time grows with the square of a word's length.


def sample(job: Job[BpeSample], out: Path) -> None:
    """The distinct texts with the highest draws: those furthest from validation, whatever the sharding."""
    best = pa.table({"draw": pa.array([], pa.float64()), "text": pa.array([], pa.large_string())})
    floor, split = 0.0, Split()
    for path in job.paths("texts"):
        texts = read_column(path, "text").cast(pa.large_string())
        draws = split_draws(texts)
        split.see(draws)
        starts = pc.utf8_slice_codeunits(texts.filter(draws > floor), 0, _DOCUMENT_CHARACTERS)
        best = pa.concat_tables([best, pa.table({"draw": draws[draws > floor], "text": starts})])
        best = best.take(np.unique(-best["draw"].to_numpy(), return_index=True)[1])
        sizes = np.cumsum(pc.binary_length(best["text"]).to_numpy())
        if (last := int(np.searchsorted(sizes, job.settings.megabytes * 1e6))) < len(best):
            best, floor = best[: last + 1], best["draw"][last].as_py()
    if job.settings.validation_fraction:
        best = best.filter(pc.greater(best["draw"], split.cutoff(job.settings.validation_fraction)))
    write_table(out / "sample.parquet", best.select(["text"]))


def fit(job: Job[int], out: Path) -> None:
    texts = read_column(job.path("sample"), "text").to_pylist()
    if not any(texts):
        raise InputError("tokenize.fit: there is no text to fit a tokenizer on.")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=job.settings,
        min_frequency=2,
        special_tokens=[END_TOKEN],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    pieces = (text[at : at + _PIECE_CHARACTERS] for text in texts for at in range(0, len(text), _PIECE_CHARACTERS))
    tokenizer.train_from_iterator(pieces, trainer)
    tokenizer.save(str(out / "tokenizer.json"))
