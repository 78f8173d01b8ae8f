"""The eight tools. Their docstrings are what an agent reads, and are paid for in every prompt."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from spindle.errors import InvalidInput
from spindle.mcp.shapes import Done, Memo, Memos, Observed, Prompt, memo
from spindle.memory import Memory
from spindle.working.observer import would_erase

Kind = Literal[
    "fact", "decision", "preference", "solution", "task", "milestone", "project", "episode"
]

READ_ONLY = ("context", "recall", "get")
WRITING = ("observe", "remember", "update", "confirm")
DESTRUCTIVE = ("forget",)


class To(TypedDict):
    relation: str
    id: str


class Tools:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def context(
        self,
        query: str,
        conversation: str | None = None,
        budget: Annotated[int, Field(ge=100, le=20_000)] = 2000,
    ) -> Prompt:
        """Call when a task starts. Gives the open tasks and what memory holds on the query, within
        `budget` tokens, each line with an id. A new `conversation` name also brings the summary of
        the last one."""
        found = self._memory.context(query, budget, conversation=conversation)
        return {"context": found.text or "Memory holds nothing on this.", "tokens": found.tokens}

    def recall(
        self, query: str, limit: Annotated[int, Field(ge=1, le=50)] = 5, deep: bool = False
    ) -> Memos:
        """Search notes, conversations and documents by meaning, words and association. Empty if
        memory knows nothing of it. `deep` searches the archive too."""
        return {"memories": [memo(hit) for hit in self._memory.recall(query, limit, deep=deep)]}

    def get(self, id: str) -> Memo:
        """One memory in full, with its detail and links. A summary links to what it covers."""
        return memo(self._memory.get(id), whole=True)

    def observe(
        self, text: str, conversation: str, role: Literal["user", "assistant", "tool"] = "user"
    ) -> Observed:
        """Record a turn verbatim, and get the context for the reply. Tasks and decisions in a
        user's turn are picked up. Skip it if a hook already feeds turns in."""
        if role == "user" and would_erase(text):  # so that a client can ask before it erases
            raise InvalidInput("Nothing was stored. To erase a memory, call the forget tool.")
        turn = self._memory.observe(text, role, conversation=conversation)
        stored = [item.id for item in turn.items]
        told = turn.outcome or f"Stored as {', '.join(item.kind for item in turn.items)}."
        return {
            "context": turn.context.text,
            "route": turn.route,
            "stored": stored,
            "outcome": told,
        }

    def remember(
        self,
        text: str,
        kind: Kind | None = None,
        key: str | None = None,
        replaces: str | None = None,
        links: list[To] | None = None,
        detail: str | None = None,
    ) -> Memo:
        """Store one thing worth keeping, in a sentence that stands alone. To correct a memory, give
        its id as `replaces`. A `key` (such as db.port) supersedes its earlier value. `links` join
        it to other ids by part_of, supports or any relation. Logs and code go in `detail`."""
        ties = [(link["relation"], link["id"]) for link in links or ()]
        return memo(self._memory.remember(text, kind, key, replaces, links=ties, detail=detail))

    def update(
        self,
        id: str,
        status: Literal["done", "active", "archived"] | None = None,
        pinned: bool | None = None,
    ) -> Memo:
        """Close a task (status done), reopen or archive a memory, or pin it against fading."""
        return memo(self._memory.update(id, status=status, pinned=pinned))

    def confirm(self, id: str, origin: str | None = None) -> Done:
        """Say that a recalled memory helped, so that it ranks higher and lasts longer. `origin` is
        the id of the memory or task that you were working from."""
        self._memory.confirm(id, origin)
        return {"outcome": "Confirmed."}

    def forget(self, id: str) -> Done:
        """Erase a memory from disk, for good. Only when the user asks; for what is merely out of
        date, use remember with `replaces`."""
        return {"outcome": " ".join(("Erased.", *self._memory.forget(id).warnings))}
