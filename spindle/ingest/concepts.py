"""Find, by rule, the concepts that a passage is about or mentions, and its facets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from spindle.ingest.chunking import Chunk
from spindle.language import facets
from spindle.language.amendments import find_article_changes
from spindle.language.detection import is_vietnamese
from spindle.language.document_facts import find_facts
from spindle.language.law_names import document_law_keys, document_numbers
from spindle.language.legal_citations import (
    annex_label,
    article_number,
    clause_numbers,
    find_citations,
)
from spindle.language.named_entities import (
    article_key,
    document_key,
    find_definitions,
    find_names,
    mentioned_concepts,
    names_by_key,
    title_names,
)
from spindle.language.replacements import find_replacements

_TITLE_PARTS = re.compile(r" [-–—|›] |[:,] (?=Điều|Article)")  # "Luật Nhà ở - Điều 15"
_LAW_NUMBER_WITHIN = 400  # characters; later numbers are those of the laws that it rests on


@dataclass
class PassageConcepts:
    """The concepts and facets of one passage. Each concept's key maps to its name in the text."""

    about: dict[str, str] = field(default_factory=dict)
    mentions: dict[str, str] = field(default_factory=dict)
    replaces: dict[str, str] = field(default_factory=dict)  # whole documents and articles
    amends: dict[str, str] = field(default_factory=dict)  # articles
    facets: list[str] = field(default_factory=list)

    def add_changed(self, key: str, written: str, *, is_ended: bool) -> None:
        """Add a document or an article that the passage replaces or amends."""
        (self.replaces if is_ended else self.amends)[key] = written
        if key not in self.about:  # a concept lives only while something names it
            self.mentions.setdefault(key, written)


def find_concepts(document: Sequence[Chunk], document_id: str) -> list[PassageConcepts]:
    """Return the concepts of each chunk of one document, in order."""
    found = list(_concepts_of_chunks(document, document_id))
    # A record has its own title and time, unless the records are the articles of a law.
    if not document[0].record or any(map(article_number, map(_article_heading, document[:3]))):
        _add_what_it_states(document, found)
    return found


def _add_what_it_states(document: Sequence[Chunk], found: Sequence[PassageConcepts]) -> None:
    """Add a document's number, dates and subject, and what it changes, where it states them."""
    first = document[0]
    title = (first.record and first.record.source) or first.title or ""
    stated = {fact.name: fact for fact in find_facts(title, [chunk.text for chunk in document])}
    for position, name, value in stated.values():
        found[position].facets.append(facets.stated(name, value))
        if name == "number":
            found[position].about[document_key(value)] = value
            found[position].mentions.pop(document_key(value), None)
    if not stated.keys() & {"number", "effective", "subject"}:
        return  # a news item may report a repeal, but it replaces nothing
    subject = stated["subject"].value if "subject" in stated else None
    for headings, group in groupby(
        range(len(document)), lambda position: document[position].headings
    ):
        section = list(group)
        texts = [document[position].text for position in section]
        for offset, law, written in find_replacements(texts, subject):
            found[section[offset]].add_changed(document_key(law), written, is_ended=True)
        for change in find_article_changes(texts, (title, *headings)):
            key, concepts = article_key(change.key, change.article), found[section[change.position]]
            concepts.add_changed(key, change.written, is_ended=change.is_repeal)


def _concepts_of_chunks(document: Sequence[Chunk], document_id: str) -> Iterator[PassageConcepts]:
    headings = [_article_heading(chunk) for chunk in document]
    articles = _without_annexed_forms([article_number(each) for each in headings], document)
    is_law = any(articles)
    # "Điều 15" with no law named is a concept of this document alone.
    this_law = (document_id,) if is_law else ()
    laws = _law_keys(document, articles) if is_law else ()
    clauses: list[str] = []
    for position, (chunk, article) in enumerate(zip(document, articles, strict=True)):
        found = _named_entities(chunk, opens_document=position == 0)
        if article:
            # A chunk that starts inside a clause belongs to the last one begun before it.
            begun = clause_numbers(chunk.text)
            continues = position and articles[position - 1] == article
            carried = clauses[-1:] if continues and not clause_numbers(chunk.text[:6]) else []
            clauses = carried + begun
            found.facets += [facets.article(article), *(facets.clause(article, c) for c in clauses)]
            label = " ".join(headings[position].split()[:2]).rstrip(".:")
            found.about |= {article_key(law, article): label for law in this_law + laws}
        for cited in find_citations(chunk.text):
            own = () if cited.of_something_else else this_law
            for law in (cited.law_key,) if cited.law_key else own:
                found.mentions.setdefault(article_key(law, cited.article), cited.written)
        for key in found.about:
            found.mentions.pop(key, None)
        yield found


def _without_annexed_forms(
    articles: Sequence[str | None], document: Sequence[Chunk]
) -> list[str | None]:
    """Return the articles less those of an annex that repeat a number, as a model contract's do."""
    annexed = [bool(chunk.headings and annex_label(chunk.headings[0])) for chunk in document]
    pairs = list(zip(articles, annexed, strict=True))
    own = {article for article, is_annexed in pairs if not is_annexed}
    return [None if is_annexed and article in own else article for article, is_annexed in pairs]


def _named_entities(chunk: Chunk, *, opens_document: bool) -> PassageConcepts:
    vietnamese = is_vietnamese(chunk.text)
    titles = title_names(chunk.title) if chunk.title else []
    # Every part of a record is about its title; of a long file, only the opening.
    about = [*titles] if chunk.record or opens_document else []
    if chunk.headings and chunk.part == 0:
        about += find_names(chunk.headings[-1], vietnamese=vietnamese)
    about += find_definitions(chunk.text)
    mentions = mentioned_concepts(chunk.text, is_code=chunk.content == "code")
    labels = [facet for title in titles for facet in facets.named(facets.TITLE, title)]
    if chunk.author:
        labels += facets.of_author(chunk.author)
    return PassageConcepts(names_by_key(about), mentions, facets=sorted(set(labels)))


def _article_heading(chunk: Chunk) -> str:
    """Return the chunk's "Article 5" heading, or "". A record's title or first line may be one."""
    candidates = chunk.headings[::-1]
    if chunk.record:
        candidates = (
            *_TITLE_PARTS.split(chunk.title or ""),
            chunk.record.text[:200].partition("\n")[0],
        )
    return next((heading for heading in candidates if article_number(heading)), "")


def _law_keys(document: Sequence[Chunk], articles: Sequence[str | None]) -> tuple[str, ...]:
    """Return the keys of the names and the number by which this law is cited."""
    first = document[0]
    label = (first.record and first.record.source) or ""
    preamble = " ".join(chunk.text for at, chunk in enumerate(document[:3]) if not articles[at])
    opening = f"{label} {first.title} {preamble[:_LAW_NUMBER_WITHIN].partition('Căn cứ')[0]}"
    number = next(iter(document_numbers(opening)), None)
    titles = (*_TITLE_PARTS.split(first.title or ""), label)
    return tuple(dict.fromkeys(key for title in titles for key in document_law_keys(title, number)))
