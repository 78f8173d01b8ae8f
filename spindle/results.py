"""The frozen values that `Memory` and the flows return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal

FoundBy = Literal["direct", "graph", "both"]
Route = Literal["command", "task", "memory"]
Stage = Literal["rule", "examples", "model", "default"]
DoubtKind = Literal["update", "same", "done"]
Standing = Literal["in force", "not yet in force", "replaced", "overtaken", "expired"]

DOUBTFUL = 0.85  # a `confidence` below it is of a poor scan; a clean one scores above 0.9

# The counts in an ingest's report.
FILE_COUNTS = ("added", "updated", "moved", "restored", "archived", "unchanged")
PASSAGE_COUNTS = ("passages_added", "passages_removed", "embedded", "contexts")
# The counts in a night's report. Each is the number of journal entries with that `action`.
NIGHT_COUNTS = (
    "added", "refined", "merged", "superseded", "linked", "separated", "pruned", "chained",
    "closed", "summarized", "rewritten", "withdrawn", "reinforced", "unlinked", "archived",
    "deleted",
)  # fmt: skip
REPLACED = "history, since a later note replaced it"  # a journal's reason for what is no news
BACKFILL_COUNTS = (
    "reembedded", "read_again", "contexts", "rewritten", "superseded", "merged", "refined",
    "separated",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Location:
    """Where in its source a passage stands. Pages and lines count from 1."""

    pages: tuple[int, ...] = ()
    headings: tuple[str, ...] = ()
    lines: tuple[int, int] | None = None  # first and last
    index: int | None = None  # among the passages of its source, from 0


@dataclass(frozen=True, slots=True)
class Step:
    """A linked node, or one on the path to a hit, with the edge that led to it."""

    id: str
    kind: str
    label: str
    relation: str | None = None  # None on the first step, which matched the question itself
    backward: bool = False  # the edge points from this node to the one before


@dataclass(frozen=True, slots=True)
class Amendment:
    """A passage of a later law that amends an article, or repeals a part of it."""

    id: str
    by: str  # the number, or else the title, of that law
    on: date | None = None  # the day from which that law holds

    def __str__(self) -> str:
        return f"{self.label} in [{self.id}]"

    @property
    def label(self) -> str:
        """Such as "article amended by 41/2024/QH15 from 2025-07-01"."""
        since = f" from {self.on}" if self.on else ""
        return f"article amended by {self.by}{since}"


@dataclass(frozen=True, slots=True)
class DocumentInfo:
    """What a law, a policy or another dated document states of itself, and whether it holds.

    It is "replaced" if another document or the user says so, and "overtaken" if there is only a
    later one on the same subject. `standing` is None where nothing shows it.
    """

    title: str | None = None
    number: str | None = None
    issued: date | None = None
    effective: date | None = None
    expires: date | None = None  # its last day
    standing: Standing | None = None  # today, or on the day of a recall's `as_of`
    replaced_by: str | None = None  # the number, or else the title, of what holds in its place
    replaced_by_id: str | None = None  # a passage at the start of that document
    replaced_on: date | None = None
    amendments: tuple[Amendment, ...] = ()  # of the passage's article, the earliest first

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.number, self.label)))

    @property
    def label(self) -> str:
        """Its standing in words, such as "replaced by 293/2025/NĐ-CP from 2026-01-01"."""
        return ", ".join(filter(None, (self._standing_label(), *map(str, self.amendments))))

    def _standing_label(self) -> str:
        if self.standing in ("replaced", "overtaken"):
            since = f" from {self.replaced_on}" if self.replaced_on else ""
            return f"{self.standing} by {self.replaced_by}{since}"
        if self.standing == "expired":
            return f"expired on {self.expires}"
        if self.standing == "not yet in force":
            return f"not in force until {self.effective}"
        if self.standing == "in force":
            return f"in force since {self.effective}"
        return f"dated {self.issued}" if self.issued else ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One memory. `text` is as the source had it, without the context that it is indexed with."""

    id: str
    text: str
    kind: str
    tier: str
    scope: str | None = field(default=None, compare=False)  # the name of the scope that holds it
    status: str = "active"
    faded: bool = False  # it is "archived" only for lack of use, so a question still finds it
    ref: str | None = None
    key: str | None = None
    detail: str | None = None
    title: str | None = None
    context: str | None = None  # what a model wrote on where a passage sits
    pinned: bool = False
    source: str | None = None
    location: Location = Location()
    document: DocumentInfo | None = None  # of a passage whose document has a number or a date
    content: str = "text"  # or table, code, figure
    confidence: float = 1.0  # in the extraction: below 1 for OCR
    author: str | None = None
    at: datetime | None = None
    stored_at: datetime | None = None
    energy: float | None = None  # as of the last night; None for passages and concepts
    superseded_by: str | None = None
    may_be_closed_by: str | None = None  # of an open task: a report that is not settled yet
    tags: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    links: tuple[Step, ...] = field(default=(), compare=False)  # only `get` looks these up


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit(Item):
    """A recalled memory, with the evidence for it."""

    score: float
    similarity: float
    activation: float
    found_by: FoundBy
    path: tuple[Step, ...] = ()
    words: tuple[str, ...] = ()  # the question's words that the memory has too
    cues: tuple[str, ...] = ()  # what the question named that fits: "author Lan", "article 24"
    why: str | None = None  # from `related`: a sentence on how it is connected


@dataclass(frozen=True, slots=True)
class Context:
    """Memories set out for a prompt. It is empty if none is relevant, or none fits."""

    text: str = ""
    tokens: int = 0
    items: tuple[Item, ...] = ()


@dataclass(frozen=True, slots=True)
class Turn:
    """The result of `observe`: how the turn was routed, and the context for the reply."""

    route: Route
    stage: Stage  # the router's stage that decided it
    context: Context  # for the reply
    items: tuple[Item, ...] = ()  # what it stored or closed
    outcome: str | None = None  # for the user: what was done or closed, or why nothing was
    secrets_masked: int = 0  # in the turn, before it was stored


@dataclass(frozen=True, slots=True)
class Doubt:
    """A question about two memories that rules could not answer. `Memory.settle` decides it.

    By `kind`, it asks whether `later` replaces `earlier` ("update"), says the same ("same"), or
    reports that the task `earlier` is finished ("done").
    """

    id: str
    kind: DoubtKind
    earlier: Item
    later: Item


@dataclass(frozen=True, slots=True)
class JournalEntry:
    """One thing that a night did, and why."""

    action: str
    id: str
    kind: str
    text: str
    reason: str
    other: str | None = None  # the memory that it was merged into, superseded by or linked to
    other_text: str | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """What language models did in one run."""

    calls: int = 0
    cached: int = 0  # replies that cost nothing, since they were paid for before
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars; None if a model's price is not known
    pending: int = 0  # calls that failed or were not made
    estimated: bool = False  # by a dry run, which makes none
    outage: bool = False  # a model was given up on
    faults: tuple[str, ...] = ()  # for each model that failed a call, the causes and remedies
    budget_reached: str | None = None  # the limit that stopped the calls

    def __str__(self) -> str:
        parts = ["1 call" if self.calls == 1 else f"{self.calls:,} calls"]
        if self.calls:
            parts.append(f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out")
            if self.cost is None:
                parts.append("price unknown")
            else:
                parts.append(f"${self.cost:,.2f}" if self.cost >= 0.1 else f"${self.cost:.4f}")
        if self.cached:
            parts.append(f"{self.cached:,} from the cache")
        if self.pending:
            parts.append(f"{self.pending:,} left undone")
        return f"{'Model, estimated' if self.estimated else 'Model'}: {', '.join(parts)}"


@dataclass(frozen=True, slots=True)
class Answer:
    """The result of `ask`. Where memory has no answer, `text` says so and `by` is None."""

    text: str
    citations: tuple[Item, ...] = ()
    by: Literal["model", "excerpts"] | None = None
    usage: Usage | None = None


@dataclass(frozen=True, slots=True)
class Gauge:
    """One measure of how a scope is used, with its healthy range."""

    name: str
    share: float | None
    of: int  # the number of events behind `share`
    aim: str
    healthy: bool | None  # None while they are too few to tell


@dataclass(frozen=True, slots=True)
class Stats:
    """What a scope holds, and how it is used."""

    scope: str
    memories: int = 0
    kinds: Mapping[str, int] = field(default_factory=dict)
    statuses: Mapping[str, int] = field(default_factory=dict)
    concepts: int = 0
    edges: int = 0
    sources: int = 0  # ingested files
    waiting: int = 0  # notes and turns that no night has seen
    bytes: int = 0
    embedder: str | None = None  # None if nothing was ever stored
    last_night: datetime | None = None
    gauges: tuple[Gauge, ...] = ()


@dataclass(frozen=True, slots=True)
class SourceSummary:
    """An ingested or imported file."""

    path: str
    status: str  # "active", "archived" once it has left its folder, or "imported"
    complete: bool  # False if part of it could not be read
    passages: int  # or the number of its entries, if it was imported


@dataclass(frozen=True, slots=True)
class NightSummary:
    """A past night. `Memory.night_report` gives its details."""

    run: str
    at: datetime
    status: str  # "done", "undone" or "failed"
    counts: Mapping[str, int] = field(default_factory=dict)
    cause: str | None = None  # why it failed


@dataclass(frozen=True, slots=True)
class ScopeStatus:
    """Whether a scope exists, and whether it needs attention."""

    exists: bool  # False until the first write
    purge_due: bool  # a `forget` was cut short, so its text may still be on disk
    failed_night: NightSummary | None  # the latest night, if it failed


@dataclass(frozen=True, slots=True)
class Drawing:
    """The page that `Memory.graph` wrote, and what it shows."""

    path: str
    memories: int
    concepts: int
    edges: int
    regions: int
    hits: tuple[Hit, ...]


@dataclass(frozen=True, slots=True)
class Failure:
    """An input that a run could not use, such as a file's path, and why."""

    input: str
    cause: str


@dataclass(frozen=True, slots=True)
class Report:
    """What one run changed, and what it could not do."""

    run: str
    counts: Mapping[str, int] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    warnings: tuple[str, ...] = ()
    journal: tuple[JournalEntry, ...] = ()  # of a night, or of what `undo` took back
    usage: Usage | None = None  # None if no language model had a part
