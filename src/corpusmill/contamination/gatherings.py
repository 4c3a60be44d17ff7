"""The quick first look for rewordings: sentences around which several of a probe's rarest terms gather."""

import numpy as np
from numpy.typing import NDArray

from corpusmill.contamination.probes import Probes
from corpusmill.text.buffers import Offsets
from corpusmill.text.jit import inline, kernel

_KEY_SHARE = 0.25
_LEAST_KEY_WEIGHT = 13
_NEVER = -(1 << 40)
_BEGAN, _LATEST, _LACKING, _REACH = range(4)


@inline
def reach(length: int) -> int:
    """The most units that a rewording of a probe takes."""
    return length + length // 2 + 12


@kernel
def find_gatherings(
    terms: Offsets, bounds: Offsets, rows: Offsets, weights: NDArray[np.float64], probes: Probes
) -> Offsets:
    """Pairs of a probe and a sentence in which enough of the probe's keys have come within reach."""
    postings, posted, count = probes.postings, probes.posted_probes, len(probes.items)
    needed = np.maximum(_KEY_SHARE * probes.key_weights, _LEAST_KEY_WEIGHT)
    seen, reported, found = np.full(len(weights), _NEVER), np.full(count, -1), [0][:0]
    # A chain is a run of keys with no gap beyond reach. Its weight is cheap to keep, and bounds that of any window.
    chains = np.full((count, 4), float(_NEVER))
    for probe in range(count):
        chains[probe, _REACH] = reach(probes.offsets[probe + 1] - probes.offsets[probe])
    for sentence in range(len(rows)):
        for unit in range(bounds[sentence], bounds[sentence + 1]):
            place, term = unit + (rows[sentence] << 28), terms[unit]  # Texts are out of each other's reach.
            before, weight = seen[term], weights[term]
            seen[term] = place
            for posting in range(postings[term], postings[term + 1]):
                probe = posted[posting]
                if place - chains[probe, _LATEST] > chains[probe, _REACH]:
                    chains[probe, _BEGAN], chains[probe, _LACKING] = place, needed[probe] - weight
                elif before < chains[probe, _BEGAN]:
                    chains[probe, _LACKING] -= weight
                chains[probe, _LATEST] = place
                if chains[probe, _LACKING] <= 0 and reported[probe] != sentence:
                    near = 0.0
                    for i in range(probes.key_offsets[probe], probes.key_offsets[probe + 1]):
                        near += weights[probes.keys[i]] * (place - seen[probes.keys[i]] <= chains[probe, _REACH])
                    if near >= needed[probe]:
                        reported[probe] = sentence
                        found.append(int(probe))
                        found.append(sentence)
    return np.array(found, np.int64).reshape(-1, 2)
