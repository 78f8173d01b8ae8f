"""A question's way through recall: cues → similarity → activation → ranking."""

import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from spindle.errors import SpindleError, SpindleWarning
from spindle.language.detect import FUNCTION_WORDS, is_latin
from spindle.language.normalise import clean, fold
from spindle.language.terms import WORD
from spindle.language.wordlists import wordlist
from spindle.models.embedder import load_embedder
from spindle.recall.activation import spread
from spindle.recall.cues import Cue, find_cues
from spindle.recall.familiarity import familiarity
from spindle.recall.index import Index
from spindle.recall.overviews import give_way
from spindle.recall.postings import Floats, best_of
from spindle.recall.precedence import weighed, with_copies
from spindle.recall.priming import priming
from spindle.recall.question import Question
from spindle.recall.ranking import Candidates, eligible, hits
from spindle.recall.refresh import refreshed
from spindle.recall.request import Channel, Request
from spindle.recall.similarity import Match, standing
from spindle.recall.words import WordMatch, match_words
from spindle.results import Hit
from spindle.settings import Settings
from spindle.store.scope import Scope

T = TypeVar("T")

_ASKING = wordlist("asking_words")
_NO_SUBJECT = FUNCTION_WORDS | _ASKING | set(map(fold, _ASKING))


class Engine:
    def __init__(self, scope: Scope, settings: Settings) -> None:
        self.index: Index | None = None
        self._scope = scope
        self._settings = settings
        self._embedder = load_embedder(settings.embedder)
        self._lock = threading.Lock()  # the index changes in place

    def close(self) -> None:
        with self._lock:
            self.index = None

    @contextmanager
    def view(self) -> Iterator[Index | None]:
        """The scope as it is now, or None if it is empty. No other thread changes it meanwhile."""
        with self._lock:
            held, self.index = self.index, None  # one that fails to refresh is not kept
            self.index = refreshed(held, self._scope, self._settings.energy)
            yield self.index

    def recall(self, request: Request) -> list[Hit]:
        with self.view() as index:
            return self.search(request, index) if index else []

    def search(self, request: Request, index: Index, vector: Floats | None = None) -> list[Hit]:
        """Within a view. `vector` is the question's, if the caller has it already."""
        if index.commit is None or not index.live_count:
            return []
        self._scope.require_embedder(index.commit, self._embedder.identity)
        tuning = self._settings.tuning
        question = Question(" ".join(clean(request.question).split()))
        visible = eligible(request, index)
        if not visible.any():
            return []
        match = self._match(question, request, index, vector)
        standings = standing(match, index, tuning, lift=Channel.CUES in request.channels)
        if request.conversation is not None:
            multilingual = self._settings.embedder.multilingual
            primed = standings * priming(request.conversation, index, multilingual, tuning)
            standings = np.maximum(standings, primed)
        if index.states:
            standings = weighed(standings, index, tuning)
            visible = give_way(standings, visible, index, tuning)
        standings[~visible] = -np.inf
        if not match.by_cues_alone:  # a filter can leave only what is below the scope's average
            standings += max(1 - standings.max(), 0)
        relative = standings / max(standings.max(), 1e-9)
        seeds = best_of(relative, tuning.seeds)
        weights = np.exp((relative[seeds] - 1) / tuning.seed_softness) * (relative[seeds] > 0)
        known = familiarity(
            match, with_copies(seeds, index), index.live_count, tuning, request.doubt
        )
        if request.seeds:
            seeds, weights, known = np.array(request.seeds), np.ones(len(request.seeds)), 1
            question = Question("")  # or the concepts that it names would conduct less
        found = Candidates(relative, seeds, weights, known)
        if found.familiarity < request.min_score:
            return []
        reached = None
        if index.graph_fault:
            _warn_without(request, "the graph", index.graph_fault)
        elif Channel.GRAPH in request.channels:
            reached = _attempt(
                request,
                "the graph",
                lambda: spread(seeds, weights, question, match, visible, index, tuning),
            )
        return hits(request, match, found, reached, index, tuning)

    def _match(
        self, question: Question, request: Request, index: Index, vector: Floats | None
    ) -> Match:
        tuning, channels = self._settings.tuning, request.channels
        vietnamese = question.vietnamese
        cues = []
        if Channel.CUES in channels:
            cues = find_cues(question, index, request.now, tuning)
        subject = _without(cues, question.text, index)
        if subject is None:
            return Match(
                None, 0, WordMatch.nothing(len(index.memories)), cues, False, by_cues_alone=True
            )
        cosine = words = None
        if Channel.VECTORS in channels:
            known = vector if subject == question.text else None
            cosine = _attempt(request, "vectors", lambda: self._cosine(subject, known, index))
        if Channel.WORDS in channels:
            borrow = Channel.CUES in channels
            words = _attempt(
                request,
                "words",
                lambda: match_words(subject, vietnamese, index, tuning, borrow=borrow),
            )
        if cosine is None and words is None:
            raise SpindleError(
                "Recall could match neither by vectors nor by words; see the warnings."
            )
        english = not vietnamese and is_latin(question.text)
        trusted = english or self._settings.embedder.multilingual
        share = tuning.vector_share if trusted else tuning.foreign_vector_share
        share = 0 if cosine is None else 1 if words is None else share
        return Match(cosine, share, words or WordMatch.nothing(len(index.memories)), cues, trusted)

    def _cosine(self, text: str, vector: Floats | None, index: Index) -> Floats:
        embedder = self._settings.embedder
        # A caller's vector was made to be stored, so it has the document's prefix.
        if vector is None or embedder.query_prefix != embedder.document_prefix:
            vector = self._embedder.embed_question(text)
        return index.memories.cosines(vector)


def _without(cues: Sequence[Cue], question: str, index: Index) -> str | None:
    """Who and when have done their work as cues. Left in, they would favour every turn that
    greets that person, or says "yesterday". None if they were all: "what did I do yesterday?"."""
    subject = question
    for cue in cues:
        # An undated document can only be found by the year that it writes.
        is_a_word_too = index.has_undated and any(map(str.isdigit, cue.written))
        if cue.kind == "author" or (cue.kind == "time" and not is_a_word_too):
            subject = re.sub(rf"\b{re.escape(cue.written)}(?!\w)(?:['’]s\b)?", "", subject)
    only_asks = subject != question and _NO_SUBJECT.issuperset(WORD.findall(subject.lower()))
    return None if only_asks else subject


def _attempt(request: Request, channel: str, work: Callable[[], T]) -> T | None:
    try:
        return work()
    except Exception as error:  # noqa: BLE001 - whatever it is, the other channels can answer
        _warn_without(
            request, channel, str(error) if isinstance(error, SpindleError) else repr(error)
        )
        return None


def _warn_without(request: Request, channel: str, cause: str) -> None:
    request.fallbacks.append(channel)
    warnings.warn(f"Recalled without {channel}. {cause}", SpindleWarning, stacklevel=2)
