"""How articles are cited, in a law's own text or in a question."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from spindle.language.law_names import english_keys, vietnamese_keys
from spindle.language.legal import ARTICLE, division_level
from spindle.language.normalise import unaccented

# These are matched against text without diacritics, as questions are often typed.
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
_BEFORE_LAW = re.compile(r",? (?:(?P<of>of) |cua |trong |tai )?", re.IGNORECASE)
_THIS_LAW = re.compile(r"th(?:is|ese) |the (?:act|law|code|rules|regulations?)\b|$", re.IGNORECASE)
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
        after = listed.end() if listed else match.end()
        rest = bare[after : after + 160]
        clause = match["clause"] or match["bracketed"] or match["after"]
        shown = text if len(text) == len(bare) else bare
        written = shown[match.start("article") : match.end("article")]
        word = shown[match.start() : match.start("article")].rsplit(maxsplit=1)[-1].capitalize()
        yield Citation(f"{word} {written}", match["article"].lower(), clause, _laws_cited(rest))


def article_number(heading: str) -> str | None:
    """ "Điều 24. Nhường đường" → "24"."""
    match = _CITATION.match(unaccented(heading)) if division_level(heading) == ARTICLE else None
    return match["article"].lower() if match else None


def clause_numbers(text: str) -> list[str]:
    """The clauses (khoản) that begin in a text."""
    return [dotted or bracketed for dotted, bracketed in CLAUSE.findall(text)]


def _laws_cited(rest: str) -> tuple[str, ...]:
    link = _BEFORE_LAW.match(rest)
    named = rest[link.end() :] if link else ""
    if not link or not link["of"]:  # in "Article 5 SCOPE" the capitals name no law
        return vietnamese_keys(named, at_start=True)
    # "Section 2 of my thesis" is not section 2 of this law, whatever else it is.
    other = " ".join(named.lower().split()[:3])
    return () if _THIS_LAW.match(named) else english_keys(named) or (other,)
