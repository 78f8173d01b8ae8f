"""The memories' states, by id and as arrays by slot."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spindle.recall.postings import Ints, grown
from spindle.settings import EnergySettings
from spindle.store.items import TIERS
from spindle.store.states import State

KINDS = {kind: code for code, kind in enumerate(sorted(TIERS, key="passage".__ne__))}

# A row of zeros is a passage to which nothing has happened, so slots count from 1 here.
_ROW = np.dtype(
    [
        ("kind", np.int8),
        *((flag, bool) for flag in ("archived", "dropped", "open_task")),
        *((number, np.int32) for number in ("heir", "survivor", "confirmed")),
        *((amount, float) for amount in ("birth", "loss", "restored")),
    ]
)


class States:
    def __init__(self, slots: dict[str, int], energy: EnergySettings) -> None:
        self.serials: dict[str, int] = {}  # of those that are in the store's table
        self._slots, self._energy = slots, energy
        self._by_id: dict[str, State] = {}
        self._rows = np.zeros(0, _ROW)

    def __bool__(self) -> bool:
        return bool(self._by_id)

    def __getitem__(self, column: str) -> NDArray[Any]:
        self._rows = grown(self._rows, len(self._slots))
        return self._rows[column][: len(self._slots)]

    def of(self, id: str) -> State:
        return self._by_id.get(id) or State(id)

    def pointers(self, column: str) -> tuple[Ints, Ints]:
        """The slots that have an `heir` or a `survivor`, and the slots of those."""
        slots = np.flatnonzero(self[column])
        return slots, self[column][slots] - 1

    def set(self, states: Collection[State]) -> None:
        known = [state for state in states if state.id in self._slots]
        self._by_id |= {state.id: state for state in known}
        self._rows = grown(self._rows, len(self._slots))
        self._rows[[self._slots[state.id] for state in known]] = [self._row(s) for s in known]

    def keep_only(self, serials: Ints) -> None:
        kept = set(serials.tolist())
        for id in [id for id, serial in self.serials.items() if serial not in kept]:
            del self.serials[id]
            if self._by_id.pop(id, None):
                self._rows[self._slots[id]] = 0

    def _row(self, state: State) -> tuple[float, ...]:
        fading = state.fading(self._energy)
        return (
            KINDS[state.kind],
            state.archived_at is not None,
            state.dropped_at is not None,
            state.is_open_task,
            self._slots.get(state.superseded_by or "", -1) + 1,
            self._slots.get(state.merged_into or "", -1) + 1,
            state.confirmed,
            *((fading.birth, fading.loss) if fading else (0, 0)),
            state.restored_at or 0,
        )
