"""Resolving MediaWiki's `-{...}-` in a text for one variant of Chinese, and converting the script around it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from corpusmill.cleaning.context import CJK, quoted_code, substitute
from corpusmill.cleaning.repair import NestedTooDeeply, Repair, Trigger
from corpusmill.cleaning.stage import Variant
from corpusmill.cleaning.variant_rules import Markup

_DEEPEST = 10  # as MediaWiki
_MOST_UNCLOSED = 100_000
_LONGEST_SOURCE = 40
_EDGE = re.compile(r"-(?:(?<=\}-)|\{)")  # It starts with one literal, which Python finds quickly.
# What is left where an extractor dropped the words and the end of the markup. Other unclosed markup stays.
_STUMP = re.compile(r"-\{(?:zh(?:-[a-z]{2,4})?: ?;? ?)++$", re.MULTILINE)
_HAS_CJK = re.compile(f"[{CJK}]").search
_KANA = re.compile("[\u3041-\u30fa]")
_HAN = re.compile("[\u3400-\u9fff]+")


@dataclass
class _Span:
    start: int
    end: int = 0
    inner: list["_Span"] = field(default_factory=list)
    depth: int = 1


def _spans(text: str) -> list[_Span]:
    """The outermost closed `-{...}-`. One that never closes is text, and what it holds may still be markup."""
    stack, at = [_Span(0)], 0
    while edge := _EDGE.search(text, at):
        at = edge.end()
        if edge[0] == "-{":
            stack.append(_Span(edge.start()))
            if len(stack) > _MOST_UNCLOSED:
                raise NestedTooDeeply
        elif len(stack) > 1:
            span = stack.pop()
            span.end, span.depth = at, 1 + max((inner.depth for inner in span.inner), default=0)
            if span.depth > _DEEPEST:
                raise NestedTooDeeply
            stack[-1].inner.append(span)
    return [span for unclosed in stack for span in unclosed.inner]


def _is_plain_markup(text: str, span: _Span, content: str) -> bool:
    """A `-{text}-` that names no variant is also a format string, a shell word or a formula, as in `${x}-{y}-`."""
    left, right = text[max(span.start - 1, 0) : span.start], text[span.end : span.end + 1]
    if left in ("}", "$", "\\") or right in ("{", "$", "\\") or re.search(r"[{}\\]|\n\n", content):
        return False
    if re.fullmatch(r"[A-Za-z_\"'/][A-Za-z_\"'/.]", left + right) and not re.search(r"[^\w.]", content):
        return False
    return bool(_HAS_CJK(text, max(span.start - 20, 0), span.end + 20))


class _Glossary:
    """The replacements that a text's own markup has set so far."""

    def __init__(self, markups: list[Markup], variant: str) -> None:
        self._variant = variant
        self._targets: dict[str, str] = {}
        sources = {source for markup in markups for source in markup.replacements(variant) if source}
        self._lengths = sorted({len(source) for source in sources if len(source) <= _LONGEST_SOURCE}, reverse=True)
        self._initials = {source[0] for source in sources}

    def update(self, markup: Markup) -> None:
        for source, target in markup.replacements(self._variant).items():
            if "-" in markup.flags:
                self._targets.pop(source, None)
            elif len(target) <= _LONGEST_SOURCE:
                self._targets[source] = target

    def apply(self, text: str, convert: Callable[[str], str]) -> Iterator[str]:
        """The longest source wins, and `convert` gets the text between."""
        done = 0
        for at, character in enumerate(text if self._targets else ""):
            if character in self._initials and at >= done:
                for length in self._lengths:
                    if (source := text[at : at + length]) in self._targets:
                        yield convert(text[done:at])
                        yield self._targets[source]
                        done = at + len(source)
                        break
        yield convert(text[done:])


def _parse(text: str, span: _Span, variant: str) -> Markup | None:
    """Inner markup is resolved first. None if the span is not markup."""
    pieces: list[str] = []
    done = span.start + 2
    for inner in span.inner:
        if markup := _parse(text, inner, variant):
            pieces += text[done : inner.start], markup.shown(variant)
            done = inner.end
    content = "".join(pieces) + text[done : span.end - 2]
    markup = Markup.parse(content)
    names_variant = bool(markup.texts or markup.one_way)
    if names_variant or (markup.is_explicit and text[span.start - 1 : span.start] != "}"):
        return markup
    return Markup(content, set()) if _is_plain_markup(text, span, content) else None


def resolve(text: str, variant: str, convert: Callable[[str], str] = str) -> str:
    is_quoted = quoted_code(text)
    spans = (span for span in _spans(text) if not is_quoted(span.start))
    found = [(span, markup) for span in spans if (markup := _parse(text, span, variant))]
    glossary = _Glossary([markup for _, markup in found], variant)
    pieces: list[str] = []
    done = 0
    for span, markup in found:
        pieces += glossary.apply(text[done : span.start], convert)
        shown = markup.shown(variant)
        pieces.append(convert(shown) if markup.converts_to(variant) else shown)
        glossary.update(markup)
        done = span.end
    return "".join([*pieces, *glossary.apply(text[done:], convert)])


@cache
def _converter(variant: Variant) -> Callable[[str], str]:
    from zhconv_rs import make_converter

    converter: Callable[[str], str] = make_converter(variant, [])  # Unlike `zhconv`, it leaves `${x}-{y}-` alone.
    return converter


def resolve_and_convert(text: str, variant: Variant) -> str:
    """Japanese shares the characters but not the conversion, so a text with a kana for every five of them is left."""
    han = sum(map(len, _HAN.findall(text)))
    return resolve(text, variant, _converter(variant) if han > 5 * len(_KANA.findall(text)) else str)


def repairs(variant: str) -> tuple[Repair, ...]:
    triggers, fix = (Trigger("-", "{"),), partial(resolve, variant=variant)
    # A flag can set a rule for all later text, and a list of rules can go on for many lines.
    reaches_far = r"-\{(?:(?:[^{}|]*;)?\s*[AH-]\s*(?:;[^{}|]*)?\||[^}\n]*\n)"
    return (
        Repair("variant_markup", triggers, reaches_far, fix, reads_far=True),
        Repair("variant_markup", triggers, r"-\{", fix),
        Repair("variant_markup", triggers, r"-\{zh[^}]*$", partial(substitute, _STUMP, lambda _: "")),
    )
