"""How laws are named and cited, in a law's own text or in a question."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from spindle.language.legal import ARTICLE, division_level
from spindle.language.normalise import fold, unaccented
from spindle.language.wordlists import wordlist

# All but _NUMBERED are matched against text without diacritics, as questions are often typed.
_NUMBERED = re.compile(r"\b\d{1,5}/(?:\d{4}/)?[A-ZĐ][A-ZĐa-z]{1,5}\d{0,2}(?:-[A-ZĐ][\w]{0,9})*\b")
_NUMBERED_LOOSELY = re.compile(r"\b\d{1,5}/\d{4}/[a-z]{2,6}\d{0,2}(?:-[a-z]\w{0,9})*\b", re.I)
_KINDS = (
    r"bo luat|luat|hien phap|phap lenh|nghi dinh|nghi quyet|thong tu|quyet dinh|quy che|noi quy"
)
_ARTICLE_NUMBER = r"\d+[a-z]?(?:\.\d+)*(?![\w/])"
_CITATION = re.compile(
    rf"(?:\b(?:khoan|clause|paragraph) (?P<clause>\d+),? (?:cua |of )?)?"
    rf"(?:\b(?:dieu|article|art\.|rule|section) |§ ?)(?P<article>{_ARTICLE_NUMBER})"
    r"(?:\((?P<bracketed>\d+)\)|,? (?:khoan|clause|paragraph) (?P<after>\d+)\b(?!,? dieu))?",
    re.IGNORECASE,
)
# "Điều 5, Điều 6 và Điều 9 của Luật …": the law at the end of the list is that of them all.
_MORE_ARTICLES = re.compile(
    r"(?:(?:,| va| hoac| and| or)+ (?:(?:diem \w|khoan \d+|dieu|article|section) )*\d+[a-z]?\b)*",
    re.IGNORECASE,
)
_VIETNAMESE_LAW = re.compile(rf",? (?:cua |trong |tai )?(?P<kind>{_KINDS})\b(?! nay)", re.I)
_ENGLISH_KINDS = "Act|Code|Law|Regulations?|Directive|Constitution|Convention|Treaty|Rules|Charter"
_ENGLISH_LAW = re.compile(
    rf" (?:of|in) (?:the )?(?P<name>(?:[A-Z][\w-]* ){{0,6}}(?:{_ENGLISH_KINDS})\b|[A-Z]{{3,}}\b)"
)
_KIND = re.compile(rf"(?:{_KINDS})\b", re.IGNORECASE)
_NAME_ENDS = wordlist("law_name_ends")
# Nothing marks the end of a Vietnamese law's name. Four syllables tell "Bảo hiểm xã hội" from
# "Bảo hiểm y tế", and seldom run on into the sentence.
_NAME_SYLLABLES = 4
# A consolidated law sets a footnote's mark after the number of an amended clause.
CLAUSE = re.compile(r"^(?:(\d{1,2})\.|\((\d{1,2})\))[⁰¹²³⁴-⁹]*\s", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Citation:
    written: str
    article: str
    clause: str | None
    laws: tuple[str, ...]  # keys of the law that it names; none means "this law"


def citations(text: str) -> Iterator[Citation]:
    bare = unaccented(text)
    for match in _CITATION.finditer(bare):
        listed = _MORE_ARTICLES.match(bare, match.end())
        rest = bare[listed.end() if listed else match.end() :][:160]
        clause = match["clause"] or match["bracketed"] or match["after"]
        shown = text if len(text) == len(bare) else bare
        written = shown[match.start("article") :][: len(match["article"])]
        word = shown[: match.start("article")].rsplit(maxsplit=1)[-1].capitalize()
        yield Citation(f"{word} {written}", match["article"].lower(), clause, _laws_cited(rest))


def document_numbers(text: str) -> list[str]:
    """ "23/2008/QH12", "100/2019/NĐ-CP", as written."""
    found = _NUMBERED.findall(text)
    known = set(map(fold, found))
    return found + [n for n in _NUMBERED_LOOSELY.findall(unaccented(text)) if fold(n) not in known]


def number_keys(number: str) -> tuple[str, ...]:
    """People say "Nghị định 100/2019" for 100/2019/NĐ-CP, so its start is a key too."""
    short = re.match(r"\d+/\d{4}(?=/)", number)
    return (fold(number), short[0]) if short else (fold(number),)


def law_keys(title: str) -> tuple[str, ...]:
    """The keys under which others would cite a document with this title."""
    bare = unaccented(title)
    if kind := _KIND.match(bare):
        return _vietnamese_keys(kind[0], bare[kind.end() :])
    english = _ENGLISH_LAW.match(
        " of " + (bare if bare.isupper() and " " not in bare else bare.title())
    )
    return (_english_key(english["name"]),) if english else ()


def article_number(heading: str) -> str | None:
    """ "Điều 24. Nhường đường" → "24"."""
    match = _CITATION.match(unaccented(heading)) if division_level(heading) == ARTICLE else None
    return match["article"].lower() if match else None


def clause_numbers(text: str) -> list[str]:
    """The clauses (khoản) that begin in a text."""
    return [dotted or bracketed for dotted, bracketed in CLAUSE.findall(text)]


def _laws_cited(rest: str) -> tuple[str, ...]:
    if law := _VIETNAMESE_LAW.match(rest):
        return _vietnamese_keys(law["kind"], rest[law.end() :])
    law = _ENGLISH_LAW.match(rest)
    return (_english_key(law["name"]),) if law else ()


def _vietnamese_keys(kind: str, rest: str) -> tuple[str, ...]:
    """The most exact first: the number, then the name."""
    phrase = re.match(r"(?: [a-z]+,(?= [a-z]))?(?: [a-z]+\b)*", rest := " " + fold(rest).strip())
    words = re.findall("[a-z]+", phrase[0] if phrase else "")
    name = words[:1] if words[:1] != ["so"] else []
    for word in words[1:_NAME_SYLLABLES] if name else ():
        if word in _NAME_ENDS and len(name) > 1:
            break
        name.append(word)
    number = re.match(r"(?: [a-z]+,?){0,12} (\d{1,5}/[\w/-]*\w)", rest)
    numbers = number_keys(number[1]) if number else ()
    kind = fold(kind).removeprefix("bo ")
    return (*numbers, " ".join([kind, *name])) if name or not numbers else numbers


def _english_key(name: str) -> str:
    return fold(name).removeprefix("the ")
