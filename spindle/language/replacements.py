"""Read which other documents a law or a policy replaces or repeals.

One counts only where it is itself what the sentence ends. It does not where only a part of it is,
which `amendments` reads, or where it merely describes the one that is ("Luật A, đã được sửa đổi
theo Luật B, hết hiệu lực"). The patterns are for text without diacritics.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from spindle.language.document_facts import DATE, RULE_WORDS, SELF, subject_key
from spindle.language.law_names import LawName, find_law_names, parse_number
from spindle.language.normalise import fold, fold_in_place

_MAY_REPLACE = re.compile(
    r"thay\s+th[ếe]|b[ãa]i\s+b[ỏo]|h[ếe]t\s+hi[ệe]u|replac|supersed|repeal|revok|rescind|cease",
    re.IGNORECASE,
)
_LIST_ITEM = r"(?:[a-z]\)|\([a-z]\)|[-+•*]|\d{1,2}\.)\s"
_SENTENCE_END = re.compile(
    rf"\n\s*\n|\n(?={_LIST_ITEM}|\W*[a-z ]+:|\|)"
    r"|(?<=[^\d.]{3}|\w{3})(?:(?<!\bno)(?<!\bart)\.\s|\.\s(?!\d))"  # not that of "No. 5"
)
_MARKER = re.compile(rf"\s*(?P<marker>{_LIST_ITEM})?[\s*_|>]*")
_ACTIVE = re.compile(
    rf"(?!replace )(?:{SELF}\b.*?(?<!not)(?<!khong)[ ,]|it )??(?:hereby )?"
    r"(?:thay the|bai bo|replaces?|supersedes?|repeals?|revokes?|rescinds?)\b"
    r"(?: (?:and|va) (?:replaces|supersedes|bai bo|thay the))?[\s:|*_]*"
)
_PASSIVE = re.compile(
    r"(?:(?:ke tu|tu ngay|from|on|upon)\b[^,]*, )?(?P<objects>.*?)(?<!chua)(?<!khong),? "
    r"(?:het hieu luc(?! (?:thi hanh )?(?:mot phan|doi voi))|(?:bi|duoc) bai bo"
    r"|(?:is|are|shall be) (?:hereby )?(?:repealed|revoked|rescinded|(?:superseded|replaced)"
    r"(?! by (?!this)))|ceases? to (?:have effect|be (?:effective|in force)|apply))\b"
)
LISTED = re.compile(r"[^;:\s][^;:]*(?:(?<=so):[^;]*)?")
_IN_PART = re.compile(r"\b(?:mot so|mot phan|cac dieu|in part|parts? of|provisions|articles)\b")
OPENS_OBJECTS = re.compile(r"(?:(?:cho|cac|toan bo|all of|the|our|former|entire)\s+)*")
JOINS = re.compile(r"(?:,|\bva|\band)\s+(?:(?:cac|so|the)\s+)?$")
_DIVISION = r"(?:dieu|khoan|diem|chuong|muc|phu luc|article|section|clause|chapter|annex)s? \w{1,4}"
_NUMBERED_DIVISION = re.compile(rf"\b{_DIVISION}\b(?<=\d)")
_DIVISION_BEFORE = re.compile(rf"\b{_DIVISION},\s+$")
_DIVISION_AFTER = re.compile(rf",? \(?{_DIVISION}\b(?<!dieu chinh)")
_EARLIER_EDITIONS = re.compile(
    r"(?:all |any )?(?:previous|prior|earlier) (?:versions?|editions?)|version \d|v\d"
    r"|(?:phien )?ban (?:cu|truoc)"
)
# A policy, by its code or by its title and perhaps its date.
_POLICY = re.compile(
    r"(?:(?:policy|document) (?:no\.? )?)?(?P<code>[a-z]{2,}[-/][\w/-]*\d\w*)"
    rf"|(?:(?:19|20)\d\d )?(?:(?!(?:of|in|to|for)\b)[a-z&-]+ ){{1,5}}?(?:{RULE_WORDS})\b"
    rf"(?:,? \(?(?:(?:dated|of|from|issued|effective)(?: on| in)? )?(?:{DATE}|\d{{4}}))?"
    r"|(?:quy (?:che|dinh|trinh)|noi quy|chinh sach|so tay)(?: (?!ban hanh|ngay|nam|so)[a-z]+){1,8}"
    rf"(?:(?: ban hanh)? (?:ngay {DATE}|nam \d{{4}}))?"
)


class Replacement(NamedTuple):
    """A statement that a document is replaced."""

    position: int  # of the passage that names it
    key: str  # one of that document's `document_keys`
    written: str


def find_replacements(passages: Sequence[str], subject: str | None) -> Iterator[Replacement]:
    """Yield the documents that one section says are replaced. `subject` is that of its own."""
    text = "\n\n".join(passages)
    if not _MAY_REPLACE.search(text):
        return
    ends = list(accumulate(len(passage) + 2 for passage in passages))
    folded = fold_in_place(text)
    for start, end in _lists_of_objects(folded):
        objects = " ".join(text[start:end].split("\n"))
        for key, first, last in _documents(objects, subject):
            written = " ".join(text[start + first : start + last].split())
            yield Replacement(bisect_right(ends, start + first), key, written)


def document_keys(number: str | None, subject: str | None, years: Sequence[int]) -> list[str]:
    """Return the keys by which another document can say that it replaces this one."""
    keys = []
    if number:
        parts = parse_number(number)
        keys += [fold(number), replace(parts, suffix="").number if parts.year else ""]
    if subject:
        keys += [subject, *(f"{subject} {year}" for year in years)]
    return list(dict.fromkeys(filter(None, keys)))


def _lists_of_objects(folded: str) -> Iterator[tuple[int, int]]:
    """Yield the spans that list what is replaced, each up to a semicolon.

    Under "the following are repealed:", that is every item up to one with another kind of marker.
    """
    flat, previous = folded.replace("\n", " "), ""
    in_list, list_marker = False, ""
    for marker, start, end in marked_sentences(folded):
        in_list = in_list and (not marker or list_marker in ("", marker))
        sentence = flat[start:end].rstrip(" *")
        if in_list and (marker or previous.endswith((";", ":"))):
            list_marker = list_marker or marker
            yield from (part.span() for part in LISTED.finditer(flat, start, end))
        elif span := _objects(flat, start, end):
            in_list, list_marker = sentence.endswith(":") and not _IN_PART.search(sentence), ""
            yield from (part.span() for part in LISTED.finditer(flat, *span))
        previous = sentence


def marked_sentences(folded: str) -> Iterator[tuple[str, int, int]]:
    """Yield each sentence's span, after the kind of list marker that opens it: "a", "1" or "-"."""
    start = 0
    for end, following in [*(m.span() for m in _SENTENCE_END.finditer(folded)), (len(folded), 0)]:
        opening = _MARKER.match(folded, start, end)
        if opening and opening.end() < end:
            marker = (opening["marker"] or "").strip("(). \n")
            yield (
                "1" if marker.isdigit() else "a" if marker.isalpha() else marker,
                opening.end(),
                end,
            )
        start = following


def _objects(flat: str, start: int, end: int) -> tuple[int, int] | None:
    """Return the span of what a sentence replaces or repeals, if it does."""
    if match := _ACTIVE.match(flat, start, end):
        return match.end(), end
    if match := _PASSIVE.match(flat, start, end):
        return match.span("objects")
    return None


def _documents(objects: str, subject: str | None) -> Iterator[tuple[str, int, int]]:
    """Yield the key and the span of each whole document in a list."""
    folded = fold_in_place(objects)
    first = opening.end() if (opening := OPENS_OBJECTS.match(folded)) else 0
    laws = [law for law in find_law_names(objects) if law.year or law.suffix or law.start == first]
    if laws and laws[0].start == first and (laws[0].serial or laws[0].kind == "luat"):
        yield from _whole_laws(laws, folded)
    elif subject and (match := _EARLIER_EDITIONS.match(folded, first)):
        yield subject, *match.span()
    elif (match := _POLICY.match(folded, first)) and _is_whole(match):
        years = re.findall(r"\b(?:19|20)\d\d\b", match[0])
        title = subject_key(match[0].replace(" ban hanh", ""))
        yield match["code"] or " ".join([title, *years[:1]]), *match.span()


def _is_whole(policy: re.Match[str]) -> bool:
    return not (_IN_PART.search(policy[0]) or _NUMBERED_DIVISION.search(policy.string))


def _whole_laws(laws: Sequence[LawName], folded: str) -> Iterator[tuple[str, int, int]]:
    """Yield the first law, and those that are listed beside it rather than in its description."""
    is_listed, previous_end = True, None
    for law in laws:
        if previous_end is not None:
            before = folded[previous_end : law.start]
            is_joined = JOINS.search(before) and not _DIVISION_BEFORE.search(before)
            is_listed = bool(is_joined) and (is_listed or re.search(r"\) va ", before) is not None)
        previous_end = law.end
        if is_listed and not _DIVISION_AFTER.match(folded, law.end):
            yield law.keys[0], law.start, law.end
