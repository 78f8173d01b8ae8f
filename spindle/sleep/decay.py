"""What was used regains its energy. What has none left is archived, and in time deleted."""

from collections import defaultdict
from collections.abc import Sequence

from spindle.energy import Ageing, with_use
from spindle.settings import EnergySettings, NightSettings, Settings
from spindle.sleep.draft import Draft
from spindle.store.edges import Edge, Key
from spindle.store.notes import REMEMBERED
from spindle.store.states import State
from spindle.store.usage import Use

_CAN_BE_ORPHANS = ("project", "task", "episode", "solution")


def decay(draft: Draft, uses: Sequence[Use], settings: Settings) -> None:
    draft.in_use = with_use(draft.in_use, (use.at for use in uses))
    ageing = Ageing(draft.in_use, draft.moment)
    _reinforce(uses, draft)
    _cut_spent_associations(draft, ageing, settings.energy)
    _archive(draft, ageing, settings)
    _delete(draft, ageing, settings.night)


def _reinforce(uses: Sequence[Use], draft: Draft) -> None:
    """An archived memory is not revived by a deep recall, which finds much that nobody wanted."""
    recalled: dict[str, float] = defaultdict(float)
    walked: dict[Key, float] = defaultdict(float)
    for use in uses:
        for id, path in use.hits.items():
            survivor = draft.state(id).merged_into or id
            recalled[survivor] = max(recalled[survivor], use.at)
            walked |= {key: max(walked[key], use.at) for key in path}
    for id, moment in recalled.items():
        state = draft.state(id)
        if id in draft.notes and state.archived_at is None and moment > (state.restored_at or 0):
            with draft.editing("reinforced", id, "it was recalled") as edit:
                edit.set(state, restored_at=moment)
    for key, moment in walked.items():
        if (edge := draft.edges.get(key)) and edge.fades and moment > (edge.restored_at or 0):
            with draft.editing("walked", edge.tail, "recall went this way") as edit:
                edit.edges.append((edge, edge._replace(restored_at=moment)))


def _cut_spent_associations(draft: Draft, ageing: Ageing, rates: EnergySettings) -> None:
    def rate(edge: Edge) -> tuple[float, float, float | None]:
        episodic = "episode" in (draft.state(edge.tail).kind, draft.state(edge.head).kind)
        fading = rates.episode_association if episodic else rates.association
        return fading.birth, fading.loss, edge.restored_at

    if edges := [edge for edge in draft.edges.values() if edge.fades]:
        for edge, energy in zip(
            edges, ageing.energy(*zip(*map(rate, edges), strict=True)), strict=True
        ):
            if energy <= 0:
                with draft.editing("unlinked", edge.tail, "the association went unused") as edit:
                    edit.edges.append((edge, None))


def _archive(draft: Draft, ageing: Ageing, settings: Settings) -> None:
    states = [s for s in map(draft.state, draft.notes) if s.stands_alone and s.archived_at is None]
    unused = ageing.days_since([state.restored_at or 0 for state in states])
    for state, days in zip(states, unused.tolist(), strict=True):
        fading = state.fading(settings.energy)
        if fading is None or state.pinned or state.is_open_task:
            continue
        spent = fading.birth - fading.loss * days <= 0
        lonely = state.kind in _CAN_BE_ORPHANS and days >= settings.night.orphan_days
        if spent or (lonely and not draft.touching(state.id)):
            how = "not recalled" if spent else "linked to nothing, and unused"
            with draft.editing("archived", state.id, f"{how} for {days:.0f} days") as edit:
                edit.set(state, archived_at=draft.moment)


def _delete(draft: Draft, ageing: Ageing, night: NightSettings) -> None:
    states = [
        s for s in map(draft.state, draft.notes) if s.stands_alone and s.archived_at is not None
    ]
    waited = ageing.days_since([state.archived_at or 0 for state in states])
    soonest = min(night.archive_days, night.retention_days or night.archive_days)
    copies = defaultdict(list)
    for state in draft.states.values():
        copies[state.merged_into].append(state)
    for state, days in zip(states, waited.tolist(), strict=True):
        if days < soonest or state.pinned:
            continue
        limit = night.retention_days if _is_deliberate(state, draft) else night.archive_days
        if limit and days >= limit:
            with draft.editing("deleted", state.id, f"{days:.0f} days in the archive") as edit:
                for each in (state, *copies[state.id]):
                    edit.set(each, dropped_at=draft.moment)


def _is_deliberate(state: State, draft: Draft) -> bool:
    """Stored, confirmed or linked by a user, and not merely observed."""
    linked = any(edge.made_by == "user" for edge in draft.touching(state.id))
    return draft.notes[state.id]["extractor"] == REMEMBERED or bool(state.confirmed) or linked
