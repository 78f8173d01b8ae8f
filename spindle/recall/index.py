"""What recall holds in memory."""

from functools import cached_property

import numpy as np

from spindle.energy import Ageing
from spindle.recall.graph import ABOUT_BACK, MENTIONS_BACK, Arcs, Graph
from spindle.recall.memories import Memories
from spindle.recall.postings import Floats, Ints, Mask
from spindle.recall.states import KINDS, States
from spindle.settings import EnergySettings
from spindle.store.changes import Source
from spindle.store.commit import Commit
from spindle.store.inbox import Stamp


class Index:
    """A scope as of one commit, with the notes that came after it."""

    def __init__(self, dimensions: int, energy: EnergySettings, graph_fault: str | None) -> None:
        self.graph_fault = graph_fault  # why the graph's tables were left unread
        self.commit: Commit | None = None
        self.stamp: Stamp | None = None
        self.noted = 0  # the number of the last entry that it has from the inbox
        self.memories = Memories(dimensions)
        self.states = States(self.memories.slots, energy)
        self.graph = Graph()
        self.sources: dict[str, Source] = {}
        self.rows_read = 0  # from the store, in all
        self._rates = energy

    def changed(self) -> None:
        for name, member in vars(Index).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)

    def id(self, vertex: int) -> str:
        return self.memories.ids[vertex] if vertex >= 0 else self.graph.concept(vertex).id

    def vertex(self, id: str) -> int | None:
        if (slot := self.memories.slots.get(id)) is not None:
            return slot if self.memories["live"][slot] else None
        if (vertex := self.graph.by_id.get(id)) is None:
            return None
        named = (
            self.graph.count(np.array([vertex]), way)[0] for way in (MENTIONS_BACK, ABOUT_BACK)
        )
        return vertex if any(named) else None

    def heir(self, slot: int) -> int:
        """The memory that stands in this one's place today, which may be itself."""
        seen = {slot}
        while (on := int(self.states["survivor"][slot] or self.states["heir"][slot]) - 1) >= 0:
            if on in seen or not self.memories["live"][on]:
                break
            seen.add(slot := on)
        return slot

    def last_said(self, slot: int) -> tuple[float, int]:
        """By it or by a copy that was merged into it. Notes sort by this."""
        copies, survivors = self._merges
        slots = [slot, *copies[survivors == slot]]
        return max((self.memories["at"][each], self.memories["index"][each]) for each in slots)

    def vigour(self, arcs: Arcs, chosen: Mask) -> Floats:
        """The share of their energy that some associations have left."""
        ends = np.maximum([arcs.tails[chosen], arcs.heads[chosen]], 0)
        episodic = (self.states["kind"][ends] == KINDS["episode"]).any(axis=0)
        brief, lasting = self._rates.episode_association, self._rates.association
        loss = np.where(episodic, brief.loss / brief.birth, lasting.loss / lasting.birth)
        return self._ageing.energy(1, loss, self.graph.restored[arcs.edges[chosen]])

    @cached_property
    def listed(self) -> Mask:
        """The memories that are neither deleted nor merged into another."""
        states = self.states
        return np.asarray(self.memories["live"] & ~states["dropped"] & (states["survivor"] == 0))

    @cached_property
    def current(self) -> Mask:
        """Those of them that are not archived."""
        vanished = [id for id, source in self.sources.items() if source.status == "archived"]
        archived = self.states["archived"] | self.memories.among("source_id", vanished)
        return np.asarray(self.listed & ~archived)

    @cached_property
    def is_summary(self) -> Mask:
        return np.asarray(self.states["kind"] == KINDS["summary"])

    @cached_property
    def energy(self) -> Floats:
        return self._ageing.energy(*(self.states[name] for name in ("birth", "loss", "restored")))

    @cached_property
    def _ageing(self) -> Ageing:
        return Ageing(self.commit.in_use, self.commit.faded_to) if self.commit else Ageing([], None)

    @cached_property
    def _merges(self) -> tuple[Ints, Ints]:
        return self.states.pointers("survivor")

    @cached_property
    def live_count(self) -> int:
        return int(self.memories["live"].sum())

    @cached_property
    def mean_length(self) -> float:
        return float(self.memories["length"][self.memories["live"]].mean()) or 1.0

    @cached_property
    def has_turns(self) -> bool:
        return bool(self.memories["turn"].any())

    @cached_property
    def has_times(self) -> bool:
        return not np.isnan(self.memories["at"]).all()

    @cached_property
    def has_undated(self) -> bool:
        """A note counts: its time is when it was stored, and seldom what it speaks of."""
        kinds = self.states["kind"]
        notes = ~np.isin(kinds, (KINDS["passage"], KINDS["episode"], KINDS["summary"]))
        return bool(((np.isnan(self.memories["at"]) | notes) & self.memories["live"]).any())

    @cached_property
    def neighbours(self) -> tuple[Ints, Ints]:
        """By slot, the memory before and the one after; itself where there is none."""
        previous, following = np.arange(len(self.memories)), np.arange(len(self.memories))
        firsts, seconds = self.graph.successions()
        previous[seconds], following[firsts] = firsts, seconds
        return previous, following

    def leaning(self, short: float) -> Floats:
        """By slot, how much its meaning rests on its neighbours: 1 for a short text, then less."""
        if short not in self._leanings:
            lengths = np.maximum(self.memories["length"], 1)
            self._leanings[short] = np.minimum(short / lengths, 1)
        return self._leanings[short]

    @cached_property
    def _leanings(self) -> dict[float, Floats]:
        return {}
