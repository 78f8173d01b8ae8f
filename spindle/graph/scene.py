"""What the page is told, as plain values. `web/scene.js` reads it."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import PurePath
from typing import Any

from spindle.graph.layout import Layout
from spindle.graph.network import Network, Node
from spindle.results import Hit, Item

Json = dict[str, Any]


def scene(
    network: Network,
    layout: Layout,
    hits: Sequence[Hit],
    *,
    scope: str,
    query: str | None,
    deep: bool,
    now: datetime,
) -> Json:
    numbers = {node.item.id: number for number, node in enumerate(network.nodes)}
    relations = {name: number for number, name in enumerate(dict.fromkeys(network.relations))}
    places = zip(network.nodes, layout.points.tolist(), layout.region_of.tolist(), strict=True)
    discs = zip(layout.regions, layout.centres.tolist(), layout.radii.tolist(), strict=True)
    edges = zip(network.ends.tolist(), network.relations, strict=True)
    return {
        "scope": scope,
        "drawn": f"{now:%Y-%m-%d %H:%M}",
        "deep": deep,
        "nodes": [
            _node(node, now.tzinfo) | _point(point) | {"region": region}
            for node, point, region in places
        ],
        "relations": list(relations),
        "edges": [(tail, relations[relation], head) for (tail, head), relation in edges],
        "regions": [
            {"name": region.name, "also": region.also, "radius": round(radius, 2)} | _point(centre)
            for region, centre, radius in discs
        ],
        "ties": [(one, other, round(weight, 2)) for one, other, weight in layout.ties],
        "query": query,
        "hits": [_hit(hit, numbers) for hit in hits],
    }


def _point(point: complex) -> Json:
    return {"x": round(point.real, 2), "y": round(point.imag, 2)}


def _node(node: Node, zone: tzinfo | None) -> Json:
    """Without what is usual or empty, which would be most of a large page."""
    item = node.item
    trail = dict.fromkeys(filter(None, (item.title, *item.location.headings)))
    optional = {
        "text": item.text if item.text != node.label else None,
        "detail": item.detail,
        "trail": " › ".join(trail),
        "source": _source(item),
        "author": item.author,
        "key": item.key,
        "at": item.at and f"{item.at.astimezone(zone):%Y-%m-%d %H:%M}",
        "status": item.status if item.status != "active" else None,
        "pinned": item.pinned,
        "energy": node.full_energy and (item.energy, node.full_energy),
    }
    given = {name: value for name, value in optional.items() if value}
    return {"id": item.id, "kind": item.kind, "label": node.label} | given


def _source(item: Item) -> str | None:
    """A file by its name and its folder's, as the rest of its path is the same for most."""
    if not item.source:
        return None
    path = PurePath(item.source)
    name = "/".join(path.parts[1:][-2:]) if path.is_absolute() else item.source
    if item.ref:
        return f"{name}, record {item.ref}"
    for noun, span in (("page", item.location.pages), ("line", item.location.lines)):
        if span and span[0] == span[-1]:
            return f"{name}, {noun} {span[0]}"
        if span:
            return f"{name}, {noun}s {span[0]}–{span[-1]}"
    return name


def _hit(hit: Hit, numbers: dict[str, int]) -> Json:
    # A path that runs through something undrawn is shown from the step after that.
    hidden = [place for place, step in enumerate(hit.path) if step.id not in numbers]
    return {
        "node": numbers[hit.id],
        "score": round(hit.score, 2),
        "foundBy": hit.found_by,
        "matched": [*hit.cues, *hit.words],
        "path": [
            {"node": numbers[step.id], "relation": step.relation, "backward": step.backward}
            for step in hit.path[max(hidden, default=-1) + 1 :]
        ],
    }
