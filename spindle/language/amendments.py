"""Read which articles of other laws a law amends or repeals.

An article counts only where it is what the sentence changes, so nothing but the words of a citation
may stand between the two: "Bổ sung hồ sơ theo Điều 7" merely mentions one. An article with no law
named is of the law that the list, the heading or the title above it changes. The patterns are for
text without diacritics.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from spindle.language.document_facts import DATE, SELF
from spindle.language.law_names import LawName, english_law_at, find_law_names
from spindle.language.legal_citations import Citation, find_citations
from spindle.language.normalise import fold_in_place
from spindle.language.replacements import JOINS, LISTED, OPENS_OBJECTS, marked_sentences

_MAY_CHANGE = re.compile(
    r"s[ửu]a\s+[đd][ổo]i|b[ổo]\s+sung|\bb[ỏo]\b|\bthay\b|h[ếe]t\s+hi[ệe]u"
    r"|amend|replac|supersed|repeal|revok|rescind|cease|delet|insert|omit|annul|\badd",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'(?:“|(?<![^\s(])"(?=\S))[^“”"]*[”"](?!\w)')
_ENDS = r"bai bo|huy bo|thay the|(?:replace|supersede|repeal|revoke|rescind|annul)s?"
_AMENDS = (
    r"sua doi|bo sung|thay|bo|amend(?:ments? (?:to|of)|ing)|(?:amend|add|delete|insert|omit)s?"
)
_VERB = rf"\b(?:(?P<ends>{_ENDS})|{_AMENDS})\b"
_AMENDING = re.compile(r"\b(?:sua doi|bo sung|bai bo|amend(?:ments?|ing)?|repeal(?:ing)?)\b")
_OPENING = re.compile(
    r"[#*\s]*(?:(?:dieu|article|section) \w+[.:][*\s]+)?"
    r"(?:(?:ke tu|tu ngay|from|on|upon)\b[^,]*, )?"
)
_ACTIVE = re.compile(
    rf"(?:to |it |{SELF}(?:\b.*?(?:,| va| and))? )??(?:shall |hereby )?{_VERB}"
    r"(?: (?:and|va) (?:replaces|supersedes|bai bo|thay the))?[\s:|*_]*"
)
# "Đã được sửa đổi theo …" and "is amended by Decree …" report what another law has done.
_PASSIVE = re.compile(
    r"(?<!chua)(?<!khong)(?<!\bda),? (?:(?P<ends>het hieu luc|(?:bi|duoc) bai bo"
    r"|(?:is|are|shall be) (?:hereby )?(?:repealed|revoked|rescinded|annulled|superseded|replaced)"
    r"|ceases? to (?:have effect|be (?:effective|in force)|apply))"
    r"|duoc (?>sua doi(?:(?:,| va) bo sung)?|bo sung|thay the)"
    r"|(?:is|are|shall be) (?:hereby )?(?:amended|deleted|omitted|inserted|added))\b"
    r"(?! (?:boi|theo|tai)\b| by (?:the )?(?:decree|law|circular|decision|article|section)\b)"
)
_IN_PART = re.compile(r" (?:thi hanh )?(?:mot phan|doi voi|in part|by (?!this)|with\b)")
_NEW_TEXT = re.compile(r"\b(?:nhu sau|as follows|to read)\b|$")
# What may stand between a verb and the articles that it changes, and between two of those.
_CITING_WORDS = re.compile(
    r"(?:(?:cac )?quy dinh (?:ve .+? )?tai )?"
    rf"(?:\W|\b(?:{_ENDS}|{_AMENDS}|(?:ngay|dated|of) {DATE}|chinh phu|government|\d+[a-z]?|[a-z]"
    r"|[ivx]+|dieu|khoan|diem|muc|chuong|phu luc|mau|ten|tieu de|doan|cum tu|tu|mot so|so|cac|va"
    r"|cua|tai|vao|cuoi|sau|truoc|bang|thanh|kem theo|toan bo|cho|and|of|the|in|to|by|with|after"
    r"|before|some|all|a number|(?:article|clause|point|paragraph|word|phrase|supplement)s?)\b)*+"
)
# What may follow a law's number as its title or its history, unless it is a condition.
_DESCRIPTION = re.compile(
    r"\W*(?:ngay|cua|quy dinh|huong dan|ve|da duoc|dated|of|as amended|on|\w+ing)\b"
    r"(?!.*\b(?:khi|neu|truong hop|when|if|where)\b)"
)
# After such a title, only these show that the verb is the article's and not a word of the title.
_ENACTED = re.compile(
    r"\W*(?:$|nhu sau|as follows|ke tu|tu ngay|thi hanh|mot phan|from\b|by\b|on\b)"
)
_BESIDE = re.compile(r"\b(?:sau|truoc|after|before) $")  # where a new article is put
_OF_ANOTHER = re.compile(r"[^:]*?\b(?:cua|of|nay)\b")  # a document that is no law, or this one


class ArticleChange(NamedTuple):
    """A statement that an article is amended, which the repeal of a clause is too, or repealed."""

    position: int  # of the passage that names it
    key: str  # one of its law's `document_keys`
    written: str
    article: str
    is_repeal: bool


class _Objects(NamedTuple):
    """What a sentence changes."""

    articles: list[tuple[int, Citation, bool]]  # each with its offset, and whether it is whole
    laws: list[tuple[int, LawName]]
    rest: str  # what follows the last of those

    def is_bare(self, *, may_describe: bool) -> bool:
        """Tell whether the words say nothing more than what they name."""
        is_described = may_describe and self.laws and _DESCRIPTION.match(self.rest)
        return bool(is_described or _CITING_WORDS.fullmatch(self.rest))


class _Lead(NamedTuple):
    """A title, a heading or a sentence that says what the items under it change."""

    marker: str
    law: LawName | None
    ends: bool | None = None  # whether an item with no verb is repealed; None if it is not changed


def find_article_changes(
    passages: Sequence[str], headings: Sequence[str] = ()
) -> Iterator[ArticleChange]:
    """Yield the articles that one section changes. `headings` begin with its document's title."""
    text = "\n\n".join(passages)
    if not _MAY_CHANGE.search(text):
        return
    for _ in range(2):  # the new wording is no instruction, and may have quotations of its own
        text = _QUOTED.sub(lambda quoted: " " * len(quoted[0]), text)
    ends = list(accumulate(len(passage) + 2 for passage in passages))
    leads = [_Lead("heading", _amended_law(headings))]
    for marker, start, end in marked_sentences(fold_in_place(text)):
        markers = [lead.marker for lead in leads]
        if marker and marker in markers:
            del leads[markers.index(marker) :]
        sentence = text[start:end].replace("\n", " ")
        if not (change := _read_change(sentence, leads[-1].ends)):
            continue
        objects, is_ended = change
        implied = None if _OF_ANOTHER.match(objects.rest) else leads[-1].law
        for offset, cited, is_whole in objects.articles:
            following = (law for at, law in objects.laws if at > offset)
            law = next(following, objects.laws[-1][1] if objects.laws else implied)
            if law and not cited.of_something_else:
                position, is_repeal = bisect_right(ends, start + offset), is_ended and is_whole
                yield ArticleChange(position, law.keys[0], cited.written, cited.article, is_repeal)
        if ":" in sentence or (objects.laws and not re.search(r"[.;]\s*$", text[start : end + 1])):
            law = objects.laws[0][1] if objects.laws else implied
            leads.append(_Lead(marker, law, None if objects.articles else is_ended))


def _amended_law(headings: Sequence[str]) -> LawName | None:
    """Return the law that the innermost of some headings amends, unless it amends several."""
    for heading in reversed(headings):
        if verb := _AMENDING.search(fold_in_place(heading)):
            named = heading[verb.end() :]
            laws, folded = _read_objects(named, 0, len(named)).laws, fold_in_place(named)
            others = list(find_law_names(named))[1:]
            if any(JOINS.search(folded[: other.start]) for other in others):
                return None
            if laws:
                return laws[0][1]
    return None


def _read_change(sentence: str, listed_as_ended: bool | None) -> tuple[_Objects, bool] | None:
    """Return what a sentence changes and whether it ends that, or None if it changes nothing."""
    folded = fold_in_place(sentence)
    start = opening.end() if (opening := _OPENING.match(folded)) else 0
    end = new_text.start() if (new_text := _NEW_TEXT.search(folded, start)) else len(folded)
    if verb := _ACTIVE.match(folded, start, end):
        return _read_objects(sentence, verb.end(), end), bool(verb["ends"])
    if verb := _PASSIVE.search(folded, start):
        objects = _read_objects(sentence, start, verb.start())
        is_ended = bool(verb["ends"]) and not _IN_PART.match(folded, verb.end())
        is_bare = objects.is_bare(may_describe=bool(_ENACTED.match(folded, verb.end())))
        return (objects, is_ended) if is_bare or not objects.articles else None
    if listed_as_ended is not None:
        objects = _read_objects(sentence, start, end)
        return (objects, listed_as_ended) if objects.is_bare(may_describe=True) else None
    return None


def _read_objects(sentence: str, start: int, end: int) -> _Objects:
    """Read the articles and the laws that each part of a list, up to a semicolon, begins with."""
    articles, laws, rest = [], [], ""
    is_plain_list = True  # "Bãi bỏ Điều 5 và Điều 6", unlike "Bãi bỏ cụm từ … tại Điều 5 và Điều 6"
    for part in LISTED.finditer(fold_in_place(sentence), start, end):
        text, folded, taken = sentence[slice(*part.span())], part[0], 0
        for named in _named_in(text):
            gap = folded[taken : named.start]
            if not _CITING_WORDS.fullmatch(gap):
                break
            taken = max(taken, named.end)
            if isinstance(named, LawName):
                laws.append((part.start() + named.start, named))
                continue
            is_plain_list &= bool(OPENS_OBJECTS.fullmatch(gap) or JOINS.fullmatch(gap.lstrip()))
            is_part = bool(named.clauses or named.point)
            if is_part or not _BESIDE.search(gap):
                articles.append((part.start() + named.start, named, is_plain_list and not is_part))
        rest = folded[taken:]
    return _Objects(articles, laws, rest)


def _named_in(text: str) -> list[Citation | LawName]:
    """Return a text's citations and the laws that it names, in order."""
    cited = find_citations(text)
    laws = [*find_law_names(text), *(each.law for each in cited if each.law)]
    if not (laws or cited) and (capital := re.search("[A-Z]", text)):
        laws += filter(None, [english_law_at(text, capital.start())])
    named: list[Citation | LawName] = [*cited, *dict.fromkeys(laws)]
    return sorted(named, key=lambda each: each.start)
