"""A lasting summary for each dense cluster of memories, looked for where the graph has changed."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

import igraph

from spindle.models.embedder import Embedder
from spindle.sleep.draft import Draft
from spindle.sleep.extract import Voice, extract
from spindle.sleep.summaries import TOPIC, Summary, add_summaries, withdraw
from spindle.store.edges import NAMING, POSITIONAL

_CLUSTERED = ("preference", "project", "task", "solution", "passage")  # L2 and L3, less episodes
_SMALLEST = 4
_HUB = 40  # a concept that more memories name is no topic
_DENSITY = 0.6  # Leiden's resolution: the least mean weight between two members of a cluster
_NAMES = 3  # in a title

Pairs = dict[tuple[str, str], float]


def summarize_topics(draft: Draft, embedder: Embedder) -> None:
    news = _news(draft)
    for id in [id for id, note in draft.notes.items() if note["extractor"] == TOPIC]:
        members = [edge.head for edge in draft.touching(id, "summary_of") if edge.tail == id]
        if draft.state(id).stands_alone and any(draft.heir(each) != each for each in members):
            withdraw(id, "a memory in it was superseded", draft)
            news |= {*members, *map(draft.heir, members)}
    if not (news := {id for id in news if _is_free(id, draft)}):
        return
    naming = _namers(news, draft)
    around = {id for ids in naming.values() for id in ids} | news
    around |= {edge.other_end(id) for id in news for edge in draft.touching(id)}
    texts = _texts([id for id in around if _is_free(id, draft)], draft)
    clusters = [ids for ids in _leiden(_weights(naming, texts, draft)) if not news.isdisjoint(ids)]
    add_summaries(_summaries(clusters, naming, texts, draft), draft, embedder)


def _news(draft: Draft) -> set[str]:
    since = draft.commit.summarised
    linked = draft.rows("edges", ["tail"], since, made_by=["user"])["tail"]
    written = (draft.rows(table, ["id"], since)["id"] for table in ("nodes", "states"))
    unfiled = (node["id"] for entry in draft.entries for node in entry.nodes)
    return set().union(linked, *written, unfiled)


def _is_free(id: str, draft: Draft) -> bool:
    state = draft.state(id)
    covers = (draft.notes[summary]["extractor"] for summary in draft.summaries_of(id))
    taken = any(covers) if state.kind == "passage" else TOPIC in covers
    return (
        state.kind in _CLUSTERED
        and state.status in ("active", "done")
        and state.stands_alone
        and not taken
    )


def _namers(ids: Collection[str], draft: Draft) -> dict[str, set[str]]:
    """The concepts that the memories name, each with all the memories that name it."""
    heads = {*draft.rows("edges", ["head"], tail=ids, relation=NAMING)["head"]}
    heads |= {edge.head for id in ids for edge in draft.touching(id, *NAMING)}
    naming = defaultdict(set)
    for tail, head in draft.rows(
        "edges", ["tail", "head"], head=heads, relation=NAMING
    ).iter_rows():
        naming[head].add(tail)
    for head in heads:
        naming[head] |= {edge.tail for edge in draft.touching(head, *NAMING)}
    free = {
        head: {id for id in tails if draft.state(id).kind in _CLUSTERED}
        for head, tails in naming.items()
    }
    return {head: tails for head, tails in free.items() if 1 < len(tails) <= _HUB}


def _texts(ids: Collection[str], draft: Draft) -> dict[str, str]:
    """Of those that are notes, or passages of a file that is still there."""
    files = draft.rows("sources", ["id"], status=["active"])["id"].to_list()
    passages = dict(draft.rows("nodes", ["id", "text"], id=ids, source_id=files).iter_rows())
    return passages | {id: draft.notes[id]["text"] for id in ids if id in draft.notes}


def _weights(naming: dict[str, set[str]], members: Collection[str], draft: Draft) -> Pairs:
    """Notes name few things, so one shared name ties two of them. Passages need rare ones."""
    weights: Pairs = defaultdict(float)
    for ids in naming.values():
        for a, b in combinations(sorted(id for id in ids if id in members), 2):
            weights[a, b] += 1 if a in draft.notes and b in draft.notes else 1 / (len(ids) - 1)
    for id in members:
        for edge in draft.touching(id):
            if edge.tail == id and edge.head in members and edge.relation not in POSITIONAL:
                weights[min(id, edge.head), max(id, edge.head)] += 1
    return {pair: min(weights[pair], 1) for pair in sorted(weights)}


def _leiden(weights: Pairs) -> list[list[str]]:
    if not weights:
        return []
    graph = igraph.Graph.TupleList(
        [(*pair, weight) for pair, weight in weights.items()], weights=True
    )
    igraph.set_random_number_generator(random.Random(0))  # so that a dry run tells the truth
    try:
        found = graph.community_leiden("CPM", "weight", resolution=_DENSITY)
    finally:
        igraph.set_random_number_generator(random)
    names = graph.vs["name"]
    return sorted(
        sorted(names[v] for v in cluster) for cluster in found if len(cluster) >= _SMALLEST
    )


def _summaries(
    clusters: Sequence[list[str]], naming: dict[str, set[str]], texts: dict[str, str], draft: Draft
) -> list[Summary]:
    concepts_of = defaultdict(list)
    for concept in sorted(naming):
        for id in naming[concept]:
            concepts_of[id].append(concept)
    shared = [Counter(concept for id in ids for concept in concepts_of[id]) for ids in clusters]
    tops = [[c for c, times in counts.most_common(_NAMES) if times > 1] for counts in shared]
    names = dict(
        draft.rows("concepts", ["id", "text"], id={c for top in tops for c in top}).iter_rows()
    )
    names = {
        c["id"]: c["text"] for entry in reversed(draft.entries) for c in entry.concepts
    } | names
    return [
        Summary(
            TOPIC,
            ids,
            ", ".join(names[concept] for concept in top if concept in names) or "Linked notes",
            extract([Voice(texts[id]) for id in ids]),
            f"a cluster of {len(ids)} memories",
            [draft.notes[id]["at"] for id in ids if id in draft.notes],
            counts.elements(),
        )
        for ids, counts, top in zip(clusters, shared, tops, strict=True)
    ]
