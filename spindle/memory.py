"""`Memory`, the public API. Its methods check their arguments and call the packages below."""

import copy
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from spindle import arguments
from spindle.clock import Clock, system_clock
from spindle.context.builder import build_brief, build_context
from spindle.errors import InvalidInput, OtherEmbedder, SpindleWarning
from spindle.health import stats
from spindle.index import lookup
from spindle.index.filters import Filter
from spindle.models.embedder_change import EmbedderTracker
from spindle.recall.retriever import Retriever
from spindle.recall.scope_group import OtherScope, ScopeGroup
from spindle.results import (
    Answer,
    Context,
    Doubt,
    Drawing,
    Hit,
    Item,
    NightSummary,
    Report,
    ScopeStatus,
    SourceSummary,
    Stats,
    Turn,
)
from spindle.settings import Settings
from spindle.store.edges import DOUBT_KINDS, Edge, doubt_id_of
from spindle.store.fork_guard import refuse_after_fork
from spindle.store.items import describe_sources
from spindle.store.scope import Scope, scan_scopes

# Ingestion, the router, language models and the night are imported where they are used, so that a
# process which only recalls never loads them.
if TYPE_CHECKING:
    from spindle.notes.corrections import Corrector
    from spindle.notes.observe import Observer

P = ParamSpec("P")
R = TypeVar("R")
Names = str | Collection[str]  # one or several
When = datetime | date | str  # or a phrase, such as "March" or "last week"


def scopes(store: str | Path, *, on_error: Callable[[str, str], object] | None = None) -> list[str]:
    """Return the names of the scopes in a store, sorted.

    Args:
        store: The store's folder. One that does not exist has no scopes.
        on_error: Called with the name of each scope that cannot be read, and the reason. Such a
            scope is left out. By default it causes a `SpindleWarning`.
    """
    names, unreadable = scan_scopes(Path(arguments.path(store)))
    for name, cause in unreadable.items():
        if on_error:
            on_error(name, cause)
        else:
            warnings.warn(f"Scope {name}: {cause}", SpindleWarning, stacklevel=2)
    return names


def _retried_after_reembedding(
    method: Callable[Concatenate["Memory", P], R],
) -> Callable[Concatenate["Memory", P], R]:
    """Call a method again with the new embedder, if a backfill has changed the scope's."""

    @wraps(method)
    def call(memory: "Memory", /, *args: P.args, **kwargs: P.kwargs) -> R:
        refuse_after_fork()  # before the embedder, whose threads are gone too
        try:
            return method(memory, *args, **kwargs)
        except OtherEmbedder:
            if (settings := memory._embedder_tracker.next_after(memory.settings)) is None:
                raise
            memory._use(settings)
        return method(memory, *args, **kwargs)

    return call


class Memory:
    """One scope of a store. Threads may share an instance, and processes may each have their own.

    Every write is durable when it returns. Any method raises `InvalidInput`, which is a
    `ValueError`, for a bad argument, and `SpindleError` if the store cannot be read or written.
    """

    def __init__(
        self,
        store: str | Path | None = None,
        scope: str | None = None,
        settings: Settings | None = None,
        clock: Clock | None = None,
        *,
        also: Names | None = None,
    ) -> None:
        """Open a scope. Nothing is created on disk before the first write.

        Args:
            store: The store's folder. Defaults to the `store` setting.
            scope: The scope's name, such as a user's id. Defaults to the `scope` setting.
            settings: Defaults to what the environment and the config file give.
            clock: Returns the current time, with a zone. Defaults to the system's clock.
            also: Other scopes of the store, which `recall`, `related`, `context`, `ask`, `observe`,
                `get` and `history` read as well. Nothing is ever written to them.

        Raises:
            NotFound: A scope in `also` does not exist.
            SpindleError: The scope is damaged, or a newer Spindle wrote it.
        """
        settings = settings or Settings()
        self._scope = Scope.at(
            settings.store if store is None else store, settings.scope if scope is None else scope
        )
        self._clock = clock or system_clock
        self._embedder_tracker = EmbedderTracker(self._scope, settings)
        self._cached_observer: Observer | None = None
        self._lender: Memory | None = None  # whose index this one uses, if `with_also` made it
        self._retriever = Retriever(self._scope, settings, self._now)
        self.settings = settings
        self._others = tuple(
            OtherScope(Scope.at(self.store, name), settings, self._now)
            for name in arguments.also(also)
            if name != self.scope
        )

    @property
    def store(self) -> Path:
        """The store's folder, as an absolute path."""
        return self._scope.store

    @property
    def scope(self) -> str:
        """The scope's name."""
        return self._scope.name

    @property
    def also(self) -> tuple[str, ...]:
        """The names of the other scopes that are read."""
        return tuple(other.scope.name for other in self._others)

    def with_also(self, *others: "Memory") -> "Memory":
        """Return this scope with the scopes of some open memories as its `also`.

        The result borrows their indexes and this one's, so a server can make one for each request.
        Closing it frees nothing.

        Args:
            *others: Memories of the same store. Their own `also` does not count.

        Raises:
            NotFound: One of the other scopes does not exist.
        """
        by_name = {other.scope: other for other in others if other._scope != self._scope}
        if any(other.store != self.store for other in others):
            raise InvalidInput("Scopes that are read together must be in one store.")
        borrower = copy.copy(self)
        borrower._lender = self._lender or self
        borrower._others = tuple(
            OtherScope(other._scope, other.settings, self._now, other._retriever.live_index)
            for other in map(by_name.__getitem__, arguments.also(list(by_name)))
        )
        return borrower

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the in-memory index. Nothing needs saving, and a later call loads it again."""
        if self._lender is None:
            self._retriever.live_index.close()
            for other in self._others:
                other.live_index.close()

    # Taking in

    @_retried_after_reembedding
    def ingest(
        self,
        *paths: str | Path,
        password: str | None = None,
        even_forgotten: bool = False,
        dry_run: bool = False,
        tags: Names | None = None,
        archive_missing: bool = False,
    ) -> Report:
        """Store documents and records as passages. Only what has changed is processed.

        Args:
            *paths: Files and folders. With none, those that were ingested before.
            password: Opens encrypted PDFs and zips. Defaults to the `ingest.password` setting.
            even_forgotten: Store again what `forget` erased from these files.
            dry_run: Store nothing and call no model. The report's `usage` is then an estimate.
            tags: Labels to filter by, which replace these files' earlier ones. A folder's later
                files get them too. By default the tags stay as they are.
            archive_missing: Archive the files that are gone, even where all or most of a folder's
                are. By default that is a failure, since a share may just not be mounted.

        Returns:
            A report. A file that cannot be read is among its `failures`, and stops no other. With
            no paths, one that is no document or has failed unchanged before is only a warning.
        """
        from spindle.ingest.run import IngestRun
        from spindle.ingest.stages import ingest_directly

        settings = arguments.with_password(self.settings, password)
        run = IngestRun(self._scope, settings, self._now, dry_run=dry_run)
        return ingest_directly(
            run,
            paths,
            tags=arguments.tags(tags),
            archive_missing=arguments.flag(archive_missing, "archive_missing"),
            even_forgotten=even_forgotten,
        )

    @_retried_after_reembedding
    def import_from(self, *paths: str | Path, even_forgotten: bool = False) -> Report:
        """Import a MEMORY.md, another tool's memories, chat logs or a backup.

        The files are not changed, and importing them again adds only what is new.

        Args:
            *paths: Files and folders. With none, the memory files of the current folder's project.
            even_forgotten: Store again what `forget` erased from these files.

        Returns:
            A report. A file that cannot be read is among its `failures`, and stops no other.
        """
        from spindle.exchange.importing.run import ImportRun

        run = ImportRun(self._scope, self.settings, self._now, even_forgotten=even_forgotten)
        return run.all_stages(paths)

    def backfill(
        self,
        *,
        stages: Sequence[str] | None = None,
        source: str | Path | None = None,
        since: When | None = None,
        before: When | None = None,
        max_cost: float | None = None,
        dry_run: bool = False,
    ) -> Report:
        """Finish what a language model left undone, or re-embed the scope with the set embedder.

        Args:
            stages: Any of "embeddings", "pages", "context" and "summaries". Defaults to all.
            source: Only this file, folder, record source or conversation.
            since: Only memories from this time on.
            before: Only memories from before this time.
            max_cost: Stop after this many US dollars. Defaults to the `llm.budget.cost` setting.
            dry_run: Change nothing and call no model. The report's `usage` is then an estimate.

        Raises:
            NotFound: The scope is empty, or has no such source.
        """
        from spindle.backfill.run import Backfill, BackfillSelection

        bounds = self._filter(since=since, before=before)
        selection = BackfillSelection(source, bounds.since, bounds.before)
        return Backfill(
            self._scope, self.settings, self._now, selection, dry_run=dry_run, max_cost=max_cost
        ).all_stages(stages)

    @_retried_after_reembedding
    def remember(
        self,
        text: str,
        kind: str | None = None,
        key: str | None = None,
        replaces: str | None = None,
        at: datetime | None = None,
        links: Sequence[tuple[str, str]] | None = None,
        detail: str | None = None,
        pinned: bool = False,
        *,
        tags: Names | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Item:
        """Store a note. Any process can recall it when this returns, and no night prunes it.

        Args:
            text: What to remember. A long log or code block in it is moved to `detail`.
            kind: "fact", "decision", "milestone", "preference", "project", "task", "episode" or
                "solution". Defaults to the replaced memory's, or is inferred from the text.
            key: A name for the value, such as "db.port". The note supersedes the key's current
                value, unless `at` is earlier than that value's time.
            replaces: The id of a memory to supersede. The note takes over its links and its key.
            at: When it happened. Defaults to now. A time without a zone is in the user's.
            links: Pairs of a relation and an id to link the note to, such as ("part_of", id).
            detail: A log or code to keep with the note. `get` returns it.
            pinned: Keep the note from fading.
            tags: Labels to filter by. Defaults to those of the memory that it supersedes.
            metadata: A JSON object, which is returned as given. Defaults to that of `replaces`.

        Returns:
            The stored note.

        Raises:
            NotFound: `replaces` or a link has an unknown id.
        """
        from spindle.notes.remember import NoteWriter

        pairs = arguments.links(links)
        self._group.refuse_changing(replaces, *(id for _, id in pairs))
        return NoteWriter(self._retriever, self._now).remember(
            arguments.text(text),
            arguments.timestamp(at, self._now(), self.settings.zone),
            kind=arguments.kind(kind),
            key=arguments.name(key, "The key"),
            replaces=replaces,
            links=pairs,
            detail=arguments.text(detail, "The detail") if detail else None,
            pinned=bool(pinned),
            tags=arguments.tags(tags),
            metadata=arguments.metadata(metadata),
        )

    @_retried_after_reembedding
    def observe(
        self,
        text: str,
        role: str = "user",
        author: str | None = None,
        conversation: str | None = None,
        at: datetime | None = None,
        *,
        budget: int = 1000,
    ) -> Turn:
        """Store a turn of a conversation, and return the context for the reply.

        Args:
            text: What was said. Secrets in it are masked before it is stored.
            role: "user", "assistant" or "tool". Only a user's turn can be a command (/remember,
                /done, /forget) or open a task.
            author: Who said it. Defaults to the role.
            conversation: A name that groups turns, such as a chat's id.
            at: When it was said. Defaults to now. A time without a zone is in the user's.
            budget: The most tokens that the context may have.

        Returns:
            The context, how the turn was routed, and the items that it stored or closed.
        """
        from spindle.notes.observe import IncomingTurn

        at = arguments.timestamp(at, self._now(), self.settings.zone)
        turn = IncomingTurn.of(text, role, author, conversation, at)
        return self._observer.observe(turn, arguments.budget(budget), self._others)

    # Looking up

    @_retried_after_reembedding
    def recall(
        self,
        question: str,
        limit: int = 5,
        *,
        alpha: float | None = None,
        min_score: float | None = None,
        deep: bool = False,
        conversation: str | None = None,
        reinforce: bool = True,
        kind: Names | None = None,
        source: str | Path | None = None,
        since: When | None = None,
        before: When | None = None,
        as_of: When | None = None,
        tags: Names | None = None,
        author: str | None = None,
    ) -> list[Hit]:
        """Find the memories that best answer a question.

        A hit's score is alpha × similarity + (1 − alpha) × activation. A time can be a datetime,
        a date, or a phrase such as "March" or "last week".

        Args:
            question: What to look for, in any words.
            limit: The most hits to return.
            alpha: Similarity's share of the score, from 0 to 1, where 1 leaves the graph out.
                Defaults to the `recall.alpha` setting.
            min_score: Drop hits that score lower. With 0 the nearest are always returned.
                Defaults to the `recall.min_score` setting.
            deep: Search the archive too.
            conversation: Favour the subject of this conversation's last turns.
            reinforce: Let the hits regain their energy at the next night.
            kind: Only memories of this kind, or of one of these kinds.
            source: Only memories from this file, folder or record source.
            since: Only memories from this time on. One without a time counts from its storing.
            before: Only memories from before this time.
            as_of: Answer as things stood at the end of this time.
            tags: Only memories with this tag, or with one of these tags.
            author: Only what this author said.

        Returns:
            The hits, best first. There are none if the scope knows nothing about the question.
        """
        filter = self._filter(
            kind=kind,
            source=source,
            tags=tags,
            author=author,
            since=since,
            before=before,
            as_of=as_of,
        )
        request = self._retriever.request(
            question,
            limit,
            alpha=alpha,
            min_score=min_score,
            deep=deep,
            filter=filter,
            conversation=arguments.name(conversation, "The conversation"),
        )
        return self._group.recall(request, reinforce=reinforce)

    @_retried_after_reembedding
    def related(
        self,
        text: str | None = None,
        title: str | None = None,
        url: str | None = None,
        *,
        limit: int = 5,
        min_score: float | None = None,
        exclude: Collection[str] = (),
    ) -> list[Hit]:
        """Find the memories connected with a page or file that the user is looking at.

        The user asked no question, so the threshold is higher than that of `recall`, and nothing
        is reinforced. The page's own passages are left out.

        Args:
            text: The page's text.
            title: The page's title.
            url: The page's address or path. It is never fetched.
            limit: The most hits to return.
            min_score: Drop hits that score lower. Defaults to `recall.related_min_score`.
            exclude: Ids to leave out, such as those already shown.

        Returns:
            The hits, best first. Each one's `why` says how it is connected.
        """
        from spindle.context.related import ViewedPage, find_related

        page = ViewedPage.of(text, title, url)
        return find_related(self._group, page, limit, min_score, exclude)

    @_retried_after_reembedding
    def context(
        self,
        question: str | None = None,
        budget: int = 2000,
        *,
        conversation: str | None = None,
        deep: bool = False,
        reinforce: bool = True,
        as_of: When | None = None,
        tags: Names | None = None,
    ) -> Context:
        """Build text for a prompt from standing notes, open tasks and what answers a question.

        Args:
            question: The question, or the work at hand. With none, the result is the brief that
                opens a new conversation.
            budget: The most tokens that the text may have.
            conversation: Favour the subject of this conversation's last turns.
            deep: Search the archive too.
            reinforce: Let the best hits regain their energy at the next night.
            as_of: Show things as they stood at the end of this time, in every section.
            tags: Only memories with this tag, or with one of these tags, in every section.

        Returns:
            The text and its items. Each line has an id for `get`, and secrets are masked.
        """
        name, budget = arguments.name(conversation, "The conversation"), arguments.budget(budget)
        filter = self._filter(as_of=as_of, tags=tags)
        if question is None:
            return build_brief(self._group, budget, filter)
        build = partial(build_context, self._retriever, also=self._others, filter=filter)
        return build(question, budget, name, deep=deep, reinforce=reinforce).context

    @_retried_after_reembedding
    def ask(self, question: str, *, deep: bool = False, reinforce: bool = True) -> Answer:
        """Answer a question with the language model or, if none is set, with the best excerpts.

        Args:
            question: What to answer.
            deep: Search the archive too.
            reinforce: Let the best hits regain their energy at the next night.

        Returns:
            The answer. Its `citations` are the memories that it rests on, and are empty if memory
            has no answer.
        """
        from spindle.context.ask import answer

        return answer(self._group, question, deep=deep, reinforce=reinforce)

    def get(self, id: Item | str) -> Item:
        """Return one memory or concept in full, with its `links`.

        Args:
            id: Its id. That of a merged memory gives the one that it was merged into.

        Raises:
            NotFound: Nothing in the scope, or in those of `also`, has this id.
        """
        return self._group.look_up(id, lambda index, scope: lookup.get(index, id, scope))

    def items(
        self,
        kind: Names | None = None,
        status: str | None = None,
        *,
        source: str | Path | None = None,
        tags: Names | None = None,
        since: When | None = None,
        before: When | None = None,
        newest_first: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Item]:
        """List memories: first passages in the order of their sources, then the rest by time.

        Args:
            kind: Only this kind, or one of these kinds. Concepts are listed only for "concept".
            status: Only "active", "done", "superseded" or "archived" memories.
            source: Only memories from this file, folder or record source.
            tags: Only memories with this tag, or with one of these tags.
            since: Only memories from this time on.
            before: Only memories from before this time.
            newest_first: Start with the latest note or turn, and end with the passages.
            limit: The most items to return. Defaults to all.
            offset: How many items to skip first.
        """
        status, page = arguments.listed_status(status), arguments.page(limit, offset)
        filter = self._filter(kind=kind, source=source, tags=tags, since=since, before=before)
        newest_first = arguments.flag(newest_first, "newest_first")
        with self._retriever.live_index.view() as index:
            if index is None:
                return []
            return lookup.items(index, filter, status, page, newest_first=newest_first)

    def history(self, id_or_key: Item | str) -> list[Item]:
        """Return every value that a memory or a key has had, oldest first.

        Args:
            id_or_key: Any one of the values, its id, or their key.

        Raises:
            NotFound: No memory has this id or key.
        """
        name = arguments.id(id_or_key, "The id or key")
        return self._group.look_up(id_or_key, lambda index, of: lookup.history(index, name, of))

    def sources(self) -> list[SourceSummary]:
        """List the ingested files by path, and then the imported ones."""
        return self._scope.read(describe_sources) or []

    def tags(self) -> list[str]:
        """List the tags that the scope's memories and files have, in lower case and sorted."""
        with self._retriever.live_index.view() as index:
            return lookup.tags(index) if index else []

    # Changing

    @_retried_after_reembedding
    def update(
        self,
        id: str,
        *,
        pinned: bool | None = None,
        status: str | None = None,
        kind: str | None = None,
        text: str | None = None,
    ) -> Item:
        """Pin, close, archive or correct a memory. Any update but archiving also revives it.

        Args:
            id: The memory's id.
            pinned: Whether to keep it from fading.
            status: "done" closes a task, and "archived" leaves the memory to deep searches.
                "active" reopens a task, or makes a superseded memory current again.
            kind: A new kind, from those of `remember`. A passage cannot change its kind.
            text: A corrected text. It is stored as a new memory, which supersedes this one.

        Returns:
            The memory as it now is, or the new one if `text` was given.

        Raises:
            NotFound: No memory has this id.
        """
        text = None if text is None else arguments.text(text)
        self._group.refuse_changing(id)
        return self._corrector.update(
            id, pinned=pinned, status=status, kind=arguments.kind(kind), text=text
        )

    def confirm(self, hit: Hit | str, origin: str | None = None) -> None:
        """Record that a hit helped, so that it and the path to it rank higher from now on.

        Args:
            hit: The hit, or its id.
            origin: The id of the memory that the user was working from. A direct hit is linked
                to it.

        Raises:
            NotFound: An id is unknown.
        """
        self._group.refuse_changing(hit, origin)
        self._corrector.confirm(hit, origin)

    def link(self, tail: str, relation: str, head: str) -> None:
        """Link two memories or concepts, so that one brings up the other. The link never fades.

        Args:
            tail: The id that the link starts from.
            relation: Any name, such as "part_of". With "supersedes", the tail supersedes the head.
                With "replaces" or "repeals" between two passages or two files' names, the tail's
                whole document takes the place of the head's.
            head: The id that the link points at.

        Raises:
            NotFound: An id is unknown.
        """
        self._group.refuse_changing(tail, head)
        self._corrector.link(tail, arguments.relation(relation), head)

    def unlink(self, tail: str, relation: str, head: str) -> None:
        """Remove a link.

        Args:
            tail: The id that the link starts from.
            relation: The link's name. Removing "supersedes" makes the head current again.
            head: The id that the link points at.

        Raises:
            NotFound: There is no such link.
        """
        self._group.refuse_changing(tail, head)
        self._corrector.unlink(tail, arguments.relation(relation), head)

    def review(self, limit: int = 10) -> list[Doubt]:
        """List the doubts that are worth a look, the likeliest first. `settle` decides one.

        A doubt is a pair in which the later memory may replace the earlier, repeat it, or finish
        it as a task.

        Args:
            limit: The most doubts to return.
        """
        from spindle.night.settle_doubts import review

        limit = arguments.count(limit, "limit")
        edges = review(self._scope, self.settings, self._now())
        return [self._as_doubt(edge) for edge in edges[:limit]]

    def settle(self, doubt_id: Doubt | str, yes: bool) -> Doubt:
        """Decide a doubt for good. No night asks again, or overrules the answer.

        Args:
            doubt_id: A doubt from `review`, or its id.
            yes: True supersedes, merges or closes the earlier memory, according to the doubt's
                kind. False keeps both as they are.

        Returns:
            The doubt, with its memories as they now are.

        Raises:
            NotFound: No open doubt has this id.
        """
        from spindle.night.settle_doubts import settle

        yes, id = arguments.flag(yes, "yes"), arguments.id(doubt_id, "The doubt's id")
        return self._as_doubt(settle(self._scope, self.settings, self._now(), id, yes=yes))

    def forget(
        self,
        id: Item | str | None = None,
        *,
        source: str | Path | None = None,
        everything: bool = False,
    ) -> Report:
        """Erase a memory, a source or the whole scope, from recall and from the store's files.

        Give exactly one argument. The original file is not touched, and ingesting it again does not
        bring back what was erased.

        Args:
            id: A memory, or its id.
            source: A file, a folder, a record source or a conversation.
            everything: Erase the whole scope, with its name and its folder.

        Returns:
            A report that counts what was erased.

        Raises:
            NotFound: There is no such memory or source.
        """
        from spindle.store.erasure.old_serve_log import remove_old_serve_log
        from spindle.store.erasure.remove_scope import remove_scope
        from spindle.store.erasure.unstored_turns import forget_with_waiting_turns
        from spindle.token_file import TokenFile

        self._group.refuse_changing(id)
        forget = partial(self._corrector.forget, id, source, everything=everything)
        report = forget_with_waiting_turns(self._scope, forget, source, everything=everything)
        remove_old_serve_log(self._scope.store)
        if everything:
            remove_scope(self._scope)
            revoked = TokenFile(self._scope.store).remove_scope(self._scope.name)
            return replace(report, warnings=(*report.warnings, *revoked))
        return report

    # The night

    @_retried_after_reembedding
    def sleep(self, dry_run: bool = False, *, stages: Sequence[str] | None = None) -> Report:
        """Run a night, which tidies new notes, writes summaries and fades what is unused.

        Args:
            dry_run: Report what would change, and change nothing.
            stages: Run only the stages with these names, which `spindle.night.STAGES` lists.

        Returns:
            A report, whose `journal` says what changed and why.
        """
        from spindle.night.run import Night

        return Night(self._scope, self.settings, self._now, dry_run=dry_run).run(stages)

    def undo(self, run: str | None = None) -> Report:
        """Take back a night. What was written since is kept.

        Args:
            run: The night's id. Defaults to the latest that changed anything. A second call takes
                back nothing more, unless this names the night before.

        Returns:
            A report of what was taken back.

        Raises:
            SpindleError: There is no such night, or it cannot be undone.
        """
        from spindle.night.undo import undo

        return undo(self._scope, run, self._now(), self.settings.night)

    def nights(self) -> list[NightSummary]:
        """List the past nights, oldest first. A failed night is listed only if it is the latest."""
        return stats.past_nights(self._scope)

    def night_report(self, run: str) -> Report:
        """Return the report of a past night, without the memories that were forgotten since.

        Args:
            run: The night's id, from `nights` or from the report of `sleep`.

        Raises:
            NotFound: No night has this id.
        """
        return stats.night_report(self._scope, run)

    # Exporting and inspecting

    def export(
        self,
        path: str | Path,
        *,
        budget: int = 2000,
        all_scopes: bool = False,
        overwrite: bool = False,
    ) -> Report:
        """Write a backup that `import_from` restores, or a MEMORY.md for an agent to read.

        Args:
            path: The file to write. One that ends in .md gets the current memories as Markdown,
                and any other a backup.
            budget: The most tokens that a Markdown file may have.
            all_scopes: Back up every scope of the store.
            overwrite: Replace a file that Spindle did not write, or that was edited since.

        Returns:
            A report that counts what was written.
        """
        from spindle.exchange.export import export

        return export(
            self._scope,
            self._retriever.live_index,
            self.settings,
            self._now,
            path,
            budget=budget,
            all_scopes=all_scopes,
            overwrite=overwrite,
        )

    def graph(
        self,
        path: str | Path = "spindle-graph.html",
        *,
        query: str | None = None,
        deep: bool = False,
        overwrite: bool = False,
    ) -> Drawing:
        """Draw the scope as one HTML page that works offline.

        Args:
            path: The file to write.
            query: A question whose hits and paths are highlighted. They are not reinforced.
            deep: Draw the archive too.
            overwrite: Replace a file that is not an earlier drawing.

        Returns:
            Where the page is, and counts of what it shows.

        Raises:
            NotFound: The scope is empty.
        """
        from spindle.graph.drawing import draw

        return draw(
            self._scope, self.settings, self._now(), path, query=query, deep=deep, force=overwrite
        )

    def graph_page(self, *, query: str | None = None, deep: bool = False) -> str:
        """Return the HTML that `graph` would write.

        Args:
            query: A question whose hits and paths are highlighted. They are not reinforced.
            deep: Draw the archive too.

        Raises:
            NotFound: The scope is empty.
        """
        from spindle.graph.drawing import draw_page

        return draw_page(self._retriever, self._now(), query=query, deep=deep)[0]

    def stats(self) -> Stats:
        """Count what the scope holds, and measure how it is used."""
        return stats.scope_stats(self._scope, self._retriever.live_index)

    def status(self) -> ScopeStatus:
        """Tell whether the scope exists and whether its last night failed. This loads no index."""
        return stats.scope_status(self._scope)

    def _use(self, settings: Settings) -> None:
        retriever = Retriever(self._scope, settings, self._now)
        retriever.live_index = self._retriever.live_index  # which others may have borrowed
        for memory in (self, self._lender or self):
            memory._retriever, memory.settings = retriever, settings

    @property
    def _group(self) -> ScopeGroup:
        return ScopeGroup(self._retriever, self._others)

    @property
    def _corrector(self) -> "Corrector":
        from spindle.notes.corrections import Corrector

        return Corrector(self._retriever, self._now)

    @property
    def _observer(self) -> "Observer":
        """Kept between calls, since it remembers whether the router's model is failing."""
        from spindle.notes.observe import Observer

        keeper = self._lender or self
        observer = keeper._cached_observer
        if observer is None or observer.retriever is not self._retriever:
            observer = keeper._cached_observer = Observer(self._retriever, self._now)
        return observer

    def _as_doubt(self, edge: Edge) -> Doubt:
        earlier, later = self.get(edge.head), self.get(edge.tail)
        return Doubt(doubt_id_of(edge), DOUBT_KINDS[edge.relation], earlier, later)

    def _filter(self, **conditions: Any) -> Filter:
        return arguments.filter(self.settings, self._now(), **conditions)

    def _now(self) -> datetime:
        now = self._clock()
        if now.utcoffset() is None:
            raise InvalidInput("The clock must give a time with a zone, as datetime.now(UTC) does.")
        return now
