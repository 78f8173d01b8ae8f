"""One spelling for text that is stored, and a looser one for text that is compared."""

import re
import unicodedata

_COLOURS = r"\x1b\[[\d;]*[mK]"  # a terminal's, as found in logs
_CONTROLS = re.compile(_COLOURS + "|[\x00-\x08\x0e-\x1f\x7f\u00ad\ufeff\ufffe\uffff\ud800-\udfff]")
_LINE_ENDS = re.compile("\r\n?")
_ACCENTS = re.compile("[\u0300-\u036f]")

# Normalising sorts a run of accents in quadratic time. Unicode's "stream-safe" form (UAX 15) parts
# a long run with a joiner; no script puts this many marks on one letter.
_SIGNS = re.compile(r"[^\x00-\u02ff\w\u034f]{100}(?=[^\x00-\u02ff\w\u034f])")
_JOINER = "\u034f"


def clean(text: str) -> str:
    """NFC, `\\n` line ends, and no control characters, soft hyphens or lone surrogates."""
    text = _CONTROLS.sub("", _LINE_ENDS.sub("\n", text))
    return text if text.isascii() else unicodedata.normalize("NFC", _SIGNS.sub(_parted, text))


def _parted(signs: re.Match[str]) -> str:
    return signs[0] + _JOINER * all(map(unicodedata.combining, signs[0]))


def unaccented(text: str) -> str:
    """ "Đà Nẵng" → "Da Nang". Letter case stays, as do the marks of non-Latin scripts."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare.replace("đ", "d").replace("Đ", "D").replace("Ð", "D"))


def fold(text: str) -> str:
    return unaccented(text).casefold()


def one_line(text: str, width: int) -> str:
    """The start of a text, cut at a space if there is one."""
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else line[:width].rsplit(" ", 1)[0] + "…"
