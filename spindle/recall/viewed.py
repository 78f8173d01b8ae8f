"""The page or file that a user is looking at, and what the scope already has of it."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import url2pathname

import numpy as np

from spindle.errors import InvalidInput
from spindle.language.mentions import mentioned
from spindle.language.normalise import clean, one_line
from spindle.language.sentences import sentence_spans
from spindle.language.terms import WORD, word_terms
from spindle.recall.arrays import key_of
from spindle.recall.index import Index
from spindle.results import Item
from spindle.store.naming import resolved

_READ = 100_000  # characters
_PROBES = 8
_PROBE_WIDTH = 300
_FEWEST_WORDS = 4  # in a sentence that is worth a probe; a menu's items have fewer
_QUOTED = 40  # characters of a passage that, found in the page, make it the page's own
_URL = re.compile(r"https?://[^\s<>\"')\]]+", re.IGNORECASE)
_TRACKING = re.compile(r"utm_.*|fbclid|gclid|ref_src")


@dataclass(frozen=True)
class Viewed:
    text: str
    title: str
    url: str

    @classmethod
    def of(cls, text: object, title: object, url: object) -> "Viewed":
        if not all(isinstance(part, str | None) for part in (text, title, url)):
            raise InvalidInput("A page's text, title and url should be strings.")
        page = cls(*(clean(str(part or "")[:_READ]).strip() for part in (text, title, url)))
        if not (page.text or page.title or page.url):
            raise InvalidInput("Give the page's text, title or url.")
        return page

    def probes(self, index: Index) -> list[str]:
        """A whole page matches everything a little. So its title and a few sentences are asked
        one by one: those that name what the scope knows, and then an even spread."""
        lines = (one_line(self.text[a:b], _PROBE_WIDTH) for a, b in sentence_spans(self.text))
        everything = list(dict.fromkeys(filter(WORD.search, lines)))
        sentences = [s for s in everything if len(WORD.findall(s)) >= _FEWEST_WORDS] or everything
        known = index.graph.by_key
        naming = {key: s for s in reversed(sentences) for key in mentioned(s) if key in known}
        spread = sentences[:: len(sentences) // _PROBES + 1]
        chosen = list(dict.fromkeys([*reversed(naming.values()), *spread]))[:_PROBES]
        title = one_line(self.title, _PROBE_WIDTH)
        if title and len(WORD.findall(title)) < _FEWEST_WORDS:  # alone, one word would match it
            title = " ".join([title, *sentences[:1]])
        return [probe for probe in (title, *chosen) if probe]

    def itself(self, index: Index) -> list[int]:
        """The passages of the file at this path, or of the records with this URL as their source
        or id."""
        if not self.url:
            return []
        memories, address = index.memories, _address(self.url)
        labels = [s for s in memories.labels if _address(s) == address]
        path = url2pathname(urlsplit(self.url).path) if self.url.startswith("file:") else self.url
        path = resolved(path)
        files = [id for id, source in index.sources.by_id.items() if source.path == path]
        own = memories.among("source", labels) | memories.among("source_id", files)
        own[[slot for slot, ref in memories.refs_like("://") if _address(ref) == address]] = True
        return np.flatnonzero(own & index.listed).tolist()

    def citing(self, index: Index) -> list[int]:
        """The memories that have its URL in their text."""
        if not _URL.match(self.url):
            return []
        address = _address(self.url)
        terms = [word_terms(word)[0] for word in WORD.findall(address.partition("?")[0])]
        memories = index.memories
        having = [set(memories.having(memories.terms, key_of(term)).tolist()) for term in terms]
        rows = {slot: memories.row(slot) for slot in set.intersection(*having or [set()])}
        return [
            slot
            for slot, row in sorted(rows.items())
            if index.current[slot]
            and address in map(_address, _URL.findall(f"{row['text']} {row['detail'] or ''}"))
        ]

    def quotes(self, item: Item) -> bool:
        text = " ".join(item.text.split())
        return item.kind == "passage" and len(text) >= _QUOTED and text in self._flat

    @cached_property
    def _flat(self) -> str:
        return " ".join(self.text.split())


def _address(url: str) -> str:
    """What two spellings of one page's URL share."""
    try:
        parts = urlsplit(url.rstrip(".,;:!?"))
    except ValueError:
        return url
    query = "&".join(
        f"{k}={v}" for k, v in sorted(parse_qsl(parts.query)) if not _TRACKING.fullmatch(k)
    )
    return f"{parts.netloc.lower().removeprefix('www.')}{unquote(parts.path).rstrip('/')}?{query}"
