"""One name for each language, whether a recipe or a model writes `en`, `eng`, `eng_Latn` or `en-GB`."""

import re
from collections.abc import Mapping
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

T = TypeVar("T")

UNDETERMINED = "und"

# Each word is an ISO 639-1 code followed by an ISO 639-3 code for the same language. The last lines hold the standard
# members of macrolanguages, such as Mandarin (`cmn`), which newer models use in place of the macrolanguage.
_CODES = """
    aaaar ababk aeave afafr akaka amamh anarg arara asasm avava ayaym azaze babak bebel bgbul bibis bmbam bnben bobod
    brbre bsbos cacat ceche chcha cocos crcre csces cuchu cvchv cycym dadan dedeu dvdiv dzdzo eeewe elell eneng eoepo
    esspa etest eueus fafas ffful fifin fjfij fofao frfra fyfry gagle gdgla glglg gngrn guguj gvglv hahau heheb hihin
    hohmo hrhrv hthat huhun hyhye hzher iaina idind ieile igibo iiiii ikipk ioido isisl itita iuiku jajpn jvjav kakat
    kgkon kikik kjkua kkkaz klkal kmkhm knkan kokor krkau kskas kukur kvkom kwcor kykir lalat lbltz lglug lilim lnlin
    lolao ltlit lulub lvlav mgmlg mhmah mimri mkmkd mlmal mnmon mrmar msmsa mtmlt mymya nanau ndnde nenep ngndo nlnld
    nnnno nonor nrnbl nvnav nynya ococi ojoji omorm orori ososs papan pipli plpol pspus ptpor quque rmroh rnrun roron
    rurus rwkin sasan scsrd sdsnd sesme sgsag shhbs sisin skslk slslv smsmo snsna sosom sqsqi srsrp ssssw stsot susun
    svswe swswa tatam tetel tgtgk ththa titir tktuk tltgl tntsn toton trtur tstso tttat twtwi tytah uguig ukukr ururd
    uzuzb veven vivie vovol wawln wowol xhxho yiyid yoyor zazha zhzho zuzul
    ararb ayayr azazj etekk fapes gngug kukmr lvlvs mgplt mnkhk mszsm nenpi nonb nonob omgaz orory pspbt ququy swswh
    tlfil uzuzn yiydd zhcmn
"""
_SHORT = {word[2:]: word[:2] for word in _CODES.split()}
_SHORT["als_latn"] = "sq"  # Tosk Albanian. A bare `als` is lid.176's name for Alemannic.
_TAGGED = re.compile(r"([a-z]{2,3})(?:[_-](?:[a-z]{4}|[a-z]{2}|\d{3}))+")


def normalise(label: str) -> str:
    """The two-letter code where there is one, with no script or region. A label that is no code is only lower-cased."""
    label = "_".join(label.lower().split()).removeprefix("__label__")
    if label not in _SHORT and (tagged := _TAGGED.fullmatch(label)):
        label = tagged[1]
    return _SHORT.get(label, label)


def _refuse_synonyms(given: object) -> object:
    """Otherwise the later of `zh-Hans` and `zh-Hant` would silently replace the earlier."""
    seen: dict[str, object] = {}
    for label in given if isinstance(given, Mapping) else ():
        language = normalise(str(label))
        if seen.setdefault(language, label) != label:
            raise ValueError(f"{seen[language]} and {label} both stand for {language}. Give it one entry.")
    return given


Language = Annotated[str, Field(pattern=r"\S"), AfterValidator(normalise)]
ByLanguage = Annotated[dict[Language, T], BeforeValidator(_refuse_synonyms)]
