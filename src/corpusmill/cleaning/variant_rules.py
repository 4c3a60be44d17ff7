"""What one `-{...}-` of MediaWiki's language converter shows, and the replacements that it sets for later text."""

import re
from dataclasses import dataclass, field
from functools import cache, lru_cache

_FALLBACKS = {
    "zh": "hans hant cn tw hk sg mo my",
    "zh-hans": "cn sg my",
    "zh-hant": "tw hk mo",
    "zh-cn": "hans sg my",
    "zh-sg": "my hans cn",
    "zh-my": "sg hans cn",
    "zh-tw": "hant hk mo",
    "zh-hk": "mo hant tw",
    "zh-mo": "hk hant tw",
}
_NAMES = {
    "zh": "原文",
    "zh-hans": "简体",
    "zh-hant": "繁體",
    "zh-cn": "大陆",
    "zh-sg": "新加坡",
    "zh-my": "大马",
    "zh-tw": "臺灣",
    "zh-hk": "香港",
    "zh-mo": "澳門",
}
_FLAGS = {"A", "D", "H", "N", "R", "T", "-"}

_VARIANT = r"(?i:zh(?:-han[st])?(?:-(?:cn|sg|my|tw|hk|mo))?)"
_RULE_START = rf"(?:(?P<source>[^;:]{{1,200}}?)=(?:>|&gt;))?\s*+(?P<variant>{_VARIANT})\s*+:"
_RULE = re.compile(rf"{_RULE_START}(?P<text>.*)", re.DOTALL)
_SEMICOLON = re.compile(rf"&#?\w{{1,8}};|(?P<split>;)(?=\s*+(?:$|{_RULE_START}))")


@cache
def _preferred(variant: str) -> list[str]:
    return [variant, *(f"zh-{fallback}" for fallback in _FALLBACKS[variant].split())]


@lru_cache(maxsize=256)
def _code(written: str) -> str:
    """`zh-Hant-TW` is another spelling of `zh-tw`."""
    return re.sub("-han[st]-", "-", written.strip().lower())


@dataclass
class Markup:
    body: str
    """All that follows the flags."""
    flags: set[str]
    """Letters, `-`, and the variants that the body may be converted to."""
    texts: dict[str, str] = field(default_factory=dict)
    """Each variant's wording."""
    one_way: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each variant, sources and what they become."""

    @classmethod
    def parse(cls, content: str) -> "Markup":
        head, bar, body = content.partition("|")
        written = head.split(";") if bar else ()
        flags = {flag.strip() for flag in written} & _FLAGS | {_code(flag) for flag in written} & _FALLBACKS.keys()
        markup = cls(body if bar else content, flags)
        if ":" in markup.body and flags.isdisjoint("RN"):
            markup._read_rules()
        return markup

    def _read_rules(self) -> None:
        cuts = [found.start() for found in _SEMICOLON.finditer(self.body) if found["split"]]
        parts = [self.body[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, None], strict=True)]
        rules = [_RULE.match(part) for part in parts if part.strip()]
        for rule in filter(None, rules) if all(rules) else ():  # An unknown variant makes the body plain text.
            variant, text = _code(rule["variant"]), rule["text"].strip()
            if rule["source"]:
                self.one_way.setdefault(variant, {})[rule["source"].strip()] = text
            elif text:
                self.texts[variant] = text

    @property
    def is_explicit(self) -> bool:
        """Whether it names a flag or a variant, which nothing but the converter's syntax does."""
        return bool(self.flags or self.texts or self.one_way)

    def converts_to(self, variant: str) -> bool:
        """Whether script conversion applies to the body, as in `-{zh-hans;zh-hant|text}-`."""
        return "R" not in self.flags and not self.flags.isdisjoint(_preferred(variant))

    def shown(self, variant: str) -> str:
        if "R" in self.flags:
            return self.body
        if "N" in self.flags:
            return _NAMES.get(_code(self.body), "")
        if self.flags & {"-", "H"} or self.flags == {"T"}:
            return self._description() if "D" in self.flags and "-" not in self.flags else ""
        if "D" in self.flags:
            return self._description()
        if wording := self._wording(variant):
            return wording
        # Where MediaWiki would show an error, another variant's words are better than none.
        others = [*self.one_way.get(variant, {}).values(), self.texts.get("zh"), *self.texts.values()]
        others += [target for targets in self.one_way.values() for target in targets.values()]
        return next((text for text in others if text is not None), self.body)

    def replacements(self, variant: str) -> dict[str, str]:
        """What the flags `A` and `H` add for later text, and `-` takes back."""
        if not self.flags & {"A", "H", "-"}:
            return {}
        wording = self._wording(variant)
        return (dict.fromkeys(self.texts.values(), wording) if wording else {}) | self.one_way.get(variant, {})

    def _wording(self, variant: str) -> str | None:
        return next((self.texts[code] for code in _preferred(variant) if code in self.texts), None)

    def _description(self) -> str:
        parts = [f"{_NAMES[variant]}：{text}；" for variant, text in self.texts.items()]
        for variant, targets in self.one_way.items():
            parts += [f"{source}⇒{_NAMES[variant]}：{target}；" for source, target in targets.items()]
        return "".join(parts)
