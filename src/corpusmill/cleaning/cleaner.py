"""The cleaner: it finds the passages that need repair, and repairs them until the text stops changing."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import re2

from corpusmill.cleaning import brackets, characters, html_residue, mojibake, variants, whitespace, wiki_residue
from corpusmill.cleaning.passages import passages, trigger_table
from corpusmill.cleaning.repair import NestedTooDeeply, Repair
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.text import pii

_MOST_ROUNDS = 12


def built_in_repairs(variant: str) -> list[Repair]:
    return [
        *mojibake.REPAIRS,  # It goes first because it is made of the characters that the next ones remove.
        *characters.REPAIRS,
        *wiki_residue.REPAIRS,
        *variants.repairs(variant),
        *html_residue.REPAIRS,
        *brackets.REPAIRS,
    ]


class Cleaned(NamedTuple):
    text: bytes
    changed_by: set[str]


class _Repairs:
    def __init__(self, repairs: Sequence[Repair], skip: Sequence[str]) -> None:
        repairs = [repair for repair in repairs if repair.name not in skip]
        self._tidy = bytes if "whitespace" in skip else whitespace.tidy
        self._triggers = trigger_table(trigger for repair in repairs for trigger in repair.triggers)
        options = re2.Options()
        options.max_mem = 64 << 20
        self._signs = re2.Set.SearchSet(options)
        patterns = dict.fromkeys(pattern for repair in repairs for pattern in (repair.sign, *repair.unless))
        numbers = {pattern: self._signs.Add(pattern) for pattern in patterns}
        self._signs.Compile()
        self._repairs = [(r, numbers[r.sign], {numbers[pattern] for pattern in r.unless}) for r in repairs]

    def settle(self, data: bytes, changed_by: set[str]) -> bytes:
        """One repair can uncover work for another. The result is a fixed point, so cleaning is idempotent."""
        for _ in range(_MOST_ROUNDS):
            if (tidied := self._tidy(data)) != data:
                changed_by.add("whitespace")
            if (data := self._repair_passages(tidied, changed_by)) == tidied:
                return data
        raise NestedTooDeeply

    def _repair_passages(self, data: bytes, changed_by: set[str]) -> bytes:
        spans = passages(data, self._triggers)
        work = [(start, end, needed) for start, end in spans if (needed := self._needed(data[start:end]))]
        if not work:
            return data
        has_fences = (b"`" in data and b"```" in data) or (b"~" in data and b"~~~" in data)
        if has_fences or any(repair.needs_whole_text for _, _, needed in work for repair in needed):
            work = [(0, len(data), self._needed(data))]
        pieces: list[bytes] = []
        done = 0
        for start, end, needed in work:
            pieces += data[done:start], _apply(((r.name, r.fix) for r in needed), data[start:end], changed_by)
            done = end
        return b"".join([*pieces, data[done:]])

    def _needed(self, data: bytes) -> list[Repair]:
        if not (found := self._signs.Match(data)):
            return []
        return [repair for repair, sign, unless in self._repairs if sign in found and unless.isdisjoint(found)]


def _apply(fixes: Iterable[tuple[str, Callable[[str], str]]], data: bytes, changed_by: set[str]) -> bytes:
    text = data.decode()
    for name, fix in fixes:
        if (fixed := fix(text)) != text:
            changed_by.add(name)
            text = fixed
    return text.encode()


class Cleaner:
    def __init__(self, settings: CleanSettings) -> None:
        repairs = built_in_repairs(settings.chinese_variant)
        self._first = self._last = _Repairs(repairs, settings.skip)
        # These are applied once, between two settlings: repeating them could change a text for ever.
        self._once: list[tuple[str, Callable[[str], str]]] = [(rule.name, rule.replacer()) for rule in settings.rules]
        if settings.convert_script:
            # The markup says which words to leave unconverted, so it must last until then.
            self._first = _Repairs(repairs, (*settings.skip, "variant_markup"))
            convert = partial(variants.resolve_and_convert, variant=settings.chinese_variant)
            self._once.insert(0, ("convert_script", convert))
        self._masked = [kind for kind in pii.KINDS if kind in settings.pii]

    def clean(self, data: bytes) -> Cleaned:
        """Takes and gives UTF-8, so that only the passages that need repair are decoded."""
        changed_by: set[str] = set()
        data = self._first.settle(data, changed_by)
        if self._once:
            data = self._last.settle(_apply(self._once, data, changed_by), changed_by)
        # Masking goes last, when nothing hides a detail any more. A placeholder can change what its line looks like.
        while self._masked and (masked := self._mask(data, changed_by)) != data:
            data = self._last.settle(masked, changed_by)
        return Cleaned(data, changed_by)

    def _mask(self, data: bytes, changed_by: set[str]) -> bytes:
        for kind in self._masked:
            if (masked := pii.mask_kind(data, kind)) != data:
                changed_by.add(f"pii_{kind}")
                data = masked
        return data
