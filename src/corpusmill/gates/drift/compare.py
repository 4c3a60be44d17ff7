"""Checks of a corpus against the latest release."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from corpusmill.gates.drift.stage import DriftSettings, Profile
from corpusmill.gates.verdict import Check
from corpusmill.text.display import number

Share = tuple[int, int]
"""So many, of so many."""

_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Snapshot:
    profile: Profile
    detector_rates: Mapping[str, float]

    @property
    def documents(self) -> int:
        return sum(self.profile.kept.values())


@dataclass(frozen=True)
class Comparison:
    check: Check
    before: float | None


def compare(old: Snapshot, new: Snapshot, stages: Sequence[str], limits: DriftSettings) -> list[Comparison]:
    """`stages` are those that drop documents, in order."""
    was, now = old.profile, new.profile
    sources = [source for source in was.records if source in now.records]
    comparisons = [_size("documents", old.documents, new.documents, limits)]
    if len(was.records) > 1:
        comparisons += [
            _size(f"documents:{name}", count, now.kept.get(name, 0), limits) for name, count in was.kept.items()
        ]
    fall = limits.max_fall_in_share_kept
    for source in sources:
        before, after = ((profile.kept[source], profile.records[source]) for profile in (was, now))
        comparisons.append(_share(f"share_kept:{source}", before, after, fall=fall))
    for stage, before, after in zip(stages, _funnel(was, stages), _funnel(now, stages), strict=True):
        comparisons.append(_share(f"share_kept_by:{stage}", before, after, fall=fall))
    for kind, earlier, later in (("source", was.kept, now.kept), ("language", was.languages, now.languages)):
        for name in {**earlier, **later}:
            before, after = (earlier.get(name, 0), old.documents), (later.get(name, 0), new.documents)
            if max(_ratio(before), _ratio(after)) >= 0.01 and min(_ratio(before), _ratio(after)) < 1:
                change = limits.max_mix_change
                comparisons.append(_share(f"{kind}_share:{name}", before, after, fall=change, rise=change))
    comparisons += [
        _shift(name, bins, now.scores[name], limits) for name, bins in was.scores.items() if name in now.scores
    ]
    for name in (name for name in old.detector_rates if name in new.detector_rates):
        before, after = ((round(one.detector_rates[name] * one.documents), one.documents) for one in (old, new))
        comparisons.append(_share(name, before, after, rise=limits.max_detector_rise))
    return comparisons


def _funnel(profile: Profile, stages: Sequence[str]) -> Iterator[Share]:
    left = sum(profile.records.values())
    for stage in stages:
        dropped = sum(by_stage.get(stage, 0) for by_stage in profile.dropped.values())
        yield left - dropped, left
        left -= dropped


def _ratio(share: Share) -> float:
    return share[0] / share[1] if share[1] else 0


def _size(name: str, before: int, after: int, limits: DriftSettings) -> Comparison:
    expected = before * (1 - limits.max_shrink)
    least = max(math.ceil(expected - _STANDARD_ERRORS * math.sqrt(expected)), 0)
    return Comparison(
        Check(name=f"drift:{name}", passed=after >= least, observed=f"{after:,}", limit=f"≥ {least:,}"), before
    )


def _share(
    name: str, before: Share, after: Share, *, fall: float | None = None, rise: float | None = None
) -> Comparison:
    pooled = (before[0] + after[0] + 1) / (before[1] + after[1] + 2)
    noise = (
        _STANDARD_ERRORS * math.sqrt(pooled * (1 - pooled) * (1 / before[1] + 1 / after[1]))
        if before[1] and after[1]
        else 1
    )
    low = 0 if fall is None else max(_ratio(before) - fall - noise, 0)
    high = 1 if rise is None else min(_ratio(before) + rise + noise, 1)
    bounds = number(low, True), number(high, True)
    check = Check(
        name=f"drift:{name}",
        passed=low <= _ratio(after) <= high,
        observed=f"{number(_ratio(after), True)} ({after[0]:,} of {after[1]:,})",
        limit=f"≥ {bounds[0]}" if rise is None else f"≤ {bounds[1]}" if fall is None else " to ".join(bounds),
        is_share=True,
    )
    return Comparison(check, _ratio(before))


def _shift(name: str, before: Mapping[int, int], after: Mapping[int, int], limits: DriftSettings) -> Comparison:
    sizes = sum(before.values()), sum(after.values())
    gaps = (before.get(at, 0) / sizes[0] - after.get(at, 0) / sizes[1] for at in sorted({*before, *after}))
    distance = max(map(abs, accumulate(gaps)))
    limit = min(limits.max_score_shift + _STANDARD_ERRORS * 0.5 * math.sqrt(1 / sizes[0] + 1 / sizes[1]), 1)
    check = Check(
        name=f"drift:{name}",
        passed=round(distance, 9) <= limit,
        observed=f"moved by {distance:.2f}",
        limit=f"≤ {limit:.2f}",
    )
    return Comparison(check, 0)
