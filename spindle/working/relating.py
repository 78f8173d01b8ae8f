"""`related`: the memories connected with a page, each with a sentence on how."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from spindle.errors import SpindleWarning
from spindle.language.normalise import one_line
from spindle.models.gateway import ModelFault
from spindle.models.llm import Query, Reply, Session
from spindle.models.llm.replies import shown_id
from spindle.recall.engine import Engine
from spindle.recall.index import Index
from spindle.recall.reasons import chain
from spindle.recall.request import Request
from spindle.recall.viewed import Viewed
from spindle.results import Hit
from spindle.working.day import Day

_SEEDS = 24  # of a long page's passages, evenly spread
_DOUBT = 0.3  # a page asks several questions, and one of them would match by chance
_SHOWN = 3000  # characters of the page, for the model
_LONGEST_REASON = 400


def advice(
    page: Viewed, limit: int, min_score: float | None, exclude: Collection[str], day: Day
) -> list[Hit]:
    bar = day.settings.recall.related_min_score if min_score is None else min_score
    asked = day.reader.request("…", limit, min_score=bar, unasked=True)
    ids = [exclude] if isinstance(exclude, str) else exclude
    session = Session(day.settings.llm, day.scope.folder)
    return explained(related(page, asked, ids, day.engine), page, session)


def related(page: Viewed, asked: Request, exclude: Collection[str], engine: Engine) -> list[Hit]:
    """`asked` has the options; its question is replaced."""
    with engine.view() as index:
        if index is None:
            return []
        itself, citing = page.itself(index), page.citing(index)
        left_out = _slots(exclude, index)
        asked = replace(asked, without=(*itself, *left_out))
        while True:
            found = _found(page, asked, itself, citing, index, engine)
            # With no URL to tell it by, the page's own passages are known only by their text.
            if not (own := [index.memories.slots[h.id] for h in found if page.quotes(h)]):
                break
            itself += own
            asked = replace(asked, without=(*asked.without, *own))
    best = {hit.id: hit for hit in sorted(found, key=lambda hit: hit.score)}
    ranked = sorted(best.values(), key=lambda hit: -hit.score)
    return [hit for hit in ranked if hit.status != "superseded"][: asked.limit]


def _found(
    page: Viewed, asked: Request, itself: list[int], citing: list[int], index: Index, engine: Engine
) -> list[Hit]:
    probes = page.probes(index)
    found = [
        replace(hit, why=_by_words(hit, probe))
        for probe in probes
        for hit in engine.search(replace(asked, question=probe, doubt=_DOUBT), index)
    ]
    if seeds := (*itself[:: len(itself) // _SEEDS + 1], *citing[-_SEEDS:]):
        subject = " ".join(probes[:2]) or one_line(index.memories.row(seeds[0])["text"], 300)
        own, cites = ({index.id(slot) for slot in slots} for slots in (itself, citing))
        for hit in engine.search(replace(asked, question=subject, alpha=0, seeds=seeds), index):
            if hit.id in cites:
                found.append(replace(hit, found_by="direct", why="It has this page's address."))
            elif hit.path:
                start = "This page" if hit.path[0].id in own else None
                found.append(replace(hit, why=f"{chain(hit.path, start)} memory."))
    return found


def _by_words(hit: Hit, probe: str) -> str:
    if hit.found_by == "graph":
        return f"The page is close to {chain(hit.path).replace('” ', '”, which ', 1)} memory."
    shared = f"shares words ({', '.join(hit.words[:6])}) with" if hit.words else "is close to"
    return f"It {shared} “{one_line(probe, 60)}” on the page."


def _slots(ids: Collection[str], index: Index) -> list[int]:
    """An id that has since been forgotten is no error, and a merged one means its survivor."""
    slots = [index.memories.slots[id] for id in ids if id in index.memories.slots]
    return [int(index.states["merged_into"][slot] or slot + 1) - 1 for slot in slots]


def explained(hits: list[Hit], page: Viewed, session: Session) -> list[Hit]:
    """With the model's sentences, if there is one. It cannot add a hit or drop one."""
    if not hits or (model := session.model("answer")) is None:
        return hits
    fields = {
        "page": f"{page.title}\n{page.text[:_SHOWN]}".strip() or "(its text is not known)",
        "memories": "\n".join(f"[{h.id}] {one_line(h.text, 400)} ({h.why})" for h in hits),
    }
    query = Query(fields, partial(_reasons, shown=[hit.id for hit in hits]))
    if (reasons := model.ask("related", lambda _: query)) is None:
        cause = " ".join(session.warnings())
        warnings.warn(f"Explained without the model. {cause}", SpindleWarning, stacklevel=5)
    return [replace(hit, why=(reasons or {}).get(hit.id, hit.why)) for hit in hits]


def _reasons(reply: Reply, shown: Sequence[str]) -> dict[str, str]:
    given = reply.listed("reasons")
    if not given or not all(isinstance(each, dict) for each in given):
        raise ModelFault("its reply had no reasons")
    return {
        shown_id(each.get("id"), shown): Reply(each).text("why", _LONGEST_REASON) for each in given
    }
