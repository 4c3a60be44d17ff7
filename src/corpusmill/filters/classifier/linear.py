"""A two-class fastText model as what it is: one weight for each word and pair, whose mean is a text's log-odds."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.contract.tables import Mask, total_bytes
from corpusmill.filters import fasttext

LABEL = "positive"
_UNSATURATED = 0.01  # Scales log-odds into the range where a float32 probability still tells them apart.


class LinearModel:
    def __init__(self, texts: pa.Array, positive: Mask) -> None:
        """Trains on prepared texts in the order given. The options follow their size, from dozens to millions."""
        size = total_bytes(texts)
        self._model = fasttext.train(
            texts,
            (LABEL if yes else "negative" for yes in positive),
            dim=4,
            wordNgrams=2,
            bucket=min(max(size // 2, 20_000), 1_000_000),
            minCount=1 if size < 5e6 else 2,
            lr=0.4,
            epoch=min(max(10_000 // len(texts), 3), 100),
        )
        native, which = self._model.native, self._model.labels.index(LABEL)
        outputs = native.get_output_matrix()
        # Not a matrix product, which BLAS may round differently on another processor.
        self._weights = (native.get_input_matrix() * (outputs[which] - outputs[1 - which])).sum(axis=1)

    def forget_length(self) -> None:
        """Every text has one end marker, whose share of the mean is all that the model can know of length."""
        self._weights[self._model.native.get_word_id("</s>")] = 0

    def logits(self, texts: pa.Array) -> NDArray[np.float64]:
        probabilities = self.as_fasttext(_UNSATURATED, 0).probability(texts, LABEL).astype(np.float64)
        return np.log((probabilities + 1e-6) / (1 - probabilities + 1e-6)) / _UNSATURATED

    def as_fasttext(self, slope: float, bias: float) -> fasttext.Model:
        """The model in one dimension, which is smaller and faster. Adding to every weight adds to their mean."""
        outputs = np.array([[0.5 if label == LABEL else -0.5] for label in self._model.labels])
        self._model.native.set_matrices((slope * self._weights + bias)[:, None], outputs)
        return self._model
