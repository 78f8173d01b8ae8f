"""Recall and context as a caller has them: what they find is noted, for the night to reinforce."""

from collections.abc import Sequence

from spindle.clock import Clock
from spindle.recall.context import assemble, hits_for
from spindle.recall.engine import Engine
from spindle.recall.postings import Floats
from spindle.recall.request import Request
from spindle.results import Context, Hit
from spindle.settings import Settings
from spindle.store import usage
from spindle.store.edges import walked
from spindle.store.scope import Scope

_REINFORCED = 3  # of a context's hits; the others are only shown in case


class Reader:
    def __init__(self, scope: Scope, settings: Settings, clock: Clock, engine: Engine) -> None:
        self._scope, self._settings, self._clock, self._engine = scope, settings, clock, engine

    def recall(self, request: Request, *, reinforce: bool) -> list[Hit]:
        hits = self._engine.recall(request)
        if reinforce:
            both = sum(hit.found_by == "both" for hit in hits)
            tally = {"recalls": 1, "hits": len(hits), "both": both}
            self._note(request, hits, tally | {"fallbacks": int(bool(request.fallbacks))})
        return hits

    def context(
        self,
        question: str,
        budget: int,
        conversation: str | None,
        *,
        deep: bool = False,
        reinforce: bool = True,
        search: bool = True,
        whole: bool = False,
        vector: Floats | None = None,
    ) -> tuple[Context, list[Hit]]:
        """Without `search`, as for "thanks!", there are only the open tasks. With `whole`,
        a passage is not cut to an excerpt."""
        zone, defaults = self._settings.zone, self._settings.recall
        now, limit = self._clock().astimezone(zone), hits_for(budget)
        request = Request(
            question,
            now,
            limit,
            defaults.alpha,
            defaults.min_score,
            deep,
            conversation=conversation,
        )
        with self._engine.view() as index:
            if index is None:
                return Context(), []
            hits = self._engine.search(request, index, vector) if search else []
            context = assemble(question, hits, budget, conversation, index, zone, whole=whole)
        if reinforce:
            shown = {item.id for item in context.items}
            self._note(request, [hit for hit in hits[:_REINFORCED] if hit.id in shown])
        return context, hits

    def _note(
        self, request: Request, hits: Sequence[Hit], tally: dict[str, int] | None = None
    ) -> None:
        use = usage.Use(request.now.timestamp(), {hit.id: walked(hit.path) for hit in hits}, tally)
        usage.record(self._scope.folder, [use])
