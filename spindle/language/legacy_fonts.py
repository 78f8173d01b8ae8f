"""Tell text set in a TCVN3 or VNI font, which draws Vietnamese letters for Latin-1 codes.

"Việt Nam" comes out of the first as "ViÖt Nam" and of the second as "Vieät Nam". German and French
use the same characters, so their presence proves nothing. What does is a line that consists of
Vietnamese syllables and spells some of them as no language does.
"""

import re

_MIN_SYLLABLES = 0.7  # of a line's words; the rest may be acronyms and foreign names
_MIN_TELLING = 2  # different words on the page
_MIN_TELLING_SHARE = 0.15  # of a line's words; running Vietnamese has twice as many

_WORD = re.compile("[A-Za-z\xa1-\xffμ−]+")
_SYLLABLE = re.compile(
    "(?:ngh?|[cgknpt]h|tr|qu|[bcdghklmnprstvx])?[aeiouy\xa1-\xffμ−]{1,5}(?:n[gh]?|ch|[cmpt])?",
    re.IGNORECASE,
)
# Left out as too common in formulas and quotations: × and · between single letters, « », µ first.
_TCVN3 = re.compile(
    "[a-z][Æ-ÖØ-Þ]|[A-Za-z][¡-ª¬¸µμ¶]|^[®§][a-z\xa1-\xff]|[A-Za-z][«»¹¼½¾][a-z]|[a-z]{2}[×÷]"
)
# Left out as French, Portuguese or Vietnamese in Unicode: où, oû, aïs, oá, oà, oã, oé, oè.
_VNI = re.compile(
    "a[ùøûõâáåãäêéèüë]|e[ùøûõïâáàåãä]|o[øõâåä]|u[ùøûõ]|[ôö][ùøûõïô]|^ñ[aeiouôö]|aï[imnopty]"
)


def is_legacy_vietnamese(text: str) -> bool:
    telling: set[str] = set()
    for line in text.splitlines():
        words = [word for word in _WORD.findall(line) if len(word) > 1]
        syllables = [word for word in words if _SYLLABLE.fullmatch(word)]
        found = [word for word in syllables if _TCVN3.search(word) or _VNI.search(word.lower())]
        enough = len(found) >= _MIN_TELLING_SHARE * len(words)
        if enough and len(syllables) >= _MIN_SYLLABLES * len(words):
            telling.update(found)
    return len(telling) >= _MIN_TELLING
