"""What was used regains its energy. What has none left is archived, and in time deleted."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from spindle.energy import Ageing, with_use
from spindle.settings import EnergySettings, Fading, NightSettings, Settings
from spindle.sleep.draft import Draft
from spindle.store.edges import FADES, Key
from spindle.store.notes import REMEMBERED
from spindle.store.states import IS_ACTIVE, IS_ARCHIVED, STANDS_ALONE, State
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
    episodes = _column(draft.states.frame().filter(kind="episode"), "id")
    is_episodic = pl.col("tail").is_in(episodes) | pl.col("head").is_in(episodes)
    days = _days_since(pl.col("restored_at"), ageing)
    is_spent = (
        pl.when(is_episodic)
        .then(_is_spent(rates.episode_association, days))
        .otherwise(_is_spent(rates.association, days))
    )
    for edge in draft.edges_where(FADES, is_spent):
        with draft.editing("unlinked", edge.tail, "the association went unused") as edit:
            edit.edges.append((edge, None))


def _archive(draft: Draft, ageing: Ageing, settings: Settings) -> None:
    is_open_task = (pl.col("kind") == "task") & IS_ACTIVE
    notes = (
        draft.where(STANDS_ALONE, ~IS_ARCHIVED, ~pl.col("pinned"), ~is_open_task)
        .select(
            "id", "kind", "covered", days=_days_since(pl.col("restored_at").fill_null(0), ageing)
        )
        .collect()
    )
    spent = pl.any_horizontal(
        False,
        *(
            (pl.col("kind") == kind)
            & (pl.col("covered") == covered)
            & _is_spent(rate, pl.col("days"))
            for kind, covered in notes.select("kind", "covered").unique().rows()
            if (rate := State("", kind, covered=covered).fading(settings.energy))
        ),
    )
    is_unused = pl.col("kind").is_in(_CAN_BE_ORPHANS) & (
        pl.col("days") >= settings.night.orphan_days
    )
    lonely = is_unused & ~_is_an_end_of(draft.edges.frame())
    for id, days, is_spent in notes.filter(spent | lonely).select("id", "days", spent=spent).rows():
        how = "not recalled" if is_spent else "linked to nothing, and unused"
        with draft.editing("archived", id, f"{how} for {days:.0f} days") as edit:
            edit.set(draft.state(id), archived_at=draft.moment)


def _delete(draft: Draft, ageing: Ageing, night: NightSettings) -> None:
    # Stored, confirmed or linked by a user, and not merely observed.
    is_deliberate = (
        (pl.col("extractor") == REMEMBERED)
        | (pl.col("confirmed") > 0)
        | _is_an_end_of(draft.edges.frame().filter(made_by="user"))
    )
    limit = pl.when(is_deliberate).then(night.retention_days).otherwise(night.archive_days)
    archive = draft.where(STANDS_ALONE, IS_ARCHIVED, ~pl.col("pinned"))
    waited = archive.select("id", days=_days_since(pl.col("archived_at"), ageing), limit=limit)
    for id, days, _ in waited.collect().filter(pl.col("days") >= pl.col("limit")).rows():
        with draft.editing("deleted", id, f"{days:.0f} days in the archive") as edit:
            for each in (draft.state(id), *draft.copies_of(id)):
                edit.set(each, dropped_at=draft.moment)


def _days_since(moments: pl.Expr, ageing: Ageing) -> pl.Expr:
    return moments.map_batches(
        lambda each: pl.Series(ageing.days_since(each.to_numpy())), pl.Float64
    )


def _is_spent(fading: Fading, days: pl.Expr) -> pl.Expr:
    return fading.birth - fading.loss * days <= 0


def _is_an_end_of(edges: pl.LazyFrame) -> pl.Expr:
    return pl.col("id").is_in(_column(edges, "tail")) | pl.col("id").is_in(_column(edges, "head"))


def _column(rows: pl.LazyFrame, name: str) -> pl.Series:
    """As one list, which is what `is_in` takes."""
    return rows.select(name).collect()[name].implode()
