"""The cleaner: one scan finds which repairs a text needs, and they repeat until the text stops changing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import re2

from corpusmill.cleaning import brackets, characters, html_residue, mojibake, variants, whitespace, wiki_residue
from corpusmill.cleaning.repair import NestedTooDeeply, Repair
from corpusmill.cleaning.stage import CleanSettings
from corpusmill.text import pii

MOST_ROUNDS = 12


class Cleaned(NamedTuple):
    text: bytes
    changed_by: set[str]


class _Repairs:
    """Repairs in order, behind one automaton that looks for all their signs at once."""

    def __init__(self, repairs: Sequence[Repair]) -> None:
        options = re2.Options()
        options.max_mem = 64 << 20
        self._signs = re2.Set.SearchSet(options)
        patterns = dict.fromkeys(pattern for repair in repairs for pattern in (repair.sign, *repair.unless))
        numbers = {pattern: self._signs.Add(pattern) for pattern in patterns}
        self._signs.Compile()
        self._repairs = [(r, numbers[r.sign], {numbers[pattern] for pattern in r.unless}) for r in repairs]

    def _needed(self, data: bytes) -> list[Repair]:
        if not (found := self._signs.Match(data)):
            return []
        return [repair for repair, sign, unless in self._repairs if sign in found and unless.isdisjoint(found)]

    def settle(self, data: bytes, changed_by: set[str]) -> bytes:
        """One repair can uncover work for another. The result is a fixed point, so cleaning is idempotent."""
        text = None
        for _ in range(MOST_ROUNDS):
            if not (needed := self._needed(data)):
                return data
            text = start = data.decode() if text is None else text
            for repair in needed:
                if (fixed := repair.fix(text)) != text:
                    changed_by.add(repair.name)
                    text = fixed
            if text == start:
                return data
            data = text.encode()
        raise NestedTooDeeply


class Cleaner:
    def __init__(self, settings: CleanSettings) -> None:
        variant_markup = variants.repair(settings.chinese_variant)
        repairs = [
            *mojibake.REPAIRS,  # It goes first because it is made of the characters that the next ones remove.
            *characters.REPAIRS,
            *wiki_residue.REPAIRS,
            variant_markup,
            *html_residue.REPAIRS,
            *brackets.REPAIRS,
            *whitespace.REPAIRS,
        ]
        repairs = [repair for repair in repairs if repair.name not in settings.skip]
        masks = [
            Repair(f"pii_{kind}", pii.SIGNS[kind], partial(pii.mask_text, kind=kind))
            for kind in pii.SIGNS
            if kind in settings.pii
        ]
        self._last = self._first = _Repairs([*repairs, *masks])

        # These are applied once, between two settlings: repeating them could change a text for ever.
        self._once: list[tuple[str, Callable[[str], str]]] = [(rule.name, rule.replacer()) for rule in settings.rules]
        if settings.convert_script:
            # The markup says which words to leave unconverted, so it must last until then.
            self._first = _Repairs([repair for repair in repairs if repair is not variant_markup])
            convert = partial(variants.resolve_and_convert, variant=settings.chinese_variant)
            self._once.insert(0, ("convert_script", convert))

    def clean(self, data: bytes) -> Cleaned:
        """Takes and gives UTF-8, so that a text which needs nothing is never decoded."""
        changed_by: set[str] = set()
        data = self._first.settle(data, changed_by)
        if self._once:
            text = data.decode()
            for name, fix in self._once:
                if (fixed := fix(text)) != text:
                    changed_by.add(name)
                    text = fixed
            data = self._last.settle(text.encode(), changed_by)
        return Cleaned(data, changed_by)
