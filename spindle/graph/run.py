"""From a scope to its page."""

import warnings
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from spindle.errors import NotFound, SpindleError, SpindleWarning
from spindle.graph.layout import lay_out
from spindle.graph.network import read_network
from spindle.graph.output import require_writable, write_page
from spindle.graph.page import render
from spindle.graph.scene import scene
from spindle.language.normalise import clean
from spindle.recall.engine import Engine
from spindle.recall.request import Request
from spindle.results import Hit
from spindle.settings import Settings
from spindle.store.naming import resolved
from spindle.store.scope import Scope

_HITS = 5  # as many as `recall` gives


class EmptyScope(NotFound):
    """There is nothing to draw, even in the archive."""


@dataclass(frozen=True, slots=True)
class Drawing:
    """Where the page is, and what it shows."""

    path: str
    memories: int
    concepts: int
    edges: int
    regions: int
    hits: tuple[Hit, ...]


def draw(
    scope: Scope,
    settings: Settings,
    now: datetime,
    path: str | Path,
    *,
    query: str | None = None,
    deep: bool = False,
    force: bool = False,
) -> Drawing:
    """It only reads the scope: the query's hits are not reinforced."""
    target = Path(resolved(path))
    require_writable(target, force=force)  # now, since a large layout takes a while
    now, defaults, request = now.astimezone(settings.zone), settings.recall, None
    if query is not None:
        query = clean(query)
        request = Request(query, now, _HITS, defaults.alpha, defaults.min_score, deep)
    engine = Engine(scope, settings)
    with engine.view() as index:  # one view, so that the hits are among what is drawn
        if index is None or not index.listed.any():
            raise EmptyScope(f"The scope {scope.name!r} is empty, so there is nothing to draw.")
        if index.graph_fault:
            message = f"Drawn without edges. {index.graph_fault}"
            warnings.warn(message, SpindleWarning, stacklevel=2)
        network = read_network(index, deep=deep)
        hits = engine.search(request, index) if request else []
    if not network.nodes:
        raise SpindleError(f"All of the scope {scope.name!r} is archived. --deep draws it.")
    layout = lay_out(network)
    shown = scene(network, layout, hits, scope=scope.name, query=query, deep=deep, now=now)
    write_page(target, render(shown), force=force)
    concepts = int(network.is_concept.sum())
    counts = len(network.nodes) - concepts, concepts, len(network.ends), len(layout.regions)
    return Drawing(str(target), *counts, tuple(hits))
