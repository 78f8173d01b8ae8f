"""The keys by which a law is known: its name, its name with its year, and its number."""

import re
from itertools import takewhile

from spindle.language.normalise import fold, unaccented
from spindle.language.wordlists import wordlist

_NUMBERED = re.compile(r"\b\d{1,5}/(?:\d{4}/)?[A-ZĐ][A-ZĐa-z]{1,5}\d{0,2}(?:-[A-ZĐ]\w{0,9})*\b")
# The patterns below are for text without diacritics, as questions are often typed.
_NUMBERED_LOOSELY = re.compile(r"\b\d{1,5}/\d{4}/[a-z]{2,6}\d{0,2}(?:-[a-z]\w{0,9})*\b", re.I)
_KINDS = {
    **{kind: kind for kind in ("hien phap", "phap lenh", "nghi quyet", "quy che", "noi quy")},
    **dict.fromkeys(("bo luat", "luat"), "luat"),
    **dict.fromkeys(("nghi dinh", "nd"), "nghi dinh"),
    **dict.fromkeys(("thong tu", "tt"), "thong tu"),
    **dict.fromkeys(("quyet dinh", "qd"), "quyet dinh"),
}
_VIETNAMESE = re.compile(
    rf"\b(?P<kind>{'|'.join(_KINDS)})\b(?! nay\b)"
    r"(?P<words>(?: [a-z]+,(?= [a-z]))?(?: [a-z]+\b){0,14})"
    r"(?: (?P<number>\d{1,5}(?:/[\w/-]*\w)?)\b)?"
)
# What follows "luật" in "Điều 30 của luật nói gì" is the question, and no name.
_NO_NAME = re.compile(r"(?:so|nam|thi|ve|la|noi (?:gi|ve)|quy dinh|co (?:noi|quy|gi))\b")
_NAME_ENDS = wordlist("law_name_ends")
_ENGLISH = re.compile(
    r"(?:[Tt]he )?(?P<name>[A-Z]{3,}\b|(?:[A-Z][\w-]* ){0,6}"
    r"(?:Act|Code|Law|Regulations?|Directive|Constitution|Convention|Treaty|Rules|Charter)\b)"
)
# Nothing marks the end of a Vietnamese law's name in a sentence. Four syllables tell "Bảo hiểm xã
# hội" from "Bảo hiểm y tế", and seldom run on into what follows.
_SURE_SYLLABLES = 4


def document_numbers(text: str) -> list[str]:
    """ "23/2008/QH12", "100/2019/NĐ-CP", as written."""
    found = _NUMBERED.findall(text)
    known = set(map(fold, found))
    return found + [n for n in _NUMBERED_LOOSELY.findall(unaccented(text)) if fold(n) not in known]


def vietnamese_keys(text: str, *, at_start: bool, number: str | None = None) -> tuple[str, ...]:
    """Of the first law that a text names, the most exact first."""
    law = (_VIETNAMESE.match if at_start else _VIETNAMESE.search)(" ".join(fold(text).split()))
    if not law:
        return ()
    return _keys(_KINDS[law["kind"]], _name(law["words"]), fold(number or law["number"] or ""))


def english_keys(text: str) -> tuple[str, ...]:
    """Of the law that a text opens by naming."""
    law = _ENGLISH.match(text)
    return (fold(law["name"]).removeprefix("the "),) if law else ()


def keys_of_document(title: str, number: str | None) -> tuple[str, ...]:
    """Under which others would cite a law with this title and number."""
    return vietnamese_keys(title, at_start=True, number=number) or (
        *_keys("", "", fold(number or "")),
        *english_keys(title.title() if " " in title else title),
    )


def shortened(key: str) -> str:
    """As much of a name as can be trusted where a sentence may have run on from it."""
    kind = next((kind for kind in _KINDS.values() if key.startswith(f"{kind} ")), None)
    if kind is None or key[-1].isdigit():
        return key
    return " ".join(key.split()[: len(kind.split()) + _SURE_SYLLABLES])


def _name(words: str) -> str:
    syllables = words.replace(",", "").split()
    if _NO_NAME.match(" ".join(syllables)):
        return ""
    return " ".join([*syllables[:2], *takewhile(lambda s: s not in _NAME_ENDS, syllables[2:])])


def _keys(kind: str, name: str, number: str) -> tuple[str, ...]:
    """People say "Nghị định 100" for 100/2019/NĐ-CP, and "Luật Đất đai 2024" for 31/2024/QH15."""
    named = f"{kind} {name}".strip() if name or kind == "hien phap" else ""
    serial, slash, rest = number.partition("/")
    year = re.match(r"(?:19|20)\d\d\b", rest if slash else serial)
    keys = [
        slash and number,
        slash and year and f"{serial}/{year[0]}",
        named and year and f"{named} {year[0]}",
        kind and serial and (slash or not year) and f"{kind} {serial}",
        named,
    ]
    return tuple(dict.fromkeys(key for key in keys if isinstance(key, str) and key))
