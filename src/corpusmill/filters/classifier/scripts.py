"""Telling Chinese from the rest by script alone, for when no language model has said which is which."""

import numpy as np
import pyarrow as pa

from corpusmill.contract.tables import Mask
from corpusmill.text.buffers import Bytes, Offsets, utf8
from corpusmill.text.jit import kernel

CHINESE = "zh"
OTHER = "*"
"""Stands for every language that is not written in Chinese characters."""

_WRITTEN_IN_HAN = {"zh", "yue", "wuu", "lzh", "gan", "hak", "nan", "ja"}


def script_of(language: str) -> str:
    return CHINESE if language in _WRITTEN_IN_HAN else OTHER


def spelled_out(language: str) -> str:
    return {OTHER: "non-Chinese", CHINESE: "Chinese", "en": "English"}.get(language, language)


def mostly_chinese(texts: pa.Array) -> Mask:
    data, offsets = utf8(texts)
    return _count_han(data, offsets) * 3 > np.diff(offsets) / 2


@kernel
def _count_han(data: Bytes, offsets: Offsets) -> Offsets:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for text in range(len(counts)):
        source, count = data[offsets[text] : offsets[text + 1]], 0
        for i in range(len(source)):
            count += (source[i] >= 0xE4) & (source[i] <= 0xE9)  # The first of the 3 bytes of U+4000 to U+9FFF.
        counts[text] = count
    return counts
