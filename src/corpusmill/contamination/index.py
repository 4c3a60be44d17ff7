"""The n-gram index.

An item is indexed in up to three *forms*, the ways in which it gets copied: its question, all its fields, and a short
question with lettered options. Its coverage is that of its best-covered form.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpusmill.contamination.arrays import load_arrays
from corpusmill.contamination.grams import Grams, Numbers
from corpusmill.store.blob import Blob
from corpusmill.text.buffers import Offsets
from corpusmill.text.indices import ranges


class Forms(NamedTuple):
    items: Offsets
    """The item of each form. Form `i` is the question of item `i`, and the other forms follow."""
    offsets: Offsets
    """Where each form's units lie among the grams' units."""
    sizes: Offsets
    """How many distinct grams of each form count. With none, the form is too short or too generic to identify."""
    is_short: NDArray[np.bool_]
    """Whether it is so short that it also occurs by chance, inside longer sentences."""
    postings: Offsets
    """Gram `g` counts for the forms `posted_forms[postings[g]:postings[g + 1]]`."""
    posted_forms: Numbers
    posted_places: Numbers
    """Where that gram starts in that form, among the grams' units."""


class Index(NamedTuple):
    grams: Grams
    forms: Forms

    @classmethod
    def load(cls, blobs: Sequence[Blob]) -> "Index":
        return cls(Grams(*load_arrays(blobs, Grams._fields)), Forms(*load_arrays(blobs, Forms._fields)))

    def postings_of(self, grams: Offsets) -> tuple[Offsets, Offsets]:
        """Every posting of these grams, after the position of its gram among them."""
        starts = self.forms.postings[grams]
        return ranges(starts, self.forms.postings[grams + 1] - starts)

    def coverage(self, postings: Offsets, items: int) -> NDArray[np.float64]:
        """Each item's coverage by these distinct postings. It is NaN for an item that cannot be identified."""
        forms, best = self.forms, np.full(items, np.nan)
        hits, counted = np.bincount(forms.posted_forms[postings], minlength=len(forms.sizes)), forms.sizes > 0
        np.fmax.at(best, forms.items[counted], hits[counted] / forms.sizes[counted])
        return best
