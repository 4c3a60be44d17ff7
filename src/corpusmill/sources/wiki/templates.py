"""What common templates of the English and Chinese Wikipedias show within a sentence.

A dump does not expand templates. One that is not here is left out: most are boxes, notes and citations.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple


class Arguments(NamedTuple):
    template: str
    numbered: list[str]
    named: dict[str, str]

    def at(self, position: int) -> str:
        return self.numbered[position] if -len(self.numbered) <= position < len(self.numbered) else ""

    def joined(self, separator: str) -> str:
        return separator.join(filter(None, self.numbered))


Show = Callable[[Arguments], str]

_MONTH_NAMES = "January February March April May June July August September October November December"
_MONTHS = {str(number): name for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_NUMBER = re.compile(r"[-−+]?[\d.,]*\d([+/]\d+)*")
_RANGE_WORDS = {"-": "–", "–": "–", "to": " to ", "and": " and ", "or": " or ", "by": " by ", "x": " × ", "+/-": " ± "}
_UNITS = {
    "C": "°C", "F": "°F", "C-change": "°C", "F-change": "°F", "acre": "acres", "oilbbl": "barrels",
    "km2": "km²", "m2": "m²", "cm2": "cm²", "km3": "km³", "m3": "m³", "cm3": "cm³", "kph": "km/h",
    "sqkm": "km²", "sqmi": "sq mi", "sqft": "sq ft", "cuft": "cu ft", "cumi": "cu mi", "mi2": "sq mi",
    "PD/sqmi": "per sq mi", "PD/km2": "per km²", "PD/sqkm": "per km²", "oilbbl/d": "barrels per day",
}  # fmt: skip
_MULTIPLES = {"e3": "thousand", "e6": "million", "e9": "billion", "e12": "trillion"}
_ACCENT_LABELS = {"us", "uk", "ca", "au", "nz", "lang", "local", "pron", "also", "icon"}
_SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")


def superscript(text: str) -> str:
    """A whole number raised, or 10<sup>6</sup> would read as 106. Other text stays as it is."""
    return text.translate(_SUPERSCRIPTS) if re.fullmatch(r"[-−]?\d+", text) else text


def _quantity(arguments: Arguments) -> str:
    """What `convert` was given, without the conversion: `5|to|6|km|mi` and `6|ft|2|in|m`."""
    text, rest = arguments.at(0), arguments.numbered[1:]
    while len(rest) > 1 and (word := _RANGE_WORDS.get(rest[0].removesuffix("(-)"))):
        text, rest = text + word + rest[1], rest[2:]
    while len(rest) > 2 and _NUMBER.fullmatch(rest[1]) and rest[2].isalpha():
        text, rest = f"{text} {rest[0]} {rest[1]}", rest[2:]
    unit = "".join(rest[:1])
    for prefix, multiple in _MULTIPLES.items():
        if unit.startswith(prefix):
            text, unit = f"{text} {multiple}", unit.removeprefix(prefix)
    return f"{text} {_UNITS.get(unit, unit)}".strip()


def _value(arguments: Arguments) -> str:
    error, named = arguments.at(1), arguments.named
    text = arguments.at(0) + (f"±{error}" if error[:1].isdigit() else error)
    power = f"×10{superscript(named['e'])}" if "e" in named else ""
    per = named.get("up") or named.get("upl")
    return f"{text}{power} {named.get('u') or named.get('ul', '')}{f'/{per}' if per else ''}".strip()


def _fraction(arguments: Arguments) -> str:
    *whole, numerator, denominator = ["1"] * (2 - len(arguments.numbered)) + arguments.numbered
    return " ".join([*whole, f"{numerator}/{denominator}"])


def _date(arguments: Arguments) -> str:
    """As ISO 8601, which reads the same in both languages."""
    year, *rest = (arguments.at(position) for position in range(3))
    return "-".join([year, *(part.zfill(2) for part in rest if part.isdecimal())])


def _as_of(arguments: Arguments) -> str:
    month = _MONTHS.get(arguments.at(1).lstrip("0"), arguments.at(1))
    opening = "" if "bare" in arguments.named else "as of" if arguments.named.get("lc") else "As of"
    return arguments.named.get("alt") or " ".join(filter(None, (opening, arguments.at(2), month, arguments.at(0))))


def _coordinates(arguments: Arguments) -> str:
    if arguments.named.get("display") in ("t", "title"):
        return ""
    parts = [part for part in arguments.numbered if part and ":" not in part]
    if not {"N", "S"} & set(parts):
        return ", ".join(parts)
    text, marks = "", iter("°′″")
    for part in parts:
        text, marks = (f"{text}{part} ", iter("°′″")) if part.isalpha() else (text + part + next(marks, ""), marks)
    return text.strip()


def _glossed(arguments: Arguments) -> str:
    first, *others = [*filter(None, arguments.numbered[:3])] or [""]
    return f"{first} ({', '.join(others)})" if others else first


def _chinese(arguments: Arguments) -> str:
    forms = (arguments.named.get(key) for key in ("1", "c", "s", "t", "p"))
    return "; ".join(dict.fromkeys(filter(None, forms)))


def _pronunciation(arguments: Arguments) -> str:
    sounds = "".join(part for part in arguments.numbered if part.lower() not in _ACCENT_LABELS).replace("_", " ")
    return f"/{sounds}/"


def _quotation(arguments: Arguments) -> str:
    return f"\n{arguments.named.get('text') or arguments.named.get('quote') or arguments.at(0)}\n"


def _ship(arguments: Arguments) -> str:
    return f"{arguments.template.upper()} {arguments.at(0)}"


def _between(before: str, after: str = "", separator: str = "") -> Show:
    return lambda arguments: f"{before}{text}{after}" if (text := arguments.joined(separator)) else ""


def _fixed(text: str) -> Show:
    return lambda _: text


# Patterns for the name in lower case. The first that matches wins.
_TEMPLATES: dict[str, Show] = {
    "convert|cvt": _quantity,
    "val": _value,
    "s?frac": _fraction,
    "e|x10\\^": lambda arguments: f"×10{superscript(arguments.at(0))}",
    "sup": lambda arguments: superscript(arguments.at(0)),
    "(birth|death|start|end|release|film)[ -]date( and age)?|bda|dts|date": _date,
    "as ?of": _as_of,
    "oldstyledate": lambda arguments: f"{arguments.at(0)} {arguments.at(1)}",
    "bd": lambda arguments: f"{arguments.at(0)}{arguments.at(1)}－{arguments.at(2)}{arguments.at(3)}",
    "coord": _coordinates,
    "nihongo": _glossed,
    "zh|lang-zh|chinese": _chinese,
    "(block|c)?quote|quotation|bquote": _quotation,
    "uss|hms|hmas|hmcs|sms|ss|rms|mv": _ship,
    "tsl|translink": lambda arguments: arguments.at(3) or arguments.at(2) or arguments.at(1),
    "le|l[djk]|(link|ilh|internal link helper)[-/][a-z-]+": lambda arguments: arguments.at(2) or arguments.at(0),
    "ill|interlanguage link( multi)?": lambda arguments: arguments.named.get("lt") or arguments.at(0),
    "lang|langx|rtl-lang|script|native name|colou?r": lambda arguments: arguments.named.get("text") or arguments.at(1),
    "transl|transliteration|resize|font ?colou?r|longitem|url": lambda arguments: arguments.at(-1),
    "(lang|ipa)-[a-z-]+|formatnum|ipa|nowrap|nobr|nobold|noitalic|small(er)?|big|larger?|midsize|center|sc|smallcaps"
    "|em|strong|u|sub|abbr|tooltip|math|mvar|var|code|mono|tt|kbd|unicode|polytonic|sic|vanchor|visible anchor"
    "|flag(u|country)?|plainlist|flatlist|nts|railgauge|track gauge|music|ruby(-[a-z]+)?|僻字|全形": lambda arguments: (
        arguments.at(0)
    ),
    "chem2?|linktext": _between(""),
    "ipac-en": _pronunciation,
    "respell": _between("", separator="-"),
    "key ?press": _between("", separator="+"),
    "hlist|ubl|unbulleted list": _between("", separator=", "),
    "harv(nb|txt)|bibleref|bibleverse": _between("", separator=" "),
    "angbr|angle bracket|vr": _between("⟨", "⟩"),
    "circa|c\\.": lambda arguments: f"c. {arguments.at(0)}".strip(),
    "us\\$|usd": _between("US$"),
    "isbn|issn|oclc": lambda arguments: f"{arguments.template.upper()} {arguments.at(0)}",
    "nbsp|spaces?|thinsp": _fixed(" "),
    "ndash|en dash": _fixed("–"),
    "snds?|spnd|spaced (en |n)dash": _fixed(" – "),
    "mdashb?|em dash": _fixed("—"),
    "·|dot|•": _fixed(" · "),
    "'s|'|=|\\\\": lambda arguments: arguments.template,
    "' \"": _fixed("'\""),
    '-"': _fixed('"'),
    "!": _fixed("|"),
}


@lru_cache(maxsize=1 << 14)
def template_for(name: str) -> Show | None:
    return next((show for pattern, show in _TEMPLATES.items() if re.fullmatch(pattern, name)), None)
